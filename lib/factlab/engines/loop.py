"""The engines' own event loop. It lives in a thread, because Jupyter already runs one in the main thread."""

import asyncio
import threading
from collections.abc import Awaitable, Coroutine, Iterable
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")


@cache
def _loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="factlab-engines", daemon=True).start()
    return loop


def wait(work: Coroutine[Any, Any, T]) -> T:
    """Run `work` to its end. An interrupt cancels it."""
    future = asyncio.run_coroutine_threadsafe(work, _loop())
    try:
        return future.result()
    finally:
        future.cancel()


def wait_all(jobs: Iterable[Awaitable[T]]) -> list[T]:
    """Run the jobs together, and return their results in order. The first failure cancels the rest."""

    async def together() -> list[T]:
        tasks = [asyncio.ensure_future(job) for job in jobs]
        try:
            return await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()

    return wait(together())
