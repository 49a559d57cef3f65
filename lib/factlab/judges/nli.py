"""The local verifier: an entailment model reads each claim against its evidence."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from factlab.judges.base import Check, Unscored, Verdict
from factlab.settings import Settings


class NliVerifierSettings(Settings):
    kind: Literal["nli"] = "nli"
    model: str = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
    threshold: float = Field(0.3, gt=0, lt=1)


class NliVerifier:
    def __init__(self, settings: NliVerifierSettings) -> None:
        self.settings = settings

    @property
    def identity(self) -> str:
        return f"0 {self.settings.model_dump_json()}"

    def __call__(self, items: Sequence[Check]) -> list[Verdict | Unscored]:
        from factlab.judges.entailment import load_entailment_model

        model = load_entailment_model(self.settings.model)
        pairs = [
            (index, (" ".join(words[start : start + 200]), check.claim))
            for index, check in enumerate(items)
            for words in map(str.split, check.evidence)
            for start in range(0, len(words), 150)
        ]
        best = [[0.0, 0.0] for _ in items]
        for (index, _), (entails, _, contradicts) in zip(pairs, model([pair for _, pair in pairs]), strict=True):
            best[index] = [max(best[index][0], float(entails)), max(best[index][1], float(contradicts))]
        return [
            Verdict("supported" if pro >= self.settings.threshold else "refuted" if con > 0.5 else "unknown", pro)
            for pro, con in best
        ]
