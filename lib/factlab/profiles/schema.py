"""Every setting of a run."""

from typing import Self

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from factlab.data.tasks import BenchmarkSettings
from factlab.data.world.encyclopedia import WorldSettings
from factlab.data.world.lessons import LessonCounts
from factlab.engines.base import Sampling
from factlab.engines.models import Checkpoint
from factlab.engines.settings import Model
from factlab.judges.llm import LlmSettings
from factlab.judges.settings import JudgeSettings
from factlab.knowledge.settings import SearchSettings
from factlab.methods.checkrlm import CheckRLMSettings
from factlab.methods.knowrl import KnowRLSettings
from factlab.methods.long_answers import KLCFSettings
from factlab.profiles.prompts import Prompts
from factlab.settings import Settings
from factlab.training.settings import DpoSettings, GrpoSettings, PretrainSettings, SftSettings


class AgreementExperiment(Settings):
    rows: PositiveInt | None = None  # from the report part of each labelled set; by default, all
    slow_rows: PositiveInt | None = None  # for the two baseline verifiers


class CheckRLMExperiment(Settings):
    questions: PositiveInt  # from each test set, at most
    reasoner: Model | None = None  # by default, like the checker, the profile's model
    checker: Model | None = None
    loop: CheckRLMSettings = CheckRLMSettings()


class KnowRLExperiment(Settings):
    questions: PositiveInt  # in the test, at most
    decoding: Sampling = Sampling()
    warm_start: SftSettings | None = None  # teaches the format to a model that lacks it
    reward: KnowRLSettings = KnowRLSettings()
    training: GrpoSettings


class KLCFExperiment(Settings):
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
    search: SearchSettings = SearchSettings()
    judges: JudgeSettings
    prompts: Prompts
    agreement: AgreementExperiment | None = None
    checkrlm: CheckRLMExperiment
    klcf: KLCFExperiment
    knowrl: KnowRLExperiment

    @model_validator(mode="after")
    def _has_data_and_a_model(self) -> Self:
        if (self.world is None) == (self.benchmarks is None):
            raise ValueError("a profile takes its data from either world or benchmarks; for your own, extend small")
        if self.world is None and self.model is None:
            raise ValueError("a profile without a world needs a model")
        if self.world is None and any(settings.kind == "exact" for _, settings in self.judges):
            raise ValueError("exact judges read only the world's sentences; choose others for real data")
        return self
