"""The in-process engine: continuous batching over a transformers model."""

from __future__ import annotations

import asyncio
import hashlib
import random
from collections import deque
from dataclasses import dataclass, field
from typing import Any, Literal

import torch

from factlab.core.identity import digest
from factlab.engines.base import Completion, Engine, EngineError, Request, choice_odds
from factlab.engines.batch import fill_gaps, open_batch
from factlab.engines.chat import encode, end_tokens
from factlab.engines.loop import settle
from factlab.engines.models import Checkpoint
from factlab.engines.sampling import sample

CPU_CACHE, GPU_CACHE = 1 << 30, 4 << 30  # bytes of keys and values


@dataclass
class _Row:
    request: Request
    prompt: list[int]
    length: int  # the most tokens that it may reach, prompt included
    choices: list[list[int]]
    random: random.Random
    result: asyncio.Future[Completion]
    tokens: list[int] = field(default_factory=list)
    logprobs: list[float] = field(default_factory=list)
    odds: dict[str, float] = field(default_factory=dict)


class LocalEngine(Engine):
    """Requests join the batch between steps, and leave it as soon as they finish."""

    def __init__(
        self,
        model: Any,
        tokenizer: Any = None,
        max_rows: int = 512,
        cache_bytes: int | None = None,
        frozen: bool = False,
    ) -> None:
        """`model` is a Hub id, a folder, a `Checkpoint`, or a loaded model together with its tokenizer.

        Prefixes outlive a burst of requests only if nothing can train the model: it is loaded here, or is `frozen`.
        """
        if isinstance(model, str):
            model = Checkpoint(path=model)
        self._frozen = frozen or isinstance(model, Checkpoint)
        self._source = model.identity if isinstance(model, Checkpoint) else None
        if isinstance(model, Checkpoint):
            model, tokenizer = model.load(), model.tokenizer()
        self._model, self.tokenizer, self.max_rows = model, tokenizer, max_rows
        self.cache_bytes = cache_bytes or (CPU_CACHE if model.device.type == "cpu" else GPU_CACHE)
        self._ends = end_tokens(model, tokenizer)
        self._waiting: deque[_Row] = deque()
        self._server: asyncio.Task[None] | None = None
        self._stale = True

    @property
    def identity(self) -> list[str]:
        """Identifies the checkpoint as it was when loaded, or the present weights of a model that came loaded."""
        return self._source or [_hash_of_weights(self._model), digest(self.tokenizer.chat_template)]

    async def generate(self, request: Request) -> Completion:
        prompt = encode(self.tokenizer, request)
        window = self._model.config.get_text_config().max_position_embeddings
        if len(prompt) >= window:
            raise EngineError(f"the prompt has {len(prompt)} tokens, and the model's window is {window}")
        choices = [self.tokenizer.encode(choice, add_special_tokens=False) for choice in request.choices]
        row = _Row(
            request,
            prompt,
            min(len(prompt) + request.sampling.max_tokens, window),
            [[*choice, self.tokenizer.eos_token_id] for choice in choices],
            random.Random(request.seed),
            asyncio.get_running_loop().create_future(),
        )
        self._waiting.append(row)
        if self._server is None or self._server.done():
            self._server = asyncio.create_task(self._serve())
        return await row.result

    async def _serve(self) -> None:
        rows: list[_Row] = []
        try:
            self._forget_stale_prefixes()
            while rows or self._waiting:
                await settle(self._waiting)
                self._advance(rows)
        except Exception as error:  # such as a lack of memory: every caller hears of it
            self._stale = True
            for row in [*rows, *self._waiting]:
                if not row.result.done():
                    row.result.set_exception(error)
            self._waiting.clear()
        except BaseException:  # an interrupt, which may have left a step half done
            self._stale |= bool(rows)
            raise

    def _forget_stale_prefixes(self) -> None:
        if self._stale:
            self._batch = open_batch(self._model, self.cache_bytes)
        self._stale = not self._frozen

    @torch.inference_mode()
    def _advance(self, rows: list[_Row]) -> None:
        logits = [self._batch.step([row.tokens[-1] for row in rows])] if rows else []
        running = len(rows)
        length = self._admit(rows)
        if len(rows) > running:
            logits.append(self._batch.add([row.prompt for row in rows[running:]], length))
        if not rows:
            return
        scores = torch.cat(logits)
        for index, row in enumerate(rows):
            if row.choices:
                self._hold_to_choices(scores[index], row)
        drawn = sample(scores, [row.request.sampling for row in rows], [row.random.random() for row in rows])
        for index, (row, token, logprob) in enumerate(zip(rows, *drawn, strict=True)):
            row.tokens.append(token)
            row.logprobs.append(logprob)
            if not row.result.done() and (finish := self._finish(row)):
                row.result.set_result(self._completion(row, finish))
                if row.request.continued:
                    self._batch.remember(index, row.prompt + row.tokens)
        kept = fill_gaps([not row.result.done() for row in rows])
        self._batch.keep(kept)
        rows[:] = [rows[index] for index in kept]

    def _admit(self, rows: list[_Row]) -> int:
        """Move waiting requests into `rows` while they fit. Returns the room that the longest row needs."""
        length = max((row.length for row in rows), default=0)
        while self._waiting and len(rows) < self.max_rows:
            longest = max(length, self._waiting[0].length)
            if rows and not self._batch.fits(len(rows) + 1, longest):
                break
            if not (row := self._waiting.popleft()).result.cancelled():
                rows.append(row)
                length = longest
        return length

    def _finish(self, row: _Row) -> Literal["end", "stop", "length"] | None:
        if stops := row.request.stop:
            tail = self._decode(row, max(len(stop.encode()) for stop in stops))
            if any(stop in tail for stop in stops):
                return "stop"
        if row.tokens[-1] in self._ends:
            return "end"
        return "length" if len(row.prompt) + len(row.tokens) >= row.length else None

    def _decode(self, row: _Row, count: int) -> str:
        """Decode the last `count` new tokens after the one before, since some tokenizers drop a leading space."""
        anchor, *tokens = [row.prompt[-1], *row.tokens[-count - 1 :]][-count - 1 :]
        tokens = [token for token in tokens if token not in self._ends]
        before, text = self.tokenizer.decode([[anchor], [anchor, *tokens]], clean_up_tokenization_spaces=False)
        return text.removeprefix(before)

    def _completion(self, row: _Row, finish: Literal["end", "stop", "length"]) -> Completion:
        text = self._decode(row, len(row.tokens))
        cut = min((text.index(stop) for stop in row.request.stop if stop in text), default=None)
        return Completion(text[:cut], row.tokens, row.logprobs, finish, len(row.prompt), len(row.tokens), row.odds)

    def _hold_to_choices(self, logits: torch.Tensor, row: _Row) -> None:
        done = len(row.tokens)
        allowed = list({choice[done] for choice in row.choices if choice[:done] == row.tokens})
        kept = logits[allowed]
        logits.fill_(-torch.inf)
        logits[allowed] = kept
        if not done:
            texts = self.tokenizer.decode([[token] for token in allowed])
            row.odds = choice_odds(zip(texts, kept.float().log_softmax(0).tolist(), strict=True), row.request.choices)


def _hash_of_weights(model: Any) -> str:
    hashed = hashlib.sha256()
    for name, tensor in sorted(model.state_dict().items()):
        hashed.update(name.encode())
        hashed.update(tensor.cpu().contiguous().flatten().view(torch.uint8).numpy())
    return hashed.hexdigest()[:16]
