"""Progress bars with time left."""

import os
import sys
from collections.abc import Iterable
from functools import cache
from typing import Any, TextIO

from tqdm import tqdm

TERMINAL_VARIABLE = "FACTLAB_PROGRESS"  # set by the runner, to keep bars out of the notebooks it executes


@cache
def terminal() -> TextIO | None:
    """Return the terminal behind a notebook that the command line is running, if this is one."""
    # A Jupyter kernel redirects standard error into the notebook, and keeps a copy of the real one.
    descriptor = getattr(sys.stderr, "_original_stdstream_copy", None)
    if descriptor is None or os.environ.get(TERMINAL_VARIABLE) != "terminal":
        return None
    return os.fdopen(descriptor, "w", closefd=False)


def progress(label: str, items: Iterable[Any] | None = None, **options: Any) -> tqdm:
    """Make a bar that appears once the work has taken two seconds, and clears when it ends."""
    stream = terminal() or sys.stderr
    is_logged = TERMINAL_VARIABLE in os.environ and not stream.isatty()
    return tqdm(
        items,
        desc=label,
        file=stream,
        position=0,  # or it would stand under any bar that an interrupt left open, which Jupyter cannot draw
        delay=2,
        leave=False,
        smoothing=0,
        mininterval=30 if is_logged else 0.5,
        **options,
    )
