"""The policy of a `trl.GRPOTrainer` as an engine, for use in its `rollout_func`."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

from factlab.engines.adapters import cast_once
from factlab.engines.base import Completion, Engine, Request, Sampling, derive_seed
from factlab.engines.chat import encode, end_tokens
from factlab.engines.local import LocalEngine
from factlab.engines.loop import settle
from factlab.training.merging import merged
from factlab.training.sharding import sampling_model


@dataclass(frozen=True)
class Policy:
    engine: Engine
    tokenizer: Any
    requests: list[Request]  # for each rollout's first turn, as tokens


@contextmanager
def policy_of(trainer: Any, prompts: list[Any]) -> Iterator[Policy]:
    """Lend the policy as an engine. TRL repeats a prompt for its group, and each copy gets a seed of its own."""
    tokenizer, args = trainer.processing_class, trainer.args
    sampling = Sampling(max_tokens=args.max_completion_length, temperature=args.temperature)
    distinct = {str(prompt): prompt for prompt in prompts}
    encoded = {key: encode(tokenizer, Request(prompt, sampling)) for key, prompt in distinct.items()}
    first, step = trainer.accelerator.process_index * len(prompts), trainer.state.global_step
    requests = [
        Request(encoded[str(prompt)], sampling, derive_seed(args.seed, step, row))
        for row, prompt in enumerate(prompts, first)
    ]
    with sampling_model(trainer) as model:
        ends, was_training = end_tokens(model, tokenizer), model.training
        engine = TrainersVllm(trainer, ends) if args.use_vllm else LocalEngine(model, tokenizer, frozen=True)
        model.eval()
        try:
            with nullcontext() if args.use_vllm else merged(model), cast_once(model):
                yield Policy(engine, tokenizer, requests)
        finally:
            model.train(was_training)


def one_turn(prompts: list[Any], trainer: Any) -> dict[str, Any]:
    """Sample one reply to each prompt. This is the `rollout_func` of a reward that brings none."""
    with policy_of(trainer, prompts) as policy:
        completions = policy.engine.generate_all(policy.requests)
    return {
        "prompt_ids": [request.prompt for request in policy.requests],
        "completion_ids": [each.token_ids for each in completions],
        "logprobs": None,
    }


class TrainersVllm(Engine):
    """The vLLM that TRL keeps in step with the weights. Every process must call it together, so turns are in step."""

    def __init__(self, trainer: Any, ends: set[int]) -> None:
        self.trainer, self.ends = trainer, ends
        self._waiting: list[Any] = []
        self._batch: asyncio.Task[list[list[int]]] | None = None

    async def generate(self, request: Request) -> Completion:
        self._waiting.append(request.prompt)
        row, self._batch = len(self._waiting) - 1, self._batch or asyncio.create_task(self._send())
        tokens = (await self._batch)[row]
        ended = tokens[-1] in self.ends
        text = self.trainer.processing_class.decode(tokens[: len(tokens) - ended])
        return Completion(text, tokens, [], "end" if ended else "length", len(request.prompt), len(tokens))

    async def _send(self) -> list[list[int]]:
        await settle(self._waiting)
        prompts, self._waiting, self._batch = self._waiting, [], None
        return self.trainer.vllm_generation.generate(prompts=prompts, images=None, num_generations=1)[1]
