"""How a method describes its stages: which models write, read and train, and on how many tokens."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from factlab.config.judges import JudgeSettings
from factlab.core.settings import Settings
from factlab.data.benchmarks import Source
from factlab.data.tasks import PEOPLE
from factlab.engines.models import Checkpoint
from factlab.engines.settings import Model, Server
from factlab.judges.facts import TrainedExtractorSettings
from factlab.judges.llm import LlmSettings
from factlab.judges.local_grader import LocalGraderSettings
from factlab.judges.nli import NliVerifierSettings
from factlab.knowledge.settings import SearchSettings
from factlab.planning.shapes import KNOWN
from factlab.run import Run
from factlab.training.settings import TrainSettings

# A plan reads no data, so it assumes these lengths, in tokens.
QUESTION, CLAIM, EVIDENCE, INSTRUCTIONS = 100, 25, 150, 150
TOKENS_PER_WORD = 1.5
_CORPUS_WORDS = 5e6  # in a corpus of unknown size
_UNSURE = 0.1  # the share of pairs that a verifier's second model reads


class Generation(NamedTuple):
    """Requests to a model, each with a prompt of so many tokens and a reply of up to `limit`."""

    model: Model | None  # None is the profile's model
    requests: float
    prompt: float
    limit: float


class Training(NamedTuple):
    """One training, on rows with a prompt of so many tokens and a reply of up to `limit`."""

    model: Checkpoint | None
    settings: TrainSettings
    prompt: float
    limit: float
    is_shown: bool = False  # whether a notebook first works through one group or pair, with `training.inspection`


class Reading(NamedTuple):
    """Texts that a classifier or an encoder reads, each of so many tokens."""

    name: str  # a Hub id or a folder
    texts: float
    tokens: float


Work = Generation | Training | Reading


class Stage(NamedTuple):
    """Work whose models are needed at the same time."""

    name: str
    work: Sequence[Work]
    data: Sequence[str] = ()  # the benchmarks, paths and Hub ids that it reads
    times: int = 1  # such as once for each seed and ablation; at 0 it is left out
    not_in: str = ""  # a notebook of the method's that ends before this stage
    method: str = ""  # which the plan fills in. A method's stages share a process


def usual(limit: float) -> float:
    """Return the length that a reply is taken to have on average."""
    return limit / 2


def claims_in(limit: float) -> float:
    return max(usual(limit) / CLAIM, 1)


def sources(run: Run, *settings: str) -> list[str]:
    """Return the data that these settings under `benchmarks` name. The world has none."""
    values = [getattr(run.profile.benchmarks, name) for name in settings] if run.profile.benchmarks else []
    return [name for value in values for name in ([value] if isinstance(value, str) else value)]


def model_names(run: Run, stages: Iterable[Stage]) -> list[str]:
    """Return the Hub id or the folder of each model that these stages load."""

    def names() -> Iterator[str]:
        for work in (work for stage in stages for work in stage.work):
            if isinstance(work, Reading):
                yield work.name
            elif (model := work.model or run.profile.model) and not isinstance(model, Server):
                yield model.path

    return list(dict.fromkeys(names()))


def data_names(run: Run, stages: Iterable[Stage]) -> list[str]:
    """Return the data that these stages cannot do without. A corpus goes without a part that only a folder has."""
    optional = {PEOPLE, *(name for name in sources(run, "corpus") if Source(name, run.data).needs_folder)}
    return list(dict.fromkeys(name for stage in stages for name in stage.data if name not in optional))


def judging(judge: Settings | None, items: float, tokens: float = EVIDENCE, limit: float = 8) -> list[Work]:
    """Return the work of a judge on items of so many tokens. One that needs no model has none."""
    match judge:
        case LlmSettings():
            return [Generation(judge.model, items, INSTRUCTIONS + tokens, min(limit, judge.max_tokens))]
        case TrainedExtractorSettings():
            claims = items * max(tokens / CLAIM, 1)
            splitting = Generation(judge.checkpoint, claims, CLAIM, 4 * CLAIM)
            return [splitting, Reading(judge.entailment_model, 2 * claims, 2 * CLAIM)]
        case LocalGraderSettings():
            return [Reading(judge.model, items, 2 * CLAIM)]
        case NliVerifierSettings():
            reranker = judge.calibration and judge.calibration.reranker
            shares = [(judge.model, 1), (judge.second_model, _UNSURE), (reranker, 1)]
            return [Reading(name, share * items, EVIDENCE) for name, share in shares if name]
    return []


def grading(judges: JudgeSettings, answers: float) -> list[Work]:
    return judging(judges.grader, answers, QUESTION)


def extracting(judges: JudgeSettings, replies: float, limit: float) -> list[Work]:
    return judging(judges.extractor, replies, usual(limit), limit)


def auditing(
    judges: JudgeSettings, search: SearchSettings, replies: float, limit: float, passages: int = 5
) -> list[Work]:
    """Return the work of extracting each reply's claims, searching for each, and verifying it."""
    claims, evidence = replies * claims_in(limit), passage_tokens(search, passages)
    verifying = judging(judges.verifier, claims, evidence)
    return [*extracting(judges, replies, limit), *searching(search, claims), *verifying]


def indexing(run: Run, search: SearchSettings, whole: bool = True) -> Stage:
    """Return the stage that indexes the corpus, or with `whole` off the articles on a few thousand entities."""
    corpus, entities = sources(run, "corpus"), sources(run, "entities_of")
    large = sum(KNOWN["corpora"][name]["words"] for name in corpus if name in KNOWN["corpora"])
    words = large if large and whole and not entities else _CORPUS_WORDS
    work = [Reading(search.encoder, words / search.max_words, passage_tokens(search, 1))]
    return Stage("index the corpus", work if search.kind == "dense" else [], [*corpus, *entities])


def searching(search: SearchSettings, queries: float) -> list[Work]:
    return [Reading(search.encoder, queries, CLAIM)] if search.kind == "dense" else []


def passage_tokens(search: SearchSettings, passages: int) -> float:
    return passages * search.max_words * TOKENS_PER_WORD
