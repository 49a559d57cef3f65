"""The scores of one long answer: FActScore, precision, recall@K and F1@K."""

import math


def brevity_penalty(claims: int, gamma: int = 10) -> float:
    """FActScore's discount for an answer with few claims. A `gamma` of 0 turns it off."""
    return 1.0 if claims >= gamma else math.exp(1 - gamma / claims) if claims else 0.0


def longform_scores(supported: int, claims: int, full_answer: int, gamma: int = 10) -> dict[str, float]:
    """Return one answer's metrics, to be averaged over answers.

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
