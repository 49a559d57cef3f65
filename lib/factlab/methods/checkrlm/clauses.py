"""Right and wrong claims made from the clauses of any English prose, for a checker's lessons."""

import random
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from factlab.core.records import Passage, plain_title
from factlab.core.sentences import split_sentences
from factlab.core.words import content_words
from factlab.data.triples import DATE, NAME

FRAMES = (  # each states that the noun `n` of the subject `s` has the value `v`
    *("The {n} of {s} was {v}.", "{s}'s {n} is {v}.", "{v} is the {n} of {s}.", "{v} was {s}'s {n}."),
    *("As for {s}, the {n} is {v}.", "{s} has {v} as {n}.", "Sources give {v} as the {n} of {s}."),
    *("The {n} that goes with {s} is {v}.", "When it comes to {s}, {v} is listed as the {n}."),
)
_VALUE = re.compile(rf"{DATE}|\b\d+(?:[.,]\d+)*\b|\b(?!(?:The|In|On|At|An) ){NAME}|\b[a-z]{{3,}}(?=[.,;](?:\s|$)|$)")
_NOT_PROSE = re.compile(r" ?\([^()]*\)|[*`#|\"]")
_CLAUSE_END = re.compile(r"(?:[;:]|(?<!\d),|,(?! \d))\s+(?:(?:and|but|although|which|who) )?|\n\s*(?:- |\n)")
_PRONOUN = re.compile(r"\b(?:(it|he|she|they)|its|his|her|their)\b", re.IGNORECASE)
_LINK = "(?:in|on|at|by|to|from)"
_EARLIER_VALUE = re.compile(rf"\b{_LINK} (?:{DATE}|\d+|{NAME}) (?={_LINK}$)")  # "in Graz" of "born in Graz in 1941"
_QUOTED = 0.15  # the share of claims with quotation marks, which a list of claims must escape
_WORDS_BEFORE, _WORDS_AFTER = 10, 5  # of a clause, kept on each side of its value


class Clause(NamedTuple):
    """The words around one value: a name, a number, a date, or the word that ends the clause."""

    subject: str
    before: list[str]
    value: str
    after: list[str]


def clauses_in(passage: Passage) -> Iterator[Clause]:
    """Return a clause for each value in the passage that is not part of its title."""
    subject = plain_title(passage.title)
    for sentence in split_sentences(_NOT_PROSE.sub("", passage.text)):
        for text in _CLAUSE_END.split(sentence.rstrip(".!?")):
            for found in _VALUE.finditer(text):
                before, after = text[: found.start()].split(), text[found.end() :].split()
                if _is_value(found[0], subject) and content_words(" ".join(before + after)):
                    yield Clause(subject, before[-_WORDS_BEFORE:], found[0], after[:_WORDS_AFTER])


class ClauseClaims:
    """Restates clauses, and draws wrong values for them from the given passages."""

    def __init__(self, passages: Iterable[Passage], rng: random.Random) -> None:
        self.rng = rng
        self.values = list(dict.fromkeys(clause.value for passage in passages for clause in clauses_in(passage)))
        self.by_shape: dict[str, list[str]] = defaultdict(list)
        for value in self.values:
            self.by_shape[_shape(value)].append(value)

    def disguised(self, passage: Passage) -> Passage:
        """Change a passage's names and numbers, so that a checker must read one that it has often seen."""
        values = dict.fromkeys(clause.value for clause in clauses_in(passage))
        swaps = {value: self.rival(value) for value in values if self.rng.random() < (0.3 if value.islower() else 0.7)}
        return replace(passage, text=_VALUE.sub(lambda found: swaps.get(found[0], found[0]), passage.text))

    def restated(self, clause: Clause) -> tuple[str, str]:
        """Return the clause as a sentence that names its subject: with a wrong value, and with the right one."""
        if self.rng.random() < 0.7:  # so that the next word of the passage is not always the value
            clause = clause._replace(before=_EARLIER_VALUE.sub("", " ".join(clause.before)).split())
        start, end = self._wording(clause)
        if self.rng.random() < _QUOTED:
            start, end = f'{start}"', f'"{end}'
        wrong, right = (f"{start}{value}{end}".strip() for value in (self.rival(clause.value), clause.value))
        return wrong, right

    def rival(self, value: str) -> str:
        """Another value of the same shape, where the corpus has one."""
        if value.isdecimal():
            return str(abs(int(value) + self.rng.choice([-1, 1]) * self.rng.randint(1, 30)))
        alike = self.by_shape[_shape(value)]
        first, second = self.rng.choices(alike if len(alike) > 2 else self.values, k=2)
        if _shape(first) == _shape(second) == "full name":
            first = f"{first.split()[0]} {second.split()[-1]}"
        return first if first != value else self.rng.choice([each for each in self.values if each != value])

    def _wording(self, clause: Clause) -> tuple[str, str]:
        """Return what stands before the value and after it: the clause's own words, a few of them, or a frame."""
        subject, before, _, after = clause
        named = content_words(subject)
        cues_before, cues_after = ([word for word in side if _is_cue(word)] for side in (before, after))
        cues = cues_before[-self.rng.randint(1, 3) :] or cues_after[: self.rng.randint(1, 2)]
        draw = self.rng.random()
        if subject and cues and draw < 0.4:
            frame = self.rng.choice([*FRAMES, *["The {n} of {s} is {v}."] * 6])
            start, end = (part.format(s=subject, n=" ".join(cues)) for part in frame.split("{v}"))
            return start, end
        if subject and cues and draw < 0.7:
            link = before[before.index(cues_before[-1]) :] if cues_before else [cues_after[0], "by"]
            verb = [] if {"is", "was"} & set(link) else self.rng.choice([[], ["is"], ["was"], ["was"]])
            return " ".join([subject, *verb, *link, ""]), "."
        start, end = " ".join([*before, ""]), " ".join(["", *after]) + "."
        if subject and not named & content_words(start + end):
            start, pronouns = _PRONOUN.subn(lambda found: subject if found[1] else f"{subject}'s", start, count=1)
            return start if pronouns else f"In {subject}, {start}", end
        return start, end


def _is_value(text: str, subject: str) -> bool:
    return bool(content_words(text) - content_words(subject))


def _is_cue(word: str) -> bool:
    """Tell whether a word may tell what a value is, as "capital" and "founded" do."""
    return word.islower() and bool(content_words(word))


def _shape(value: str) -> str:
    if re.fullmatch(DATE, value):
        return "date"
    if value[0].isdigit():
        return "number"
    if value.islower():
        return "word"
    return "full name" if " " in value else "name"
