"""The engines' own event loop, for callers that do not use asyncio."""

import asyncio
import threading
from collections.abc import Awaitable, Coroutine, Iterable, Sized
from functools import cache
from typing import Any, TypeVar

from factlab.engines.internals import outer_loop_paused

T = TypeVar("T")
_loop = cache(asyncio.new_event_loop)
_turn = threading.RLock()


def wait(work: Coroutine[Any, Any, T]) -> T:
    """Run `work` to its end. An interrupt cancels it.

    It runs in the caller's thread. A thread of its own would get a second pool of OpenMP workers, and slow both.
    """
    with _turn, outer_loop_paused():
        try:
            return _loop().run_until_complete(work)
        finally:
            if left := asyncio.all_tasks(_loop()):
                for task in left:
                    task.cancel()
                _loop().run_until_complete(asyncio.wait(left))


def wait_all(jobs: Iterable[Awaitable[T]]) -> list[T]:
    """Run the jobs together, and return their results in order. The first failure cancels the rest."""

    async def together() -> list[T]:
        return await asyncio.gather(*jobs)

    return wait(together())


async def settle(waiting: Sized) -> None:
    """Let callers run until none adds a request, so that batches do not depend on timing."""
    seen = -1
    while seen != len(waiting):
        seen = len(waiting)
        for _ in range(6):  # a result takes a few turns of the loop to become the caller's next request
            await asyncio.sleep(0)
