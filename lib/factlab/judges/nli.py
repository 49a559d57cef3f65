"""The local verifier: an entailment model reads each claim against the evidence that bears on it."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from pydantic import Field

from factlab.core.failures import Unscored
from factlab.core.settings import Settings
from factlab.core.words import content_words
from factlab.engines.models import ModelName
from factlab.judges.base import Check, Label, Verdict
from factlab.judges.evidence import select_evidence
from factlab.judges.matching.terms import terms
from factlab.judges.weights import local_weights

BASE_MODEL = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
_LARGE_MODEL = "MoritzLaurer/DeBERTa-v3-large-mnli-fever-anli-ling-wanli"

_REVISION = 3
_NAME = re.compile(r"(?<=.)\b[A-Z]\w*")
_MOST_MISSING = 10
_LEAST_EVIDENCE = 64  # tokens
_UNREAD = np.log([0.02, 0.96, 0.02])  # stands in for the entailment model on a pair that it skips


class Overlap(NamedTuple):
    """What is known of a claim and a premise before an entailment model reads them."""

    relevance: float  # a search reranker's score
    missing_words: int  # the claim's content words that the premise lacks
    missing_names: float  # log(1 + those of them that are capitalised)
    missing_figure: bool
    shared: float  # the share of the claim's content words that the premise has


Signals = np.ndarray  # a row for each premise: the log-odds of entailment, whether it refutes, and its `Overlap`


def sigmoid(log_odds: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -log_odds))


def entailment_odds(log_probabilities: np.ndarray) -> np.ndarray:
    return log_probabilities[..., 0] - np.logaddexp(log_probabilities[..., 1], log_probabilities[..., 2])


class Calibration(Settings):
    """Support is P(entailed) x P(the evidence covers the claim), with weights from `factlab.report.fitting`.

    It is a product so that no amount of shared wording makes up for a lack of entailment.
    """

    reranker: ModelName = "cross-encoder/ms-marco-MiniLM-L6-v2"
    entailed: tuple[float, float] = (0.36, 0.69)  # for entailment, then a constant
    covered: tuple[float, float, float, float, float] = (0.23, -0.03, -1.46, -1.92, 0.06)  # for `Overlap`, a constant

    def coverage(self, overlaps: np.ndarray) -> np.ndarray:
        """Give the most support that each row of `Overlap` allows, whatever the entailment."""
        return sigmoid(overlaps[:, :4] @ self.covered[:-1] + self.covered[-1])

    def support(self, signals: Signals) -> np.ndarray:
        """A premise that refutes the claim gives it no more than its plain entailment."""
        entailed = sigmoid(signals[:, 0] * self.entailed[0] + self.entailed[1])
        support = entailed * self.coverage(signals[:, 2:])
        return np.where(signals[:, 1], np.minimum(support, sigmoid(signals[:, 0])), support)


class NliVerifierSettings(Settings):
    kind: Literal["nli"] = "nli"
    model: ModelName = BASE_MODEL
    second_model: ModelName | None = _LARGE_MODEL  # also reads the pairs that the first is unsure of
    unsure: tuple[float, float] = (0.22, 0.5)  # the support that the first model gives
    passages: Literal["pooled", "each"] = "pooled"  # one premise from them all, or the best of one premise each
    evidence_ratio: int | None = Field(default=6, gt=0)  # tokens per claim token; None fills the window
    calibration: Calibration | None = Calibration()  # None takes the entailment probability as it is
    threshold: float = Field(default=0.33, gt=0, lt=1)  # the least support that counts as supported
    refute_threshold: float = Field(default=0.8, gt=0, lt=1)  # the least probability of contradiction that refutes
    refute_overlap: float = Field(default=0.4, ge=0, le=1)  # with less of the claim's words, it is off topic
    # Pairs that the entailment models skip, since overlap alone shows them to be this. No `supported` changes.
    skip: Literal["nothing", "unknown", "unsupported"] = "unknown"


KNOWRL_RULE = NliVerifierSettings(
    second_model=None, passages="each", evidence_ratio=None, calibration=None, threshold=0.3
)


class NliVerifier:
    def __init__(self, settings: NliVerifierSettings) -> None:
        self.settings = settings

    @property
    def identity(self) -> str:
        settings, calibration = self.settings, self.settings.calibration
        weights = local_weights(settings.model, settings.second_model, calibration.reranker if calibration else None)
        return " ".join([str(_REVISION), settings.model_dump_json(), *weights])

    def support_only(self) -> "NliVerifier":
        return NliVerifier(self.settings.model_copy(update={"skip": "unsupported"}))

    def __call__(self, items: Sequence[Check]) -> list[Verdict | Unscored]:
        return [found if isinstance(found, Unscored) else self._verdict(found) for found in self.signals(items)]

    def signals(self, checks: Sequence[Check]) -> list[Signals | Unscored]:
        """Return each check's signals. One with no evidence has no rows."""
        premises = [self._premises(check) for check in checks]
        pairs = [
            (premise, check.claim)
            for check, found in zip(checks, premises, strict=True)
            if not isinstance(found, Unscored)
            for premise in found
        ]
        read = iter(self._read(pairs) if pairs else ())
        return [found if isinstance(found, Unscored) else np.array([next(read) for _ in found]) for found in premises]

    def _premises(self, check: Check) -> list[str] | Unscored:
        passages = [passage for passage in check.evidence if passage.strip()]
        if not passages or not check.claim.strip():
            return []
        from factlab.judges.pair_model import load_pair_model

        model, ratio = load_pair_model(self.settings.model), self.settings.evidence_ratio
        [claim_tokens] = model.lengths([check.claim])
        if claim_tokens > model.room // 2:
            return Unscored("the claim is too long for the verifier's window")
        room = model.room - claim_tokens
        budget = min(_LEAST_EVIDENCE + ratio * claim_tokens, room) if ratio else room
        pools = [passages] if self.settings.passages == "pooled" else [[passage] for passage in passages]
        premises = [select_evidence(check.claim, pool, model.lengths, budget).text for pool in pools]
        if max(model.lengths(premises)) > room:
            return Unscored("a sentence of the evidence is too long for the verifier's window")
        return premises

    def _read(self, pairs: list[tuple[str, str]]) -> Signals:
        """Run the cheapest model first, and each dearer one only where it could change the verdict."""
        from factlab.judges.pair_model import load_pair_model

        settings, calibration = self.settings, self.settings.calibration
        relevance = np.zeros(len(pairs))
        if calibration:
            relevance = load_pair_model(calibration.reranker).logits([pair[::-1] for pair in pairs])[:, 0]
        overlaps = np.array([_overlap(*pair, score) for pair, score in zip(pairs, relevance, strict=True)], float)
        on_topic = overlaps[:, -1] >= settings.refute_overlap
        scores, needed = np.tile(_UNREAD, (len(pairs), 1)), np.ones(len(pairs), bool)
        if calibration and settings.skip != "nothing":
            needed = ~(calibration.coverage(overlaps) < settings.threshold) | on_topic & (settings.skip == "unknown")

        def read(model: str, rows: np.ndarray) -> np.ndarray:
            return load_pair_model(model).inference([pairs[row] for row in np.flatnonzero(rows)])

        def signals() -> Signals:
            refutes = on_topic & (np.exp(scores[:, 2]) >= settings.refute_threshold)
            return np.column_stack([entailment_odds(scores), refutes, overlaps])

        if needed.any():
            scores[needed] = read(settings.model, needed)
        support = self._support(signals())
        unsure = needed & (settings.unsure[0] < support) & (support < settings.unsure[1])
        if settings.second_model and unsure.any():
            mean = (scores[unsure] + read(settings.second_model, unsure)) / 2
            scores[unsure] = mean - np.logaddexp.reduce(mean, axis=1, keepdims=True)
        return signals()

    def _support(self, signals: Signals) -> np.ndarray:
        calibration = self.settings.calibration
        return calibration.support(signals) if calibration else sigmoid(signals[:, 0])

    def _verdict(self, signals: Signals) -> Verdict | Unscored:
        if not len(signals):
            return Verdict("unknown", 0.0)
        support = float(self._support(signals).max())
        if np.isnan(support):
            return Unscored("the verifier's model gave no number")
        refutes = signals[:, 1].any()
        label: Label = "supported" if support >= self.settings.threshold else "refuted" if refutes else "unknown"
        return Verdict(label, support)


def _overlap(premise: str, claim: str, relevance: float) -> Overlap:
    wanted = content_words(claim)
    missing = wanted - content_words(premise)
    if any(word[0].isdigit() for word in missing):
        missing -= {str(term.value) for term in terms(premise) if term.kind == "number"}  # it may be spelt out
    return Overlap(
        relevance=relevance,
        missing_words=min(len(missing), _MOST_MISSING),
        missing_names=np.log1p(len(missing & content_words(" ".join(_NAME.findall(claim))))),
        missing_figure=any(word[0].isdigit() for word in missing),
        shared=(len(wanted) - len(missing)) / len(wanted) if wanted else 1,
    )
