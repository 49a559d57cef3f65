"""Every setting of a run."""

from typing import Any, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from factlab.core.settings import Settings
from factlab.data.tasks import BenchmarkSettings
from factlab.engines.base import Sampling
from factlab.engines.models import Checkpoint
from factlab.engines.settings import Model
from factlab.judges.llm import LlmSettings
from factlab.judges.settings import JudgeSettings
from factlab.knowledge.settings import SearchSettings
from factlab.methods.checker_preferences import GRID
from factlab.methods.checkrlm import CheckRLMSettings
from factlab.methods.knowrl import KnowRLSettings
from factlab.methods.long_answers import KLCFSettings
from factlab.methods.recrit import ReCritSettings
from factlab.profiles.prompts import Prompts
from factlab.training.settings import DpoSettings, GrpoSettings, Launch, PretrainSettings, SftSettings
from factlab.world.encyclopedia import WorldSettings
from factlab.world.lessons import LessonCounts


class AgreementExperiment(Settings):
    rows: PositiveInt | None = None  # from the report part of each labelled set; by default, all
    slow_rows: PositiveInt | None = None  # for the two baseline verifiers


class CheckRLMExperiment(Settings):
    questions: PositiveInt  # from the first test set, at most
    other_questions: PositiveInt | None = None  # from each other set; by default, as many
    repairs: PositiveInt = 500  # claims of each kind, at most, in the test of the checker alone
    reasoner: Model | None = None  # by default, like the checker, the profile's model
    checker: Model | None = None
    loop: CheckRLMSettings = CheckRLMSettings()
    dense: SearchSettings | None = None  # a second retriever, for a full run to compare
    warm_start: SftSettings | None = None  # teaches a small checker its job, from the corpus
    preference_questions: PositiveInt
    grid: tuple[tuple[PositiveFloat, PositiveFloat], ...] = GRID  # the temperature and top_p of each sampled reply
    annotator: LlmSettings | None = None  # ranks those replies; by default, the judges do
    dpo: DpoSettings


class KnowRLExperiment(Settings):
    questions: PositiveInt  # in each test, at most
    decoding: Sampling = Sampling()
    warm_start: SftSettings | None = None  # teaches the format to a model that lacks it
    screen: NonNegativeInt = 0  # samples for each training question, to find those that the model partly knows
    reward: KnowRLSettings = KnowRLSettings()
    training: GrpoSettings
    sft: SftSettings
    dpo: DpoSettings


class ReCritExperiment(Settings):
    model: Checkpoint | None = None  # by default, the profile's
    questions: PositiveInt  # in each test, at most
    samples: PositiveInt = 1  # dialogues for each
    every_attitude: bool = True  # also tests with opposing and supportive feedback, and greedily
    timed_batches: PositiveInt = 8  # for comparing the schedules
    warm_start: SftSettings | None = None  # teaches the format to a model that lacks it
    reward: ReCritSettings = ReCritSettings()
    training: GrpoSettings
    sft: SftSettings


class CombinedExperiment(Settings):
    """For a full run."""

    judge_errors: tuple[PositiveFloat, ...] = (0.1, 0.2, 0.3)  # the rates at which each method is trained again
    # Of the training rows. CheckRLM's are reasoning prompts with no reward, so that the policy can still be checked.
    shares: dict[Literal["knowrl", "klcf", "recrit", "checkrlm"], PositiveFloat] = Field(min_length=4)
    knowrl: KnowRLSettings | None = None  # by default, KnowRL's own reward
    training: GrpoSettings


class OwnFiles(Settings):
    """For notebook 11. Each is a path or a Hub id."""

    questions: str | None = None
    corpus: str | None = None
    columns: dict[Literal["questions", "corpus"], dict[str, str]] = Field(default_factory=dict)
    changes: dict[str, Any] = Field(default_factory=dict)  # to other settings, for this notebook alone


class KLCFExperiment(Settings):
    model: Checkpoint | None = None  # by default, the profile's
    train_queries: PositiveInt  # at most, like the next
    test_queries: PositiveInt
    test_samples: PositiveInt = 1  # for each query
    full_answer: PositiveInt  # the K of recall@K
    samples: PositiveInt = 4  # offline, for each query
    longest_checklist: PositiveInt = 32
    true_per_false: PositiveFloat = 2
    truthfulness: SftSettings
    reward: KLCFSettings = KLCFSettings()
    training: GrpoSettings
    sft: SftSettings
    dpo: DpoSettings
    timed_answers: PositiveInt = 48  # for comparing the cost of rewards
    win_judge: LlmSettings | None = None  # adds the win rate over the starting model


class Profile(Settings):
    name: str = Field(pattern=r"^\w[\w .-]*$")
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
    prompts: Prompts
    agreement: AgreementExperiment | None = None
    checkrlm: CheckRLMExperiment
    klcf: KLCFExperiment
    knowrl: KnowRLExperiment
    recrit: ReCritExperiment
    combined: CombinedExperiment
    own: OwnFiles = OwnFiles()

    @model_validator(mode="after")
    def _has_data_and_a_model(self) -> Self:
        reads_only_the_world = self.model and self.model.name.startswith("base-model-")  # as in notebook 11
        if (self.world is None) == (self.benchmarks is None) and not (self.world and reads_only_the_world):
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
