"""What a judge takes and returns."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, Protocol, TypeVar

from factlab.core.failures import Unscored

Label = Literal["supported", "refuted", "unknown", "unreadable"]
LABELS: tuple[Label, ...] = ("supported", "refuted", "unknown")  # only an exact judge calls a claim unreadable
Grade = Literal["correct", "incorrect", "not_attempted"]


class Check(NamedTuple):
    """A claim, and the passages to hold it against."""

    claim: str
    evidence: tuple[str, ...]


class Answered(NamedTuple):
    """A reply to a question. Any one of the gold answers is right."""

    question: str
    gold: tuple[str, ...]
    reply: str


class Verdict(NamedTuple):
    """`support` is the probability that the evidence supports the claim; NaN when `label` is None (unscored)."""

    label: Label | None
    support: float
    sentence: str = ""  # of the evidence: the one that decided, or the nearest. Only the `nli` verifier gives it


Item = TypeVar("Item", contravariant=True)
Result = TypeVar("Result", covariant=True)


class Judge(Protocol[Item, Result]):
    """Judges a batch of distinct items. Making one is cheap: models load on first use."""

    @property
    def identity(self) -> str:
        """Everything besides the item that a result depends on: model, prompt, thresholds, revision of the logic."""

    def __call__(self, items: Sequence[Item]) -> Sequence[Result | Unscored]: ...


Extractor = Judge[str, list[str]]
Verifier = Judge[Check, Verdict]
Grader = Judge[Answered, Grade]
