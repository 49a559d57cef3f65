"""Finding and opening files, compressed or not."""

import bz2
import gzip
import json
import lzma
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO, TextIOWrapper
from pathlib import Path
from typing import Any, TextIO
from zipfile import BadZipFile, ZipFile

LARGEST_DOCUMENT = 1 << 28  # bytes in a file that is read whole, once it is unpacked
_COMPRESSED: dict[str, Any] = {".gz": gzip, ".bz2": bz2, ".xz": lzma}
_HIDDEN = (".", "__MACOSX", "~$")  # Office marks an open file with one whose name starts with ~$


def files_in(folder: Path) -> list[Path]:
    """Lists the files at any depth, without hidden ones. Links are followed, and each folder is entered once."""
    files, entered = [], set()
    for parent, folders, names in os.walk(folder, onerror=_raise, followlinks=True):
        if (real := Path(parent).resolve()) in entered:
            folders.clear()
            continue
        entered.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith(_HIDDEN))
        files += [Path(parent, name) for name in names if not name.startswith(_HIDDEN)]
    return sorted(files)


def _raise(error: OSError) -> None:
    raise error


def kind_of(path: Path) -> str:
    """Gives the file's suffix in lower case, looking under any suffix of compression."""
    return (Path(path.stem) if path.suffix.lower() in _COMPRESSED else path).suffix.lower()


@contextmanager
def open_bytes(path: Path) -> Iterator[Any]:
    module = _COMPRESSED.get(path.suffix.lower())
    with module.open(path) if module else path.open("rb") as file:
        try:
            yield file
        except (EOFError, OSError, lzma.LZMAError, zlib.error) as error:
            raise ValueError(f"{path} is damaged or cut short: {error}") from None


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    with open_bytes(path) as raw:
        try:
            yield TextIOWrapper(raw, json.detect_encoding(raw.peek(4)[:4]), newline="")
        except UnicodeDecodeError as error:
            raise ValueError(f"{path} is not UTF-8 (byte {error.object[error.start]:#x}); save it as UTF-8") from None


def whole_bytes(path: Path) -> bytes:
    _check_size(path, path.stat().st_size)
    with open_bytes(path) as file:
        content = file.read(LARGEST_DOCUMENT + 1)
    _check_size(path, len(content))
    return content


def whole_text(path: Path) -> str:
    """Reads a text file, ending each line with a plain newline and no spaces."""
    _check_size(path, path.stat().st_size)
    with open_text(path) as file:
        text = file.read(LARGEST_DOCUMENT + 1)
    _check_size(path, len(text))
    return "".join(f"{line.rstrip()}\n" for line in text.splitlines())


@contextmanager
def open_office_file(path: Path) -> Iterator[BytesIO]:
    """Opens a `.docx` or `.xlsx` file. What its reader raises on a broken one becomes an error that names it."""
    content = BytesIO(whole_bytes(path))
    try:
        _check_size(path, sum(part.file_size for part in ZipFile(content).infolist()))
        yield content
    except (BadZipFile, zlib.error, OSError, KeyError, SyntaxError) as error:
        raise ValueError(
            f"{path} is damaged or has a password ({error}); save it again as {kind_of(path)}, without one"
        ) from None


def _check_size(path: Path, size: int) -> None:
    if size > LARGEST_DOCUMENT:
        raise ValueError(f"{path} holds over {LARGEST_DOCUMENT >> 20} MB; split it into smaller files")
