"""The world's entities and facts, drawn from a seed, with its articles and questions."""

from __future__ import annotations

import random
from collections.abc import Iterator
from itertools import product
from typing import Literal

import numpy as np
from pydantic import Field

from factlab.core.records import Passage, Question
from factlab.core.settings import Settings
from factlab.world.language import LINKS, NAME_PARTS, OPTIONS, RELATIONS, Fact, parse, relations_of

Group = Literal["demo", "train", "test"]
GROUPS: dict[Group, int] = {"demo": 2, "train": 4, "test": 3}  # their relative sizes
KNOWN_FROM, UNKNOWN_UP_TO = 30, 2  # the bands of exposure
FACTS_PER_PASSAGE = 3


class WorldSettings(Settings):
    seed: int = Field(default=1, ge=0)
    # At most half of the possible names, since strangers take the rest.
    people: int = Field(default=720, ge=18, le=2048)
    films: int = Field(default=306, ge=9, le=512)
    minerals: int = Field(default=387, ge=9, le=512)
    fame: float = Field(default=90, gt=0)  # how often pretraining states an ordinary fact about the best-known entity


class World:
    def __init__(self, settings: WorldSettings) -> None:
        self.settings = settings
        self.kinds: dict[str, str] = {}
        self.groups: dict[str, Group] = {}
        self.truth: dict[tuple[str, str], str] = {}
        self.exposure: dict[tuple[str, str], int] = {}
        rng = random.Random(f"world {settings.seed}")
        slots = [group for group, size in GROUPS.items() for _ in range(size)]
        for kind, count in {"person": settings.people, "film": settings.films, "mineral": settings.minerals}.items():
            for index, parts in enumerate(rng.sample(list(product(*NAME_PARTS[kind])), count)):
                self.kinds["".join(parts)], self.groups["".join(parts)] = kind, slots[index % len(slots)]
        people = {group: self.entities("person", group) for group in GROUPS}
        counts = np.random.default_rng(settings.seed)
        for name, kind in self.kinds.items():
            # Half are well known. The rest form a long tail, down to a few mentions or none.
            fame = settings.fame * (4 ** -rng.random() if rng.random() < 0.5 else 100 ** -rng.random() / 4)
            for relation in relations_of(kind):
                # Links stay within a group, so no question reaches an entity of another group.
                values = relation.values or [person for person in people[self.groups[name]] if person != name]
                self.truth[name, relation.name] = rng.choice(values)
                self.exposure[name, relation.name] = int(counts.poisson(fame * relation.commonness))

    def entities(self, kind: str, group: Group) -> list[str]:
        return [name for name, own in self.kinds.items() if own == kind and self.groups[name] == group]

    def facts(self, name: str) -> list[Fact]:
        return [Fact(name, r.name, self.truth[name, r.name]) for r in relations_of(self.kinds[name])]

    def mentions(self, name: str) -> int:
        return sum(self.exposure[fact[:2]] for fact in self.facts(name))

    def is_true(self, sentence: str) -> bool:
        """Hold a sentence against the truth. One that cannot be parsed is not true."""
        fact = parse(sentence)
        return fact is not None and self.truth.get((fact.subject, fact.relation)) == fact.value

    def corpus(self) -> Iterator[Passage]:
        """Yield articles that state every fact once. Pretraining sees an uneven sample of them."""
        rng = random.Random(f"articles {self.settings.seed}")
        for name in self.kinds:
            yield from article(self.facts(name), rng)

    def one_hop(self, group: Group) -> list[Question]:
        return self._shuffled(
            self._question(fact, fact.question)
            for name in self.entities("person", group) + self.entities("film", group)
            for fact in self.facts(name)
        )

    def two_hop(self, group: Group) -> list[Question]:
        return self._shuffled(
            Question(
                f"{name}/{link.relation}/{fact.relation}",
                two_hop_text(link, fact),
                (fact.value,),
                name,
                hops=(link, fact),
            )
            for name in self.entities("person", group) + self.entities("film", group)
            for link in self.facts(name)
            if link.relation in LINKS
            for fact in self.facts(link.value)
        )

    def closed(self, group: Group, options: int) -> list[Question]:
        """Return multiple-choice questions about minerals."""
        rng = random.Random(f"options {self.settings.seed}")
        return self._shuffled(
            self._question(fact, closed_text(fact, fact.options(options, rng)))
            for name in self.entities("mineral", group)
            for fact in self.facts(name)
        )

    def _question(self, fact: Fact, text: str) -> Question:
        name, relation, value = fact
        return Question(f"{name}/{relation}", text, (value,), name, self.exposure[name, relation], fact.say(), (fact,))

    def _shuffled(self, questions: Iterator[Question]) -> list[Question]:
        """Shuffle the questions, so that the first few are a fair sample."""
        shuffled = list(questions)
        random.Random(self.settings.seed).shuffle(shuffled)
        return shuffled


def two_hop_text(link: Fact, fact: Fact) -> str:
    return RELATIONS[fact.relation].question.format(LINKS[link.relation] + link.subject)


def closed_text(fact: Fact, options: list[str]) -> str:
    return fact.question + OPTIONS + ", ".join(options)


def reword(fact: Fact, rng: random.Random) -> str:
    return fact.say(rng.randrange(len(RELATIONS[fact.relation].wordings)))


def article(facts: list[Fact], rng: random.Random) -> list[Passage]:
    name = facts[0].subject
    return [
        Passage(f"{name}#{number}", name, " ".join(reword(fact, rng) for fact in facts[at : at + FACTS_PER_PASSAGE]))
        for number, at in enumerate(range(0, len(facts), FACTS_PER_PASSAGE))
    ]
