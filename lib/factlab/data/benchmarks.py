"""Where each benchmark lives: on the Hugging Face Hub, or in a data folder."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from factlab.data.long_prompts import prompt_rows, prompts_of
from factlab.data.readers import QUESTIONS, TEXTS, Rows, questions_of
from factlab.data.records import Question
from factlab.data.rows import read_rows
from factlab.settings import nearest
from factlab.store import fingerprint


@dataclass(frozen=True)
class Benchmark:
    credit: str
    files: str  # a pattern inside the data folder
    hub: str = ""  # "id:configuration:split"
    long_form: bool = False
    evaluation_only: bool = False  # its authors ask that nothing be trained on it


_HOTPOT, _2WIKI = "HotpotQA (Yang et al., 2018)", "2WikiMultihopQA (Ho et al., 2020)"
_FACTSCORE = "FActScore (Min et al., 2023)"
BENCHMARKS = {
    "hotpotqa": Benchmark(
        _HOTPOT, "hotpotqa/hotpot_dev_distractor_v1.json", "hotpotqa/hotpot_qa:distractor:validation"
    ),
    "hotpotqa-ircot": Benchmark(_HOTPOT, "hotpotqa/test_subsampled.jsonl"),
    "2wiki": Benchmark(_2WIKI, "2wikimultihopqa/dev.json", "framolfese/2WikiMultihopQA::validation"),
    "2wiki-train": Benchmark(_2WIKI, "2wikimultihopqa/train.json", "framolfese/2WikiMultihopQA::train[:2000]"),
    "2wiki-ircot": Benchmark(_2WIKI, "2wikimultihopqa/test_subsampled.jsonl"),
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
    """A benchmark's name, or the path of a file. With no data folder, a benchmark comes from the Hub."""

    name: str
    folder: Path | None = None

    def __post_init__(self) -> None:
        if self.name not in BENCHMARKS and not Path(self.name).suffix:
            raise ValueError(
                f"{self.name!r} is neither a file nor a benchmark; did you mean {nearest(self.name, BENCHMARKS)!r}?"
            )

    @property
    def label(self) -> str:
        return Path(self.name).stem

    @property
    def credit(self) -> str:
        return BENCHMARKS[self.name].credit if self.name in BENCHMARKS else Path(self.name).name

    @property
    def needs_folder(self) -> bool:
        return self.folder is None and self.name in BENCHMARKS and not BENCHMARKS[self.name].hub

    @property
    def identity(self) -> list[str]:
        return [self.label, *(list(map(fingerprint, self._files())) or [BENCHMARKS[self.name].hub])]

    def rows(self, read: Callable[[Path], Rows] = lambda path: read_rows(path, QUESTIONS + TEXTS)) -> Rows:
        if files := self._files():
            return (row for path in files for row in read(path))
        from datasets import load_dataset

        name, configuration, split = BENCHMARKS[self.name].hub.split(":", 2)
        rows = enumerate(load_dataset(name, configuration or None, split=split), 1)
        return ((f"{name}, row {number}", {key.lower(): row[key] for key in row}) for number, row in rows)

    def questions(self) -> list[Question]:
        return questions_of(self.rows(), self.name)

    def prompts(self, for_training: bool = False) -> list[Question]:
        if for_training and self.name in BENCHMARKS and BENCHMARKS[self.name].evaluation_only:
            raise ValueError(f"{self.name} carries a do-not-train canary; use it for evaluation only")
        return prompts_of(self.rows(prompt_rows), self.name, for_training)

    def _files(self) -> list[Path]:
        """Empty for a benchmark on the Hub."""
        if self.name not in BENCHMARKS:
            if not (path := Path(self.name).expanduser()).is_file():
                raise FileNotFoundError(f"there is no file {path}")
            return [path]
        pattern = BENCHMARKS[self.name].files
        if self.needs_folder:
            raise ValueError(f"{self.name} is not on the Hub; give a data folder with {pattern}")
        files = sorted(self.folder.glob(pattern)) if self.folder else []
        if self.folder and not files:
            raise FileNotFoundError(f"{self.name} needs {self.folder / pattern}")
        return files


def read_benchmark(name: str, folder: str | Path | None = None) -> list[Question]:
    """The prompts of a long-form benchmark have no answers."""
    source = Source(name, Path(folder).expanduser() if folder else None)
    return source.prompts() if name in BENCHMARKS and BENCHMARKS[name].long_form else source.questions()
