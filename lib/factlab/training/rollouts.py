"""The policy of a `trl.GRPOTrainer` as an engine, for use in its `rollout_func`."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from factlab.engines.adapters import cast_once
from factlab.engines.base import Engine, Request, Sampling, derive_seed
from factlab.engines.chat import encode, end_tokens
from factlab.engines.local import LocalEngine
from factlab.training.merging import merged
from factlab.training.sharding import whole_policy
from factlab.training.trainers_vllm import trainers_vllm


@dataclass(frozen=True)
class Policy:
    engine: Engine
    tokenizer: Any
    requests: list[Request]  # for each rollout's first turn, as tokens


@contextmanager
def policy_of(trainer: Any, prompts: list[Any], in_step: bool = False) -> Iterator[Policy]:
    """Lend the policy as an engine. TRL repeats a prompt for its group, and each copy gets a seed of its own.

    `in_step` says that no request waits for another's reply, so that vLLM can be sent them all at once.
    """
    model, tokenizer, args = trainer.accelerator.unwrap_model(trainer.model), trainer.processing_class, trainer.args
    sampling = Sampling(max_tokens=args.max_completion_length, temperature=args.temperature)
    distinct = {str(prompt): prompt for prompt in prompts}
    encoded = {key: encode(tokenizer, Request(prompt, sampling)) for key, prompt in distinct.items()}
    first, step = trainer.accelerator.process_index * len(prompts), trainer.state.global_step
    requests = [
        Request(encoded[str(prompt)], sampling, derive_seed(args.seed, step, row))
        for row, prompt in enumerate(prompts, first)
    ]
    ends = end_tokens(model, tokenizer)
    with trainers_vllm(trainer, ends, len(prompts), in_step) if args.use_vllm else _own(trainer) as engine:
        yield Policy(engine, tokenizer, requests)


@contextmanager
def _own(trainer: Any) -> Iterator[Engine]:
    with whole_policy(trainer) as model:
        engine, was_training = LocalEngine(model, trainer.processing_class, frozen=True), model.training
        model.eval()
        try:
            with merged(model), cast_once(model):
                yield engine
        finally:
            model.train(was_training)


def one_turn(prompts: list[Any], trainer: Any) -> dict[str, Any]:
    """Sample one reply to each prompt. This is the `rollout_func` of a reward that brings none."""
    with policy_of(trainer, prompts, in_step=True) as policy:
        completions = policy.engine.generate_all(policy.requests)
    return {
        "prompt_ids": [request.prompt for request in policy.requests],
        "completion_ids": [each.token_ids for each in completions],
        "logprobs": None,
    }
