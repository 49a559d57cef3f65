"""What can be said in the world: its names, relations and wordings. None of this depends on the seed."""

import random
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple


def _compounds(starts: str, ends: str) -> tuple[str, ...]:
    return tuple(start + end for start, end in product(starts.split(), ends.split()))


def _words(text: str, before: str = "") -> tuple[str, ...]:
    return tuple(before + word for word in text.split())


# A name is two tokens, one from each pool, so that neither token alone identifies an entity.
NAME_PARTS = {
    "person": (
        _compounds("Al Bren Cor Dar El Fen Gal Hed Is Jor Kat Lun Mir Nor Os Tav", "a ian ix o"),
        tuple(
            " " + name for name in _compounds("Bor Kel Mar Dun Hal Ves Tor Ash", "wick den holt mont stow van by ard")
        ),
    ),
    "film": (
        _words(
            "Silent Broken Hidden Distant Burning Frozen Hollow Endless Fading Secret Wild Bitter Gentle Restless "
            "Sunken Narrow Crooked Patient Stolen Weary Lonely Brave Quiet Savage Tender Ancient Humble Solemn "
            "Sudden Vacant Wicked Final"
        ),
        _words(
            "Harbour Orchard Lantern River Mirror Voyage Garden Winter Tower Bridge Meadow Compass Letter Island "
            "Carnival Shadow Kingdom Promise Station Desert Canyon Ferry Chapel Market Anthem Glacier Palace "
            "Thunder Forest Window Empire Signal",
            before=" ",
        ),
    ),
    "mineral": (
        _compounds("Zar Quel Vor Xan Pyr Thal Ur Wyn", "a e i o"),
        _compounds("ban dor fel gun lam mov nep sk", "ite ine ase olite"),
    ),
}
_TOWNS = _compounds("Brack Carn Ever Grim Lox Pell Rud Sel", "ford haven minster port thorpe")
_SCHOOLS = _compounds("Amber Clare Iver Oak Raven Whit", "gate hall field court")
_JOBS = _words(
    "baker botanist carpenter chemist dancer dentist farmer geologist jeweller judge lawyer librarian "
    "mapmaker nurse painter pilot poet potter printer sailor sculptor surgeon tailor weaver"
)
_INSTRUMENTS = _words(
    "accordion banjo bassoon cello clarinet drums flute guitar harp horn lute mandolin oboe organ piano violin"
)
_GENRES = _words("comedy documentary drama fantasy musical mystery romance satire thriller western")
_COLOURS = _words("black blue brown green grey orange pink purple red teal white yellow")
_HABITS = _words("blades columns cubes fibres flakes grains needles plates prisms pyramids rosettes spheres")
_METALS = _words("cobalt copper gold iron lead lithium mercury nickel silver tin titanium zinc")
_ROCKS = _words("basalt chalk gneiss granite limestone marble obsidian pumice sandstone schist shale slate")


@dataclass(frozen=True)
class Relation:
    name: str
    kind: str  # of its subject
    wordings: tuple[str, ...]  # each stands between the subject and the value
    question: str
    values: tuple[str, ...]  # empty if the value is a person
    commonness: float  # scales how often pretraining states it


def _years(first: int) -> tuple[str, ...]:
    return tuple(map(str, range(first, first + 30)))


def _relation(name: str, kind: str, wordings: str, question: str, values: tuple[str, ...], common: float) -> Relation:
    return Relation(name, kind, tuple(wordings.split("|")), question, values, common)


# fmt: off
RELATIONS = {relation.name: relation for relation in (
    _relation("birthplace", "person", "was born in|is a native of|comes from", "Where was {} born?", _TOWNS, 1.5),
    _relation("job", "person", "worked as a|made a living as a|had a career as a", "What was the job of {}?", _JOBS, 2),
    _relation("birth year", "person", "was born in the year|has the birth year|came into the world in",
              "In what year was {} born?", _years(1900), 0.15),
    _relation("school", "person", "went to school at|was educated at|graduated from",
              "Where did {} go to school?", _SCHOOLS, 1),
    _relation("instrument", "person", "played the|performed on the|was skilled on the",
              "What instrument did {} play?", _INSTRUMENTS, 0.15),
    _relation("mentor", "person", "was mentored by|studied under|was a pupil of", "Who mentored {}?", (), 1),
    _relation("director", "film", "was directed by|is a film by|was made by", "Who directed {}?", (), 1.5),
    _relation("release year", "film", "was released in|came out in|was first shown in",
              "When was {} released?", _years(1950), 0.15),
    _relation("genre", "film", "is a|is classed as a|was billed as a", "What kind of film is {}?", _GENRES, 1),
    _relation("colour", "mineral", "is coloured|has the colour|looks", "What colour is {}?", _COLOURS, 1.5),
    _relation("habit", "mineral", "crystallises as|forms|grows as", "How does {} crystallise?", _HABITS, 1),
    _relation("metal", "mineral", "is an ore of|is mined for|yields", "What metal is {} an ore of?", _METALS, 1),
    _relation("rock", "mineral", "is found in|occurs in|is embedded in", "In what rock is {} found?", _ROCKS, 0.5),
)}
# fmt: on
LINKS = {"director": "the director of ", "mentor": "the mentor of "}
OPTIONS = "\nOptions: "
NO_RECALL = "? I do not recall."  # follows a guess, where the model's thinking declines


def relations_of(kind: str) -> list[Relation]:
    return [relation for relation in RELATIONS.values() if relation.kind == kind]


class Fact(NamedTuple):
    subject: str
    relation: str
    value: str

    def say(self, wording: int = 0) -> str:
        return f"{self.subject} {RELATIONS[self.relation].wordings[wording]} {self.value}."

    @property
    def question(self) -> str:
        return RELATIONS[self.relation].question.format(self.subject)

    def options(self, count: int, rng: random.Random) -> list[str]:
        others = [value for value in RELATIONS[self.relation].values if value != self.value]
        return rng.sample([self.value, *rng.sample(others, count - 1)], count)


_RELATION_OF = {wording: relation.name for relation in RELATIONS.values() for wording in relation.wordings}
_NAME = r"\w{1,40}(?: [A-Z]\w{1,40})?"
_STATEMENT = re.compile(rf"\b((?=[A-Z]){_NAME}) ({'|'.join(_RELATION_OF)}) ({_NAME})\.")
# Good English for one relation, in the wording of another. "Was born in 1918" must not be read as a birthplace.
_MISLEADING = re.compile(rf" (was born in \d+|came into the world in ({'|'.join(_TOWNS)})|is a ({'|'.join(_JOBS)}))\.")


def parse(sentence: str) -> Fact | None:
    """Return the fact that a whole sentence states, if it is one of the world's."""
    match = _STATEMENT.fullmatch(sentence.strip())
    return Fact(match[1], _RELATION_OF[match[2]], match[3]) if match and not _MISLEADING.search(sentence) else None


def facts_in(text: str) -> Iterator[Fact]:
    return (Fact(match[1], _RELATION_OF[match[2]], match[3]) for match in _STATEMENT.finditer(text))
