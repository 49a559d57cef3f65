"""The trained extractor: a small model cuts each statement into short facts, and each fact is held against it.

A fact stays only if it has no word of its own and its statement entails it. If the facts that stay leave something
out, the whole statement is a claim too.
"""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from pydantic import Field

from factlab.core.identity import digest
from factlab.core.paths import bundled
from factlab.core.prompts import Messages
from factlab.core.settings import Settings
from factlab.engines.base import Request, Sampling
from factlab.engines.models import Checkpoint, ModelName
from factlab.judges import nli
from factlab.judges.claims import split_context, with_context
from factlab.judges.extractor import LocalExtractor, LocalExtractorSettings, distinct
from factlab.judges.grounding import can_be_cut, covers, grounded
from factlab.judges.weights import LoadedModels, local_weights

BASE_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"

_REVISION = 2  # of this file and grounding.py

_engine = LoadedModels(Checkpoint.engine, digest)


class TrainedExtractorSettings(Settings):
    kind: Literal["trained"] = "trained"
    model: Checkpoint | None = None  # by default, `BASE_MODEL` with the adapter that comes with the kit
    entailment_model: ModelName = nli.BASE_MODEL
    least_entailment: float = Field(default=0.995, gt=0, lt=1)  # of a fact by its statement
    least_coverage: float = Field(default=0.9, ge=0, le=1)  # of a statement's content words by its facts

    @property
    def checkpoint(self) -> Checkpoint:
        return self.model or Checkpoint(path=BASE_MODEL, adapters=(str(bundled() / "data/models/fact-extractor"),))


class TrainedExtractor:
    def __init__(self, settings: TrainedExtractorSettings) -> None:
        self.settings, self._whole = settings, LocalExtractor(LocalExtractorSettings())

    @property
    def identity(self) -> str:
        parts = digest(self._whole, self.settings.checkpoint, local_weights(self.settings.entailment_model))
        return f"{_REVISION} {self.settings.model_dump_json()} {parts}"

    def __call__(self, items: Sequence[str]) -> list[list[str]]:
        """Give each text's distinct claims. A fact keeps the context of its statement."""
        texts = [list(map(split_context, claims)) for claims in self._whole(items)]
        cut = self.cut([statement for text in texts for statement, _ in text])
        found = (
            [with_context(fact, context) for statement, context in text for fact in cut[statement]] for text in texts
        )
        return list(map(distinct, found))

    def cut(self, statements: Sequence[str]) -> dict[str, list[str]]:
        """Return the claims of each distinct statement."""
        facts: dict[str, list[str]] = {statement: [] for statement in statements}
        drafts = self.drafts([statement for statement in facts if can_be_cut(statement)])
        pairs = [(statement, fact) for statement, some in drafts.items() for fact in grounded(some, statement)]
        for (statement, fact), entailment in zip(pairs, self.entailment(pairs), strict=True):
            if entailment >= self.settings.least_entailment:
                facts[statement].append(fact)
        return {
            statement: some if covers(some, statement, self.settings.least_coverage) else [*some, statement]
            for statement, some in facts.items()
        }

    def drafts(self, statements: Sequence[str]) -> dict[str, list[str]]:
        """Return the lines that the model writes for each statement, unchecked, less any that was cut short."""
        requests = [Request(prompt_for(text), Sampling(max_tokens=len(text) + 16)) for text in statements]
        replies = _engine(self.settings.checkpoint).generate_all(requests) if requests else []
        return {
            statement: reply.text.splitlines()[: -1 if reply.finish == "length" else None]
            for statement, reply in zip(statements, replies, strict=True)
        }

    def entailment(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        """Return the probability that each statement entails its fact."""
        from factlab.judges.pair_model import load_pair_model

        return np.exp(load_pair_model(self.settings.entailment_model).inference(pairs)[:, 0]).tolist() if pairs else []


def prompt_for(statement: str) -> Messages:
    return [
        {"role": "system", "content": "Split the sentence into short, separate facts."},
        {"role": "user", "content": statement},
    ]
