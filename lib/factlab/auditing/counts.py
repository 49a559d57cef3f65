"""The plain counts that lead a report, and the order of its answers."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from factlab.judges.claim_view import LOOKS, judged_parts, outcome
from factlab.judges.scoring import Audit

ANSWERS = {  # by the worst of an answer's claims
    "supported": "with every claim supported",
    "refuted": "with a contradicted claim",
    "unknown": "with a claim not found, and none contradicted",
    "unscored": "that a judge failed on",
    "empty": "with no claims to check",
}
CLAIMS = {
    "supported": "supported",
    "refuted": "contradicted",
    "unknown": "not found in the sources",
    "unscored": "that a judge failed on",
}


class Tally(NamedTuple):
    """One answer's claims by outcome, its unchecked stretches by reason, and its key in `ANSWERS`."""

    claims: Counter[str]
    unchecked: Counter[str]
    worst: str

    @property
    def rank(self) -> list[int]:
        """Sorts the worst answers first, and those with no claims last."""
        return [*(-self.claims[key] for key in ("refuted", "unknown")), [*LOOKS, "empty"].index(self.worst)]


def tally(audit: Audit) -> Tally:
    claims = Counter(map(outcome, audit.claims or ()))
    worst = "unscored" if audit.claims is None else next((key for key in LOOKS if claims[key]), "empty")
    return Tally(claims, Counter(part.reason for part in judged_parts(audit) if not part.claims), worst)


@dataclass(frozen=True)
class Counts:
    """Answers by their worst claim, claims by outcome, and unchecked stretches by reason."""

    answers: Counter[str]
    claims: Counter[str]
    unchecked: Counter[str]

    def __repr__(self) -> str:
        lines = []
        for noun, counts, phrases in (("answer", self.answers, ANSWERS), ("claim", self.claims, CLAIMS)):
            lines.append(counted(counts.total(), noun))
            lines += [f"{counts[key]:>8,} {phrases[key]}" for key in worth_showing(counts, phrases)]
        return "\n".join([*lines, f"{counted(self.unchecked.total(), 'stretch', 'stretches')} of text left unchecked"])


def total(tallies: Sequence[Tally]) -> Counts:
    return Counts(
        answers=Counter(each.worst for each in tallies),
        claims=sum((each.claims for each in tallies), Counter()),
        unchecked=sum((each.unchecked for each in tallies), Counter()),
    )


def worth_showing(counts: Counter[str], phrases: dict[str, str]) -> list[str]:
    """List the three verdicts, and any other outcome that occurred."""
    return [key for key in phrases if counts[key] or key in ("supported", "refuted", "unknown")]


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
