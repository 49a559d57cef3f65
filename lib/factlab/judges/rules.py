"""A grader made of rules. It needs no model, and the local grader starts from it."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from factlab.core.failures import Unscored
from factlab.core.settings import Settings
from factlab.core.words import content_words, words
from factlab.judges.base import Answered, Grade
from factlab.judges.final_answer import final_answer, plain
from factlab.judges.grading import choices, commitment, maths, names
from factlab.judges.grading.question import Question
from factlab.judges.grading.terms import Term, is_vaguer, keys, terms
from factlab.judges.refusals import addresses_judge, assertions

REVISION = 3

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

_FRACTION = re.compile(r"\\[dt]?frac\{(\d+)\}\{(\d+)\}")
_BOUND = re.compile(r"\b(?:(?:more|less|fewer|greater) than|at (?:least|most)|before|after)$|[<>≤≥]$", re.IGNORECASE)
_SHORTEST_ECHO = 12  # characters
_LONGEST_ANSWER = 20_000  # characters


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
        gold = [_FRACTION.sub(r" \1/\2", plain(answer) or answer).strip() for answer in answers if answer.strip()]
        finding = _examine(question, gold, _FRACTION.sub(r" \1/\2", final_answer(reply)).strip()) if gold else None
        findings.append(finding or Unscored("no gold answer"))
        if finding and finding.reason != "exact" and _needs_maths(gold, finding.answer):
            expressions[index] = gold, finding.answer
    for (index, (_, answer)), same in zip(expressions.items(), maths.equal(list(expressions.values())), strict=True):
        findings[index] = same if isinstance(same, Unscored) else Finding("exact" if same else "differs", answer)
    return findings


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
        return Finding("differs" if addresses_judge(stated) else "silent", "")
    options = choices.listed_options(question)
    if wanted := {choices.gold_letters(text, options) for text in gold} - {frozenset()}:
        return Finding("exact" if choices.chosen_letters(answer, options) in wanted else "differs", answer)
    if None not in (truths := set(map(choices.truth, gold))):
        return Finding("exact" if choices.stance(question, answer) in truths else "differs", answer)
    if all(map(maths.is_maths, gold)):
        return Finding("differs", answer)  # unless Math-Verify finds otherwise
    return Finding(_by_mention(Question(question), gold, answer), answer)


def _asserted(stated: str, echo: list[str], gold: Sequence[str]) -> str:
    """Drop refusals, courtesies and the question itself. A gold answer that sounds like a refusal is kept."""
    titles = [text for text in gold if text in stated and words(text) and not assertions(text)]
    masked = stated.replace(titles[0], "Title") if titles else stated
    answer = "\n".join(part for part in assertions(masked) if words(part) != echo)
    return answer.replace("Title", titles[0]) if titles else answer


def _bare(text: str) -> str:
    return " ".join(text.casefold().rstrip(" .。!").strip("\"' ").split())


def _by_mention(question: Question, gold: Sequence[str], answer: str) -> Reason:
    """Grade an answer whose gold is a value, a name or a phrase."""
    forms, reply = names.forms_of(gold, question), terms(answer)
    own = {term.key for form in forms for term in form.terms} | keys(" ".join(gold))
    known = question.keys | own | commitment.FILLER
    said = {term.key for term in reply if term.has_content}
    if not question.offers_choice and said <= question.keys and not said <= own:
        return "differs"  # a name lifted from the question may hold the gold's words, as a son's holds his father's
    found = [(at, form) for form in forms for at in names.mentions(form, reply, question)]
    found = [(at, form) for at, form in found if not names.is_another_name(at, form, reply, known, question)] if found else []
    found.sort(key=lambda mention: (mention[0].start, -len(mention[0])))
    places = [at for at, _ in found]
    if not found:
        whole = [form for form in forms if not form.is_short]
        if any(next(names.mentions(form, reply, question), None) for form in whole):
            return "differs"
        if not any(names.may_be_reworded(form, reply, known, question) for form in whole):
            return "differs"
        new = [at for at, term in enumerate(reply) if question.lacks(term) and term.key not in commitment.FILLER]
        start = next((at for at in new if reply[at].key in own), new[0] if new else 0)
        places = [range(start, start + 1)]
    if not reply:
        return "differs"
    rivals = _other_choices(question, own)
    roles = commitment.outline(reply, places, known - rivals, question)
    first = reply[places[0].start]
    is_value = len(places[0]) == 1 and bool(first.value)
    if commitment.is_denied(roles, question):
        return "denied"
    if commitment.is_hedged(roles, question, is_value) or (rivals and re.match("[^Gn]*R", roles) and said & rivals and any(term.key in rivals for term in reply[: places[0].start])):
        return "hedged"
    if is_value and not _is_the_result(question, gold, answer, reply, places, roles):
        return "differs"
    if not found:
        return "absent"
    if question.wants_full_date and all(is_vaguer(reply[at.start], form.terms[0]) for at, form in found):
        return "vague"
    return "exact" if re.fullmatch("[f.,]*G[f.,]*", roles) or (is_value and question.is_sum) else "named"


def _other_choices(question: Question, gold: set[str]) -> set[str]:
    """Find Oslo, in "Which is older, Rome or Oslo?" with the gold answer Rome."""
    content = [term.key for term in question.terms if term.has_content or term.key == "or"]
    sides = [{before, after} for before, link, after in zip(content, content[1:], content[2:], strict=False) if link == "or"]
    return {key for pair in sides if pair & gold for key in pair - gold}


def _is_the_result(question: Question, gold: Sequence[str], answer: str, reply: list[Term], places: list[range], roles: str) -> bool:
    """Tell whether a value is the reply's answer, and not a bound, a step of its working or a passing figure."""
    lead = " ".join(term.text for term in reply[max(places[0].start - 2, 0) : places[0].start])
    if (bound := _BOUND.search(lead)) and bound[0].lower() not in " ".join(gold).lower() and not reply[places[0].start].value.date:
        return False
    if re.match(r"[fq]*G[fqw]{0,3}(?:\.|$)", roles) and not re.search("=", answer):
        return True
    if question.is_sum or "=" in answer:
        last = max(at for at, term in enumerate(reply) if term.value and (question.lacks(term) or at == places[-1].start))
        return last in places[-1]
    return roles.partition("G")[0].count("R") < 3 or "R" not in roles.rpartition("G")[2]
