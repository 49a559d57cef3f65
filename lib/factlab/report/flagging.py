"""Flagging an answer that says something its passages do not: by the judges, and by two baselines."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score

from factlab.core.failures import Unscored
from factlab.core.sentences import split_sentences
from factlab.core.words import content_words
from factlab.judges.labels import Sourced
from factlab.judges.panel import Judges
from factlab.judges.scoring import audit


class Flag(NamedTuple):
    flagged: bool
    claims: int = 0
    unsupported: int = 0
    refuted: int = 0


class AnyUnsupportedClaim:
    """The whole chain, with no cache: an answer is flagged if any of its claims is not supported."""

    def __init__(self, judges: Judges) -> None:
        self.judges = Judges(judges.extractor, judges.verifier, judges.grader)
        self.identity = " ".join(judges.identity[:2])

    def __call__(self, items: Sequence[Sourced]) -> list[Flag | Unscored]:
        questions, passages, answers = zip(*items, strict=True)
        flags: list[Flag | Unscored] = []
        for each in audit(answers, None, self.judges, passages=passages, questions=questions):
            if each.claims is None or (supported := each.supported) is None:
                flags.append(Unscored("a judge failed on this answer"))
            else:
                refuted = sum(claim.verdict.label == "refuted" for claim in each.claims)
                flags.append(Flag(not all(supported), len(supported), supported.count(False), refuted))
        return flags


class Everything:
    identity = "everything 1"

    def __call__(self, items: Sequence[Sourced]) -> list[Flag]:
        return [Flag(True)] * len(items)


class UnseenWords:
    """Counts the words that the passages and the question lack, in the worst sentence or in the whole answer.

    Of those two counts and every threshold, it takes what gives the best F1 on the rows that it is fitted to.
    """

    def __init__(self, fit: pd.DataFrame) -> None:
        counts, marked = np.array([_unseen(item) for item in fit["item"]]), fit["human"].map(bool)
        choices = [(column, int(least)) for column in (0, 1) for least in np.unique(counts[:, column])]
        self.column, self.least = max(choices, key=lambda each: f1_score(marked, counts[:, each[0]] >= each[1]))
        self.identity = f"unseen words 1 {self.column} {self.least}"

    def __call__(self, items: Sequence[Sourced]) -> list[Flag]:
        return [Flag(_unseen(item)[self.column] >= self.least) for item in items]


def _unseen(item: Sourced) -> tuple[int, int]:
    seen = content_words(" ".join([item.question, *item.passages]))
    by_sentence = [len(content_words(sentence) - seen) for sentence in split_sentences(item.answer)]
    return max(by_sentence, default=0), len(content_words(item.answer) - seen)
