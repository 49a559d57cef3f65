"""Teaching a small model to be CheckRLM's checker, from the corpus alone: restate a fact, swap its value, repair it."""

import json
import random
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import cycle, islice

from factlab.core.prompts import Messages
from factlab.core.records import Hop, Passage, plain_title, show_passages
from factlab.core.sentences import split_sentences
from factlab.data.triples import DATE, NAME, RELATIONS, Relation, facts_in
from factlab.knowledge.base import KnowledgeBase
from factlab.methods.checkrlm.clauses import FRAMES, ClauseClaims, clauses_in
from factlab.methods.checkrlm.settings import CheckRLMPrompts

Example = tuple[Messages, str]
Repairs = list[tuple[str, str]]  # texts, each with what a checker should make of it
REPAIRS_PER_SEARCH = 7  # with one lesson in listing claims, they make a set of 8
PASSAGES_READ = 50_000  # of a larger corpus, a sample
MANY_FACTS = 1000  # with fewer that patterns find, a checker would learn them by heart
FROM_FACTS = 0.6  # the share of an encyclopedia's lessons; the rest come from its clauses
FEWEST_VALUES = 5  # different ones, to swap for each other
_PASSAGES_FOR_VALUES = 2000
_VALUE = re.compile(rf"{DATE}|\b\d{{2,4}}\b|(?<=[a-z] ){NAME}")
_LONGEST_SENTENCE = 25  # words
_ASIDES = (
    *("I recall that {}.", "We know that {}.", "First, {}.", "Records show that {}.", "If I am right, {}."),
    *("It is well known that {}.", "{as is}, I believe.", "{as is}, as far as I know.", "So {}, which settles it."),
)
_OR_GO_WITHOUT = "or set checkrlm.checker to a model that can check and checkrlm.warm_start to null"
_MUSINGS = (  # which state no fact. {q} is the question
    *("Let me think about this.", "I need to find that out first.", "Now I can compare the two.", "That is all."),
    *("Okay, let's see.", "Hmm, what do I remember?", "Wait, is that right?", "I should check that.", "Let me recall."),
    *('The user asks, "{q}"', "The question is: {q}", "So that part is settled.", "Next, I need the other one."),
    *("I am not completely sure, though.", "Alright, I'll go step by step.", "That gives the answer.", "{q}"),
)


class CheckerLessons:
    """An endless run of lessons, in sets. The repairs of a set share their passages, so training reads those once.

    Any corpus teaches through its clauses, and a large encyclopedia also through the facts that patterns find in it.
    `held_out` has the titles of articles, and the ids of single passages, that no lesson may use.
    """

    def __init__(self, kb: KnowledgeBase, prompts: CheckRLMPrompts, held_out: Collection[str], seed: int) -> None:
        self.kb, self.prompts, self.held_out, self.rng = kb, prompts, held_out, random.Random(seed)
        sample = (kb[number] for number in self.rng.sample(range(len(kb)), min(len(kb), PASSAGES_READ)))
        self.passages = [passage for passage in sample if self._may_use(passage)]
        if not self.passages:
            raise ValueError(
                "the checker has nothing to learn from, since every passage of the corpus bears on a test question; "
                f"add documents on other subjects, {_OR_GO_WITHOUT}"
            )
        self.claims = ClauseClaims(self.passages[:_PASSAGES_FOR_VALUES], self.rng)
        if len(self.claims.values) < FEWEST_VALUES:
            raise ValueError(
                "the checker has nothing to learn from, since the passages that no test question needs hold fewer "
                f"than {FEWEST_VALUES} names, numbers or English terms in sentences; add some prose, {_OR_GO_WITHOUT}"
            )
        self.facts: dict[str, list[tuple[Hop, Passage]]] = defaultdict(list)
        for passage in self.passages:
            for fact in facts_in(passage):
                self.facts[fact[1]].append((fact, passage))
        self.values = [value for each in self.passages[:_PASSAGES_FOR_VALUES] for value in _VALUE.findall(each.text)]

    def __iter__(self) -> Iterator[Example]:
        has_many_facts = sum(map(len, self.facts.values())) >= MANY_FACTS
        while True:
            from_facts = has_many_facts and self.rng.random() < FROM_FACTS
            question, shown, texts = self._from_facts() if from_facts else self._from_clauses()
            claims = [texts[0][0]]
            text = claims[0]
            if self.rng.random() < 0.6:
                parts = self.rng.sample(texts[1:], self.rng.choice([1, 2, 2, 3]))
                texts[-1] = self._joined(parts, question)
                text, claims = texts[-1][0], [claim for claim, _ in parts]
            for wrong, repaired in texts:
                yield self.prompts.correct.messages(passages=show_passages(shown), text=wrong), repaired
            yield self._recognition(question, text, claims)

    def _joined(self, parts: Repairs, question: str) -> tuple[str, str]:
        """Join claims as a reasoner's paragraph has them, among musings, or else as several paragraphs."""
        if self.rng.random() < 0.3:
            before, after = zip(*parts, strict=True)
            return "\n\n".join(before), "\n\n".join(after)
        parts = list(parts)
        for musing in self._musings(question):
            parts.insert(self.rng.randint(0, len(parts)), (musing, musing))
        before, after = zip(*parts, strict=True)
        return " ".join(before), " ".join(after)

    def _musings(self, question: str) -> list[str]:
        return [musing.format(q=question) for musing in self.rng.sample(_MUSINGS, self.rng.randint(1, 3))]

    def _may_use(self, passage: Passage) -> bool:
        return passage.title not in self.held_out and passage.id not in self.held_out

    def _shown_with(self, source: Passage, query: str, counts: list[int]) -> list[Passage]:
        """Return the source among the passages that a search finds, as many in all as one of `counts`."""
        found = [passage for passage in self.kb.search([query], 8)[0] if self._may_use(passage)]
        shown = found[: self.rng.choice(counts)] or [source]
        if source not in shown:
            shown[self.rng.randrange(len(shown))] = source
        return shown

    def _some_wrong(self, pairs: Repairs) -> Repairs:
        return [(wrong if self.rng.random() < 0.65 else right, right) for wrong, right in pairs]

    def _from_clauses(self) -> tuple[str, list[Passage], Repairs]:
        """Return a question, passages with other values than the corpus's, and claims made from their clauses."""
        source, other = self._with_clauses(), self._with_clauses()
        shown = self._shown_with(source, source.text, [1, 2, 2, 3])
        disguised = [self.claims.disguised(passage) for passage in shown]
        if not any(any(clauses_in(passage)) for passage in disguised):
            disguised = shown
        self.rng.shuffle(disguised)
        clauses = [clause for passage in disguised for clause in clauses_in(passage)]
        clauses.sort(key=lambda clause: self.rng.random() + 0.4 * clause.value.islower())  # names and numbers first
        pairs = [self.claims.restated(clause) for clause in islice(cycle(clauses), REPAIRS_PER_SEARCH)]
        if other not in shown and self.rng.random() < 0.5:  # a claim that the passages leave out must stand
            unsupported = self.claims.restated(self.rng.choice(list(clauses_in(other))))[0]
            pairs[1] = unsupported, unsupported
        question = self.rng.choice(list(RELATIONS.values())).question.format(s=clauses[0].subject or "it")
        return question, disguised, self._some_wrong(pairs)

    def _with_clauses(self) -> Passage:
        while not any(clauses_in(passage := self.rng.choice(self.passages))):
            pass
        return passage

    def _from_facts(self) -> tuple[str, list[Passage], Repairs]:
        """Return a question on one fact, the passages that a wrong claim on it finds, and claims on what those state.

        The passages often have the wrong value too, as in a real check.
        """
        fact, source = self._draw()
        wrong = self._other(fact, [])
        shown = self._shown_with(source, self._restated(fact, wrong)[0], [2, 3, 3, 4])
        nearby = [value for passage in shown for value in (plain_title(passage.title), *_VALUE.findall(passage.text))]
        facts = [each for passage in shown for each in facts_in(passage)]
        facts.sort(key=lambda each: self.rng.random() + 0.5 * (_kind(each[2]) != "name"))  # names are the harder
        pairs = [self._restated(each, self._other(each, nearby)) for each in [fact, *facts[:3]]]
        if self.rng.random() < 0.5:
            pairs.append(self._unsupported(shown))
        texts = [self._restated(fact, wrong), self._restated(fact, fact[2])]
        while len(texts) + len(pairs) < REPAIRS_PER_SEARCH:
            pairs.append(self._copied(self.rng.choice(shown), nearby))
        return RELATIONS[fact[1]].question.format(s=fact[0]), shown, texts + self._some_wrong(pairs)

    def _draw(self) -> tuple[Hop, Passage]:
        """Return a fact and its passage, with rare relations favoured."""
        lists = list(self.facts.values())
        return self.rng.choice(self.rng.choices(lists, [len(facts) ** 0.3 for facts in lists])[0])

    def _restated(self, fact: Hop, wrong: str) -> tuple[str, str]:
        """Return a fact in other words than its passage's: with a wrong value, and with the right one."""
        subject, relation, value = fact
        wording = self._wording(RELATIONS[relation])
        if _kind(value) == _kind(wrong) == "date" and self.rng.random() < 0.3:
            wording = wording.replace(" on {v}", " in {v}").replace("On {v}", "In {v}")
            value, wrong = value.split()[-1], wrong.split()[-1]
        elif _kind(value) == "date" and self.rng.random() < 0.3:
            value, wrong = _other_format(value), _other_format(wrong)
        return wording.format(s=subject, v=wrong), wording.format(s=subject, v=value)

    def _wording(self, relation: Relation) -> str:
        """Draw one of thousands of wordings. With only a few, a model leaves alone whatever is worded otherwise."""
        framed = self.rng.choice(FRAMES).replace("{n}", self.rng.choice(relation.nouns.split("|")))
        wording = framed if self.rng.random() < 0.35 else self.rng.choice(relation.wordings()[:-1])
        if self.rng.random() < 0.35:
            lowered = wording[0].lower() + wording[1:]
            wording = self.rng.choice(_ASIDES).replace("{}", lowered[:-1]).replace("{as is}", wording[:-1])
        return wording

    def _copied(self, passage: Passage, nearby: list[str]) -> tuple[str, str]:
        """Return the start of one of the passage's own sentences, whatever it is about."""
        sentence = " ".join(self.rng.choice(split_sentences(passage.text)).split()[:_LONGEST_SENTENCE])
        if not (spans := list(_VALUE.finditer(sentence))):
            return sentence, sentence
        span = self.rng.choice(spans)
        like = [value for value in self.rng.choices(self.values, k=40) if _kind(value) == _kind(span[0])]
        wrong = self._rival(span[0], like[0] if like else span[0], nearby)
        return sentence[: span.start()] + wrong + sentence[span.end() :], sentence

    def _unsupported(self, shown: list[Passage]) -> tuple[str, str]:
        """Return a claim about something that the passages leave out, which must stand as it is."""
        fact, source = self._draw()
        claim = self._copied(source, [])[1] if source in shown else self._restated(fact, self._other(fact, []))[0]
        return claim, claim

    def _other(self, fact: Hop, nearby: list[str]) -> str:
        usual = self.rng.choice(self.facts.get(fact[1]) or [(fact, None)])[0][2]
        return self._rival(fact[2], usual, [value for value in nearby if value and value != fact[0]])

    def _rival(self, value: str, usual: str, nearby: list[str]) -> str:
        """Return a wrong value: another subject's, one that the passages mention, or a near miss."""
        rivals = [each for each in nearby if _kind(each) == _kind(value) and each not in value and value not in each]
        draw = self.rng.random()
        if rivals and draw < 0.4:
            return self.rng.choice(rivals)
        if draw > 0.75 and _kind(value) != "name":
            return re.sub(r"\d+$", lambda year: str(int(year[0]) + self.rng.choice([-9, -2, -1, 1, 3, 12])), value)
        return f"{usual.split()[0]} {value.split()[-1]}" if draw > 0.9 and " " in value and " " in usual else usual

    def _recognition(self, question: str, text: str, claims: list[str]) -> Example:
        if self.rng.random() < 0.1:
            text, claims = " ".join(self._musings(question)), []
        return self.prompts.recognise.messages(question=question, text=text), json.dumps(claims, ensure_ascii=False)


def _kind(value: str) -> str:
    return "number" if value.isdigit() else "date" if re.fullmatch(DATE, value) else "name"


def _other_format(date: str) -> str:
    if _kind(date) != "date":
        return date
    first, second, year = date.replace(",", "").split()
    return f"{second} {first}, {year}" if first.isdigit() else f"{second} {first} {year}"
