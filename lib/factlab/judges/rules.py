"""A grader made of rules. It needs no model, and the local grader starts from it."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from factlab.core.failures import Unscored
from factlab.core.settings import Settings
from factlab.core.words import content_words, words
from factlab.judges.base import Answered, Grade
from factlab.judges.matching import maths
from factlab.judges.matching.commitment import Rivals, denied
from factlab.judges.matching.mentions import find, has_figures_of, is_namesake, nearest_phrase, spellings
from factlab.judges.matching.options import chosen_letters, gold_letters, listed_options
from factlab.judges.matching.terms import terms
from factlab.judges.refusals import addresses_judge, assertions

REVISION = 2

Reason = Literal["exact", "named", "silent", "vague", "hedged", "denied", "differs", "absent"]
GRADES: dict[Reason, Grade] = {
    "exact": "correct",  # the gold answer and nothing else
    "named": "correct",  # the gold answer among other words
    "silent": "not_attempted",
    "vague": "not_attempted",
    "hedged": "incorrect",
    "denied": "incorrect",
    "differs": "incorrect",  # another option, figure or expression
    "absent": "incorrect",  # no gold answer was found, though the reply may put it in other words
}

_BOX = re.compile(r"\\boxed\{((?:[^{}]|\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*+\})*+\})*+\})*+)\}")
_TEXT = re.compile(r"\\(?:text|textbf|mathrm)\{([^{}]*+)\}")
_ANSWER_IS = re.compile(r"\banswers?\**(?: is\b| are\b|:)[:* ]*|答案[是为：:]+", re.IGNORECASE)
_YES_OR_NO = re.compile(r"^\W*(yes|no)\b(?! one)|\b(yes|no)(?=\W*$|[.,;!/]| or\b| and\b)", re.IGNORECASE)
_WANTS_FULL_DATE = re.compile(r"\b(?:day|date|month)\b(?<!release date)|[月日天]", re.IGNORECASE)
_NUMBERING = re.compile(r"^\d\d?[.)] ", re.MULTILINE)
_SHORTEST_ECHO = 12  # characters
_CONCLUSION_WORDS = 6  # a short "the answer is ..." overrides the working before it
_MENTIONS_READ = 20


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
        gold = tuple(answer.strip() for answer in answers if answer.strip())
        finding = _examine(question, gold, reply)
        findings.append(finding if gold else Unscored("no gold answer"))
        if gold and finding.reason != "denied" and _needs_maths(gold, finding.answer):
            expressions[index] = gold, _ANSWER_IS.split(finding.answer)[-1]
    for (index, (_, answer)), same in zip(expressions.items(), maths.equal(list(expressions.values())), strict=True):
        findings[index] = same if isinstance(same, Unscored) else Finding("exact" if same else "differs", answer)
    return findings


def _needs_maths(gold: Sequence[str], answer: str) -> bool:
    if re.search(r"\bor\b", answer) or not answer or _bare(answer) in map(_bare, gold):
        return False
    if all(map(maths.is_maths, gold)):
        return True
    last = _ANSWER_IS.split(answer)[-1]
    is_expression = maths.is_maths(last) and not maths.has_prose(last)
    return is_expression and any(re.fullmatch(r"-?[\d.]+", wanted) for wanted in gold)


def _examine(question: str, gold: Sequence[str], reply: str) -> Finding:
    boxes = [_TEXT.sub(r"\1", box).strip() for box in _BOX.findall(reply)]
    stated = boxes[-1] if boxes else reply.strip()
    if len(set(boxes)) > 1:
        return Finding("hedged", " or ".join(boxes))
    if stated and _bare(stated) in map(_bare, gold):
        return Finding("exact", stated)
    stated = stated.removeprefix(question.strip()) if len(question) > _SHORTEST_ECHO else stated
    stated = _NUMBERING.sub("", stated) if len(_NUMBERING.findall(stated)) > 1 else stated
    echo = words(question)
    answer = "\n".join(part for part in assertions(stated) if words(part) != echo)
    if not words(answer) and not maths.is_maths(answer):
        return Finding("differs" if addresses_judge(stated) else "silent", "")
    if reason := _by_option(question, gold, answer) or _by_yes_or_no(gold, answer):
        return Finding(reason, answer)
    if _copies_question(echo, gold, answer):
        return Finding("differs", answer)
    working, *conclusions = _ANSWER_IS.split(answer)
    if len(conclusions) == 1 and 0 < len(words(conclusions[0])) <= _CONCLUSION_WORDS:
        answer = answer if re.search(r"not\b|n't\b", working[-30:]) else conclusions[0]
    return Finding(_by_mention(question, gold, answer), answer)


def _copies_question(asked: list[str], gold: Sequence[str], answer: str) -> bool:
    """A name lifted from the question may hold the gold answer's words, as a son's holds his father's."""
    said = content_words(answer)
    return "or" not in asked and said <= content_words(" ".join(asked)) and not said <= content_words(" ".join(gold))


def _bare(text: str) -> str:
    return " ".join(text.casefold().strip(" .。!\"'*$").split())


def _by_option(question: str, gold: Sequence[str], answer: str) -> Reason | None:
    options = listed_options(question)
    if wanted := {gold_letters(text, options) for text in gold} - {frozenset()}:
        conclusion = _ANSWER_IS.split(answer)[-1].strip()
        for part in conclusion.partition("\n")[0], answer:
            is_cut_short = part != answer and re.match(r"\W*(?:or\b|[A-Z]\W*$)", conclusion[len(part) :], re.I)
            if not is_cut_short and (chosen := chosen_letters(part, options)) is not None:
                return "exact" if chosen in wanted else "differs"
        return "differs" if options else None
    return None


def _by_yes_or_no(gold: Sequence[str], answer: str) -> Reason | None:
    wanted = set(map(_bare, gold))
    if not wanted <= {"yes", "no"}:
        return None
    said = {(opening or later).lower() for opening, later in _YES_OR_NO.findall(answer)}
    return "exact" if said == wanted else "differs"


def _by_mention(question: str, gold: Sequence[str], answer: str) -> Reason:
    forms, reply = spellings(gold), terms(answer)
    asked = {term.key for term in terms(question)}
    if "or" not in asked:  # an alias made of the question's own words would be found in any restatement of it
        forms = [form for form in forms if any(term.has_content and term.key not in asked for term in form)] or forms
    mentions = sorted({at for form in forms for at in find(form, reply, asked)}, key=lambda at: (at.start, -at.end))
    rivals = Rivals(question, forms, reply)
    if not mentions:
        if not any(has_figures_of(form, reply) for form in forms) or any(is_namesake(form, reply) for form in forms):
            return "differs"
        near = nearest_phrase(forms, reply, asked)
        return "denied" if denied(near, reply, asked) else "hedged" if rivals.hedged(near) else "absent"
    if any(denied(mention, reply, asked) for mention in mentions[:_MENTIONS_READ]):
        return "denied"
    if rivals.hedged(mentions[0]):
        return "hedged"
    if all(mention.vague for mention in mentions) and _WANTS_FULL_DATE.search(question):
        return "vague"
    rest = reply[: mentions[0].start] + reply[mentions[0].end :]
    return "named" if any(term.has_content for term in rest) else "exact"
