"""Entities that do not exist. Their facts change each time, so a model can read them but never recall them."""

import random
from itertools import product

from factlab.world.encyclopedia import World
from factlab.world.language import NAME_PARTS, RELATIONS, Fact, relations_of


class Strangers:
    def __init__(self, world: World, rng: random.Random) -> None:
        self.rng = rng
        self._names: dict[str, list[str]] = {kind: [] for kind in NAME_PARTS}
        self._sharing: dict[str, list[str]] = {}
        self._parts: dict[str, tuple[str, ...]] = {}
        self._kinds: dict[str, str] = {}
        for kind, pools in NAME_PARTS.items():
            for parts in product(*pools):
                name = "".join(parts)
                self._parts[name], self._kinds[name] = parts, kind
                if name not in world.kinds:
                    self._names[kind].append(name)
                    for part in parts:
                        self._sharing.setdefault(part, []).append(name)

    def name(self, kind: str) -> str:
        return self.rng.choice(self._names[kind])

    def lookalike(self, name: str) -> str:
        """Return a stranger who shares half of the name, as a search would turn up."""
        sharing = self._sharing.get(self.rng.choice(self._parts[name]), [])
        return self.rng.choice([other for other in sharing if other != name] or self._names[self._kinds[name]])

    def fact(self, name: str, relation: str) -> Fact:
        values = RELATIONS[relation].values
        return Fact(name, relation, self.rng.choice(values) if values else self.name("person"))

    def facts(self, name: str) -> list[Fact]:
        return [self.fact(name, relation.name) for relation in relations_of(self._kinds[name])]
