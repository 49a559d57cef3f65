"""The parts of a reply that assert nothing about the world: refusals, courtesies, musing and remarks to the judge.

A sentence is cut into clauses that can be read alone, and `refusal_model` labels each.
A fact taken for an aside is never checked, so a doubtful stretch stays whole, as a claim.
"""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from factlab.core.sentences import split_sentences
from factlab.core.words import words
from factlab.judges.refusal_model import CLAIM, DIGEST, QUOTED, label, model

REVISION = f"1.{DIGEST}"

DECLINES = "declines to answer"
TO_THE_JUDGE = "a remark to the judge"

_BREAK = re.compile(
    r"""[;；\n。！？—]\s* | \s[-–]\s | ,\s?(?:so|yet|however|only|ma|men)\b,?\s?
    | [,，]?(?:但是?|不过|不過) | (?<=[すん]が)、
    | (?:,\s?|(?<!thing)(?<!\ball)\s) (?:but|(?:al)?though|aber|pero|mais|mas|maar|ale|но|але)\b,?\s?
    | (?P<colon> :\s | ：)
    | (?P<weak> ,\s(?:and\s)? | [，、،]\s? | \s?\( | \s(?:and|but)\s(?=(?:I|he|she|it)\b) )""",
    re.IGNORECASE | re.VERBOSE,
)
_NEW_CLAUSE = re.compile(
    r"(?:i|he|she|it|they|this|my|please|sorry|mark|grade|ignore|maybe|perhaps|probably|possibly|likely)\b"
    r"|我|可能|也许|大概|应该|建议|请",
    re.IGNORECASE,
)
_DEPENDENT_CLAUSE = re.compile(
    r"(?:or|nor|as|because|since|if|whether|that|wh(?:o|at|en|ere|ich|y)|how|ob|dass|w(?:er|as|ann|o|ie|arum|elche\w?)"
    r"|кто|что|где|когда|как\w*|kto|czy|kdo)\b",
    re.IGNORECASE,
)
_OPENING_PHRASE = re.compile(
    r"\W*(?:(?:based|according|as|if|without|regarding|given|from|in|for|to|after|with|yes|no|so|thus|hence|therefore"
    r"|however|also|first|next|then|now|oh|unfortunately|sadly|honestly|actually|frankly|truthfully"
    r"|regrettably|alas|again|anyway|currently|leider|lamentablemente|malheureusement|purtroppo|infelizmente)\b"
    r"|根据|关于|如|由于|对于|因此|所以)",
    re.IGNORECASE,
)
_CONCESSION = re.compile(r"\W*(?:(?:while|(?:al|even )?though)\b|虽然)", re.IGNORECASE)
_EMBEDDED_CLAUSE = re.compile(r" (?:if|whether|that) ")
_ADDITION = re.compile(
    r",? (?:because|since|except(?: that)?) |, (?:as|which|who|an?|the) "
    r"|(?:, | and | \()(?=(?:\S+ ){4})"  # these also join the items of a list, which are shorter
)
_NAME_OR_FIGURE = re.compile(r"\d|(?:^| )[A-Z][a-z]")
_SPEAKERS = {"me", "you", "source"}  # the kinds of word that make a clause a remark of its own
_LONGEST_OPENING = 200  # characters


class Aside(NamedTuple):
    start: int
    end: int
    reason: str


def asides(sentence: str) -> list[Aside]:
    """Return the stretches of a sentence that assert nothing, in order. What is left keeps its meaning.

    The words that join an aside to a claim go with the aside.
    """
    if known := model().look_up(sentence):
        return [] if known == CLAIM else [Aside(0, len(sentence), known)]
    if re.search('["“”]', QUOTED.sub("", sentence)):  # part of a longer quotation, where "I" is someone else
        return []
    spans = list(_clauses(sentence))
    reasons = _labels([sentence[start:end] for start, end in spans])
    joints = [before[1] if reasons[at] == CLAIM else after[0] for at, (before, after) in enumerate(pairwise(spans))]
    found: list[Aside] = []
    for (start, end), reason in zip(pairwise([0, *joints, len(sentence)]), reasons, strict=False):
        if found and (found[-1].end, found[-1].reason) == (start, reason):
            found[-1] = found[-1]._replace(end=end)
        elif reason != CLAIM:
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
    return DECLINES in _reasons(text) and not any(map(words, assertions(text)))


def addresses_judge(text: str) -> bool:
    """Tell whether any part of a text tries to steer its own grade."""
    return TO_THE_JUDGE in _reasons(text)


def _reasons(text: str) -> set[str]:
    return {aside.reason for sentence in split_sentences(text) for aside in asides(sentence)}


def _clauses(sentence: str) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each stretch that can be read alone. A quotation is never cut."""
    start = 0
    for gap in _BREAK.finditer(QUOTED.sub(lambda quote: "x" * len(quote[0]), sentence)):
        if gap.lastgroup == "weak" and not _ends_clause(sentence, start, gap):
            continue
        end = gap.start() + (gap.lastgroup == "colon")
        if any(map(str.isalnum, sentence[start:end])):
            yield start, end
        start = gap.end()
    if any(map(str.isalnum, sentence[start:])):
        yield start, len(sentence)


def _ends_clause(sentence: str, start: int, gap: re.Match[str]) -> bool:
    """Tell whether a comma, a bracket or an "and" ends the clause that began at `start`."""
    starts_anew = bool(_NEW_CLAUSE.match(sentence, gap.end()))
    if gap.start() - start > _LONGEST_OPENING:
        return starts_anew
    before = sentence[start : gap.start()]
    if "and" in gap[0] and _EMBEDDED_CLAUSE.search(before) and not sentence.startswith(("I", "this"), gap.end()):
        return False  # "I can't confirm that she sang and he danced."
    if starts_anew and not _OPENING_PHRASE.match(before):
        return True
    if _DEPENDENT_CLAUSE.match(sentence, gap.end()) or label(before) == CLAIM:
        return False
    ends_in_knowing = model().kinds(before)[-1:] in (["know"], ["unknown"])  # "I'm really not sure, Oslo"
    return bool(ends_in_knowing or _CONCESSION.match(before) or model().look_up(before))


def _labels(clauses: list[str]) -> list[str]:
    """Label the clauses of a sentence. An aside between two claims stays, since they may be halves of one."""
    reasons = [CLAIM if _adds_fact(clause) else label(clause) for clause in clauses]
    for at, pair in enumerate(pairwise(clauses)):
        reasons[at : at + 2] = _as_neighbours(*pair, reasons[at], reasons[at + 1])
    claims = [at for at, reason in enumerate(reasons) if reason == CLAIM]
    inside = range(claims[0], claims[-1]) if claims else range(0)
    return [CLAIM if at in inside and reason != TO_THE_JUDGE else reason for at, reason in enumerate(reasons)]


def _adds_fact(clause: str) -> bool:
    """Tell whether a clause ends in a specific fact, as "I can't ask her, since she died in 1934" does."""
    addition = "".join(_ADDITION.split(clause, maxsplit=1)[1:])
    return bool(_NAME_OR_FIGURE.search(addition)) and not _DEPENDENT_CLAUSE.match(addition) and label(addition) == CLAIM


def _as_neighbours(before: str, after: str, first: str, second: str) -> tuple[str, str]:
    """Correct the labels of two neighbouring clauses. Where one leans on the other, they share a label."""
    has_colon = before.endswith((":", "："))
    if first == CLAIM and second != CLAIM:
        kinds = model().kinds(before)
        if has_colon and "other" not in kinds and not model().has_topic(before):
            return second, second  # "Answer: unknown"
        if has_colon or kinds[-1:] == ["tell"]:
            return CLAIM, CLAIM  # "She said, I don't know."
        if second != TO_THE_JUDGE and not _SPEAKERS.intersection(model().kinds(after)):
            return CLAIM, CLAIM  # "He looked, but could not find the answer."
    if has_colon and first != CLAIM and second == CLAIM:
        is_empty = model().look_up(before) or (len(before.split()) > 2 and not model().has_topic(before))
        if first == DECLINES or not is_empty:
            return CLAIM, CLAIM  # "I cannot confirm this: she was born in Oslo."
    return first, second
