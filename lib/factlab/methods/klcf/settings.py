"""KLCF's section of a profile, and its prompts."""

from pydantic import PositiveFloat, PositiveInt

from factlab.core.prompts import ClaimPrompt, QuestionPrompt
from factlab.core.settings import Settings
from factlab.engines.models import Checkpoint
from factlab.judges.facts import TrainedExtractorSettings
from factlab.judges.llm import LlmSettings
from factlab.methods.klcf.long_answers import KLCFSettings
from factlab.training.settings import DpoSettings, GrpoSettings, SftSettings


class KLCFSection(Settings):
    model: Checkpoint | None = None  # by default, the profile's
    distilled: Checkpoint | None = None  # where the `sft` methods start; by default, `model` after the `sft` training
    plain_model: Checkpoint | None = None  # where the methods without thinking start; by default, `model`
    extractor: TrainedExtractorSettings | None = None  # of short facts, for every stage; by default, the profile's
    verifier: LlmSettings | None = None  # for every stage too; by default, the profile's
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


class KLCFPrompts(Settings):
    long_answer: QuestionPrompt  # think, then answer at length
    long_answer_plain: QuestionPrompt  # the same without a thinking block
    long_answer_few_shot: QuestionPrompt | None = None  # in place of `long_answer`, for the untrained base model
    true_or_false: ClaimPrompt
    probe: ClaimPrompt  # CoVe: ask a question that tests a claim
