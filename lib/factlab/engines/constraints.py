"""Holding a reply to a form in this process: one of some choices, or a JSON schema."""

from functools import lru_cache
from typing import Any, Protocol

import llguidance.hf
import torch
from llguidance import LLMatcher, LLTokenizer

from factlab.engines.base import EngineError, Request
from factlab.engines.chat import turn_end

MOST_BLANKS = 3  # whitespace tokens in a row. With none, a model that starts a new line after `[` writes `[]`


class Constraint(Protocol):
    def allowed(self, tokens: list[int]) -> torch.Tensor:
        """Return the tokens that may follow the reply so far. It is called once before each token."""


def constraint_of(request: Request, tokenizer: Any) -> Constraint | None:
    if request.schema is not None:
        return _Schema(request.schema, tokenizer)
    return Choices(request.choices, tokenizer) if request.choices else None


class Choices:
    def __init__(self, choices: tuple[str, ...], tokenizer: Any) -> None:
        end = turn_end(tokenizer)
        self.replies = [[*tokenizer.encode(choice, add_special_tokens=False), end] for choice in choices]

    def allowed(self, tokens: list[int]) -> torch.Tensor:
        return torch.tensor(list({reply[len(tokens)] for reply in self.replies if reply[: len(tokens)] == tokens}))


class _Schema:
    def __init__(self, schema: dict[str, Any], tokenizer: Any) -> None:
        vocabulary, self.blank = _vocabulary(tokenizer, turn_end(tokenizer))
        self.matcher = LLMatcher(vocabulary, LLMatcher.grammar_from_json_schema(schema), log_level=0)
        if self.matcher.is_error():
            raise ValueError(f"the schema cannot be used: {self.matcher.get_error()}")

    def allowed(self, tokens: list[int]) -> torch.Tensor:
        self.matcher.consume_tokens(tokens[-1:])
        mask = torch.frombuffer(bytearray(self.matcher.compute_logit_bias()), dtype=torch.uint8) > 0
        if self.matcher.is_error():
            raise EngineError(f"the reply could not be held to its schema: {self.matcher.get_error().splitlines()[0]}")
        if self.blank[tokens[-MOST_BLANKS:]].sum() == MOST_BLANKS and (mask & ~self.blank).any():
            mask &= ~self.blank
        return mask.nonzero()[:, 0]


@lru_cache(maxsize=4)
def _vocabulary(tokenizer: Any, end: int) -> tuple[LLTokenizer, torch.Tensor]:
    """Return the vocabulary as llguidance reads it, and which of its tokens are only whitespace."""
    vocabulary = llguidance.hf.from_tokenizer(tokenizer, eos_token=end)
    return vocabulary, torch.tensor([vocabulary.decode_bytes([n]).isspace() for n in range(vocabulary.vocab_size)])
