"""The local verifier: an entailment model reads each claim against the evidence that bears on it."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import compress, islice
from typing import TYPE_CHECKING, Literal

import numpy as np
from pydantic import Field
from scipy.special import expit, log_softmax

from factlab.core.failures import Unscored
from factlab.core.settings import Settings
from factlab.engines.models import ModelName
from factlab.judges.base import LABELS, Check, Verdict
from factlab.judges.claims import split_context
from factlab.judges.evidence import WORTH_QUOTING, Premise, select_evidence
from factlab.judges.overlap import could_refute, overlap
from factlab.judges.pronouns import PERSONAL
from factlab.judges.weights import local_weights

if TYPE_CHECKING:
    from factlab.judges.pair_model import PairModel

BASE_MODEL = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
_LARGE_MODEL = "MoritzLaurer/DeBERTa-v3-large-mnli-fever-anli-ling-wanli"

_REVISION = 5
_LEAST_EVIDENCE, _MOST_EVIDENCE = 64, 280  # tokens
_WELL_COVERED = 0.9  # the P(covered) above which an unsupported claim is read again
_NO_EVIDENCE = Verdict("unknown", 0.0)
_UNREAD = np.log([0.02, 0.96, 0.02])  # stands in for the entailment model on a pair that it skips


Signals = np.ndarray  # a row for each premise: the log-odds of entailment, whether it contradicts, and its `Overlap`


def entailment_odds(log_probabilities: np.ndarray) -> np.ndarray:
    return log_probabilities[..., 0] - np.logaddexp(log_probabilities[..., 1], log_probabilities[..., 2])


class Calibration(Settings):
    """Support is P(entailed) x P(the evidence covers the claim), with weights from `factlab.report.fitting`.

    It is a product so that no amount of shared wording makes up for a lack of entailment.
    """

    reranker: ModelName = "cross-encoder/ms-marco-MiniLM-L6-v2"
    entailed: tuple[float, float] = (0.52, 1.26)  # for entailment, then a constant
    # For the first of `Overlap`'s fields, then a constant.
    covered: tuple[float, ...] = Field(default=(0.09, -0.15, -2.27, -2.45, 2.12, 1.81), min_length=5, max_length=6)

    def coverage(self, overlaps: np.ndarray) -> np.ndarray:
        """Give the most support that each row of `Overlap` allows, whatever the entailment."""
        return expit(overlaps[:, : len(self.covered) - 1] @ self.covered[:-1] + self.covered[-1])

    def support(self, signals: Signals) -> np.ndarray:
        return expit(signals[:, 0] * self.entailed[0] + self.entailed[1]) * self.coverage(signals[:, 2:])


class NliVerifierSettings(Settings):
    kind: Literal["nli"] = "nli"
    model: ModelName = BASE_MODEL
    second_model: ModelName | None = _LARGE_MODEL  # also reads the pairs that the first is unsure of
    unsure: tuple[float, float] = (0.2, 0.8)  # the support that the first model gives
    passages: Literal["pooled", "each"] = "pooled"  # one premise from them all, or the best of one premise each
    evidence_ratio: int | None = Field(default=6, gt=0)  # tokens per claim token; None fills the window
    calibration: Calibration | None = Calibration()  # None takes the entailment probability as it is
    threshold: float = Field(default=0.46, gt=0, lt=1)  # the least support that counts as supported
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
        premises = [self.premises(check) for check in items]
        read = [[] if isinstance(found, Unscored) else found for found in premises]
        pairs = [(premise, check.claim) for check, some in zip(items, read, strict=True) for premise in some]
        verdicts = iter(self._verdicts(pairs) if pairs else ())
        return [
            found if isinstance(found, Unscored) else _strongest(islice(verdicts, len(found))) for found in premises
        ]

    def premises(self, check: Check) -> list[Premise] | Unscored:
        """Choose what the models will read. With no evidence there is nothing."""
        passages, statement = [text for text in check.evidence if text.strip()], split_context(check.claim)[0]
        if not passages or not statement.strip():
            return []
        model, ratio = _load(self.settings.model), self.settings.evidence_ratio
        [claim_tokens] = model.lengths([statement])
        if claim_tokens > model.room // 2:
            return Unscored("the claim is too long for the verifier's window")
        room = model.room - claim_tokens
        budget = min(_LEAST_EVIDENCE + ratio * claim_tokens, _MOST_EVIDENCE, room) if ratio else room
        pools = [passages] if self.settings.passages == "pooled" else [[passage] for passage in passages]
        premises = [select_evidence(check.claim, pool, model.lengths, budget) for pool in pools]
        if max(model.lengths([premise.text for premise in premises])) > room:
            return Unscored("a sentence of the evidence is too long for the verifier's window")
        return [premise for premise in premises if premise.nearest]

    def signals(self, pairs: Sequence[tuple[Premise, str]]) -> Signals:
        """Run the cheapest model first, and each dearer one only where it could change the verdict."""
        settings, calibration = self.settings, self.settings.calibration
        texts = [(premise.text, split_context(claim)[0]) for premise, claim in pairs]
        relevance = np.zeros(len(pairs))
        if calibration:
            relevance = _load(calibration.reranker).logits([pair[::-1] for pair in texts])[:, 0]
        overlaps = np.array([overlap(*pair, score) for pair, score in zip(pairs, relevance, strict=True)], float)
        on_topic = overlaps[:, -1] >= settings.refute_overlap
        scores, needed = np.tile(_UNREAD, (len(pairs), 1)), np.ones(len(pairs), bool)
        if calibration and settings.skip != "nothing":
            needed = ~(calibration.coverage(overlaps) < settings.threshold) | on_topic & (settings.skip == "unknown")

        def read(model: str, rows: np.ndarray) -> np.ndarray:
            return _load(model).inference([texts[row] for row in np.flatnonzero(rows)])

        def signals() -> Signals:
            contradicts = on_topic & (np.exp(scores[:, 2]) >= settings.refute_threshold)
            return np.column_stack([entailment_odds(scores), contradicts, overlaps])

        if needed.any():
            scores[needed] = read(settings.model, needed)
        support = self._support(signals())
        unsure = needed & (settings.unsure[0] < support) & (support < settings.unsure[1])
        if settings.second_model and unsure.any():
            scores[unsure] = log_softmax((scores[unsure] + read(settings.second_model, unsure)) / 2, axis=1)
        if calibration:
            missed = (self._support(signals()) < settings.threshold) & (calibration.coverage(overlaps) > _WELL_COVERED)
            rows = [row for row in np.flatnonzero(missed).tolist() if _can_be_narrowed(pairs[row][0])]
            cores = [(pairs[row][0].core, texts[row][1]) for row in rows]
            for row, score in zip(rows, self._read_by_both(cores) if cores else (), strict=True):
                scores[row] = max(scores[row], score, key=entailment_odds)
        return signals()

    def _models(self) -> Iterator["PairModel"]:
        return map(_load, filter(None, (self.settings.model, self.settings.second_model)))

    def _read_by_both(self, pairs: list[tuple[str, str]]) -> np.ndarray:
        return log_softmax(np.mean([model.inference(pairs) for model in self._models()], axis=0), axis=1)

    def _support(self, signals: Signals) -> np.ndarray:
        calibration = self.settings.calibration
        return calibration.support(signals) if calibration else expit(signals[:, 0])

    def _verdicts(self, pairs: list[tuple[Premise, str]]) -> list[Verdict]:
        signals, settings = self.signals(pairs), self.settings
        support = self._support(signals)
        supported = support >= settings.threshold
        suspect = (signals[:, 1] > 0) & (supported | (settings.skip != "unsupported"))
        refuting = self._refuting({row: pairs[row] for row in np.flatnonzero(suspect).tolist()})
        verdicts = []
        for row, (premise, _) in enumerate(pairs):
            probability, quote = float(support[row]), premise.nearest[0].quote
            if row in refuting:
                verdicts.append(Verdict("refuted", min(probability, 1 - settings.refute_threshold), refuting[row]))
            elif supported[row]:
                verdicts.append(Verdict("supported", probability, quote))
            else:
                verdicts.append(Verdict("unknown", probability, quote if signals[row, -2] >= WORTH_QUOTING else ""))
        return verdicts

    def _refuting(self, suspects: dict[int, tuple[Premise, str]]) -> dict[int, str]:
        """Find for each claim the sentence, if any, that every model reads alone as a contradiction."""
        rivals = [
            (row, sentence, statement)
            for row, (premise, claim) in suspects.items()
            for sentence in reversed(premise.nearest[:2])
            if could_refute(sentence.words, statement := split_context(claim)[0], self.settings.refute_overlap)
        ]
        models = self._models()
        while rivals and (model := next(models, None)):
            scores = model.inference([(sentence.text, statement) for _, sentence, statement in rivals])
            rivals = list(compress(rivals, np.exp(scores[:, 2]) >= self.settings.refute_threshold))
        return {row: sentence.quote for row, sentence, _ in rivals}


def _load(name: str) -> "PairModel":
    from factlab.judges.pair_model import load_pair_model

    return load_pair_model(name)


def _can_be_narrowed(premise: Premise) -> bool:
    """A long premise can hide a claim that its core all but repeats. But a core alone can mislead on who "he" is."""
    return premise.core != premise.text and not PERSONAL.search(premise.core)


def _strongest(verdicts: Iterable[Verdict]) -> Verdict | Unscored:
    """Choose among one claim's premises: support outranks a refutation, which outranks the rest."""
    found = list(verdicts)
    if any(np.isnan(verdict.support) for verdict in found):
        return Unscored("the verifier's model gave no number")
    return min(found, key=lambda each: (LABELS.index(each.label or "unknown"), -each.support), default=_NO_EVIDENCE)
