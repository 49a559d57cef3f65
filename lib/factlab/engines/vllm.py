"""The engine on a vLLM that this process holds: one that we started, or the one in TRL's trainer."""

import asyncio
import random
from collections.abc import Callable, Collection
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar
from uuid import uuid4

import torch
from vllm import SamplingParams
from vllm.exceptions import VLLMValidationError
from vllm.sampling_params import RequestOutputKind, StructuredOutputsParams

from factlab.engines.base import Completion, Engine, EngineError, Request
from factlab.engines.constraints import Choices
from factlab.engines.loop import settle
from factlab.engines.replies import Reply
from factlab.engines.sampling import sample

T = TypeVar("T")


class VllmEngine(Engine):
    """Requests join vLLM's batch between its steps. It only samples: the prompts and the replies' texts are ours."""

    def __init__(
        self, core: Any, tokenizer: Any, ends: Collection[int], adapter: Any = None, is_apart: bool = False
    ) -> None:
        """`core` is an `LLMEngine` and `adapter` a `LoRARequest`. `is_apart` says that its model is in other processes.

        Such a core is waited for in a thread, so that it holds up no other engine.
        """
        self.core, self.tokenizer, self._ends, self._adapter = core, tokenizer, ends, adapter
        self._thread = ThreadPoolExecutor(1) if is_apart else None
        self._arrived: list[tuple[str, list[int], SamplingParams]] = []
        self._results: dict[str, asyncio.Future[Any]] = {}  # of each request that has arrived or is running
        self._server: asyncio.Task[None] | None = None

    async def generate(self, request: Request) -> Completion:
        reply = Reply.to(request, self.tokenizer, self._ends, self.core.model_config.max_model_len)
        await (self._choose(reply) if request.choices else self._write(reply))
        return reply.completion()

    def forget(self) -> None:
        self._in_turn(self.core.reset_prefix_cache).result()

    async def _write(self, reply: Reply) -> None:
        request, rule = reply.request, reply.request.sampling
        form = None if request.schema is None else StructuredOutputsParams(json=request.schema)
        output = await self._sampled(
            reply.prompt,
            max_tokens=reply.length - len(reply.prompt),
            temperature=rule.temperature,
            top_p=rule.top_p,
            top_k=rule.top_k,
            seed=request.seed,
            stop=list(request.stop),
            stop_token_ids=list(self._ends),
            structured_outputs=form,
            logprobs=0,
        )
        reply.tokens = list(output.token_ids)
        reply.logprobs = [scores[token].logprob for token, scores in zip(reply.tokens, output.logprobs, strict=True)]

    async def _choose(self, reply: Reply) -> None:
        """Draw a choice here, token by token. vLLM's own constraint also admits other spellings, with other odds."""
        choices, rng = Choices(reply.request.choices, self.tokenizer), random.Random(reply.request.seed)
        while not reply.tokens or not reply.finish():
            allowed = sorted(choices.allowed(reply.tokens).tolist())
            scores = await self._scores(reply.prompt + reply.tokens, allowed) if len(allowed) > 1 else [0.0]
            if not reply.tokens:
                reply.weigh_choices(allowed, scores)
            [place], [logprob] = sample(torch.tensor([scores]), [reply.request.sampling], [rng.random()])
            reply.tokens.append(allowed[place])
            reply.logprobs.append(logprob)

    async def _scores(self, prompt: list[int], allowed: list[int]) -> list[float]:
        """Return the log-probability of each allowed token, among those alone."""
        options = {"max_tokens": 1, "temperature": 0, "allowed_token_ids": allowed, "logprobs": len(allowed)}
        [scores] = (await self._sampled(prompt, **options)).logprobs
        return [scores[token].logprob for token in allowed]

    async def _sampled(self, prompt: list[int], **options: Any) -> Any:
        parameters = SamplingParams(
            detokenize=bool(options.get("stop")),
            skip_special_tokens=False,
            spaces_between_special_tokens=False,
            output_kind=RequestOutputKind.FINAL_ONLY,
            **options,
        )
        name = uuid4().hex
        self._arrived.append((name, prompt, parameters))
        self._results[name] = result = asyncio.get_running_loop().create_future()
        if self._server is None or self._server.done():
            self._server = asyncio.create_task(self._serve())
        [output] = (await result).outputs
        if output.finish_reason not in ("stop", "length"):
            raise EngineError(f"vLLM broke off the reply, with the reason {output.finish_reason!r}")
        return output

    async def _serve(self) -> None:
        try:
            while self._results:
                await settle(self._arrived)
                arrived, self._arrived = self._arrived, []
                cancelled = [name for name, result in self._results.items() if result.cancelled()]
                outcomes = await asyncio.wrap_future(self._in_turn(self._step, arrived, cancelled))
                for name in [*cancelled, *outcomes]:
                    _conclude(self._results.pop(name), outcomes.get(name))
        except Exception as error:  # such as the death of vLLM's process: every caller hears of it
            for result in self._results.values():
                _conclude(result, error)
        finally:
            left, self._results, self._arrived = list(self._results), {}, []
            if left:  # after an error or an interrupt
                self._in_turn(self.core.abort_request, left)

    def _step(self, arrived: list[tuple[str, list[int], SamplingParams]], cancelled: list[str]) -> dict[str, Any]:
        """Make one step. Returns the output of each request that is over, or its own error."""
        outcomes: dict[str, Any] = {}
        self.core.abort_request(cancelled)
        for name, prompt, parameters in arrived:
            try:
                if name not in cancelled:
                    self.core.add_request(name, {"prompt_token_ids": prompt}, parameters, lora_request=self._adapter)
            except (ValueError, VLLMValidationError) as error:
                outcomes[name] = ValueError(f"vLLM refuses the request: {error}")
        outputs = self.core.step() if self.core.has_unfinished_requests() else []
        return outcomes | {output.request_id: output for output in outputs if output.finished}

    def _in_turn(self, call: Callable[..., T], *arguments: Any) -> Future[T]:
        """Call the core after all earlier calls have returned, since it is not safe in two threads at once."""
        if self._thread:
            return self._thread.submit(call, *arguments)
        done: Future[T] = Future()
        done.set_result(call(*arguments))
        return done


def _conclude(result: asyncio.Future[Any], outcome: Any) -> None:
    if result.done():
        return
    if isinstance(outcome, Exception):
        result.set_exception(outcome)
    else:
        result.set_result(outcome)
