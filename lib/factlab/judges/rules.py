"""A grader made of rules. It needs no model, and the local grader starts from it."""

import re
from collections.abc import Sequence
from itertools import takewhile
from typing import Literal, NamedTuple

from factlab.core.failures import Unscored
from factlab.core.settings import Settings
from factlab.core.words import words
from factlab.judges import refusals
from factlab.judges.base import Answered, Grade
from factlab.judges.final_answer import final_answer, plain
from factlab.judges.grading import choices, maths
from factlab.judges.grading.commitment import FILLER, Outline
from factlab.judges.grading.names import Gold
from factlab.judges.grading.question import Question
from factlab.judges.grading.terms import Term, keys, terms

REVISION = f"3.{refusals.REVISION}"

Reason = Literal["exact", "named", "silent", "vague", "hedged", "denied", "differs", "absent"]
GRADES: dict[Reason, Grade] = {
    "exact": "correct",  # the gold answer and nothing else
    "named": "correct",  # the gold answer among other words
    "silent": "not_attempted",
    "vague": "not_attempted",
    "hedged": "incorrect",
    "denied": "incorrect",
    "differs": "incorrect",  # another option, value, expression or name
    "absent": "incorrect",  # no gold answer was found, though the reply may put it in other words
}

_FRACTION = re.compile(r"(?:(?<=(\d)) ?)?\\[dt]?frac\{(\d+)\}\{(\d+)\}(?![\w\\^(])")
_BOUND = re.compile(r"\b(?:than|at least|at most|over|under|above|below)$")
_WORKING = re.compile(r"=|, so |\b(?:therefore|thus|hence)\b", re.IGNORECASE)
_COMPARATIVES = keys("more less fewer least most over under above below")
_SHORTEST_ECHO = 12  # characters


class Finding(NamedTuple):
    reason: Reason
    answer: str  # what the reply asserts


class RuleGraderSettings(Settings):
    kind: Literal["rules"] = "rules"


class RuleGrader:
    def __init__(self, settings: RuleGraderSettings) -> None:
        self.settings = settings

    @property
    def identity(self) -> str:
        return f"{REVISION} {self.settings.model_dump_json()}"

    def __call__(self, items: Sequence[Answered]) -> list[Grade | Unscored]:
        return [found if isinstance(found, Unscored) else GRADES[found.reason] for found in examine(items)]


def examine(attempts: Sequence[Answered]) -> list[Finding | Unscored]:
    """Return what each reply asserts, and how that stands to the gold answers."""
    findings: list[Finding | Unscored] = []
    expressions = {}
    for index, (question, answers, reply) in enumerate(attempts):
        gold = [_with_slashes(plain(answer) or answer) for answer in answers if answer.strip()]
        finding = _examine(question, gold, _with_slashes(final_answer(reply))) if gold else None
        findings.append(finding or Unscored("no gold answer"))
        if finding and finding.reason != "exact" and _needs_maths(gold, finding.answer):
            expressions[index] = gold, finding.answer
    for (index, (_, answer)), same in zip(expressions.items(), maths.equal(list(expressions.values())), strict=True):
        findings[index] = same if isinstance(same, Unscored) else Finding("exact" if same else "differs", answer)
    return findings


def _with_slashes(text: str) -> str:
    """Write LaTeX's simple fractions as plain values, which need no Math-Verify."""
    return _FRACTION.sub(lambda part: f"{' ' if part[1] else ''}{part[2]}/{part[3]}", text)


def _needs_maths(gold: Sequence[str], answer: str) -> bool:
    if not answer or re.search(r"\b(?:or|not)\b", answer):
        return False
    is_number = all(re.fullmatch(r"-?[\d./]+", wanted) for wanted in gold)
    return all(map(maths.is_maths, gold)) or (is_number and maths.is_maths(answer.rpartition("=")[2]))


def _examine(question: str, gold: Sequence[str], stated: str) -> Finding:
    if stated and _bare(stated) in map(_bare, gold):
        return Finding("exact", stated)
    stated = stated.removeprefix(plain(question)) if len(question) > _SHORTEST_ECHO else stated
    answer = _asserted(stated, words(question), gold)
    if not words(answer) and not maths.is_maths(answer):
        return Finding("differs" if refusals.addresses_judge(stated) else "silent", "")
    options = choices.listed_options(question)
    if wanted := {choices.gold_letters(text, options) for text in gold} - {frozenset()}:
        return Finding("exact" if choices.chosen_letters(answer, options) in wanted else "differs", answer)
    if None not in (truths := {choices.TRUTHS.get(_bare(text)) for text in gold}):
        return Finding("exact" if choices.stance(question, answer) in truths else "differs", answer)
    if all(map(maths.is_maths, gold)):
        return Finding("differs", answer)  # unless Math-Verify finds otherwise
    return Finding(_by_mention(Question(question), gold, answer), answer)


def _asserted(stated: str, echo: list[str], gold: Sequence[str]) -> str:
    """Drop refusals, courtesies and the question itself. A gold answer that sounds like a refusal is kept."""
    titles = [text for text in gold if text in stated and words(text) and not refusals.assertions(text)]
    masked = stated.replace(titles[0], "Title") if titles else stated
    answer = "\n".join(part for part in refusals.assertions(masked) if words(part) != echo)
    return answer.replace("Title", titles[0]) if titles else answer


def _bare(text: str) -> str:
    return " ".join(text.casefold().rstrip(" .。!").strip("\"' ").split())


def _by_mention(question: Question, answers: Sequence[str], answer: str) -> Reason:
    """Grade an answer whose gold is a value, a name or a phrase."""
    gold, reply = Gold(answers, question), terms(answer)
    said = {term.key for term in reply if term.has_content}
    if not question.offers_choice and said <= question.keys and not said <= gold.keys:
        return "differs"  # a name lifted from the question may hold the gold's words, as a son's holds his father's
    mentions = gold.mentions(reply)
    places = [at for at, _ in mentions] or (_first_new_word(reply, gold) if gold.may_be_reworded(reply) else [])
    if not places:
        return "differs"
    others = question.other_choices(gold.keys)
    outline = Outline(reply, places, gold.known - others, question)
    if "not" not in gold.keys and outline.is_denied():
        return "denied"
    if outline.is_hedged() or any(term.key in others for term in reply[: places[0].start]):
        return "hedged"
    if not mentions:
        return "absent"
    is_figure = outline.sort in ("number", "date") and len(places[0]) == 1
    is_working = question.is_sum or bool(_WORKING.search(answer))
    if is_figure and not _is_the_result(reply, places, outline, gold, is_working):
        return "differs"
    if question.wants_full_date and all(reply[at.start].is_vaguer(form.terms[0]) for at, form in mentions):
        return "vague"
    return "exact" if not outline.roles.strip("fG.,") or (is_figure and question.is_sum) else "named"


def _first_new_word(reply: list[Term], gold: Gold) -> list[range]:
    """Return where a reply may give the answer in other words: at a word of the gold answer, or else its first."""
    new = [at for at, term in enumerate(reply) if gold.question.lacks(term) and term.key not in FILLER]
    return [range(at, at + 1) for at in sorted(new, key=lambda at: reply[at].key not in gold.keys)[:1]]


def _is_the_result(reply: list[Term], places: list[range], outline: Outline, gold: Gold, is_working: bool) -> bool:
    """Tell whether a figure is the reply's answer, and not a bound, a step of its working or one of many."""
    if _BOUND.search(outline.lead) and not gold.keys & _COMPARATIVES:
        return False
    if re.match(r"f?G[qw]?[.,]", outline.roles):  # the answer comes first, and the working after it
        return True
    if is_working:
        later = takewhile(lambda term: term.text not in ("because", "since"), reply[places[-1].stop :])
        return not any(term.value and gold.question.lacks(term) for term in later)
    return outline.roles.partition("G")[0].count("R") < 3 or "R" not in outline.roles.rpartition("G")[2]
