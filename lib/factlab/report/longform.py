"""Metrics of long answers: FActScore, precision, recall@K, F1@K and win rate."""

import math
from collections.abc import Sequence
from statistics import fmean, median_high


def brevity_penalty(claims: int, gamma: int = 10) -> float:
    """FActScore's discount for an answer with few claims. A `gamma` of 0 turns it off."""
    return 1.0 if claims >= gamma else math.exp(1 - gamma / claims) if claims else 0.0


def longform_scores(supported: int, claims: int, full_answer: int, gamma: int = 10) -> dict[str, float]:
    """One answer's metrics, to be averaged over answers.

    An answer without claims scores 0 on precision, recall and F1, so silence gains nothing. FActScore leaves such
    an answer out, so it is missing there, and must be read beside the mean of `responded`.
    """
    if full_answer < 1 or not 0 <= supported <= claims:
        raise ValueError(f"need K of 1 or more and 0 <= supported <= claims; got {full_answer}, {supported}, {claims}")
    precision, recall = supported / max(claims, 1), min(supported / full_answer, 1.0)
    return {
        "claims": claims,
        "supported": supported,
        "precision": precision,
        "responded": float(claims > 0),
        "factscore": precision * brevity_penalty(claims, gamma) if claims else math.nan,
        "factscore_raw": precision if claims else math.nan,
        f"recall@{full_answer}": recall,
        f"f1@{full_answer}": 2 * precision * recall / (precision + recall) if supported else 0.0,
    }


def veriscore_k(claim_counts: Sequence[int]) -> int:
    """VeriScore's K: the upper median over the answers, of every compared model, that have any claim."""
    return median_high([count for count in claim_counts if count] or [1])


def win_rate(verdicts: Sequence[Sequence[str | None]]) -> float:
    """Of "win", "tie" and "loss", one for each order of showing. An unreadable verdict, None, is a tie."""
    return fmean({"win": 1.0, "tie": 0.5, None: 0.5, "loss": 0.0}[verdict] for pair in verdicts for verdict in pair)
