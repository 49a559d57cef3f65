"""Holding short facts against the words of the statement that they were cut from."""

import re
from collections.abc import Sequence

from factlab.core.words import FUNCTION_WORDS, content_words, word_set

_LONGEST_STATEMENT = 500  # characters
_LINKING = content_words("called named titled released aired born died located one until")  # a fact may add these
_CONNECTIVES = content_words(  # and the facts may leave these out
    "including however additionally addition furthermore moreover overall throughout both well other various several"
)
_QUALIFIED = re.compile(
    r"n['’]t\b|\b(?:not|no|never|neither|nor|none|nobody|nothing|cannot|without|hardly|seldom|rarely|except|instead"
    r"|rather|if|unless|whether|or|(?-i:may)|might|could|would|should|must|perhaps|possibly|probably|(?:un)?likely"
    r"|according|say|says|said|thinks?|thought|reported(?:ly)?|den(?:y|ies|ied)|hope[sd]?|plan(?:s|ned)"
    r"|(?:fail|refus|claim|alleg|accus|rumo|believ|seem|suppos|suspect|doubt|pretend|wrong|false|myth|mistak)\w*)\b",
    re.IGNORECASE,
)
_POINTS_BACK = re.compile(r"(?:The [a-z]+|It|Its|They|Their|This|That|These|Those)\b")
_FIGURE = re.compile(r"(?:(?<!\w)[-−])?\d+(?:[.,:/]\d+)*|[%$€£¥<>=~+#°]")
_NAME = re.compile(r"\b(?!The )[^\W\d_a-z]\w*(?: [^\W_a-z]\w*)*")
_TRAIT = re.compile(r" (?:is|was) (?:an? )?\w+\.$")  # such as "is Brazilian", which may leave its noun
_ROLE = re.compile(r" is an? (?:.* )?([a-z][\w-]*)\.$")
_PAST = re.compile(r"\b(?:was|were|served|former|formerly|retired)\b")
_AFTER_NAMES = FUNCTION_WORDS | word_set("after before during since until while alongside between under")


def can_be_cut(statement: str) -> bool:
    """Tell whether it is short and plain. A part of a denial, a condition, a choice or a report is not asserted."""
    return len(statement) <= _LONGEST_STATEMENT and not _QUALIFIED.search(statement)


def grounded(lines: Sequence[str], statement: str) -> list[str]:
    """Keep the distinct lines that stand alone and copy from the statement.

    If there is one line, or one has all of the statement's words, the statement was short enough, and none is kept.
    """
    facts = list(dict.fromkeys(line.strip() for line in lines if content_words(line)))
    if len(facts) < 2 or any(content_words(statement) <= content_words(fact) for fact in facts):
        return []
    return [
        fact
        for fact in facts
        if adds_no_word(fact, statement)
        and stands_alone(fact, statement)
        and _figures(fact) <= _figures(statement)
        and _copies_names(fact, statement, facts[0])
        and not _revives_a_role(fact, statement, facts[0])
    ]


def adds_no_word(fact: str, statement: str) -> bool:
    return content_words(fact) <= content_words(statement) | _LINKING


def stands_alone(fact: str, statement: str) -> bool:
    """Tell whether the fact opens with no "It" or "The film" that only its statement could explain."""
    opening = _POINTS_BACK.match(fact)
    return not opening or bool(re.search(rf"(?:^|, ){opening[0]}\b", statement, re.IGNORECASE))


def covers(facts: Sequence[str], statement: str, least: float) -> bool:
    """Tell whether the facts hold every name and figure of the statement, and this share of its content words."""
    said = " ".join(facts)
    wanted = content_words(statement) - _CONNECTIVES
    kept = wanted & content_words(said)
    names = wanted & content_words(" ".join(_NAME.findall(statement)))
    return bool(facts) and _figures(statement) <= _figures(said) and names <= kept and len(kept) >= least * len(wanted)


def _figures(text: str) -> set[str]:
    return set(_FIGURE.findall(text))


def _revives_a_role(fact: str, statement: str, first_fact: str) -> bool:
    """Tell whether it says that the subject "is a golfer" where the statement has "was" or "retired" before that."""
    role, is_on_subject = _ROLE.search(fact), fact.split()[0] == first_fact.split()[0]
    return bool(role and is_on_subject and not _PAST.search(fact) and _PAST.search(statement.partition(role[1])[0]))


def _copies_names(fact: str, statement: str, first_fact: str) -> bool:
    """Tell whether each name is the statement's own, and is not cut from the word that it qualifies.

    "Ligue 1" is not "the Ligue 1 club". Only the subject, with which the first fact opens, may leave its next word.
    """
    for name in _NAME.finditer(_TRAIT.sub("", fact)):
        if not content_words(name[0]) or (first_fact.startswith(name[0]) and name[0] in statement):
            continue
        next_words = re.findall(rf"{re.escape(name[0])}\b( \w+)?", statement)
        if not any(word.strip() in _AFTER_NAMES or fact.startswith(word, name.end()) for word in next_words):
            return False
    return True
