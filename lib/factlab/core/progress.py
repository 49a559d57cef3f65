"""Progress bars with time left."""

import os
import sys
from collections.abc import Iterable
from functools import cache
from typing import Any, TextIO

from tqdm import tqdm

TERMINAL_VARIABLE = "FACTLAB_PROGRESS"  # set by the runner, to keep bars out of the notebooks it executes


@cache
def _terminal() -> TextIO | None:
    if os.environ.get(TERMINAL_VARIABLE) != "terminal":
        return None
    # A Jupyter kernel redirects standard error into the notebook, and keeps a copy of the real one.
    descriptor = getattr(sys.stderr, "_original_stdstream_copy", 2)
    return os.fdopen(descriptor, "w", closefd=False)


def progress(label: str, items: Iterable[Any] | None = None, **options: Any) -> tqdm:
    """A bar that appears once the work has taken two seconds, and clears when it ends."""
    stream = _terminal() or sys.stderr
    logged = _terminal() is not None and not stream.isatty()
    return tqdm(
        items, desc=label, file=stream, delay=2, leave=False, smoothing=0, mininterval=30 if logged else 0.5, **options
    )
