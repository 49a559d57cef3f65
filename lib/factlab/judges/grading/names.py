"""Where a reply names a gold answer, and whether the name that it gives is that one."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from typing import NamedTuple

from factlab.judges.grading.question import Question
from factlab.judges.grading.terms import Term, is_vaguer, keys, states, terms

_BRACKETS = re.compile(r"\(([^()]{0,200})\)")
_TOWN = re.compile(r"([A-Z][^,\d]+), (?:[A-Z][\w.]* ?){1,3}")
_RANGE = re.compile(r"\d{1,3}(?:\.\d+)? ?(?:[-–]|to) ?\d{1,3}(?:\.\d+)? ?(?:%|[a-z]+)")
_OPTIONAL = keys(
    "sir dame dr mr mrs professor president lord captain general king queen emperor pope saint"
    " approximately around roughly nearly circa"
)
_CLASSES = keys(
    "river lake mount mountains sea ocean island isle desert range planet language empire dynasty company inc ltd"
    " corporation team club fc family gas metal atoms tree people"
)
_QUALIFIERS = keys("north south east west northern southern eastern western new upper lower 北 南 东 西 新")


class Form(NamedTuple):
    """A way to give a gold answer."""

    terms: list[Term]
    is_short: bool = False  # a part of it, such as a surname, which any other word beside it would change


def forms_of(gold: Sequence[str], question: Question) -> list[Form]:
    """Return each gold answer, whole and in its usual short forms."""
    forms = []
    for answer in dict.fromkeys(gold):
        bare = _BRACKETS.sub(" ", answer).strip() or answer
        whole = terms(bare)
        forms += [Form(whole), *(Form(terms(inner)) for inner in _BRACKETS.findall(answer) if inner.isupper())]
        if not question.wants_order:
            forms += [Form(terms(text), is_short=True) for text in _shortened(bare, whole, question)]
        if _RANGE.fullmatch(bare) and (low := whole[0].value) and (high := whole[-1].value):
            middle = replace(high, amount=(low.amount + high.amount) / 2, slack=(high.amount - low.amount) / 2)
            forms.append(Form([whole[-1]._replace(value=middle)]))
    telling = [form for form in forms if any(map(question.lacks, form.terms))]  # else a restatement would be right
    return forms if question.offers_choice else telling or [form for form in forms if not form.is_short]


def _shortened(answer: str, whole: list[Term], question: Question) -> Iterator[str]:
    parts = [term for term in whole if term.has_content and term.key not in _OPTIONAL]
    written = [term.text for term in parts]
    if town := _TOWN.fullmatch(answer):
        yield town[1]
    if 1 < len(parts) <= 3 and parts[0].value and all(term.text.islower() for term in parts[1:]):
        yield written[0]  # a count without its noun
    if len(parts) == 2 and parts[0].kind == parts[1].kind == "word":
        yield "".join(written).capitalize()
    if 1 < len(parts) <= 5 and all(term.is_name for term in parts):
        initials = "".join(word[0] for word in written)
        if len(initials) > 2 or not question.wants_person:
            yield initials
        if question.wants_person and all(term.kind != "mark" for term in whole):
            given = [*written[:-1], initials[:-1], " ".join(initials[:-1]), initials[0], ""]
            yield from (f"{name} {written[-1]}" for name in given)


def mentions(form: Form, reply: list[Term], question: Question) -> Iterator[range]:
    """Return each place where the form's terms stand close together. One word of several may be misspelt."""
    content = [term for term in form.terms if term.has_content]
    if not content or any(term.kind == "character" for term in content):  # "The Who", or a script without spaces
        wanted = [term.key if content else term.text for term in content or form.terms]
        places = [at for at, term in enumerate(reply) if term.has_content or not content]
        said = [reply[at].key if content else reply[at].text for at in places]
        starts = (at for at in range(len(said)) if wanted and said[at : at + len(wanted)] == wanted)
        yield from (range(places[at], places[at + len(wanted) - 1] + 1) for at in starts)
        return
    needed = [term for term in content if term.key not in _OPTIONAL and (not term.text.islower() or question.lacks(term))]
    needed = needed or content
    is_list = any(term.text in (",", "and", "or", "&") for term in form.terms)
    reach = len(needed) + 1 if all(term.text[0].isupper() for term in needed) and not is_list else 5 * len(needed)
    ordered = [index for index, term in enumerate(needed) if question.wants_order or (term.value and not is_list)]
    latest: dict[int, int] = {}
    for at, term in enumerate(reply):
        hits = [index for index, gold in enumerate(needed) if _gives(term, gold, loosely=len(needed) > 1)]
        if not hits:
            continue
        latest[min(hits, key=lambda hit: latest.get(hit, -1))] = at
        if len(latest) == len(needed) and at - min(latest.values()) <= reach:
            order = [latest[index] for index in ordered]
            if order == sorted(order):
                yield range(min(latest.values()), at + 1)
                latest = {}


def _gives(said: Term, gold: Term, loosely: bool) -> bool:
    if states(said, gold) or is_vaguer(said, gold):
        return True
    if not loosely or gold.kind != "word" or min(len(gold.key), len(said.key)) < 5 or gold.key[0] != said.key[0]:
        return False
    return abs(len(gold.key) - len(said.key)) <= 2 and SequenceMatcher(None, gold.key, said.key).ratio() >= 0.83


def is_another_name(at: range, form: Form, reply: list[Term], known: set[str], question: Question) -> bool:
    """Tell whether a word beside the mention makes it the name of something else, as in South Sudan or Pierre Curie.

    `known` holds the words that do not: those of the question and the gold answers, and those that fill out a sentence.
    """
    first, last = reply[at.start], reply[at[-1]]
    edge = Term("mark", ".", ".")
    opening, before = [edge, edge, *reply[max(at.start - 2, 0) : at.start]][-2:]
    after, beyond = [*reply[at.stop : at.stop + 2], edge, edge][:2]
    is_new_before, is_new_after = (
        term.has_content and term.key not in known and term.key not in _OPTIONAL | _CLASSES for term in (before, after)
    )
    if is_new_before and not first.value:
        if before.key in _QUALIFIERS and (before.is_name or not first.is_name):
            return True
        if form.is_short and (before.is_name or not first.is_name):
            return True
        opens_sentence = opening.key == "." and after.has_content
        if before.is_name and first.is_name and not question.wants_person and not opens_sentence:
            return True
    if not is_new_after or after.kind == "character" or (last.value and not form.is_short):
        return False
    if last.is_name:
        return after.is_name or bool(after.value and not after.value.date and not after.value.unit)
    return after.kind == "word" and beyond.kind == "mark" and not after.text.endswith(("ly", "ed"))


def may_be_reworded(form: Form, reply: list[Term], known: set[str], question: Question) -> bool:
    """Tell whether a reply that lacks this form might still give it in other words.

    Figures, letters and qualifiers have no other words. A name needs a part of itself, with no other name attached.
    """
    content = [term for term in form.terms if term.has_content]
    missing = [term for term in content if not any(_gives(said, term, loosely=True) for said in reply)]
    if any(term.value or term.kind == "character" or term.key in _QUALIFIERS or _is_label(term, content) for term in missing):
        return False
    if not content or not all(term.is_name for term in content):
        return bool(content)
    parts = {term.key for term in content if question.lacks(term)} - _OPTIONAL - _CLASSES - _QUALIFIERS
    found = [range(at, at + 1) for at, said in enumerate(reply) if said.key in parts]
    known = known | {said.key for said in reply if any(said.key[:2] == term.key[:2] for term in missing)}
    return any(not is_another_name(at, form._replace(is_short=True), reply, known, question) for at in found)


def _is_label(term: Term, name: list[Term]) -> bool:
    """Spot the A of Vitamin A or of A major, but not a middle initial."""
    return term.is_name and len(term.text.rstrip("+#-")) == 1 and term in (name[0], name[-1])
