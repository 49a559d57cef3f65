"""CheckRLM's section of a profile, and its prompts."""

from itertools import product
from typing import Annotated, Literal

from pydantic import Field, PositiveFloat, PositiveInt

from factlab.core.prompts import CorrectionPrompt, Prompt, QuestionPrompt, slots
from factlab.core.settings import Settings
from factlab.engines.base import Sampling
from factlab.engines.models import Checkpoint
from factlab.engines.settings import Model
from factlab.judges.llm import LlmSettings
from factlab.knowledge.settings import SearchSettings
from factlab.methods.checkrlm.shipped import ModelOrShipped
from factlab.training.settings import DpoSettings, SftSettings

GRID = tuple(product((0.1, 0.5, 0.9), (0.1, 0.5, 0.9)))  # the paper's temperatures and values of top_p


class CheckRLMSettings(Settings):
    k: PositiveInt = 3  # passages for each query
    max_checks: PositiveInt = 10  # also the most steps or searches of a baseline
    on_cap: Literal["close", "continue"] = "close"  # at the cap, end the thinking or let it finish unchecked
    evidence_words: PositiveInt = 8000  # beyond this, the lowest-ranked passages are left out
    reasoning: Sampling = Sampling(max_tokens=1024)  # its limit covers the whole thinking, in every method
    answer_tokens: PositiveInt = 64
    checking: Sampling = Sampling(max_tokens=1024)
    cautious: bool = False  # drops an edit if the passage that gives its new words has the old ones too
    summary: bool = False  # the ablation that adds a digest of the passages to each paragraph
    flare_threshold: float = Field(default=0.2, gt=0, le=1)  # FLARE searches if a token is less likely than this


class CheckRLMSection(Settings):
    questions: PositiveInt  # from the first test set, at most
    other_questions: PositiveInt | None = None  # from each other set; by default, as many
    repairs: PositiveInt = 500  # claims of each kind, at most, in the test of the checker alone
    reasoner: Model | None = None  # by default, like the checker, the profile's model
    checker: ModelOrShipped | None = None
    loop: CheckRLMSettings = CheckRLMSettings()
    dense: SearchSettings | None = None  # a second retriever, for a full run to compare
    warm_start: SftSettings | None = None  # teaches a small checker its job, from the corpus; not the shipped one
    preference_questions: PositiveInt
    grid: tuple[tuple[PositiveFloat, PositiveFloat], ...] = GRID  # the temperature and top_p of each sampled reply
    annotator: LlmSettings | None = None  # ranks those replies; by default, the judges do
    dpo: DpoSettings
    dpo_checker: Checkpoint | None = None  # trained in place of a checker that is on a server


class CheckRLMPrompts(Settings):
    reason: QuestionPrompt  # the reasoner: think in paragraphs, then box the answer
    rag: Annotated[Prompt, slots("question", "passages")]
    recognise: Annotated[Prompt, slots("question", "text")]  # the checker: list a text's claims
    correct: CorrectionPrompt  # the checker: repair a text from passages
    react: QuestionPrompt  # end each turn with a line "Search: query", or a boxed answer
    observation: Annotated[Prompt, slots("passages")]  # what ReAct is told after a search
    search: QuestionPrompt  # Search-o1: reason, and put queries in <search> tags
    digest: Annotated[Prompt, slots("passages", "query")]  # say what passages hold on a query
    critique: Annotated[Prompt, slots("passages", "claim")]  # Self-RAG: whether a passage supports a claim
