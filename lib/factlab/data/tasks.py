"""A profile's corpus and questions, and how they are read from benchmarks and users' files."""

import logging
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Protocol

from pydantic import Field

from factlab.core.records import Hop, Passage, Question
from factlab.core.settings import Settings
from factlab.core.words import words
from factlab.data.benchmarks import BENCHMARKS, Source
from factlab.data.corpora import CONTEXTS, about_entities, passages_of
from factlab.data.long_prompts import biography
from factlab.data.people import is_biography
from factlab.data.triples import one_hop_questions

Split = Literal["train", "test"]
Sets = dict[str, list[Question]]  # by name. The first is the main one
PEOPLE = "corpus-people"  # biographies of people with an article in the corpus: half to train, half to test
_log = logging.getLogger(__name__)


class Tasks(Protocol):
    """A corpus and questions. The first few items of a list make a fair test, and no test entity is in training."""

    @property
    def identity(self) -> Any:
        """Return a value that changes whenever the corpus does."""

    def inputs(self) -> list[Any]:
        """Return a value that changes whenever any file of questions or documents does."""

    def credits(self) -> list[str]:
        """Name the sources of the data."""

    def corpus(self) -> Iterator[Passage]:
        """Yield the documents."""

    def multi_hop(self, split: Split = "test") -> Sets:
        """Return questions whose answer needs a chain of facts."""

    def one_hop(self, split: Split) -> Sets:
        """Return questions whose answer is one fact."""

    def long_form(self, split: Split) -> Sets:
        """Return requests for a long answer."""

    def closed(self, split: Split) -> Sets:
        """Return multiple-choice questions."""

    def skills(self) -> Sets:
        """Return tests of reasoning that no reward trains, to see whether it survives."""

    def tested_titles(self) -> list[str]:
        """Return the titles of the articles that the tests of short answers rest on."""

    def tested_facts(self) -> list[Hop]:
        """Return the facts that those tests rest on, where the data gives them."""


def main_set(sets: Sets) -> list[Question]:
    """Return the first of a task's sets."""
    return next(iter(sets.values()))


class BenchmarkSettings(Settings):
    """Each entry is a benchmark's name, a path or a Hub id. One that both trains and tests is dealt between the two."""

    corpus: tuple[str, ...] = Field(min_length=1)  # pooled into one knowledge base
    entities_of: tuple[str, ...] = ()  # keeps only these sets' own paragraphs, and the articles on their entities
    multi_hop_train: str = "2wiki-train"  # for the checker's preference pairs
    multi_hop: tuple[str, ...] = Field(min_length=1)
    one_hop_train: str
    one_hop_test: str
    one_hop_others: tuple[str, ...] = ()  # further tests
    skills: tuple[str, ...] = ()  # by default, the first multi-hop test
    long_form_train: str = PEOPLE
    long_form_test: tuple[str, ...] = Field(default=(PEOPLE,), min_length=1)
    closed_train: str = "arc-easy"
    closed_test: tuple[str, ...] = Field(default=("arc-easy",), min_length=1)
    columns: dict[Literal["questions", "corpus"], dict[str, str]] = Field(default_factory=dict)  # from field to column


class BenchmarkTasks:
    def __init__(self, settings: BenchmarkSettings, folder: Path | None) -> None:
        self.settings, self.folder = settings, folder
        self._read: dict[tuple[str, bool], list[Question]] = {}

    @property
    def identity(self) -> list[Any]:
        whole = [name for name in self.settings.corpus if name in self.settings.entities_of]
        return [self._corpora, list(map(self._source, self.settings.entities_of)), *whole]

    def inputs(self) -> list[Any]:
        return [source_identity(name, self.folder) for name in self.names]

    @property
    def names(self) -> list[str]:
        """Return every benchmark's name, path and Hub id in the settings."""
        entries = (value for key, value in self.settings if key != "columns")
        return sorted({name for value in entries for name in ([value] if isinstance(value, str) else value)} - {PEOPLE})

    def credits(self) -> list[str]:
        return sorted({self._source(name).credit for name in self.names})

    def corpus(self) -> Iterator[Passage]:
        seen = set()  # benchmarks repeat a paragraph for each question that uses it
        for source in self._corpora:
            for passage in self._wanted_from(source):
                if (key := hash((passage.title, "".join(passage.text.split())))) not in seen:
                    seen.add(key)
                    yield replace(passage, id=f"{source.label}/{passage.id}")

    def _wanted_from(self, source: Source) -> Iterator[Passage]:
        names = self.settings.entities_of
        if not names or source.name in names:
            return source.passages()
        return about_entities(source.passages(), (each for name in names for each in self._source(name).items()))

    def multi_hop(self, split: Split = "test") -> Sets:
        return self._split(split, self.settings.multi_hop_train, self.settings.multi_hop, self._questions)

    def one_hop(self, split: Split) -> Sets:
        tests = (self.settings.one_hop_test, *self.settings.one_hop_others)
        return self._split(split, self.settings.one_hop_train, tests, self._one_hop)

    def long_form(self, split: Split) -> Sets:
        return self._split(split, self.settings.long_form_train, self.settings.long_form_test, self._prompts)

    def closed(self, split: Split) -> Sets:
        return self._split(split, self.settings.closed_train, self.settings.closed_test, self._questions)

    def skills(self) -> Sets:
        first = dict([next(iter(self.multi_hop().items()))])
        return self._split("test", "", self.settings.skills, self._questions) or first

    def tested_titles(self) -> list[str]:
        names = dict.fromkeys([self.settings.one_hop_test, *self.settings.multi_hop])
        rows = (row for name in names for row in self._source(name).rows())
        titles = {passage.title for passage in passages_of(row for row in rows if row[1].keys() & CONTEXTS)}
        for question in self._tested:
            titles |= {question.topic, *(subject for subject, _, _ in question.hops)}
        return sorted(titles - {""})

    def tested_facts(self) -> list[Hop]:
        return [hop for question in self._tested for hop in question.hops]

    @property
    def _tested(self) -> list[Question]:
        """The questions of the main short-answer test and the multi-hop tests, without any half that trains."""
        settings = self.settings
        short = self._split("test", settings.one_hop_train, [settings.one_hop_test], self._questions)
        return list(dict.fromkeys(q for sets in (short, self.multi_hop()) for some in sets.values() for q in some))

    def _split(
        self, split: Split, train: str, tests: Sequence[str], read: Callable[[str, bool], list[Question]]
    ) -> Sets:
        labels = [name if name == PEOPLE else self._source(name).label for name in tests]
        if len(set(labels)) < len(labels):
            raise ValueError(f"two of {', '.join(tests)} would have the same name in the tables; rename one")
        tested = {
            label: _half(read(name, False), 1) if name == train else read(name, False)
            for label, name in zip(labels, tests, strict=True)
        }
        if split == "test":
            return tested
        given = _half(read(train, True), 0) if train in tests else read(train, True)
        taken = {key for questions in tested.values() for question in questions for key in _keys(question)}
        kept = [question for question in given if not _keys(question) & taken]
        if not kept:
            raise ValueError(
                f"every question of {train} is in the test too, or shares its topic; nothing is left to train on"
            )
        if len(kept) < len(given):
            _log.warning(
                f"{len(given) - len(kept)} of {len(given)} questions in {train} overlap the test, and are left out."
            )
        return {train if train == PEOPLE else self._source(train).label: kept}

    def _questions(self, name: str, for_training: bool = False) -> list[Question]:
        if (name, for_training) not in self._read:
            self._read[name, for_training] = _shuffled(self._source(name).questions(for_training))
        return self._read[name, for_training]

    def _one_hop(self, name: str, for_training: bool) -> list[Question]:
        questions = self._questions(name, for_training)
        return _shuffled(one_hop_questions(questions)) if name in BENCHMARKS and name.startswith("2wiki") else questions

    def _prompts(self, name: str, for_training: bool) -> list[Question]:
        return self._people if name == PEOPLE else _shuffled(self._source(name).prompts(for_training))

    @cached_property
    def _people(self) -> list[Question]:
        """Requests for biographies. Long articles come first, since a model is likelier to know their subjects."""
        lengths = {article.title: len(article.text) for article in self.corpus() if is_biography(article)}
        return list(map(biography, sorted(lengths, key=lambda title: -lengths[title])))

    @cached_property
    def _corpora(self) -> list[Source]:
        sources = [self._source(name, "corpus") for name in self.settings.corpus]
        if absent := [source.name for source in sources if source.needs_folder]:
            _log.warning(f"The corpus goes without {', '.join(absent)}, which only a data folder can supply.")
        return [source for source in sources if not source.needs_folder]

    def _source(self, name: str, kind: Literal["questions", "corpus"] = "questions") -> Source:
        return Source(name, self.folder, None if name in BENCHMARKS else self.settings.columns.get(kind))


def source_identity(name: str, folder: Path | None) -> Any:
    """Identify a source's files. One that is absent is no fault here, since a run need not read every set."""
    try:
        return Source(name, folder).identity
    except (FileNotFoundError, ValueError):
        return None


def _keys(question: Question) -> set[str]:
    return {" ".join(words(text)) for text in (question.text, question.topic)} - {""}


def _half(questions: list[Question], side: int) -> list[Question]:
    """Return one of two halves, dealt in turn, by topic where there is one."""
    sides: dict[str, int] = {}
    return [q for q in questions if sides.setdefault(" ".join(words(q.topic or q.text)), len(sides) % 2) == side]


def _shuffled(items: list[Question]) -> list[Question]:
    return random.Random(0).sample(items, len(items))


def longest_text(*tasks: Sets) -> str:
    """Return the longest question of any of these sets."""
    return max((question.text for sets in tasks for questions in sets.values() for question in questions), key=len)
