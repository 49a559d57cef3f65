"""Choosing the three judges."""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, TypeAdapter, ValidationError

from factlab.core.code import code_digest
from factlab.core.failures import Unscored
from factlab.core.imports import load_module
from factlab.core.settings import Settings
from factlab.judges.base import Grade, Verdict
from factlab.judges.extractor import (
    LocalExtractor,
    LocalExtractorSettings,
    SentenceExtractor,
    SentenceExtractorSettings,
)
from factlab.judges.facts import TrainedExtractor, TrainedExtractorSettings
from factlab.judges.llm import LlmExtractor, LlmGrader, LlmSettings, LlmVerifier
from factlab.judges.local_grader import LocalGrader, LocalGraderSettings
from factlab.judges.nli import NliVerifier, NliVerifierSettings
from factlab.judges.panel import Judges
from factlab.judges.rules import RuleGrader, RuleGraderSettings
from factlab.world.judges import ExactExtractor, ExactGrader, ExactSettings, ExactVerifier


class CustomSettings(Settings):
    kind: Literal["custom"] = "custom"
    function: str = Field(pattern=r".+:\w+$")  # such as my_judges.py:grade


class CustomJudge:
    """A user's function of one item. Its code is its identity, so an edit never finds the old results."""

    def __init__(self, role: str, settings: CustomSettings) -> None:
        source, _, name = settings.function.rpartition(":")
        if not hasattr(module := load_module(source), name):
            raise ValueError(f"{source} has no function named {name}")
        self.role, self.function = role, getattr(module, name)
        self.identity = f"{role} {code_digest(self.function)}"

    def __call__(self, items: Sequence[Any]) -> list[Any]:
        return [self._checked(self.function(item)) for item in items]

    def _checked(self, result: Any) -> Any:
        try:
            return result if isinstance(result, Unscored) else _RESULTS[self.role].validate_python(result)
        except ValidationError as error:
            raise ValueError(f"the {self.role} returned {result!r:.80}: {error.errors()[0]['msg']}") from None


_RESULTS: dict[str, TypeAdapter[Any]] = {
    "extractor": TypeAdapter(list[str]),
    "verifier": TypeAdapter(Verdict),
    "grader": TypeAdapter(Grade),
}
_BY_KIND = Field(discriminator="kind")
_AnyRole = ExactSettings | LlmSettings | CustomSettings
_JUDGES: dict[str, dict[str, Any]] = {
    "extractor": {
        "exact": ExactExtractor,
        "local": LocalExtractor,
        "sentences": SentenceExtractor,
        "trained": TrainedExtractor,
        "llm": LlmExtractor,
    },
    "verifier": {"exact": ExactVerifier, "nli": NliVerifier, "llm": LlmVerifier},
    "grader": {"exact": ExactGrader, "local": LocalGrader, "rules": RuleGrader, "llm": LlmGrader},
}


class JudgeSettings(Settings):
    extractor: Annotated[
        _AnyRole | LocalExtractorSettings | SentenceExtractorSettings | TrainedExtractorSettings, _BY_KIND
    ]
    verifier: Annotated[_AnyRole | NliVerifierSettings, _BY_KIND]
    grader: Annotated[_AnyRole | LocalGraderSettings | RuleGraderSettings, _BY_KIND]

    def load(self, cache: Path | None) -> Judges:
        """Make the judges, whose models load on first use. Three exact judges are faster than a cache, and get none."""
        judges = {role: _JUDGES[role].get(each.kind, partial(CustomJudge, role))(each) for role, each in self}
        return Judges(**judges, cache=None if all(settings.kind == "exact" for _, settings in self) else cache)


def user_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "factlab" / "judges.sqlite"
