"""Metrics over many long answers: VeriScore's K, and the win rate."""

import math
from collections.abc import Sequence
from statistics import fmean, median_high


def veriscore_k(claim_counts: Sequence[int]) -> int:
    """VeriScore's K: the upper median over the answers, of every compared model, that have any claim."""
    return median_high([count for count in claim_counts if count] or [1])


def win_rate(verdicts: Sequence[Sequence[str | None]]) -> float:
    """Average "win", "tie" and "loss", one for each order of showing. An unreadable verdict, None, is left out."""
    points = {"win": 1.0, "tie": 0.5, "loss": 0.0}
    return fmean([points[verdict] for pair in verdicts for verdict in pair if verdict] or [math.nan])
