"""The in-process engine: continuous batching over a transformers model."""

from __future__ import annotations

import asyncio
import hashlib
import random
from collections import deque
from dataclasses import dataclass, field
from typing import Any, Literal

import torch

from factlab.core.hardware import free_memory
from factlab.core.identity import digest
from factlab.engines.architecture import context_window, first_window
from factlab.engines.base import Completion, Engine, EngineError, Request, choice_odds, closed_json
from factlab.engines.batch import Batch, path_of
from factlab.engines.chat import THINK, encode, end_tokens, opens_thinking
from factlab.engines.constraints import Constraint, constraint_of
from factlab.engines.loop import settle
from factlab.engines.models import Checkpoint
from factlab.engines.packing import PackedLayers
from factlab.engines.sampling import sample
from factlab.engines.sizing import cache_limit
from factlab.engines.slots import fill_gaps


@dataclass
class _Row:
    request: Request
    prompt: list[int]
    length: int  # the most tokens that it may reach, prompt included
    constraint: Constraint | None
    random: random.Random
    result: asyncio.Future[Completion]
    tokens: list[int] = field(default_factory=list)
    logprobs: list[float] = field(default_factory=list)
    odds: dict[str, float] = field(default_factory=dict)


@dataclass
class _Lane:
    """Rows that can share a forward pass."""

    batch: Batch
    rows: list[_Row] = field(default_factory=list)
    waiting: deque[_Row] = field(default_factory=deque)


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
        self.cache_bytes = cache_bytes or cache_limit(model.get_memory_footprint(), free_memory(), model.device.type)
        self._ends = end_tokens(model, tokenizer)
        self._path = path_of(model)
        self._window, self._first_window = context_window(model.config), first_window(model.config)
        self._arrived: list[_Row] = []
        self._lanes: dict[bool, _Lane] = {}  # by whether their rows are past the first window
        self._server: asyncio.Task[None] | None = None
        self._stale = True

    @property
    def identity(self) -> list[str]:
        """Identifies the checkpoint as it was when loaded, or the present weights of a model that came loaded."""
        return self._source or [_hash_of_weights(self._model), digest(self.tokenizer.chat_template)]

    async def generate(self, request: Request) -> Completion:
        prompt = encode(self.tokenizer, request)
        if len(prompt) >= self._window:
            raise EngineError(f"the prompt has {len(prompt)} tokens, and the model's window is {self._window}")
        row = _Row(
            request,
            prompt,
            min(len(prompt) + request.sampling.max_tokens, self._window),
            constraint_of(request, self.tokenizer),
            random.Random(request.seed),
            asyncio.get_running_loop().create_future(),
        )
        self._arrived.append(row)
        if self._server is None or self._server.done():
            self._server = asyncio.create_task(self._serve())
        return await row.result

    async def _serve(self) -> None:
        try:
            self._forget_stale_weights()
            while self._unfinished():
                await settle(self._arrived)
                with torch.inference_mode(), self._packed.in_use():
                    self._sort_arrivals()
                    for lane in self._lanes.values():
                        self._advance(lane)
        except Exception as error:  # such as a lack of memory: every caller hears of it
            for row in self._unfinished():
                if not row.result.done():
                    row.result.set_exception(error)
        finally:
            if self._unfinished():  # after an error or an interrupt, which may have left a step half done
                self._arrived.clear()
                self._lanes.clear()

    def _unfinished(self) -> list[_Row]:
        return [*self._arrived, *(row for lane in self._lanes.values() for row in (*lane.rows, *lane.waiting))]

    def _forget_stale_weights(self) -> None:
        if self._stale:
            self._lanes.clear()
            self._packed = PackedLayers(self._model)
        self._stale = not self._frozen

    def _sort_arrivals(self) -> None:
        for row in self._arrived:
            is_long = len(row.prompt) + len(row.tokens) > self._first_window
            if is_long not in self._lanes:
                self._lanes[is_long] = _Lane(self._path(self._model, self.cache_bytes))
            self._lanes[is_long].waiting.append(row)
        self._arrived.clear()

    def _advance(self, lane: _Lane) -> None:
        """Give every row its next token, and drop those that finish."""
        rows, batch = lane.rows, lane.batch
        logits = [batch.step([row.tokens[-1] for row in rows])] if rows else []
        running = len(rows)
        length = self._admit(lane)
        if len(rows) > running:
            logits.append(batch.add([row.prompt + row.tokens for row in rows[running:]], length))
        if not rows:
            return
        scores = torch.cat(logits) if len(logits) > 1 else logits[0]
        for index, row in enumerate(rows):
            if row.constraint and not row.result.done():
                self._constrain(scores[index], row, row.constraint)
        drawn = sample(scores, [row.request.sampling for row in rows], [row.random.random() for row in rows])
        staying = []
        for index, (row, token, logprob) in enumerate(zip(rows, *drawn, strict=True)):
            row.tokens.append(token)
            row.logprobs.append(logprob)
            if not row.result.done() and (finish := self._finish(row)):
                row.result.set_result(self._completion(row, finish))
                if row.request.continued:
                    batch.remember(index, row.prompt + row.tokens)
            outgrown = len(row.prompt) + len(row.tokens) == self._first_window + 1
            if outgrown:  # its keys are of no more use, so it starts again in the other lane
                self._arrived.append(row)
            staying.append(not row.result.done() and not outgrown)
        kept = fill_gaps(staying)
        batch.keep(kept)
        rows[:] = [rows[index] for index in kept]

    def _admit(self, lane: _Lane) -> int:
        """Move waiting requests into the lane's rows while they fit. Returns the room that the longest row needs."""
        length = max((row.length for row in lane.rows), default=0)
        while lane.waiting and len(lane.rows) < self.max_rows:
            longest = max(length, lane.waiting[0].length)
            if lane.rows and not lane.batch.fits(len(lane.rows) + 1, longest):
                break
            if not (row := lane.waiting.popleft()).result.done():
                lane.rows.append(row)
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
        text = text[:cut]
        if row.request.schema is not None and finish == "length":
            text = closed_json(text, row.request.schema)
        if not row.request.prefill and opens_thinking(self.tokenizer, row.prompt):
            text = THINK + text
        return Completion(text, row.tokens, row.logprobs, finish, len(row.prompt), len(row.tokens), row.odds)

    def _constrain(self, logits: torch.Tensor, row: _Row, constraint: Constraint) -> None:
        try:
            allowed = constraint.allowed(row.tokens)
        except EngineError as error:
            row.result.set_exception(error)
            return
        kept = logits[allowed]
        logits.fill_(-torch.inf)
        logits[allowed] = kept
        if row.request.choices and not row.tokens:
            texts = self.tokenizer.decode(allowed[:, None].tolist())
            row.odds = choice_odds(zip(texts, kept.float().log_softmax(0).tolist(), strict=True), row.request.choices)


def _hash_of_weights(model: Any) -> str:
    hashed = hashlib.sha256()
    for name, tensor in sorted(model.state_dict().items()):
        hashed.update(name.encode())
        hashed.update(tensor.cpu().contiguous().flatten().view(torch.uint8).numpy())
    return hashed.hexdigest()[:16]
