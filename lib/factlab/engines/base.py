"""The engine interface: tokens or messages in; text, token ids, log-probabilities and finish reason out."""

from __future__ import annotations

import hashlib
import json
import math
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import Field
from pydantic_core import from_json, to_jsonable_python

from factlab.core.prompts import Messages
from factlab.core.settings import Settings
from factlab.engines.loop import wait_all


class Sampling(Settings):
    max_tokens: int = Field(default=256, gt=0)
    temperature: float = Field(default=0.0, ge=0)  # 0 is greedy
    top_p: float = Field(default=1.0, gt=0, le=1)
    top_k: int = Field(default=0, ge=0)  # 0 is off


@dataclass(frozen=True)
class Request:
    prompt: Messages | list[int]
    sampling: Sampling
    seed: int = 0
    prefill: str = ""  # the start of the assistant's turn, which the model continues
    stop: tuple[str, ...] = ()
    choices: tuple[str, ...] = ()  # if given, the reply is held to one of these where the engine can do so
    continued: bool = False  # a later request will begin with this prompt and its reply, so keep their cache
    schema: dict[str, Any] | None = None  # if given, the reply is held to this JSON schema where the engine can do so
    thinking: bool = True  # False has a reasoning model reply at once, where the engine can do so

    def __post_init__(self) -> None:
        if self.choices and self.schema is not None:
            raise ValueError("a request takes choices or a schema, not both")

    @property
    def may_think(self) -> bool:
        """A reply that is held to a form has no room for thinking."""
        return self.thinking and not self.choices and self.schema is None

    @property
    def identity(self) -> dict[str, Any]:
        """Leaves out a schema that is absent and thinking that is allowed, as stored keys do."""
        fields = to_jsonable_python(self)
        unset = {"schema": None, "thinking": True}
        return {name: value for name, value in fields.items() if name not in unset or value != unset[name]}


@dataclass(frozen=True)
class Completion:
    text: str  # without the prefill, the stop string or the end token
    token_ids: list[int]  # all that was sampled; empty if a server withholds them
    logprobs: list[float]  # of those tokens, at the sampling temperature
    finish: Literal["end", "stop", "length"]
    prompt_tokens: int
    completion_tokens: int
    odds: dict[str, float] = field(default_factory=dict)  # each choice's probability, where the engine can tell


class EngineError(RuntimeError):
    """One request could not be served. Others are unaffected."""


class Engine(ABC):
    """Serves every request that is in flight together, so callers write plain per-question code."""

    tokenizer: Any
    has_died = False  # its model was in a process that has ended

    @abstractmethod
    async def generate(self, request: Request) -> Completion: ...

    def forget(self) -> None:  # noqa: B027
        """Drop the prefixes that are remembered from earlier requests, as a fair timing needs."""

    def decode(self, tokens: list[int]) -> str:
        return self.tokenizer.decode(tokens, skip_special_tokens=True)

    def generate_all(self, requests: Sequence[Request]) -> list[Completion]:
        """Serve the requests together and wait for them, as a script or notebook needs."""
        return wait_all(self.generate(request) for request in requests)


def choice_odds(alternatives: Iterable[tuple[str, float]], choices: Sequence[str]) -> dict[str, float]:
    """Give each choice's probability, from the texts and log-probabilities of the tokens that could begin it."""
    odds = dict.fromkeys(choices, 0.0)
    for token, logprob in alternatives:
        start = token.strip(' \n"*').casefold()
        begun = [choice for choice in choices if start and choice.casefold().startswith(start)]
        if len(begun) == 1:
            odds[begun[0]] += math.exp(logprob)
    total = sum(odds.values())
    return {choice: weight / total for choice, weight in odds.items()} if total else {}


def closed_json(text: str, schema: dict[str, Any]) -> str:
    """Close JSON that was cut off, after its last whole value. It stays as it is if that leaves too little."""
    import jsonschema

    with suppress(ValueError, jsonschema.ValidationError):
        if value := from_json(re.sub(r"-?\d[\d.eE+-]*\Z", "", text), allow_partial=True):  # a last number may be cut
            jsonschema.validate(value, schema)
            return json.dumps(value, ensure_ascii=False)
    return text


def encodable(value: Any) -> Any:
    """Put U+FFFD for half of a surrogate pair, which nothing can encode, in a text or in the texts of plain data."""
    if isinstance(value, str):
        return value if value.isascii() else value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if isinstance(value, dict):
        return {key: encodable(item) for key, item in value.items()}
    return type(value)(map(encodable, value)) if type(value) in (list, tuple) else value


def derive_seed(*parts: object) -> int:
    """Make a seed that depends on its parts alone, whatever the process or the order of work."""
    return int.from_bytes(hashlib.blake2b(repr(parts).encode(), digest_size=4).digest()) >> 1
