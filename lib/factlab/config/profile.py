"""The settings that every method shares. Each method adds a section of its own, and its prompts."""

from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, create_model, model_validator

from factlab.config.judges import JudgeSettings
from factlab.config.method import Method
from factlab.core.settings import Settings
from factlab.data.tasks import BenchmarkSettings
from factlab.engines.models import Checkpoint
from factlab.knowledge.settings import SearchSettings
from factlab.training.settings import Launch, PretrainSettings
from factlab.world.encyclopedia import WorldSettings
from factlab.world.lessons import LessonCounts


class AgreementSettings(Settings):
    """How much of each labelled set the judges are measured on."""

    rows: PositiveInt | None = None  # from the report part; by default, all
    slow_rows: PositiveInt | None = None  # for the two baseline verifiers


class OwnFiles(Settings):
    """A user's own questions and documents, for notebook 11. Each is a path or a Hub id."""

    questions: str | None = None
    corpus: str | None = None
    columns: dict[Literal["questions", "corpus"], dict[str, str]] = Field(default_factory=dict)
    changes: dict[str, Any] = Field(default_factory=dict)  # to other settings, for that notebook alone


class Profile(Settings):
    registered: ClassVar[dict[str, Method]] = {}  # by the name of each one's section

    name: str = Field(pattern=r"^\w[\w .-]*$")
    methods: dict[str, str]  # for each section, the module or .py file that has its `METHOD`
    seed: NonNegativeInt = 0  # of training and sampling
    world: WorldSettings | None = None
    benchmarks: BenchmarkSettings | None = None
    model: Checkpoint | None = None  # by default, one pretrained on the world
    lessons: LessonCounts = LessonCounts()
    pretraining: PretrainSettings = PretrainSettings()
    launch: Launch = Launch()
    search: SearchSettings = SearchSettings()
    judges: JudgeSettings
    judge_errors: float = Field(default=0, ge=0, le=0.5)  # the share of verdicts to reverse, on purpose
    agreement: AgreementSettings | None = None
    own: OwnFiles = OwnFiles()

    if TYPE_CHECKING:

        def __getattr__(self, section: str) -> Any: ...

    @model_validator(mode="after")
    def _has_data_and_a_model(self) -> Self:
        if self.methods.keys() != self.registered.keys():
            raise ValueError("methods can be added only when a profile is loaded")
        if (self.world is None) == (self.benchmarks is None):
            raise ValueError("a profile takes its data from either world or benchmarks; for your own, extend small")
        if (self.own.questions is None) != (self.own.corpus is None):
            raise ValueError("own needs both questions and corpus")
        if self.own.questions and self.world:
            raise ValueError("the world's model reads only the world; for your own files, use the profile small")
        if self.world is None and self.model is None:
            raise ValueError("a profile without a world needs a model")
        if self.world is None and any(settings.kind == "exact" for _, settings in self.judges):
            raise ValueError("exact judges read only the world's sentences; choose others for real data")
        return self


def profile_class(methods: Mapping[str, Method]) -> type[Profile]:
    """Make the class of profiles that have a section for each of these methods, and all of their prompts."""
    if taken := methods.keys() & {*Profile.model_fields, "prompts"}:
        raise ValueError(f"methods: {', '.join(sorted(taken))} is the name of another setting")
    return _profile_class(tuple(methods.items()))


@cache
def _profile_class(methods: tuple[tuple[str, Method], ...]) -> type[Profile]:
    parts = dict.fromkeys(method.prompts for _, method in methods if method.prompts is not Settings)
    classes = {name: method.settings for name, method in methods}
    classes["prompts"] = create_model("Prompts", __base__=(*parts, Settings))
    sections: dict[str, Any] = {name: (kind, Field(default_factory=dict)) for name, kind in classes.items()}
    profile = create_model("Profile", __base__=Profile, **sections)
    profile.registered = dict(methods)
    return profile
