import time
from statistics import median


class Median(float):
    """The median of some times, which remembers their range."""

    def __new__(cls, times):
        times = list(times)
        self = super().__new__(cls, median(times))
        self.range = f"{min(times):.2f} to {max(times):.2f}"
        return self

    def __str__(self):
        return f"{self:.2f} s ({self.range})"


def seconds(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def side_by_side(ours, baseline, inputs):
    """Each one's median time. They take turns, and no input is met twice."""
    times = [(seconds(lambda: ours(each)), seconds(lambda: baseline(each))) for each in inputs]  # noqa: B023
    return list(map(Median, zip(*times, strict=True)))
