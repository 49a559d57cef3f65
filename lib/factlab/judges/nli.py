"""The local verifier: an entailment model reads each claim against the evidence that bears on it."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from pydantic import Field

from factlab.judges.base import Check, Label, Unscored, Verdict
from factlab.judges.evidence import select_evidence
from factlab.judges.matching.terms import terms
from factlab.judges.words import content_words
from factlab.settings import Settings

BASE_MODEL = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
_LARGE_MODEL = "MoritzLaurer/DeBERTa-v3-large-mnli-fever-anli-ling-wanli"

_REVISION = 2
_NAME = re.compile(r"(?<=.)\b[A-Z]\w*")
_MOST_MISSING = 10
_LEAST_EVIDENCE = 64  # tokens


class Signals(NamedTuple):
    """What is known of one claim and one premise."""

    entailment: float  # log-odds
    refutes: bool
    relevance: float  # a search reranker's score
    missing_words: int  # the claim's content words that the premise lacks
    missing_names: float  # log(1 + those of them that are capitalised)
    missing_figure: bool


def sigmoid(log_odds: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -log_odds))


def entailment_odds(log_probabilities: np.ndarray) -> np.ndarray:
    return log_probabilities[..., 0] - np.logaddexp(log_probabilities[..., 1], log_probabilities[..., 2])


class Calibration(Settings):
    """Support is P(entailed) x P(the evidence covers the claim), with weights from `factlab.report.fitting`.

    It is a product so that no amount of shared wording makes up for a lack of entailment.
    """

    reranker: str = "cross-encoder/ms-marco-MiniLM-L6-v2"
    entailed: tuple[float, float] = (0.36, 0.69)  # for entailment, then a constant
    covered: tuple[float, float, float, float, float] = (0.23, -0.03, -1.46, -1.92, 0.06)  # the last four, a constant

    def support(self, signals: np.ndarray) -> np.ndarray:
        """From rows of `Signals`. A premise that refutes the claim gives it no more than its plain entailment."""
        entailed = sigmoid(signals[:, 0] * self.entailed[0] + self.entailed[1])
        support = entailed * sigmoid(signals[:, 2:] @ self.covered[:-1] + self.covered[-1])
        return np.where(signals[:, 1], np.minimum(support, sigmoid(signals[:, 0])), support)


class NliVerifierSettings(Settings):
    kind: Literal["nli"] = "nli"
    model: str = BASE_MODEL
    second_model: str | None = _LARGE_MODEL  # also reads the pairs that the first is unsure of
    unsure: tuple[float, float] = (0.22, 0.5)  # the support that the first model gives
    passages: Literal["pooled", "each"] = "pooled"  # one premise from them all, or the best of one premise each
    evidence_ratio: int | None = Field(default=6, gt=0)  # tokens per claim token; None fills the window
    calibration: Calibration | None = Calibration()  # None takes the entailment probability as it is
    threshold: float = Field(default=0.33, gt=0, lt=1)  # the least support that counts as supported
    refute_threshold: float = Field(default=0.8, gt=0, lt=1)  # the least probability of contradiction that refutes
    refute_overlap: float = Field(default=0.4, ge=0, le=1)  # with less of the claim's words, it is off topic


KNOWRL_RULE = NliVerifierSettings(
    second_model=None, passages="each", evidence_ratio=None, calibration=None, threshold=0.3
)


class NliVerifier:
    def __init__(self, settings: NliVerifierSettings) -> None:
        self.settings = settings

    @property
    def identity(self) -> str:
        return f"{_REVISION} {self.settings.model_dump_json()}"

    def __call__(self, items: Sequence[Check]) -> list[Verdict | Unscored]:
        return [found if isinstance(found, Unscored) else self._verdict(found) for found in self.signals(items)]

    def signals(self, checks: Sequence[Check]) -> list[list[Signals] | Unscored]:
        """For each check, the signals of each of its premises. A check with no evidence has none."""
        premises = [self._premises(check) for check in checks]
        pairs = [
            (premise, check.claim)
            for check, found in zip(checks, premises, strict=True)
            if not isinstance(found, Unscored)
            for premise in found
        ]
        read = iter(self._read(pairs) if pairs else ())
        return [found if isinstance(found, Unscored) else [next(read) for _ in found] for found in premises]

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
        premises = [select_evidence(check.claim, pool, model.lengths, budget) for pool in pools]
        if max(model.lengths(premises)) > room:
            return Unscored("a sentence of the evidence is too long for the verifier's window")
        return premises

    def _read(self, pairs: list[tuple[str, str]]) -> list[Signals]:
        from factlab.judges.pair_model import load_pair_model

        settings = self.settings
        relevance = np.zeros(len(pairs))
        if settings.calibration:
            relevance = load_pair_model(settings.calibration.reranker).logits([pair[::-1] for pair in pairs])[:, 0]
        scores = load_pair_model(settings.model).inference(pairs)
        signals = list(map(self._signals, pairs, scores, relevance))
        support = self._support(signals)
        unsure = np.flatnonzero((settings.unsure[0] < support) & (support < settings.unsure[1]))
        if settings.second_model and len(unsure):
            second = load_pair_model(settings.second_model).inference([pairs[row] for row in unsure])
            for row, mean in zip(unsure, (scores[unsure] + second) / 2, strict=True):
                signals[row] = self._signals(pairs[row], mean - np.logaddexp.reduce(mean), relevance[row])
        return signals

    def _support(self, signals: list[Signals]) -> np.ndarray:
        table, calibration = np.array(signals, dtype=float), self.settings.calibration
        return calibration.support(table) if calibration else sigmoid(table[:, 0])

    def _signals(self, pair: tuple[str, str], scores: np.ndarray, relevance: float) -> Signals:
        premise, claim = pair
        wanted = content_words(claim)
        spelt_out = {str(term.value) for term in terms(premise) if term.kind == "number"}
        missing = wanted - content_words(premise) - spelt_out
        is_on_topic = len(wanted - missing) >= self.settings.refute_overlap * len(wanted)
        return Signals(
            entailment=float(entailment_odds(scores)),
            refutes=is_on_topic and np.exp(scores[2]) >= self.settings.refute_threshold,
            relevance=relevance,
            missing_words=min(len(missing), _MOST_MISSING),
            missing_names=np.log1p(len(missing & content_words(" ".join(_NAME.findall(claim))))),
            missing_figure=any(word[0].isdigit() for word in missing),
        )

    def _verdict(self, signals: list[Signals]) -> Verdict | Unscored:
        if not signals:
            return Verdict("unknown", 0.0)
        support = float(self._support(signals).max())
        if np.isnan(support):
            return Unscored("the verifier's model gave no number")
        refutes = any(found.refutes for found in signals)
        label: Label = "supported" if support >= self.settings.threshold else "refuted" if refutes else "unknown"
        return Verdict(label, support)
