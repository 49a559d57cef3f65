"""A test of a checker alone: claims that are right or have one thing wrong, in other words than their articles."""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from factlab.core.records import Hop, Passage, plain_title
from factlab.core.words import words
from factlab.data.triples import PEOPLE, RELATIONS
from factlab.world.language import Fact

NEW_WORDING = "-new-wording"
TAUGHT = ("right", "swapped")  # the kinds of claim that training has
_ADJECTIVAL = ("country of citizenship", "country of origin")  # whose wordings fit "Indian", and not "India"
_JOBS = "actor architect composer director footballer journalist lawyer novelist painter physicist politician singer"
_JOB = re.compile(rf"\),? (?:is|was) an? [^.]*?\b({_JOBS.replace(' ', '|')})\b")


@dataclass(frozen=True)
class Repair:
    kind: str  # "right…", or the kind of error
    subject: str
    text: str
    value: str  # which a repair must state
    error: str = ""  # and whose own words it must drop

    @property
    def is_right(self) -> bool:
        return not self.error

    def is_met_by(self, text: str) -> bool:
        said, wanted, error = set(words(text)), set(words(self.value)), Counter(words(self.error))
        rest_of_claim = Counter(words(self.text)) - error
        return wanted <= said and not (error.keys() - wanted - rest_of_claim.keys()) & said


def states(text: str, value: str) -> bool:
    """Tell whether a text has all of a value's words, in any order, so that a date's format does not matter."""
    return set(words(value)) <= set(words(text))


def world_repairs(facts: Sequence[Hop]) -> list[Repair]:
    """Make a right claim and a swapped one of each of the world's facts."""
    rng = random.Random(0)
    return [
        repair
        for fact, wrong in _with_wrong_values(facts, rng)
        for repair in (
            Repair("right", fact[0], Fact(*fact).say(), fact[2]),
            Repair("swapped", fact[0], Fact(*fact[:2], wrong).say(), fact[2], wrong),
        )
    ]


def article_repairs(hops: Sequence[Hop], corpus: Iterable[Passage]) -> list[Repair]:
    """Make claims of the facts that their subject's article gives, in a wording that the article does not use."""
    subjects, rng = {hop[0].casefold() for hop in hops}, random.Random(0)
    articles: dict[str, str] = defaultdict(str)
    for passage in corpus:
        if (title := plain_title(passage.title).casefold()) in subjects:
            articles[title] += f" {passage.text}"
    facts = [hop for hop in dict.fromkeys(hops) if hop[1] in RELATIONS and states(articles[hop[0].casefold()], hop[2])]
    facts = [fact for fact in facts if fact[1] not in _ADJECTIVAL or re.fullmatch(PEOPLE, fact[2])]
    repairs = []
    for (subject, relation, value), wrong in _with_wrong_values(facts, rng):
        *taught, new = RELATIONS[relation].wordings()
        article = articles[subject.casefold()]
        others = [each for each in taught if max(re.split(r"\{[sv]\}", each), key=len).lower() not in article.lower()]
        for ending, wording in {"": random.Random(subject).choice(others or [new]), NEW_WORDING: new}.items():
            repairs += [
                Repair(f"right{ending}", subject, wording.format(s=subject, v=value), value),
                Repair(f"swapped{ending}", subject, wording.format(s=subject, v=wrong), value, wrong),
            ]
        if relation == "director":
            repairs.append(Repair("negated", subject, f"{subject} was not directed by {value}.", value, "not"))
        if relation == "date of birth" and (job := _JOB.search(article)):
            other = rng.choice([each for each in _JOBS.split() if each not in article] or ["juggler"])
            repairs.append(Repair("wrong-job", subject, f"{subject} was by trade a {other}.", job[1], other))
    return repairs


def _with_wrong_values(facts: Sequence[Hop], rng: random.Random) -> Iterable[tuple[Hop, str]]:
    """Yield each fact with another subject's value for the same relation."""
    values = defaultdict(list)
    for _, relation, value in facts:
        values[relation].append(value)
    for fact in facts:
        draws = rng.choices(values[fact[1]], k=20)
        if wrong := next((each for each in draws if not states(each, fact[2]) and not states(fact[2], each)), None):
            yield fact, wrong
