"""Choosing, from evidence of any length, the sentences that bear on a claim."""

import heapq
import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

from factlab.core.sentences import split_sentences
from factlab.core.words import content_words

_PIECE = re.compile(r"\S.{0,399}(?=\s|$)|\S{400}", re.DOTALL)  # a longer sentence is searched in pieces
_PRONOUN = re.compile(r"\b(?:he|she|his|her)\b|^(?:it|its|they|their)\b", re.IGNORECASE)
_SHORTLIST = 64
_ALREADY_COVERED = 0.3  # what a word of the claim is still worth once a chosen sentence has it


class _Sentence(NamedTuple):
    text: str
    words: set[str]
    opening: str  # of its passage, which says who "she" is


@lru_cache(maxsize=256)  # the claims of one answer mostly share their passages
def _sentences(passage: str) -> list[_Sentence]:
    pieces = [piece for sentence in split_sentences(passage) for piece in _PIECE.findall(sentence)]
    return [_Sentence(piece, content_words(piece), pieces[0]) for piece in pieces]


def select_evidence(
    claim: str, passages: Sequence[str], lengths: Callable[[Sequence[str]], list[int]], budget: int
) -> str:
    """Choose the sentences that best cover the claim's words, in their own order, within `budget` tokens.

    Rare words count for most. The best sentence is kept even if it alone is over the budget.
    """
    sentences = {sentence.text: sentence for passage in passages for sentence in _sentences(passage)}
    wanted = content_words(claim)
    shared = {text: sorted(sentence.words & wanted) for text, sentence in sentences.items()}
    counts = Counter(word for found in shared.values() for word in found)
    worth = {word: math.log1p(len(sentences) / count) for word, count in counts.items()}

    def gain(text: str) -> float:
        return sum(worth[word] for word in shared[text])

    best_for_word = {word: max((text for text in shared if word in shared[text]), key=gain) for word in sorted(worth)}
    shortlist = dict.fromkeys([*heapq.nlargest(_SHORTLIST, sentences, key=gain), *best_for_word.values()])
    chosen: set[str] = set()
    while shortlist and budget > 0:
        best = max(shortlist, key=gain)
        del shortlist[best]
        needed = ({best, sentences[best].opening} if _PRONOUN.search(best) else {best}) - chosen
        cost = sum(lengths(list(needed)))
        if cost <= budget or not chosen:
            budget -= cost
            chosen |= needed
            for word in shared[best]:
                worth[word] *= _ALREADY_COVERED
    return " ".join(text for text in sentences if text in chosen)
