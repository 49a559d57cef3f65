"""A stage with one record per item, which resumes at the item where it stopped."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from pydantic_core import to_jsonable_python

from factlab.core.failures import stop_if_many
from factlab.core.progress import progress
from factlab.core.store import Store, Unfinished
from factlab.engines.base import EngineError
from factlab.engines.loop import wait_all

Item = TypeVar("Item")
Record = dict[str, Any]
IN_FLIGHT = 256
_FILE = "records.jsonl"


def generate_records(
    store: Store,
    name: str,
    revision: int,
    inputs: Any,
    items: Sequence[Item],
    start: Callable[[], Callable[[Item], Awaitable[Any]]],
) -> list[Any]:
    """`start` loads the models, if there is work left, and returns the job for one item.

    An item whose request fails gives None. It is not stored, so the next run tries it again.
    """
    done: dict[int, Record] = {}

    def build(draft: Path) -> None:
        done.update(_read(draft / _FILE))
        causes = _run(start(), items, done, draft / _FILE, name)
        stop_if_many(len(causes), len(items), "requests failed", causes)
        if causes:
            raise Unfinished

    with suppress(Unfinished):
        done = _read(store.stage(name, revision, [inputs, list(items)], build) / _FILE)
    return [done.get(index) for index in range(len(items))]


def _read(path: Path) -> dict[int, Record]:
    """A line cut short by a kill has no line end, and is left out."""
    lines = path.read_bytes().split(b"\n")[:-1] if path.exists() else []
    return {line["item"]: line["record"] for line in map(json.loads, lines)}


def _run(
    job: Callable[[Any], Awaitable[Any]], items: Sequence, done: dict[int, Record], path: Path, name: str
) -> list[str]:
    causes: list[str] = []
    room = asyncio.Semaphore(IN_FLIGHT)
    with path.open("ab") as file, progress(name, total=len(items), initial=len(done)) as bar:
        file.truncate(path.read_bytes().rfind(b"\n") + 1)

        async def one(index: int) -> None:
            async with room:
                try:
                    done[index] = to_jsonable_python(await job(items[index]))
                except EngineError as error:
                    causes.append(str(error))
                else:
                    file.write(json.dumps({"item": index, "record": done[index]}).encode() + b"\n")
                    file.flush()
                bar.update()

        wait_all([one(index) for index in range(len(items)) if index not in done])
    return causes
