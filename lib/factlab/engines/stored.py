"""A stage with one record for each item, which resumes at the item where it stopped."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from pydantic_core import to_jsonable_python

from factlab.core.failures import Unscored, stop_if_many
from factlab.core.progress import progress
from factlab.core.store import Store, Unfinished, set_aside
from factlab.engines.base import EngineError
from factlab.engines.loop import wait_all

Item = TypeVar("Item")
IN_FLIGHT = 256
_FILE = "records.jsonl"


def stored_results(
    store: Store,
    name: str,
    revision: int,
    inputs: Any,
    items: Sequence[Item],
    start: Callable[[], Callable[[Item], Awaitable[Any]]],
) -> list[Any]:
    """Return a job's result for each item, as JSON. `start` loads the models if there is work left, and gives the job.

    An item whose request fails gives `Unscored`. That is not stored, so the next run tries it again.
    """
    results: dict[int, Any] = {}

    def build(draft: Path) -> None:
        results.update(_read(draft / _FILE))
        _run(start(), items, results, draft / _FILE, name)
        if causes := [result.cause for result in results.values() if isinstance(result, Unscored)]:
            stop_if_many(len(causes), len(items), "requests failed", causes)
            raise Unfinished

    with suppress(Unfinished):
        folder = store.stage(name, revision, [inputs, list(items)], build)
        if len(results := _read(folder / _FILE)) < len(items):  # a stage of the first release has no seals to show it
            set_aside(folder)
            return stored_results(store, name, revision, inputs, items, start)
    return [results[index] for index in range(len(items))]


def _read(path: Path) -> dict[int, Any]:
    """Read the whole lines. One that a kill has cut short is left out."""
    results = {}
    for line in path.read_bytes().split(b"\n")[:-1] if path.exists() else ():
        with suppress(ValueError, KeyError, TypeError):
            entry = json.loads(line)
            results[entry["item"]] = entry["record"]
    return results


def _run(job: Callable[[Any], Awaitable[Any]], items: Sequence, results: dict[int, Any], path: Path, name: str) -> None:
    room = asyncio.Semaphore(IN_FLIGHT)
    with path.open("ab") as file, progress(name, total=len(items), initial=len(results)) as bar:
        file.truncate(path.read_bytes().rfind(b"\n") + 1)

        async def one(index: int) -> None:
            async with room:
                try:
                    results[index] = to_jsonable_python(await job(items[index]))
                except EngineError as error:
                    results[index] = Unscored(str(error))
                else:
                    file.write(json.dumps({"item": index, "record": results[index]}).encode() + b"\n")
                    file.flush()
                bar.update()

        wait_all([one(index) for index in range(len(items)) if index not in results])
