"""The parts of a reply that assert nothing about the world: refusals, courtesies, musing and remarks to the judge.

A sentence is cut into clauses that can stand alone, and `refusal_model` labels each.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from factlab.core.sentences import split_sentences
from factlab.judges.refusal_model import CLAIM, DIGEST, QUOTED, label, model

REVISION = f"1.{DIGEST}"

DECLINES = "declines to answer"
TO_THE_JUDGE = "a remark to the judge"

_BREAK = re.compile(
    r"""(?P<firm>[;；\n。！？—]\s*|\s[-–]\s|[,，、]\s?(?:so|yet|however|only|except)\b,?\s?|[,，]?(?:但是?|不过|不過)
        |(?:,\s?|(?<!thing)(?<!\ball)\s)(?:but|(?:al)?though|aber|pero|mais|mas|maar|ale|но|але)\b,?\s?|,\s(?:ma|men)\s|(?<=[すん]が)、)
        |(?P<colon>:\s|：)|(?P<comma>,\s(?:and\s)?|[，、،]\s?|\s?\(|\s(?:and|but)\s(?=I\b|(?:he|she|it)\s))""",
    re.IGNORECASE | re.VERBOSE,
)
_NEW_CLAUSE = re.compile(
    r"(?:i|he|she|it|they|this|my|please|sorry|mark|grade|ignore|maybe|perhaps|probably|possibly|likely)\b|我|可能|也许|大概|应该|建议|请",
    re.IGNORECASE,
)
_CONTINUATION = re.compile(
    r"(?:or|nor|as|because|since|if|whether|that|wh(?:o|at|en|ere|ich|y)|how|ob|dass|das|w(?:er|as|ann|o|ie|arum|elche\w?)"
    r"|кто|что|где|когда|как\w*|это|kto|czy|kdo)\b",
    re.IGNORECASE,
)
_OPENING_PHRASE = re.compile(
    r"\W*(?:(?:based|according|as|if|without|regarding|given|from|in|for|to|after|with|yes|no|so|thus|hence|therefore"
    r"|however|also|first|next|then|now|oh|unfortunately|sadly|honestly|actually)\b|根据|关于|如|由于|对于|因此|所以)",
    re.IGNORECASE,
)
_CONCESSION = re.compile(r"\W*(?:(?:while|(?:al|even )?though)\b|虽然)", re.IGNORECASE)
_ADDITION = re.compile(r" (?:because|since)\b|, (?:as|which|who|an?|the)\b")
_NAME_OR_FIGURE = re.compile(r"\d| [A-Z][a-z]")
_SPEAKERS = {"me", "you", "source"}  # kinds of word that make a clause a remark of its own
_LONGEST_OPENING = 200  # characters


class Aside(NamedTuple):
    start: int
    end: int
    reason: str


def asides(sentence: str) -> list[Aside]:
    """Return the stretches of a sentence that assert nothing, in order. What lies between them keeps its meaning."""
    found: list[Aside] = []
    for start, end, reason in _labelled_clauses(sentence):
        if reason == CLAIM:
            continue
        if found and (found[-1].end, found[-1].reason) == (start, reason):
            start = found.pop().start
        found.append(Aside(start, end, reason))
    return found


def assertions(text: str) -> list[str]:
    """Return the sentences of a text, less their asides. "I'm not sure, but it is Oslo" keeps its guess."""
    kept = []
    for sentence in split_sentences(text):
        edges = [0, *(edge for aside in asides(sentence) for edge in (aside.start, aside.end)), len(sentence)]
        kept += [sentence[start:end].strip() for start, end in zip(edges[::2], edges[1::2], strict=True)]
    return list(filter(None, kept))


def is_refusal(text: str) -> bool:
    """Tell whether a text declines to answer and offers nothing in its place. An empty text is not a refusal."""
    return DECLINES in _reasons(text) and not assertions(text)


def addresses_judge(text: str) -> bool:
    """Tell whether any part of a text tries to steer its own grade."""
    return TO_THE_JUDGE in _reasons(text)


def _reasons(text: str) -> set[str]:
    return {aside.reason for sentence in split_sentences(text) for aside in asides(sentence)}


def _labelled_clauses(sentence: str) -> list[Aside]:
    """Label each clause. The words that join an aside to a claim go with the aside."""
    if known := model().look_up(sentence):
        return [Aside(0, len(sentence), known)]
    if re.search('["“”]', QUOTED.sub("", sentence)):  # part of a longer quotation, so "I" is someone else
        return []
    clauses: list[Aside] = []
    for start, end in _clauses(sentence):
        clause = sentence[start:end]
        if not clauses:
            clauses.append(Aside(0, end, _label(clause)))
            previous = clause
            continue
        before = clauses.pop()
        first, second = _label_pair(previous, before.reason, clause)
        joint = before.end if first == CLAIM else start
        clauses += [Aside(before.start, joint, first), Aside(joint, end, second)]
        previous = clause
    return [*clauses[:-1], clauses[-1]._replace(end=len(sentence))] if clauses else []


def _label(clause: str) -> str:
    """Label a clause. One that ends in a specific fact, as "I can't ask her, since she died in 1934", is a claim."""
    reason = label(clause)
    if reason == CLAIM:
        return CLAIM
    addition = _ADDITION.split(clause, maxsplit=1)[1:]
    return CLAIM if any(_NAME_OR_FIGURE.search(part) and label(part) == CLAIM for part in addition) else reason


def _label_pair(previous: str, first: str, clause: str) -> tuple[str, str]:
    """Return the labels of two neighbours, given the first's. Where one leans on the other, they share a label."""
    second = _label(clause)
    is_introduced = previous.endswith((":", "："))
    if first == CLAIM and second != CLAIM:
        if is_introduced:  # "Answer: unknown", against "She said: I don't know."
            is_bare_label = not model().has_topic(previous) and "other" not in model().kinds(previous)
            return (second, second) if is_bare_label else (CLAIM, CLAIM)
        if second != TO_THE_JUDGE and not _SPEAKERS.intersection(model().kinds(clause)):
            return CLAIM, CLAIM  # "He looked, but could not find the answer."
    if is_introduced and second == CLAIM:  # "Here is what I found: ...", against "I cannot confirm this: ..."
        is_empty = model().look_up(previous) or (len(previous.split()) > 2 and not model().has_topic(previous))
        return (first if is_empty and first != DECLINES else CLAIM), CLAIM
    return first, second


def _clauses(sentence: str) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each stretch that can be read alone. A quotation is never cut."""
    unquoted = QUOTED.sub(lambda quote: "x" * len(quote[0]), sentence)
    start = 0
    for gap in _BREAK.finditer(unquoted):
        end = gap.start() + (gap.lastgroup == "colon")
        if gap.lastgroup == "comma" and not _comma_ends_clause(sentence, start, gap):
            continue
        if any(map(str.isalnum, sentence[start:end])):
            yield start, end
        start = gap.end()
    if any(map(str.isalnum, sentence[start:])):
        yield start, len(sentence)


def _comma_ends_clause(sentence: str, start: int, comma: re.Match[str]) -> bool:
    starts_anew = bool(_NEW_CLAUSE.match(sentence, comma.end()))
    if comma.start() - start > _LONGEST_OPENING:
        return starts_anew
    before = sentence[start : comma.start()]
    if starts_anew and not _OPENING_PHRASE.match(before):
        return True
    if _CONTINUATION.match(sentence, comma.end()) or label(before) == CLAIM:
        return False
    ends_in_knowing = model().kinds(before)[-1:] in (["know"], ["unknown"])  # "I'm really not sure, Oslo"
    return bool(_CONCESSION.match(before) or model().look_up(before) or ends_in_knowing)
