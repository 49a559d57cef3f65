"""From sampled tokens to a completion, in the same way on every engine in this process."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, Literal

from factlab.engines.base import Completion, EngineError, Request, choice_odds, closed_json
from factlab.engines.chat import THINK, encode, opens_thinking


@dataclass
class Reply:
    """A reply as it is being written."""

    request: Request
    tokenizer: Any
    ends: Collection[int]  # the tokens that end it
    prompt: list[int]
    length: int  # the most tokens that it may reach, prompt included
    tokens: list[int] = field(default_factory=list)
    logprobs: list[float] = field(default_factory=list)
    odds: dict[str, float] = field(default_factory=dict)

    @classmethod
    def to(cls, request: Request, tokenizer: Any, ends: Collection[int], window: int) -> "Reply":
        prompt = encode(tokenizer, request)
        if len(prompt) >= window:
            raise EngineError(f"the prompt has {len(prompt)} tokens, and the model's window is {window}")
        return cls(request, tokenizer, ends, prompt, min(len(prompt) + request.sampling.max_tokens, window))

    def finish(self) -> Literal["end", "stop", "length"] | None:
        """Tell why the reply is over with its last token, if it is."""
        if stops := self.request.stop:
            tail = self._decode(max(len(stop.encode()) for stop in stops))
            if any(stop in tail for stop in stops):
                return "stop"
        if self.tokens[-1] in self.ends:
            return "end"
        return "length" if len(self.prompt) + len(self.tokens) >= self.length else None

    def weigh_choices(self, first_tokens: list[int], logprobs: list[float]) -> None:
        """Note each choice's odds, from the log-probabilities of the tokens that may begin one."""
        texts = self.tokenizer.decode([[token] for token in first_tokens])
        self.odds = choice_odds(zip(texts, logprobs, strict=True), self.request.choices)

    def completion(self) -> Completion:
        """Return the finished reply. One that nothing of ours has ended was cut off by the engine's own limit."""
        request, finish = self.request, self.finish() or "length"
        text = self._decode(len(self.tokens))
        text = text[: min((text.index(stop) for stop in request.stop if stop in text), default=None)]
        if request.schema is not None and finish == "length":
            text = closed_json(text, request.schema)
        if not request.prefill and opens_thinking(self.tokenizer, self.prompt):
            text = THINK + text
        return Completion(text, self.tokens, self.logprobs, finish, len(self.prompt), len(self.tokens), self.odds)

    def _decode(self, count: int) -> str:
        """Decode the last `count` new tokens after the one before, since some tokenizers drop a leading space."""
        anchor, *tokens = [self.prompt[-1], *self.tokens[-count - 1 :]][-count - 1 :]
        tokens = [token for token in tokens if token not in self.ends]
        before, text = self.tokenizer.decode([[anchor], [anchor, *tokens]], clean_up_tokenization_spaces=False)
        return text.removeprefix(before)
