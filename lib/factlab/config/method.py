"""What a method tells the kit about itself."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from factlab.core.prompts import Messages
from factlab.core.settings import Settings
from factlab.engines.settings import Model
from factlab.report.presentation import Presentation


class LongestRequest(NamedTuple):
    """The most that a method will ask a model to read, which is checked against its window before any work."""

    model: Model | None  # None is the profile's model
    prompt: Messages
    more_tokens: int


@dataclass(frozen=True, eq=False, kw_only=True)
class Method(Presentation):
    """A module that a profile names under `methods` has one of these, as `METHOD`."""

    experiment: Callable[[Any], dict[str, pd.DataFrame]]  # from a run to its result tables, by name
    settings: type[Settings] = Settings  # its section of a profile
    prompts: type[Settings] = Settings  # its entries under `prompts`
    profiles: Path | None = None  # a YAML file of its values in each built-in profile
    longest_requests: Callable[[Any], Iterable[LongestRequest]] = lambda run: ()
    stages: Callable[[Any], Iterable[Any]] | None = None  # from a run to each `planning.stages.Stage`, for its plan
