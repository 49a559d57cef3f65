"""Questions and passages."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import PurePosixPath

Hop = tuple[str, str, str]  # a subject, a relation and a value


@dataclass(frozen=True)
class Question:
    id: str
    text: str
    answers: tuple[str, ...]  # any one is right; empty for a prompt that asks for a long answer
    topic: str = ""  # the entity that it asks about, where that is known
    exposure: int | None = None  # in the world: how often pretraining stated the fact
    reasoning: str = ""  # a statement of the fact, for supervised training
    hops: tuple[Hop, ...] = ()  # the facts that it rests on, where they are known
    titles: tuple[str, ...] = ()  # of articles on its entities, where its file lists them

    @property
    def group(self) -> str:
        """Questions about one entity are resampled together. It is a hash, so that results hold no text of the data."""
        return hashlib.sha256((self.topic or self.id).encode()).hexdigest()[:8]


@dataclass(frozen=True)
class Passage:
    id: str
    title: str
    text: str
    file: str = field(default="", compare=False)  # its path inside the corpus's folder, or its file's name

    def __str__(self) -> str:
        """Gives the form that is indexed, and shown to models and judges."""
        return f"{self.title}: {self.text}" if self.title else self.text


def show_passages(passages: Iterable[Passage]) -> str:
    return "\n".join(map(str, passages))


def plain_title(title: str) -> str:
    """Drops the note in brackets that ends some of Wikipedia's titles."""
    return re.sub(r" ?\([^()]*\)$", "", title)


def title_of_file(file: str) -> str:
    """Makes a title for a document that has none, from its file's name."""
    return PurePosixPath(file).stem.replace("_", " ")
