"""A profile's corpus and questions, from the built-in world or from benchmarks and users' files."""

import logging
import random
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Protocol

from pydantic import Field

from factlab.data.benchmarks import Source
from factlab.data.long_prompts import biography
from factlab.data.people import is_biography
from factlab.data.readers import passages_of
from factlab.data.records import Passage, Question
from factlab.data.triples import one_hop_questions
from factlab.data.world.encyclopedia import World, WorldSettings
from factlab.report.answers import normalise
from factlab.settings import Settings

Split = Literal["train", "test"]
PEOPLE = "corpus-people"  # biographies of people with an article in the corpus: half to train, half to test
_log = logging.getLogger(__name__)


class Tasks(Protocol):
    """The first few items of a list make a fair test. No test item or entity is in training."""

    one_hop_name: str

    @property
    def identity(self) -> Any:
        """Of the corpus."""

    def credits(self) -> list[str]: ...

    def corpus(self) -> Iterator[Passage]: ...

    def multi_hop(self) -> dict[str, list[Question]]: ...

    def one_hop(self, split: Split) -> list[Question]: ...

    def long_form(self, split: Split) -> dict[str, list[Question]]: ...


class WorldTasks:
    one_hop_name = "world-1hop"

    def __init__(self, settings: WorldSettings) -> None:
        self.world, self.identity = World(settings), settings

    def credits(self) -> list[str]:
        return [f"The built-in world, seed {self.world.settings.seed}"]

    def corpus(self) -> Iterator[Passage]:
        return self.world.corpus()

    def multi_hop(self) -> dict[str, list[Question]]:
        return {"world-2hop": self.world.two_hop("test"), self.one_hop_name: self.world.one_hop("test")}

    def one_hop(self, split: Split) -> list[Question]:
        return self.world.one_hop(split)

    def long_form(self, split: Split) -> dict[str, list[Question]]:
        return {"world-people": [biography(name) for name in self.world.entities("person", split)]}


class BenchmarkSettings(Settings):
    """Each entry is a benchmark's name or a file's path."""

    corpus: tuple[str, ...] = Field(min_length=1)  # pooled into one knowledge base
    multi_hop: tuple[str, ...] = Field(min_length=1)
    one_hop_train: str
    one_hop_test: str
    long_form_train: str = PEOPLE
    long_form_test: tuple[str, ...] = Field(default=(PEOPLE,), min_length=1)


class BenchmarkTasks:
    def __init__(self, settings: BenchmarkSettings, folder: Path | None) -> None:
        self.settings, self.folder = settings, folder
        self.one_hop_name = self._source(settings.one_hop_test).label

    @property
    def identity(self) -> list[Source]:
        return self._corpora

    def credits(self) -> list[str]:
        names = {name for _, value in self.settings for name in ([value] if isinstance(value, str) else value)}
        return sorted({self._source(name).credit for name in names - {PEOPLE}})

    def corpus(self) -> Iterator[Passage]:
        seen = set()  # benchmarks repeat a paragraph for each question that uses it
        for source in self._corpora:
            for passage in passages_of(source.rows()):
                if (key := hash((passage.title, "".join(passage.text.split())))) not in seen:
                    seen.add(key)
                    yield Passage(f"{source.label}/{passage.id}", passage.title, passage.text)

    def multi_hop(self) -> dict[str, list[Question]]:
        return _by_label(self.settings.multi_hop, lambda name: _shuffled(self._source(name).questions()))

    def one_hop(self, split: Split) -> list[Question]:
        test = self._one_hop(self.settings.one_hop_test)
        return test if split == "test" else _without(test, self._one_hop(self.settings.one_hop_train))

    def long_form(self, split: Split) -> dict[str, list[Question]]:
        tests = _by_label(self.settings.long_form_test, lambda name: self._prompts(name, "test"))
        if split == "test":
            return tests
        taken = [prompt for prompts in tests.values() for prompt in prompts]
        return _by_label([self.settings.long_form_train], lambda name: _without(taken, self._prompts(name, "train")))

    def _prompts(self, name: str, split: Split) -> list[Question]:
        if name == PEOPLE:
            return [biography(person) for person in self._people[split == "test" :: 2]]
        return _shuffled(self._source(name).prompts(for_training=split == "train"))

    @cached_property
    def _people(self) -> list[str]:
        """Those with the longest articles first: a model is likelier to know them, and a verifier has more to go on."""
        articles = sorted(filter(is_biography, self.corpus()), key=lambda article: -len(article.text))
        return list(dict.fromkeys(article.title for article in articles))

    @cached_property
    def _corpora(self) -> list[Source]:
        sources = [self._source(name) for name in self.settings.corpus]
        if absent := [source.name for source in sources if source.needs_folder]:
            _log.warning("The corpus goes without %s, which only a data folder can supply.", ", ".join(absent))
        return [source for source in sources if not source.needs_folder]

    def _one_hop(self, name: str) -> list[Question]:
        source = self._source(name)
        if name in ("2wiki", "2wiki-train"):
            return _shuffled(one_hop_questions(source.rows()))
        return _shuffled(source.questions())

    def _source(self, name: str) -> Source:
        return Source(name, self.folder)


def _by_label(names: Sequence[str], read: Callable[[str], list[Question]]) -> dict[str, list[Question]]:
    if len({Path(name).stem for name in names}) < len(names):
        raise ValueError(f"two of {', '.join(names)} would have the same name in the tables; rename one")
    return {Path(name).stem: read(name) for name in names}


def _without(test: list[Question], train: list[Question]) -> list[Question]:
    taken = {normalise(text) for question in test for text in (question.text, question.topic)} - {""}
    return [question for question in train if not {normalise(question.text), normalise(question.topic)} & taken]


def _shuffled(items: list[Question]) -> list[Question]:
    return random.Random(0).sample(items, len(items))
