"""Facts as triples of subject, relation and value: how to ask and state them, and how to find them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from factlab.core.records import Hop, Passage, Question, plain_title
from factlab.data.rows import Row

_MONTH = "(?:January|February|March|April|May|June|July|August|September|October|November|December)"
DATE = rf"(?:\d\d? {_MONTH} \d{{3,4}}|{_MONTH} \d\d?, \d{{3,4}})"
_WORD = r"(?:St\.|[A-Z]\.|[A-ZÀ-ÞĆČĐİŁŚŞŠŻŽ][\w'’]+(?:- ?[\w'’]+)*|[IVX]\b)"
_LINK = r"(?:(?:of|the|de|von|van|der|da|di|la|del|ap|ibn|bin) |(?:al|el|ud)- ?|d['’])"
NAME = rf"(?!{_MONTH}\b){_WORD}(?: {_LINK}*{_WORD})*(?![\w-])"
_RANK = r"King|Queen|Princ|Du[kc]|Marqu|Earl|Count|Viscount|Baron|Lord|Lady|Elect|[LM]a\w+grav|Grand|Holy|Emp|Archd"
_PERSON = rf"(?={_WORD}(?: {_LINK}*{_WORD}|, (?:{_RANK}))){NAME}(?:, (?:\d+\w\w )?(?={_RANK}){NAME})?"  # in full
_PLACE = rf"{NAME}(?:, {NAME}(?=[,.;)]| (?:on|in|to|and) |$))?"  # with its region
PEOPLE = r"[A-Z][a-z]+(?:an|ish|ch|ese|eek|iss|li|ni|ine|lsh|ai)"
_CHILD = rf"\b(?:son|daughter|child)\b,? of (?:the )?(?:{PEOPLE} (?=[a-z]))?(?:[a-z]+ ){{0,3}}"


class Relation(NamedTuple):
    """Wikidata's name for it is its key."""

    question: str
    statements: str  # between bars. Training never sees the last, which is kept for the test of a checker
    nouns: str  # for the value, between bars
    pattern: str  # whose group is the value, where an encyclopedia's article gives it

    def wordings(self) -> list[str]:
        return self.statements.split("|")


RELATIONS = {
    "director": Relation(
        "Who directed the film {s}?",
        "The film {s} was directed by {v}.|{s} was directed by {v}.|The director of {s} is {v}.|{v} directed {s}."
        "|{s} is a film by {v}.|The person who directed {s} was {v}."
        "|The direction of {s} was in the hands of {v}.",
        "director|film-maker",
        rf"[Dd]irected (?:and \w+ )?by (?:{PEOPLE} (?=[a-z]+ [A-Z])(?!and ))?(?:[a-z]+ ){{0,2}}({NAME})",
    ),
    "country of citizenship": Relation(
        "What is the nationality of {s}?",
        "The nationality of {s} is {v}.|{s} is {v}.|{s} was {v}.|{s} has {v} nationality.|{s} is a {v} citizen."
        "|By nationality, {s} is {v}."
        "|In terms of citizenship, {s} counts as {v}.",
        "nationality|citizenship",
        rf"\d{{4}}[^()]*\),? (?:is|was) an? (?:former |retired )?({PEOPLE}) ",
    ),
    "date of birth": Relation(
        "When was {s} born?",
        "{s} was born on {v}.|The date of birth of {s} is {v}.|{s}'s birthday is {v}.|On {v}, {s} was born."
        "|The birth of {s} took place on {v}."
        "|{s} came into the world on {v}.",
        "birth date|day of birth",
        rf"^[^()]*\([^()–—]*?(?:born (?:on )?(?={DATE})|(?={DATE}[^()–—]*[–—-]))\b({DATE})",
    ),
    "date of death": Relation(
        "When did {s} die?",
        "{s} died on {v}.|The date of death of {s} is {v}.|{s} passed away on {v}.|On {v}, {s} died."
        "|The death of {s} took place on {v}."
        "|The life of {s} ended on {v}.",
        "death date|day of death",
        rf"^[^()]*\([^()]*[–—-] ?({DATE})",
    ),
    "place of birth": Relation(
        "Where was {s} born?",
        "{s} was born in {v}.|The place of birth of {s} is {v}.|{s}'s birthplace is {v}.|{s} is a native of {v}."
        "|The birth of {s} took place in {v}."
        "|{s} came into the world in {v}.",
        "place of birth|home town",
        rf"(?:\b[Bb]orn (?:{NAME} )?(?:(?:on )?{DATE},? |in \d{{4}},? |and raised )?(?:in|at)"
        rf"|\( ?(?:born )?{DATE}(?: in|,)) ({_PLACE})",
    ),
    "place of death": Relation(
        "Where did {s} die?",
        "{s} died in {v}.|The place of death of {s} is {v}.|{s} passed away in {v}.|The death of {s} took place in {v}."
        "|The life of {s} ended in {v}.",
        "place of death|last home",
        rf"(?:\bdied (?:(?:on )?{DATE},? |in \d{{4}},? |of [a-z ]+ )?(?:in|at)|[–—] ?{DATE}(?: in|,)) ({_PLACE})",
    ),
    "country": Relation(
        "In which country is {s}?",
        "{s} is in {v}.|{s} is located in {v}.|The country of {s} is {v}.|{s} lies in {v}.|One finds {s} in {v}."
        "|{s} is a place within {v}.",
        "country|nation",
        rf"^[^.]* is an? [^.]*\b(?:village|town|city|river|school|airport|mountain|lake|commune)\b[^.]*"
        rf"(?:,| in| of)(?: [a-z-]+){{0,2}} ({NAME})\.",
    ),
    "country of origin": Relation(
        "What is the country of origin of {s}?",
        "The origin of {s} is {v}.|{s} is {v}.|{s} is a {v} film.|The film {s} is {v}.|As a production, {s} is {v}."
        "|{s} belongs to {v} cinema.",
        "origin|nationality",
        rf"\bis an? \d{{4}} ({PEOPLE}) ",
    ),
    "publication date": Relation(
        "When was {s} released?",
        "{s} was released in {v}.|{s} came out in {v}.|The film {s} was made in {v}.|{s} is from {v}."
        "|The year in which {s} appeared is {v}."
        "|The public first got to know {s} in {v}.",
        "year of release|date",
        r"\bis an? (\d{4}) ",
    ),
    "inception": Relation(
        "When was {s} founded?",
        "{s} was founded in {v}.|{s} was established in {v}.|{s} dates from {v}.|The founding of {s} was in {v}."
        "|{s} came into being in {v}.",
        "founding year|year of foundation",
        r"\b(?:was|Was|is|and) (?:founded|established|formed) in (\d{4})",
    ),
    "father": Relation(
        "Who is the father of {s}?",
        "The father of {s} is {v}.|{s}'s father was {v}.|{v} is the father of {s}.|{s} is a child of {v}."
        "|{s} had {v} for a father."
        "|The man who fathered {s} was {v}.",
        "father|male parent",
        rf"(?:{_CHILD}|\b(?:[Hh]is|[Hh]er) father(?: was|,)? )({_PERSON})",
    ),
    "mother": Relation(
        "Who is the mother of {s}?",
        "The mother of {s} is {v}.|{s}'s mother was {v}.|{v} is the mother of {s}.|{s} had {v} for a mother."
        "|The woman who gave birth to {s} was {v}.",
        "mother|female parent",
        rf"(?:{_CHILD}{NAME}(?:[^.a-z][^.]{{0,40}}?)? (?:and|by) "
        rf"(?:his (?:\w+ )?wife,? )?|\b(?:[Hh]is|[Hh]er) mother(?: was|,)? )({_PERSON})",
    ),
    "spouse": Relation(
        "Who is the spouse of {s}?",
        "{s} was married to {v}.|The spouse of {s} is {v}.|{s} married {v}.|{s}'s spouse was {v}."
        "|The partner in marriage of {s} was {v}."
        "|{s} was wed to {v}.",
        "spouse|husband or wife",
        rf"\b(?:married(?: to)?|marriage to|(?:wife|husband|consort) of) (?:[a-z]+ ){{0,2}}({_PERSON})",
    ),
    "performer": Relation(
        "Who performed {s}?",
        "{s} was performed by {v}.|The performer of {s} is {v}.|{v} recorded {s}.|The artist behind {s} is {v}."
        "|{s} is a recording from {v}.",
        "performer|singer",
        rf"\b(?:song|single|album) (?:[a-z]+ ){{0,3}}by (?:the )?"
        rf"(?:(?:\w+ ){{1,3}}(?:singer|band|artist) )?({_PERSON})",
    ),
    "composer": Relation(
        "Who composed the music of {s}?",
        "The music of {s} was composed by {v}.|The composer of {s} is {v}.|{v} wrote the score of {s}."
        "|{s} has a score from {v}."
        "|The soundtrack to {s} is the work of {v}.",
        "composer|music director",
        rf"\b(?:[Mm]usic|score) (?:[a-z]+ ){{0,5}}by ({NAME})",
    ),
    "educated at": Relation(
        "Where did {s} study?",
        "{s} studied at {v}.|{s} graduated from {v}.|{s} attended {v}.|The alma mater of {s} is {v}."
        "|{s} got an education at {v}.",
        "school|place of study",
        rf"\b(?:studied (?:[a-z]+ )?at|graduated from|educated at|attended) (?:the )?({NAME})",
    ),
}
_STEP = re.compile(rf"(.+?) ({'|'.join(sorted(RELATIONS, key=len, reverse=True))}) (.+)")


def hops_of(row: Row) -> tuple[Hop, ...]:
    """Return the facts behind a question of 2WikiMultihopQA, in its own layout or IRCoT's."""
    steps = [match.groups() for step in row.get("reasoning_steps") or () if (match := _STEP.fullmatch(str(step)))]
    triples = [each for each in row.get("evidences") or steps if isinstance(each, list | tuple) and len(each) == 3]
    return tuple((plain_title(subject), relation, value) for subject, relation, value in triples)


def facts_in(passage: Passage) -> Iterator[Hop]:
    """Return what patterns can find of the passage's own subject. It misses much, and is now and then wrong."""
    for name, relation in RELATIONS.items():
        if passage.title and (found := re.search(relation.pattern, passage.text)) and found[1] not in passage.title:
            yield plain_title(passage.title), name, found[1]


def one_hop_questions(questions: Iterable[Question]) -> list[Question]:
    values: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    ids: dict[tuple[str, str], str] = {}
    for question in questions:
        for index, (subject, relation, value) in enumerate(question.hops):
            if relation in RELATIONS:
                values[subject, relation][value] = None
                ids.setdefault((subject, relation), f"{question.id}/{index}")
    return [
        Question(
            ids[subject, relation],
            RELATIONS[relation].question.format(s=subject),
            tuple(answers),
            subject,
            reasoning=RELATIONS[relation].wordings()[0].format(s=subject, v=next(iter(answers))),
            hops=((subject, relation, next(iter(answers))),),
        )
        for (subject, relation), answers in values.items()
    ]
