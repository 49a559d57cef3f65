"""Calling a reward that lives in another process, through JSON files in a shared folder.

At each step every worker writes its rollouts. The launcher scores them all in one call, and writes each its share.
"""

import inspect
import os
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import accumulate, count, pairwise
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from factlab.core.files import read_json, replacing, write_json
from factlab.core.progress import progress
from factlab.engines.loop import wait

POLL_SECONDS = 0.005


class RelayedReward:
    """A worker's stand-in for the launcher's reward."""

    def __init__(self, folder: Path, name: str, rollouts: Callable[..., Any] | None) -> None:
        self.folder, self.__name__, self.rollouts = folder, name, rollouts
        self._calls = count()

    def __call__(
        self, trainer_state: Any, log_metric: Callable[..., None], log_extra: Callable[..., None], **columns: Any
    ) -> list[float | None]:
        call, rank, ranks = next(self._calls), os.environ.get("RANK", "0"), int(os.environ.get("WORLD_SIZE", 1))
        request = {"ranks": ranks, "trainer_state": vars(trainer_state), "columns": columns}
        _send(self.folder / f"rollouts-{call}-{rank}.json", request)
        reply = _receive(self.folder / f"rewards-{call}-{rank}.json", running=lambda: True)
        for name, value in reply["metrics"]:
            log_metric(name, value)
        for name, values in reply["extras"].items():
            log_extra(name, values)
        return reply["rewards"]


class _WorkersEnded(Exception):
    """The workers ended while the launcher waited for them."""


def serve_reward(reward: Callable[..., Any], folder: Path, running: Callable[[], bool]) -> None:
    """Answer the workers' calls of the reward for as long as they are running, and show how far they have come."""
    with progress("GRPO") as bar, suppress(_WorkersEnded):
        for call in count():
            requests = [_receive(folder / f"rollouts-{call}-0.json", running)]
            for rank in range(1, requests[0]["ranks"]):
                requests.append(_receive(folder / f"rollouts-{call}-{rank}.json", running))
            state = requests[0]["trainer_state"]
            bar.total = state.get("max_steps")
            bar.update(state["global_step"] - bar.n)
            for rank, reply in enumerate(_score(reward, requests)):
                _send(folder / f"rewards-{call}-{rank}.json", reply)


def _score(reward: Callable[..., Any], requests: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Call the reward once on the rows of every request, and return a reply to each request."""
    parts = [request["columns"] for request in requests]
    columns = {name: [value for part in parts for value in part[name]] for name in parts[0]}
    metrics: list[tuple[str, float]] = []
    extras: dict[str, list[Any]] = {}
    returned = reward(
        **columns,
        trainer_state=SimpleNamespace(**requests[0]["trainer_state"]),
        log_metric=lambda name, value: metrics.append((name, float(value))),
        log_extra=lambda column, values: extras.setdefault(column, []).extend(values),
    )
    if inspect.iscoroutine(returned):
        returned = wait(returned)
    rewards = [None if value is None else float(value) for value in returned]
    if len(rewards) != len(columns["completions"]):
        raise ValueError(f"the reward returned {len(rewards)} values for {len(columns['completions'])} completions")
    edges = accumulate((len(part["completions"]) for part in parts), initial=0)
    return [
        {"rewards": rewards[rows], "metrics": metrics, "extras": {name: extras[name][rows] for name in extras}}
        for rows in (slice(*pair) for pair in pairwise(edges))
    ]


def _send(path: Path, message: dict[str, Any]) -> None:
    with replacing(path) as draft:
        write_json(draft, message)


def _receive(path: Path, running: Callable[[], bool]) -> dict[str, Any]:
    while not path.exists():
        if not running():
            raise _WorkersEnded
        time.sleep(POLL_SECONDS)
    message = read_json(path)
    path.unlink()
    return message
