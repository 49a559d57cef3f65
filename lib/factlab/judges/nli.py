"""The local verifier: an entailment model reads each claim against the evidence that bears on it."""

import re
from collections.abc import Sequence
from itertools import compress
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np
from pydantic import Field
from scipy.special import expit, log_softmax

from factlab.core.failures import Unscored
from factlab.core.settings import Settings
from factlab.core.words import content_words
from factlab.engines.models import ModelName
from factlab.judges.base import Check, Verdict
from factlab.judges.claims import split_context
from factlab.judges.evidence import WORTH_QUOTING, Premise, select_evidence
from factlab.judges.pronouns import leans_back
from factlab.judges.weights import local_weights

if TYPE_CHECKING:
    from factlab.judges.pair_model import PairModel

BASE_MODEL = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
_LARGE_MODEL = "MoritzLaurer/DeBERTa-v3-large-mnli-fever-anli-ling-wanli"

_REVISION = 4
_NAME = re.compile(r"(?<=.)(?<![:;] )\b[A-Z]\w*|(?<=: )[A-Z]\w*\b(?! [a-z]|:)")  # not what only opens a clause
_MOST_MISSING = 10
_LEAST_EVIDENCE, _MOST_EVIDENCE = 64, 280  # tokens
_NEARLY_ALL = 0.75  # of a claim's words
_UNREAD = np.log([0.02, 0.96, 0.02])  # stands in for the entailment model on a pair that it skips


class Overlap(NamedTuple):
    """What is known of a claim and a premise before an entailment model reads them."""

    relevance: float  # a search reranker's score
    missing_words: int  # the claim's content words that the premise lacks
    missing_names: float  # log(1 + those of them that are capitalised)
    missing_figure: bool
    nearest: float  # the share of the claim's content words that the nearest sentence has
    shared: float  # the share that the whole premise has


Signals = np.ndarray  # a row for each premise: the log-odds of entailment, whether it contradicts, and its `Overlap`


def entailment_odds(log_probabilities: np.ndarray) -> np.ndarray:
    return log_probabilities[..., 0] - np.logaddexp(log_probabilities[..., 1], log_probabilities[..., 2])


class Calibration(Settings):
    """Support is P(entailed) x P(the evidence covers the claim), with weights from `factlab.report.fitting`.

    It is a product so that no amount of shared wording makes up for a lack of entailment.
    """

    reranker: ModelName = "cross-encoder/ms-marco-MiniLM-L6-v2"
    entailed: tuple[float, float] = (0.5, 1.4)  # for entailment, then a constant
    # For the first of `Overlap`'s fields, then a constant.
    covered: tuple[float, ...] = Field((0.1, -0.16, -2.4, -2.65, 1.6, 1.9), min_length=5, max_length=6)

    def coverage(self, overlaps: np.ndarray) -> np.ndarray:
        """Give the most support that each row of `Overlap` allows, whatever the entailment."""
        return expit(overlaps[:, : len(self.covered) - 1] @ self.covered[:-1] + self.covered[-1])

    def support(self, signals: Signals) -> np.ndarray:
        """A premise that contradicts the claim gives it no more than its plain entailment."""
        entailed = expit(signals[:, 0] * self.entailed[0] + self.entailed[1])
        support = entailed * self.coverage(signals[:, 2:])
        return np.where(signals[:, 1], np.minimum(support, expit(signals[:, 0])), support)


class NliVerifierSettings(Settings):
    kind: Literal["nli"] = "nli"
    model: ModelName = BASE_MODEL
    second_model: ModelName | None = _LARGE_MODEL  # also reads the pairs that the first is unsure of
    unsure: tuple[float, float] = (0.2, 0.8)  # the support that the first model gives
    passages: Literal["pooled", "each"] = "pooled"  # one premise from them all, or the best of one premise each
    evidence_ratio: int | None = Field(default=6, gt=0)  # tokens per claim token; None fills the window
    calibration: Calibration | None = Calibration()  # None takes the entailment probability as it is
    threshold: float = Field(default=0.47, gt=0, lt=1)  # the least support that counts as supported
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
        owners = [at for at, found in enumerate(premises) if not isinstance(found, Unscored) for _ in found]
        pairs = [(premise, items[at].claim) for at in dict.fromkeys(owners) for premise in premises[at]]  # type: ignore[union-attr]
        best: dict[int, Verdict] = {}
        for at, verdict in zip(owners, self._verdicts(pairs) if pairs else (), strict=True):
            best[at] = max(best.get(at, verdict), verdict, key=_strength)
        return [
            found if isinstance(found, Unscored) else _checked(best.get(at, Verdict("unknown", 0.0)))
            for at, found in enumerate(premises)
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
        overlaps = np.array([_overlap(*pair, score) for pair, score in zip(pairs, relevance, strict=True)], float)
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
        return signals()

    def _support(self, signals: Signals) -> np.ndarray:
        calibration = self.settings.calibration
        return calibration.support(signals) if calibration else expit(signals[:, 0])

    def _verdicts(self, pairs: list[tuple[Premise, str]]) -> list[Verdict]:
        signals, settings = self.signals(pairs), self.settings
        verdicts = [
            Verdict("supported", support, premise.nearest[0].quote)
            if support >= settings.threshold
            else Verdict("unknown", support, premise.nearest[0].quote if nearest >= WORTH_QUOTING else "")
            for support, nearest, (premise, _) in zip(
                self._support(signals).tolist(), signals[:, -2], pairs, strict=True
            )
        ]
        rivals = [
            (row, sentence, statement)
            for row, (premise, claim) in enumerate(pairs)
            if signals[row, 1] and verdicts[row].label == "unknown" and settings.skip != "unsupported"
            for sentence in reversed(premise.nearest[:2])
            if _could_refute(sentence.words, statement := split_context(claim)[0], settings.refute_overlap)
        ]
        for model in filter(None, (settings.model, settings.second_model)):  # each must find that it contradicts
            scores = _load(model).inference([(each.text, said) for _, each, said in rivals]) if rivals else ()
            kept = (np.exp(score[2]) >= settings.refute_threshold for score in scores)
            rivals = list(compress(rivals, kept))
        for row, sentence, _ in rivals:
            verdicts[row] = verdicts[row]._replace(label="refuted", sentence=sentence.quote)
        return verdicts


def _load(name: str) -> "PairModel":
    from factlab.judges.pair_model import load_pair_model

    return load_pair_model(name)


def _strength(verdict: Verdict) -> tuple[bool, bool, float]:
    return verdict.label == "supported", verdict.label == "refuted", verdict.support


def _checked(verdict: Verdict) -> Verdict | Unscored:
    return Unscored("the verifier's model gave no number") if np.isnan(verdict.support) else verdict


def _names(text: str) -> set[str]:
    return content_words(" ".join(_NAME.findall(text)))


def _could_refute(said: set[str], statement: str, least_shared: float) -> bool:
    """Tell whether a sentence is on a claim's very point: it lacks a name or figure of it, or hardly anything.

    The models also call it a contradiction when a sentence merely says something else about the same subject.
    """
    wanted = content_words(statement)
    shared, missing = len(wanted & said) / (len(wanted) or 1), wanted - said
    lacks_detail = bool(missing & _names(statement)) or any(word[0].isdigit() for word in missing)
    return shared >= (least_shared if lacks_detail else _NEARLY_ALL)


def _overlap(premise: Premise, claim: str, relevance: float) -> Overlap:
    statement, context = split_context(claim)
    wanted, said = content_words(statement), content_words(premise.text)
    missing = wanted - said
    meant = _names(f" {context}") if leans_back(statement) else set()  # one of these is who "she" is
    return Overlap(
        relevance=relevance,
        missing_words=min(len(missing), _MOST_MISSING),
        missing_names=np.log1p(len(missing & _names(statement)) + (0 if meant & premise.known else len(meant))),
        missing_figure=any(word[0].isdigit() for word in missing),
        nearest=len(wanted & premise.nearest[0].words) / len(wanted) if wanted else 1,
        shared=(len(wanted) - len(missing)) / len(wanted) if wanted else 1,
    )
