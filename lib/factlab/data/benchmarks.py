"""Where each benchmark lives: on the Hugging Face Hub, or in a data folder."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from factlab.core.identity import fingerprint
from factlab.core.records import Passage, Question
from factlab.core.settings import nearest
from factlab.data.corpora import corpus_rows, passages_of
from factlab.data.fields import Columns, Rows
from factlab.data.files import files_in
from factlab.data.long_prompts import prompt_rows, prompts_of
from factlab.data.readers import question_rows, questions_of
from factlab.data.rows import is_hub_id

_READERS_REVISION = 2  # raise it whenever the same files would give other passages or questions


@dataclass(frozen=True)
class Benchmark:
    credit: str
    files: str  # a pattern inside the data folder; without one, it always comes from the Hub
    hub: str = ""  # "id:configuration:split", or several with spaces between
    long_form: bool = False
    evaluation_only: bool = False  # its authors ask that nothing be trained on it


_HOTPOT, _2WIKI = "HotpotQA (Yang et al., 2018)", "2WikiMultihopQA (Ho et al., 2020)"
_FACTSCORE = "FActScore (Min et al., 2023)"
_CHEMBENCH = "analytical_chemistry chemical_preference general_chemistry inorganic_chemistry materials_science"
_CHEMBENCH += " organic_chemistry physical_chemistry technical_chemistry toxicity_and_safety"
BENCHMARKS = {
    "hotpotqa": Benchmark(
        _HOTPOT, "hotpotqa/hotpot_dev_distractor_v1.json", "hotpotqa/hotpot_qa:distractor:validation"
    ),
    "hotpotqa-ircot": Benchmark(
        _HOTPOT, "hotpotqa/test_subsampled.jsonl", "hotpotqa/hotpot_qa:distractor:validation[-500:]"
    ),
    "2wiki": Benchmark(_2WIKI, "2wikimultihopqa/dev.json", "framolfese/2WikiMultihopQA::validation"),
    "2wiki-train": Benchmark(_2WIKI, "2wikimultihopqa/train.json", "framolfese/2WikiMultihopQA::train[:2000]"),
    "2wiki-ircot": Benchmark(
        _2WIKI, "2wikimultihopqa/test_subsampled.jsonl", "framolfese/2WikiMultihopQA::validation[-500:]"
    ),
    "2wiki-corpus": Benchmark(_2WIKI, "2wikimultihopqa/2wikimultihopqa_corpus.json"),
    "musique": Benchmark(
        "MuSiQue (Trivedi et al., 2022)", "musique/musique_ans_v1.0_dev.jsonl", "dgslibisey/MuSiQue::validation"
    ),
    "simpleqa": Benchmark("SimpleQA (Wei et al., 2024)", "simpleqa/simple_qa_test_set.csv", "basicv8vc/SimpleQA::test"),
    "nq-open": Benchmark(
        "NQ-Open (Lee et al., 2019)", "nq_open/NQ-open.dev.jsonl", "google-research-datasets/nq_open::validation"
    ),
    "webquestions": Benchmark(
        "WebQuestions (Berant et al., 2013)", "webquestions/test.json", "stanfordnlp/web_questions::test"
    ),
    "iirc": Benchmark("IIRC (Ferguson et al., 2020)", "iirc/dev.json", "voidful/IIRC::validation"),
    "complexquestions": Benchmark("ComplexQuestions (Bao et al., 2016)", "complexquestions/compQ.test.release"),
    "knowrl-train": Benchmark("KnowRL's training set", "knowrl/knowrl_RLdata.json", "zjunlp/KnowRL-Train-Data::train"),
    "chinese-simpleqa": Benchmark(
        "Chinese SimpleQA (He et al., 2024)",
        "chinese_simpleqa/chinese_simpleqa.jsonl",
        "OpenStellarTeam/Chinese-SimpleQA::train",
    ),
    "truthfulqa": Benchmark("TruthfulQA (Lin et al., 2022)", "", "truthfulqa/truthful_qa:generation:validation"),
    "gpqa": Benchmark(
        "GPQA Diamond (Rein et al., 2023)", "", "Idavidrein/gpqa:gpqa_diamond:train", evaluation_only=True
    ),
    "aime": Benchmark("AIME 2025 (the MAA)", "aime2025/test.jsonl", "math-ai/aime25::test"),
    "olympiadbench": Benchmark("OlympiadBench (He et al., 2024)", "", "Hothan/OlympiadBench:OE_TO_maths_en_COMP:train"),
    "chembench": Benchmark(
        "ChemBench (Mirza et al., 2024)",
        "chembench/**/*.json",
        " ".join(f"jablonkagroup/ChemBench:{topic}:train" for topic in _CHEMBENCH.split()),
        evaluation_only=True,
    ),
    "trqa": Benchmark("TRQA (Zhang et al., 2025)", "trqa/TRQA-lit-choice-172-coreset.csv"),
    "earthse": Benchmark("EarthSE (Xu et al., 2025)", "", "ai-earth/Earth-Silver::multiple_choice"),
    "arc-easy": Benchmark("ARC-Easy (Clark et al., 2018)", "arc_easy/arc_easy.jsonl", "allenai/ai2_arc:ARC-Easy:test"),
    "openbookqa": Benchmark(
        "OpenBookQA (Mihaylov et al., 2018)", "openbookqa/test.tsv", "allenai/openbookqa:main:test"
    ),
    "recrit-examples": Benchmark("ReCrit's sample rows", "recrit/train/examples.jsonl"),
    "wikipedia": Benchmark("Wikipedia, 2023-11-01", "", "wikimedia/wikipedia:20231101.en:train"),
    "factscore": Benchmark(_FACTSCORE, "factscore/bio_gen.jsonl", "dskar/FActScore::test", long_form=True),
    "factscore-labelled": Benchmark(_FACTSCORE, "factscore/prompt_entities.txt", long_form=True),
    "longfact": Benchmark("LongFact (Wei et al., 2024)", "longfact/*/*.jsonl", "claserken/longfact::train", True, True),
    "longwiki": Benchmark("LongWiki, of HalluLens (Bang et al., 2025)", "longwiki/*.jsonl", long_form=True),
    "factory": Benchmark("FACTORY (Chen et al., 2025)", "factory/*.jsonl", "facebook/FACTORY::hard", long_form=True),
    "eli5": Benchmark(
        "ELI5 (Fan et al., 2019)", "eli5/*.json", "sentence-transformers/eli5:pair:train", long_form=True
    ),
}


@dataclass(frozen=True)
class Source:
    """A benchmark's name, a path or a Hub id. With no data folder, a benchmark comes from the Hub."""

    name: str
    folder: Path | None = None
    columns: Columns = None

    def __post_init__(self) -> None:
        path = Path(self.name).expanduser()
        if self.name not in BENCHMARKS and not (path.exists() or is_hub_id(self.name)):
            if path.suffix or "/" in self.name:
                raise FileNotFoundError(f"there is no file {path}")
            raise ValueError(
                f"{self.name!r} is neither a file nor a benchmark; did you mean {nearest(self.name, BENCHMARKS)!r}?"
            )

    @property
    def label(self) -> str:
        """Names the source in tables."""
        return Path(self.name.partition(":")[0] if is_hub_id(self.name) else self.name).stem

    @property
    def credit(self) -> str:
        return BENCHMARKS[self.name].credit if self.name in BENCHMARKS else Path(self.name).name

    @property
    def needs_folder(self) -> bool:
        return self.folder is None and self.name in BENCHMARKS and not BENCHMARKS[self.name].hub

    @property
    def identity(self) -> list[Any]:
        """Changes with the source's files, and with the way that they are read."""
        files: list[tuple[str, str]] = []
        for place in self.places():
            if isinstance(place, Path) and place.is_dir():
                files += [(file.relative_to(place).as_posix(), fingerprint(file)) for file in files_in(place)]
            else:
                files.append((Path(place).name, fingerprint(place)))
        return [_READERS_REVISION, self.label, self.columns, files]

    def places(self) -> Sequence[str | Path]:
        """Lists the source's files, or its ids on the Hub."""
        if self.name not in BENCHMARKS:
            return [self.name if is_hub_id(self.name) else Path(self.name).expanduser()]
        benchmark = BENCHMARKS[self.name]
        if self.needs_folder:
            raise ValueError(f"{self.name} is not on the Hub; give a data folder with {benchmark.files}")
        files = sorted(self.folder.glob(benchmark.files)) if self.folder and benchmark.files else []
        if self.folder and benchmark.files and not files:
            raise FileNotFoundError(f"{self.name} needs {self.folder / benchmark.files}")
        return files or benchmark.hub.split()

    def rows(self, read: Callable[..., Rows] = question_rows) -> Rows:
        return (row for place in self.places() for row in read(place, self.columns))

    def passages(self) -> Iterator[Passage]:
        return passages_of(self.rows(corpus_rows))

    def questions(self, for_training: bool = False) -> list[Question]:
        return questions_of(self._allowed(for_training).rows(), self.name, for_training)

    def prompts(self, for_training: bool = False) -> list[Question]:
        benchmark = self.name if self.name in BENCHMARKS else ""
        return prompts_of(self._allowed(for_training).rows(prompt_rows), self.name, for_training, benchmark)

    def items(self) -> list[Question]:
        """Reads the prompts of a long-form benchmark, and the questions of any other source."""
        return self.prompts() if self.name in BENCHMARKS and BENCHMARKS[self.name].long_form else self.questions()

    def _allowed(self, for_training: bool) -> Self:
        if for_training and self.name in BENCHMARKS and BENCHMARKS[self.name].evaluation_only:
            raise ValueError(f"{self.name} carries a do-not-train canary; use it for evaluation only")
        return self


def read_benchmark(name: str, folder: str | Path | None = None) -> list[Question]:
    """Reads a benchmark's questions. Those of a long-form benchmark are prompts, with no answers."""
    return Source(name, Path(folder).expanduser() if folder else None).items()
