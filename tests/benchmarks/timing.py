import time
from statistics import median


def seconds(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def side_by_side(ours, baseline, inputs):
    """Each one's median time. They take turns, and no input is met twice."""
    times = [(seconds(lambda: ours(each)), seconds(lambda: baseline(each))) for each in inputs]  # noqa: B023
    return list(map(median, zip(*times, strict=True)))
