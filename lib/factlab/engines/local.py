"""The in-process engine: continuous batching over a transformers model."""

from __future__ import annotations

import asyncio
import hashlib
import random
from collections import deque
from dataclasses import dataclass, field
from typing import Any

import torch

from factlab.core.hardware import free_memory
from factlab.core.identity import digest
from factlab.engines.architecture import context_window, first_window
from factlab.engines.base import Completion, Engine, EngineError, Request
from factlab.engines.batch import Batch, path_of
from factlab.engines.chat import end_tokens
from factlab.engines.constraints import Constraint, constraint_of
from factlab.engines.loop import settle
from factlab.engines.models import Checkpoint
from factlab.engines.packing import PackedLayers
from factlab.engines.replies import Reply
from factlab.engines.sampling import sample
from factlab.engines.sizing import cache_limit
from factlab.engines.slots import fill_gaps


@dataclass
class _Row:
    reply: Reply
    constraint: Constraint | None
    random: random.Random
    result: asyncio.Future[Completion]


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
        row = _Row(
            Reply.to(request, self.tokenizer, self._ends, self._window),
            constraint_of(request, self.tokenizer),
            random.Random(request.seed),
            asyncio.get_running_loop().create_future(),
        )
        self._arrived.append(row)
        if self._server is None or self._server.done():
            self._server = asyncio.create_task(self._serve())
        return await row.result

    def forget(self) -> None:
        self._lanes = {key: lane for key, lane in self._lanes.items() if lane.rows or lane.waiting}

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
            is_long = len(row.reply.prompt) + len(row.reply.tokens) > self._first_window
            if is_long not in self._lanes:
                self._lanes[is_long] = _Lane(self._path(self._model, self.cache_bytes))
            self._lanes[is_long].waiting.append(row)
        self._arrived.clear()

    def _advance(self, lane: _Lane) -> None:
        """Give every row its next token, and drop those that finish."""
        rows, batch = lane.rows, lane.batch
        logits = [batch.step([row.reply.tokens[-1] for row in rows])] if rows else []
        running = len(rows)
        length = self._admit(lane)
        if len(rows) > running:
            logits.append(batch.add([row.reply.prompt + row.reply.tokens for row in rows[running:]], length))
        if not rows:
            return
        scores = torch.cat(logits) if len(logits) > 1 else logits[0]
        for index, row in enumerate(rows):
            if row.constraint and not row.result.done():
                self._constrain(scores[index], row, row.constraint)
        drawn = sample(scores, [row.reply.request.sampling for row in rows], [row.random.random() for row in rows])
        staying = []
        for index, (row, token, logprob) in enumerate(zip(rows, *drawn, strict=True)):
            reply = row.reply
            reply.tokens.append(token)
            reply.logprobs.append(logprob)
            if not row.result.done() and reply.finish():
                row.result.set_result(reply.completion())
                if reply.request.continued:
                    batch.remember(index, reply.prompt + reply.tokens)
            outgrown = len(reply.prompt) + len(reply.tokens) == self._first_window + 1
            if outgrown:  # its keys are of no more use, so it starts again in the other lane
                self._arrived.append(row)
            staying.append(not row.result.done() and not outgrown)
        kept = fill_gaps(staying)
        batch.keep(kept)
        rows[:] = [rows[index] for index in kept]

    def _admit(self, lane: _Lane) -> int:
        """Move waiting requests into the lane's rows while they fit. Returns the room that the longest row needs."""
        length = max((row.reply.length for row in lane.rows), default=0)
        while lane.waiting and len(lane.rows) < self.max_rows:
            longest = max(length, lane.waiting[0].reply.length)
            if lane.rows and not lane.batch.fits(len(lane.rows) + 1, longest):
                break
            if not (row := lane.waiting.popleft()).result.done():
                lane.rows.append(row)
                length = longest
        return length

    def _constrain(self, logits: torch.Tensor, row: _Row, constraint: Constraint) -> None:
        try:
            allowed = constraint.allowed(row.reply.tokens)
        except EngineError as error:
            row.result.set_exception(error)
            return
        kept = logits[allowed]
        logits.fill_(-torch.inf)
        logits[allowed] = kept
        if row.reply.request.choices and not row.reply.tokens:
            row.reply.weigh_choices(allowed.tolist(), kept.float().log_softmax(0).tolist())


def _hash_of_weights(model: Any) -> str:
    hashed = hashlib.sha256()
    for name, tensor in sorted(model.state_dict().items()):
        hashed.update(name.encode())
        hashed.update(tensor.cpu().contiguous().flatten().view(torch.uint8).numpy())
    return hashed.hexdigest()[:16]
