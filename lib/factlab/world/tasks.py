"""The world's corpus and questions, in the form that every experiment takes them."""

from collections.abc import Iterator
from typing import Any

from factlab.core.records import Hop, Passage
from factlab.data.long_prompts import biography
from factlab.data.tasks import Sets, Split
from factlab.world.encyclopedia import World, WorldSettings


class WorldTasks:
    def __init__(self, settings: WorldSettings) -> None:
        self.world, self.identity = World(settings), settings

    def inputs(self) -> list[Any]:
        return []

    def credits(self) -> list[str]:
        return [f"The built-in world, seed {self.world.settings.seed}"]

    def corpus(self) -> Iterator[Passage]:
        return self.world.corpus()

    def multi_hop(self, split: Split = "test") -> Sets:
        return {"world-2hop": self.world.two_hop(split), **self.one_hop(split)}

    def one_hop(self, split: Split) -> Sets:
        return {"world-1hop": self.world.one_hop(split)}

    def long_form(self, split: Split) -> Sets:
        return {"world-people": [biography(name) for name in self.world.entities("person", split)]}

    def closed(self, split: Split) -> Sets:
        return {"world-minerals": self.world.closed(split, 4), "world-2options": self.world.closed(split, 2)}

    def skills(self) -> Sets:
        return {"world-2hop": self.world.two_hop("test")}

    def tested_titles(self) -> list[str]:
        return [name for name, group in self.world.groups.items() if group == "test"]

    def tested_facts(self) -> list[Hop]:
        return [question.hops[0] for question in self.world.one_hop("test")]
