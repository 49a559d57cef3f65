"""KnowRL's section of a profile, and its prompt."""

from typing import Literal

from pydantic import NonNegativeInt, PositiveInt

from factlab.core.prompts import QuestionPrompt
from factlab.core.settings import Settings
from factlab.engines.base import Sampling
from factlab.knowledge.settings import SearchSettings
from factlab.methods.knowrl.reward import KnowRLSettings
from factlab.training.settings import DpoSettings, GrpoSettings, SftSettings


class KnowRLSection(Settings):
    questions: PositiveInt  # in each test, at most
    decoding: Sampling = Sampling()
    skill_tokens: PositiveInt = 1088  # in a reply, in the tests of other skills
    warm_start: SftSettings | None = None  # teaches the format to a model that lacks it
    lessons: Literal["gold", "own"] = "gold"  # of the warm start: gold answers, or the model's own right ones
    screen: NonNegativeInt = 0  # samples for each training question, to find those that the model partly knows
    search: SearchSettings | None = None  # indexes the training questions' articles alone, for the reward
    reward: KnowRLSettings = KnowRLSettings()
    training: GrpoSettings
    sft: SftSettings
    dpo: DpoSettings


class KnowRLPrompts(Settings):
    answer: QuestionPrompt  # think, then answer or decline
