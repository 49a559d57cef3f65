"""Exact match and token F1, as SQuAD and HotpotQA define them."""

from collections import Counter
from collections.abc import Sequence

from factlab.core.words import normalise

_CLOSED_ANSWERS = {"yes", "no", "noanswer"}


def exact_match(prediction: str, gold: Sequence[str]) -> float:
    return float(normalise(prediction) in map(normalise, gold))


def token_f1(prediction: str, gold: Sequence[str], yes_no_rule: bool = False) -> float:
    """Return the best F1 over the gold answers. HotpotQA's rule gives no part credit where either side is yes or no."""
    return max(_f1(normalise(prediction), normalise(answer), yes_no_rule) for answer in gold)


def _f1(prediction: str, gold: str, yes_no_rule: bool) -> float:
    if yes_no_rule and prediction != gold and {prediction, gold} & _CLOSED_ANSWERS:
        return 0.0
    predicted, wanted = Counter(prediction.split()), Counter(gold.split())
    shared = (predicted & wanted).total()
    return 2 * shared / (predicted.total() + wanted.total()) if shared else 0.0


def contains(prediction: str, gold: Sequence[str]) -> float:
    return float(any(answer.lower() in prediction.lower() for answer in gold))
