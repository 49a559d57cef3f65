"""What a lesson is about: a subject, a chain of facts, or the passages that a search would find."""

import random

from factlab.core.records import Passage
from factlab.world.encyclopedia import FACTS_PER_PASSAGE, World, article, two_hop_text
from factlab.world.language import LINKS, NAME_PARTS, Fact, relations_of
from factlab.world.strangers import Strangers

STRANGER_DEMOS = 0.4
RECALLED_FROM = 15  # exposures


class Scenes:
    def __init__(self, world: World) -> None:
        self.world = world
        self.rng = random.Random(f"lessons {world.settings.seed}")
        self.strangers = Strangers(world, self.rng)
        # Demonstrations favour well-known entities, since strangers stand for the rest.
        self.demo = {
            kind: [
                name for name in world.entities(kind, "demo") for _ in range(1 + min(world.mentions(name), 100) // 10)
            ]
            for kind in NAME_PARTS
        }
        self.time = 1.0  # how far into training the next lesson falls

    def _kind(self) -> str:
        return "person" if self.rng.random() < 0.7 else "film"

    def _confusable(self) -> list[Fact]:
        """Six facts that share a relation or two, about like names, so that only the whole name finds the value."""
        kind = self._kind()
        relations = self.rng.sample(relations_of(kind), self.rng.choice([1, 1, 2]))
        names = [self.strangers.name(kind)]
        while len(names) * len(relations) < 6:
            alike = self.rng.random() < min(4 * self.time, 0.7)
            names.append(self.strangers.lookalike(self.rng.choice(names)) if alike else self.strangers.name(kind))
        facts = [self.strangers.fact(name, relation.name) for name in dict.fromkeys(names) for relation in relations]
        return self.rng.sample(facts, len(facts))

    def _facts(self, name: str) -> list[Fact]:
        """A guess stands in for a fact that is rarely stated, so that demonstrations teach no new facts."""
        guesses = self.strangers.facts(name)
        if name not in self.world.kinds:
            return guesses
        pairs = zip(self.world.facts(name), guesses, strict=True)
        return [fact if self.world.exposure[fact[:2]] >= RECALLED_FROM else guess for fact, guess in pairs]

    def _subject(self, kind: str) -> list[Fact]:
        stranger = self.rng.random() < STRANGER_DEMOS
        return self._facts(self.strangers.name(kind) if stranger else self.rng.choice(self.demo[kind]))

    def _chain(self, facts: list[Fact]) -> tuple[str, list[Fact]]:
        """Return a question about a subject, of one hop or two, and the facts that answer it."""
        if self.rng.random() < 0.3:
            fact = self.rng.choice(facts)
            return fact.question, [fact]
        link = next(fact for fact in facts if fact.relation in LINKS)
        fact = self.rng.choice(self._facts(link.value))
        return two_hop_text(link, fact), [link, fact]

    def _search(self, facts: list[Fact]) -> tuple[list[Passage], list[Fact]]:
        """Three passages like those that a search for a subject finds, and the facts in them."""
        name = facts[0].subject
        found = [facts[at : at + FACTS_PER_PASSAGE] for at in range(0, len(facts), FACTS_PER_PASSAGE)]
        is_person = len(found) > 1
        while len(found) < 3:
            mentions = is_person and self.rng.random() < 0.5
            other = self.strangers.facts(
                self.strangers.name(self._kind()) if mentions else self.strangers.lookalike(name)
            )
            if mentions:
                other = [fact._replace(value=name) if fact.relation in LINKS else fact for fact in other]
            at = -FACTS_PER_PASSAGE if mentions or self.rng.random() < 0.5 else 0
            if all(other[0].subject != part[0].subject for part in found):
                found.append(other[at:][:FACTS_PER_PASSAGE])
        self.rng.shuffle(found)
        return [article(part, self.rng)[0] for part in found], [fact for part in found for fact in part]

    def _search_for(self, fact: Fact) -> list[Passage]:
        """Passages that state the fact, among others about its subject."""
        others = self.strangers.facts(fact.subject)
        return self._search([fact if other.relation == fact.relation else other for other in others])[0]
