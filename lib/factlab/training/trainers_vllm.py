"""The vLLM that TRL keeps in step with the weights, as an engine. Every process must borrow it together."""

import asyncio
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any

from accelerate.utils import broadcast_object_list, gather_object

from factlab.engines.base import Completion, Engine, Request
from factlab.engines.loop import settle
from factlab.engines.replies import Reply


@contextmanager
def trainers_vllm(trainer: Any, ends: set[int], rows: int, in_step: bool) -> Iterator[Engine]:
    """Lend it for `rows` conversations. Each goes at its own pace, unless `in_step` or TRL does not allow it."""
    generation, tokenizer = trainer.vllm_generation, trainer.processing_class
    if in_step or (generation.mode == "colocate" and generation.tensor_parallel_size > 1):
        engine = InStep(generation, tokenizer, ends)
        yield engine
        engine.wait_for_the_others()
    elif generation.mode == "colocate":
        from factlab.engines.vllm import VllmEngine

        generation.generate(prompts=[], images=None, num_generations=1)  # which wakes a vLLM that sleeps
        yield VllmEngine(generation.llm.llm_engine, tokenizer, ends)
    else:
        with ThreadPoolExecutor(rows) as threads:
            yield OnServer(_own_client(trainer, rows), threads, tokenizer, ends)
        trainer.accelerator.wait_for_everyone()  # before the server's weights may change


class InStep(Engine):
    """Sends all waiting requests in one call of TRL's, which every process must make. So turns are in step."""

    def __init__(self, generation: Any, tokenizer: Any, ends: set[int]) -> None:
        self.generation, self.tokenizer, self.ends = generation, tokenizer, ends
        self._waiting: list[Any] = []
        self._batch: asyncio.Task[Any] | None = None

    async def generate(self, request: Request) -> Completion:
        self._waiting.append(request.prompt)
        row, self._batch = len(self._waiting) - 1, self._batch or asyncio.create_task(self._send())
        return _completion(request, (await self._batch)[row], self.tokenizer, self.ends)

    def wait_for_the_others(self) -> None:
        """Take part in the calls of processes whose conversations have more turns."""
        while self._call([]) is not None:
            pass

    async def _send(self) -> Any:
        await settle(self._waiting)
        prompts, self._waiting, self._batch = self._waiting, [], None
        return self._call(prompts)

    def _call(self, prompts: list[list[int]]) -> list[list[int]] | None:
        """Return the replies to this process's prompts, or None if no process has any."""
        if not any(gather_object([len(prompts)])):
            return None
        return self.generation.generate(prompts=prompts, images=None, num_generations=1)[1]


class OnServer(Engine):
    """Sends each request on its own, by TRL's client."""

    def __init__(self, client: Any, threads: ThreadPoolExecutor, tokenizer: Any, ends: set[int]) -> None:
        self.client, self.threads, self.tokenizer, self.ends = client, threads, tokenizer, ends

    async def generate(self, request: Request) -> Completion:
        more = {"seed": request.seed, "stop_token_ids": list(self.ends)}
        send = partial(self.client.generate, [request.prompt], **dict(request.sampling), generation_kwargs=more)
        [tokens] = (await asyncio.get_running_loop().run_in_executor(self.threads, send))["completion_ids"]
        return _completion(request, tokens, self.tokenizer, self.ends)


def _own_client(trainer: Any, connections: int) -> Any:
    """Return a client for this process. TRL gives only the main one a client, and tells only it the policy's name."""
    from trl.generation.vllm_client import VLLMClient

    main = trainer.vllm_generation.vllm_client if trainer.accelerator.is_main_process else None
    url, policy = broadcast_object_list([main.base_url, main.model] if main else [None, None])
    client = VLLMClient(base_url=url)
    client.model = policy
    client.session.get_adapter(url).init_poolmanager(1, connections)
    return client


def _completion(request: Request, tokens: list[int], tokenizer: Any, ends: set[int]) -> Completion:
    prompt: list[Any] = request.prompt
    return Reply(request, tokenizer, ends, prompt, len(prompt) + request.sampling.max_tokens, list(tokens)).completion()
