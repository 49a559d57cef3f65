"""Choosing, from evidence of any length, the sentences that bear on a claim."""

import heapq
import math
from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

from factlab.core.markdown import is_ended, read_blocks
from factlab.core.sentences import sentence_spans
from factlab.core.words import content_words
from factlab.judges.claims import split_context
from factlab.judges.pronouns import NAME, Protagonist, has_own_subject, leans_back
from factlab.judges.values import Value, values

WORTH_QUOTING = 0.3  # the share of a claim's words that a sentence must have to be called near it
_SHORTLIST = 64
_ALREADY_COVERED = 0.3  # what a word of the claim is worth once a chosen sentence has it, or if it is only context
_values = lru_cache(maxsize=4096)(values)


class Sentence(NamedTuple):
    text: str  # as a model reads it
    words: set[str]
    quote: str  # as the passage has it
    leans_back: bool  # on the sentence before it


class Premise(NamedTuple):
    text: str
    nearest: list[Sentence]  # its sentences, with those that cover most of the claim first
    known: set[str]  # the words of all the evidence


@lru_cache(maxsize=256)  # the claims of one answer mostly share their passages
def _sentences(passage: str) -> list[Sentence]:
    person, found = Protagonist(), []
    for block in read_blocks(passage):
        for piece in (block.cut(*span) for span in sentence_spans(block.text)):
            if text := person.named(" ".join(piece.text.split())):
                text += "" if is_ended(text) or text[-1] in ":;," else "."
                found.append(Sentence(text, content_words(text), passage[slice(*piece.span())], leans_back(text)))
    return found


def select_evidence(
    claim: str, passages: Sequence[str], lengths: Callable[[Sequence[str]], list[int]], budget: int
) -> Premise:
    """Choose the sentences that best cover the claim's words, in their own order, within `budget` tokens.

    Rare words count for most. The best sentence is kept even if it alone is over the budget.
    """
    statement, context = split_context(claim)
    stated = [(value, statement[value.start : value.end]) for value in _values(statement)]
    sentences = [_reworded(each, stated) for passage in dict.fromkeys(passages) for each in _sentences(passage)]
    weights = dict.fromkeys(content_words(context), _ALREADY_COVERED) | dict.fromkeys(content_words(statement), 1.0)
    firsts = {sentence.text: at for at, sentence in reversed(list(enumerate(sentences)))}
    shared = {at: sorted(sentences[at].words & weights.keys()) for at in sorted(firsts.values())}
    counts = Counter(word for found in shared.values() for word in found)
    worth = {word: weights[word] * math.log1p(len(shared) / count) for word, count in counts.items()}

    def gain(at: int) -> float:
        return sum(worth[word] for word in shared[at])

    best_for_word = [max((at for at in shared if word in shared[at]), key=gain) for word in sorted(worth)]
    shortlist = dict.fromkeys([*heapq.nlargest(_SHORTLIST, shared, key=gain), *best_for_word])
    chosen: list[int] = []
    first_worth = dict(worth)
    while shortlist and budget > 0:
        best = max(shortlist, key=gain)
        del shortlist[best]
        needed = [at for at in (best, best - 1)[: 2 if best and sentences[best].leans_back else 1] if at not in chosen]
        cost = sum(lengths([sentences[at].text for at in needed]))
        if cost <= budget or not chosen:
            budget -= cost
            chosen += needed
            for word in shared[best]:
                worth[word] *= _ALREADY_COVERED
    nearest = _introduced([sentences[at] for at in chosen], statement)
    nearest.sort(key=lambda sentence: -sum(first_worth.get(word, 0) for word in sorted(sentence.words)))
    known = set().union(*(sentence.words for sentence in sentences))
    return Premise(" ".join(sentences[at].text for at in sorted(chosen)), nearest, known)


def _introduced(sentences: list[Sentence], statement: str) -> list[Sentence]:
    """Put the sentence that names the claim's subject before each that only says "it" or "the bridge"."""
    subject = content_words(name[0]) if (name := NAME.search(statement)) else set()
    naming = next((sentence for sentence in sentences if subject <= sentence.words), None)
    return [
        each._replace(text=f"{naming.text} {each.text}", words=each.words | subject)
        if naming and not subject <= each.words and not has_own_subject(each.text)
        else each
        for each in sentences
    ]


def _reworded(sentence: Sentence, stated: list[tuple[Value, str]]) -> Sentence:
    """Write each value that the claim states too in the claim's form, since a model cannot see that they are one."""
    text = sentence.text
    for given in reversed(_values(text) if stated else []):
        same = next((written for value, written in stated if given.covers(value)), "")
        if not content_words(same) <= content_words(text[given.start : given.end]):
            text = text[: given.start] + same + text[given.end :]
        elif not same and text[given.start] in "-−":  # a model overlooks the sign, but not the word
            text = f"{text[: given.start]}minus {text[given.start + 1 :]}"
    return sentence if text is sentence.text else sentence._replace(text=text, words=content_words(text))
