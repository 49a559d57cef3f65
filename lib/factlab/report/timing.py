"""Timing several ways of doing one job, side by side."""

import time
from collections import defaultdict, deque
from collections.abc import Callable, Mapping, Sequence, Sized
from typing import Any


def timed(jobs: Mapping[str, Callable[[Any], Any]], batches: Sequence[Sized]) -> tuple[list[dict], dict[str, list]]:
    """Return each job's seconds for an item of each batch, and its results. The first batch only warms up."""
    times, results, order = [], defaultdict(list), deque(jobs)
    for number, batch in enumerate(batches):
        for name in order:
            started = time.perf_counter()
            results[name].append(jobs[name](batch))
            seconds = (time.perf_counter() - started) / len(batch)
            if number:
                times.append({"method": name, "id": number, "group": number, "seconds": seconds})
        order.rotate(-1)  # so that none always goes first
    return sorted(times, key=lambda row: list(jobs).index(row["method"])), results
