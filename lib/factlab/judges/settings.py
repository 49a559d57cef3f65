"""Choosing the three judges."""

import os
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from factlab.core.settings import Settings
from factlab.judges.extractor import (
    LocalExtractor,
    LocalExtractorSettings,
    SentenceExtractor,
    SentenceExtractorSettings,
)
from factlab.judges.llm import LlmExtractor, LlmGrader, LlmSettings, LlmVerifier
from factlab.judges.local_grader import LocalGrader, LocalGraderSettings
from factlab.judges.nli import NliVerifier, NliVerifierSettings
from factlab.judges.panel import Judges
from factlab.judges.rules import RuleGrader, RuleGraderSettings
from factlab.world.judges import ExactExtractor, ExactGrader, ExactSettings, ExactVerifier

_BY_KIND = Field(discriminator="kind")
_JUDGES: dict[str, dict[str, Any]] = {
    "extractor": {
        "exact": ExactExtractor,
        "local": LocalExtractor,
        "sentences": SentenceExtractor,
        "llm": LlmExtractor,
    },
    "verifier": {"exact": ExactVerifier, "nli": NliVerifier, "llm": LlmVerifier},
    "grader": {"exact": ExactGrader, "local": LocalGrader, "rules": RuleGrader, "llm": LlmGrader},
}


class JudgeSettings(Settings):
    extractor: Annotated[ExactSettings | LocalExtractorSettings | SentenceExtractorSettings | LlmSettings, _BY_KIND]
    verifier: Annotated[ExactSettings | NliVerifierSettings | LlmSettings, _BY_KIND]
    grader: Annotated[ExactSettings | LocalGraderSettings | RuleGraderSettings | LlmSettings, _BY_KIND]

    def load(self, cache: Path | None) -> Judges:
        """Models load on first use. Exact judges are faster than a cache, so three of them get none."""
        judges = {role: _JUDGES[role][settings.kind](settings) for role, settings in self}
        return Judges(**judges, cache=None if all(settings.kind == "exact" for _, settings in self) else cache)


def user_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "factlab" / "judges.sqlite"
