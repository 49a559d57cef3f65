"""Carries the library's warnings to the person: to the notebook, to the terminal behind it, and to the results."""

import logging
import sys

from factlab.core.progress import terminal

_given: list[str] = []


class _Handler(logging.Handler):
    """Shows each distinct warning once."""

    def emit(self, record: logging.LogRecord) -> None:
        text = record.getMessage()
        if text not in _given:
            for stream in filter(None, [sys.stderr, terminal()]):
                print(f"Warning: {text}", file=stream, flush=True)
        _given.append(text)


def mark() -> int:
    return len(_given)


def since(start: int) -> list[str]:
    """Return the distinct warnings given after `mark()` returned `start`."""
    return list(dict.fromkeys(_given[start:]))


def tell(text: str) -> None:
    """Print a line that must not wait for the end of a notebook, such as the time that it will take."""
    for stream in filter(None, [sys.stdout, terminal()]):
        print(text, file=stream, flush=True)


logging.getLogger("factlab").addHandler(_Handler(logging.WARNING))
