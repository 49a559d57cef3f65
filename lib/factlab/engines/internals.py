"""Every use that engines make of another library's private names. tests/engines/test_internals.py holds each."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def outer_loop_paused() -> Iterator[None]:
    """Let this thread run another event loop. Jupyter runs each cell inside one, and asyncio allows only one."""
    outer = asyncio._get_running_loop()
    task = outer and asyncio.current_task(outer)
    if outer and task:
        asyncio._leave_task(outer, task)
    asyncio._set_running_loop(None)
    try:
        yield
    finally:
        asyncio._set_running_loop(outer)
        if outer and task:
            asyncio._enter_task(outer, task)


@contextmanager
def attention_of(config: Any, name: str) -> Iterator[None]:
    """Give a model another attention function for a while. The public setter walks every module, and has no getter."""
    usual, config._attn_implementation = config._attn_implementation, name
    try:
        yield
    finally:
        config._attn_implementation = usual
