"""Which engine serves a checkpoint, and which engines hold memory. One that was freed loads again when it is asked."""

from __future__ import annotations

import asyncio
import logging
import math
import time
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from importlib.util import find_spec
from typing import Any

from accelerate.utils import release_memory

from factlab.core import hardware
from factlab.engines import sizing
from factlab.engines.base import Completion, Engine, Request
from factlab.engines.local import LocalEngine
from factlab.engines.loop import settle
from factlab.engines.models import Checkpoint

_ROOM = 2  # times its weights: what a model that is about to load should find free
_log = logging.getLogger(__name__)
_engines: weakref.WeakValueDictionary[Any, PooledEngine] = weakref.WeakValueDictionary()
_trainings: list[None] = []  # an entry for each that is under way


def engine_for(checkpoint: Checkpoint) -> Engine:
    """Return the checkpoint's one engine. A small model is loaded at once, and is never freed for another."""
    config, serving = checkpoint.config(), checkpoint.serving
    if serving.engine == "vllm" and not find_spec("vllm"):
        raise ValueError(f"serving.engine of {checkpoint.name} is vllm, which is not installed; install '.[vllm]'")
    if serving.engine != "vllm" and sizing.parameter_count(config) < sizing.SMALL_MODEL:
        return LocalEngine(checkpoint, cache_bytes=serving.cache_bytes)
    return _engines.setdefault((checkpoint, *checkpoint.identity), PooledEngine(checkpoint, config))


def serve_together(*engines: Engine) -> None:
    """Have these engines leave room for each other, and not free each other, as a reasoner and its checker must."""
    pooled = {engine for engine in engines if isinstance(engine, PooledEngine)}
    for engine in pooled:
        if pooled - {engine} - engine.beside and not engine.users:  # it may have taken their room
            engine.free()
        engine.beside = pooled - {engine}


def make_room(checkpoint: Checkpoint) -> None:
    """Free idle engines, the longest idle first, until there is room to load a checkpoint."""
    if _idle():
        _free_until(_ROOM * _weights(checkpoint, checkpoint.config()))


def free_engines() -> None:
    """Give back the memory of every large model's engine that is idle, and end its processes."""
    _free_until(math.inf)


@contextmanager
def room_for_training() -> Iterator[None]:
    """Leave the memory to a training. Its reward's models run on our engine, which takes only what it uses."""
    free_engines()
    _trainings.append(None)
    try:
        yield
    finally:
        _trainings.pop()
        free_engines()


class PooledEngine(Engine):
    """Loads its model with the first request, on vLLM or on our own engine."""

    def __init__(self, checkpoint: Checkpoint, config: Any) -> None:
        self.checkpoint, self.config, self.identity = checkpoint, config, checkpoint.identity
        self.weights = _weights(checkpoint, config)
        self.beside: set[PooledEngine] = set()
        self.loaded: Engine | None = None
        self.users, self.last_used = 0, 0.0
        self._suits_vllm = sizing.uses_vllm(checkpoint.serving.engine, config, _has_vllm_and_gpu())
        self._loading: asyncio.Task[Engine] | None = None
        self._held = ExitStack()
        weakref.finalize(self, self._held.close)

    @cached_property
    def tokenizer(self) -> Any:  # type: ignore[override]
        return self.checkpoint.tokenizer()

    async def generate(self, request: Request) -> Completion:
        if self.loaded and self.loaded.has_died:  # as after an interrupt in a notebook
            self.free()
        with self.in_use():
            if not self.loaded and (not self._loading or self._loading.done()):
                self._loading = asyncio.create_task(self._load())
            engine = self.loaded or await asyncio.shield(self._loading)  # type: ignore[arg-type]
            return await engine.generate(request)

    def forget(self) -> None:
        if self.loaded:
            self.loaded.forget()

    def free(self) -> None:
        """Give back the model's memory."""
        if self.loaded:
            self.loaded = self._loading = None
            self._held.close()
            release_memory()

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Keep the engine from being freed for a while."""
        self.users += 1
        try:
            yield
        finally:
            self.users, self.last_used = self.users - 1, time.monotonic()

    async def _load(self) -> Engine:
        await settle(())  # so that a caller who has just heard of a failure can cancel this second try
        if self.checkpoint.identity != self.identity:
            raise ValueError(f"the files of {self.checkpoint.path} have changed since this engine was made")
        with ExitStack() as spared:
            for engine in self.beside:
                spared.enter_context(engine.in_use())
            release_memory()  # such as that of a training that has ended
            self.loaded = (self._on_vllm() if self._suits_vllm and not _trainings else None) or self._on_our_own()
        return self.loaded

    def _on_our_own(self) -> Engine:
        make_room(self.checkpoint)
        return LocalEngine(self.checkpoint, cache_bytes=self._cache_bytes())

    def _on_vllm(self) -> Engine | None:
        """Start vLLM. If it was not asked for by name and cannot serve the model, say so and return None."""
        from factlab.engines.vllm_start import vllm_for

        free_engines()
        try:
            return self._held.enter_context(vllm_for(self.checkpoint, **self._vllm_arguments()))
        except Exception as error:  # vLLM refuses a model with errors of many kinds
            if self.checkpoint.serving.engine == "vllm":
                raise
            _log.warning("vLLM cannot serve %s, so factlab's slower engine does: %s", self.checkpoint.name, error)
            self._suits_vllm = False
            return None

    def _cache_bytes(self) -> int:
        """Return this engine's equal part of what the weights of all that serve together leave for a cache."""
        left = hardware.free_memory() - self.weights - sum(each.weights for each in self.beside if not each.loaded)
        limit = sizing.cache_limit(self.weights, left // (1 + len(self.beside)), hardware.device_kind())
        return self.checkpoint.serving.cache_bytes or max(limit, 1)

    def _vllm_arguments(self) -> dict[str, Any]:
        serving, gpus = self.checkpoint.serving, self.gpus()
        arguments = {"tensor_parallel_size": gpus, "enforce_eager": serving.eager}
        if hardware.device_kind() != "cuda":
            return arguments | {"enforce_eager": True, "kv_cache_memory_bytes": self._cache_bytes()}
        later = [engine.weights // engine.gpus() for engine in self.beside if not engine.loaded]
        weights, free, total = self.weights // gpus, hardware.free_memory(), hardware.total_memory()
        if (taken := sizing.vllm_bytes(weights, free, total, later)) <= weights:
            raise ValueError(
                f"the weights need {(weights + sum(later)) / 2**30:.1f} GB on each of {gpus} GPUs, which leaves no "
                f"room for a cache in the {free / 2**30:.1f} GB that are free; raise serving.gpus, or use a server"
            )
        return arguments | {"gpu_memory_utilization": taken / total, "kv_cache_memory_bytes": serving.cache_bytes}

    def gpus(self) -> int:
        """Count the GPUs that vLLM splits the model over."""
        weights = self.weights + sum(engine.weights for engine in self.beside)
        fewest = sizing.gpus_for(self.config, weights, hardware.total_memory(), hardware.gpu_count())
        return self.checkpoint.serving.gpus or fewest


def _has_vllm_and_gpu() -> bool:
    return hardware.device_kind() == "cuda" and find_spec("vllm") is not None


def _weights(checkpoint: Checkpoint, config: Any) -> int:
    return sizing.parameter_count(config) * checkpoint.torch_dtype().itemsize


def _idle() -> list[PooledEngine]:
    idle = (engine for engine in _engines.values() if engine.loaded and not engine.users)
    return sorted(idle, key=lambda engine: engine.last_used)


def _free_until(needed: float) -> None:
    for engine in _idle():
        if hardware.free_memory() < needed:
            engine.free()
