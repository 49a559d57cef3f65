"""Sentence boundaries."""

import re
from itertools import pairwise

import sentencex

_ABBREVIATION = re.compile(
    r"\b(?:[B-DF-HJ-NP-TV-Z][b-df-hj-np-tv-xz]{1,3}|Gen|Col|Maj|Adm|Gov|Sen|Rep|Rev|Prof|Capt|Ave|Assoc|Univ|approx|vs)\.\s*$"
)
_ORDINAL = re.compile(r"[^\W\d] \d{1,2}\.\s*$")  # as German and others write one
_ENGLISH = re.compile(r"\b(?:the|of|is|are|was|were|has|have|had|and|to|at|by|it|he|she|\w+ed)\b", re.IGNORECASE)
_BEFORE_FIGURE = re.compile(r"\b(?:est|ca?|b|d|fl|vol|pp?|no|fig|ch|sec|art|ver|inc|max|min)\.\s*$", re.IGNORECASE)
_PIECE = re.compile(r"\S.{99,599}[;,](?=\s)|\S.{0,599}(?=\s|$)|\S{1,150}", re.DOTALL)
_LONGEST = 700  # bytes


def split_sentences(text: str) -> list[str]:
    return [sentence.strip() for sentence in sentencex.segment("en", text) if sentence.strip()]


def sentence_spans(text: str) -> list[tuple[int, int]]:
    """Find where each sentence starts and ends. A doubtful boundary is none, and a huge sentence comes in pieces."""
    found = [(each["start_index"], each["text"]) for each in sentencex.get_sentence_boundaries("en", text)]
    starts = [start for (_, before), (start, after) in pairwise(found) if not _runs_on(before, after)]
    spans = []
    for start, end in pairwise([0, *starts, len(text)]):
        is_huge = len(text[start:end].encode(errors="replace")) > _LONGEST
        spans += [piece.span() for piece in _PIECE.finditer(text, start, end)] if is_huge else [(start, end)]
    return spans


def _runs_on(before: str, after: str) -> bool:
    first, ending = after.lstrip()[:1], before[-20:]
    continues = first.islower() and not before.islower() and not after[1:2].isupper()
    if continues or (_ORDINAL.search(ending) and not _ENGLISH.search(before)):
        return True
    return bool(_ABBREVIATION.search(ending) or (first.isdigit() and _BEFORE_FIGURE.search(ending)))
