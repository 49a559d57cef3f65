"""What words alone tell of a claim and its evidence."""

import re
from typing import NamedTuple

import numpy as np

from factlab.core.words import content_words
from factlab.judges.citations import PASSAGE_NUMBER
from factlab.judges.claims import split_context
from factlab.judges.evidence import Premise
from factlab.judges.pronouns import leans_back

_NAME = re.compile(r"(?<=.)(?<![:;] )\b[A-Z]\w*|(?<=: )[A-Z]\w*\b(?! [a-z]|:)")  # not what only opens a clause
_MOST_MISSING = 10
_NEARLY_ALL = 0.75  # of a claim's words


class Overlap(NamedTuple):
    """What is known of a claim and a premise before an entailment model reads them."""

    relevance: float  # a search reranker's score
    missing_words: int  # the claim's content words that the premise lacks
    missing_names: float  # log(1 + those of them that are capitalised)
    missing_figure: bool
    nearest: float  # the share of the claim's content words that the nearest sentence has
    shared: float  # the share that the whole premise has


def _names(text: str) -> set[str]:
    return content_words(" ".join(_NAME.findall(text)))


def could_refute(said: set[str], statement: str, least_shared: float) -> bool:
    """Tell whether a sentence is on a claim's very point: it lacks a name or figure of it, or hardly anything.

    The models also call it a contradiction when a sentence merely says something else about the same subject.
    """
    wanted = content_words(statement)
    shared, missing = len(wanted & said) / (len(wanted) or 1), wanted - said
    lacks_detail = bool(missing & _names(statement)) or any(word[0].isdigit() for word in missing)
    return shared >= (least_shared if lacks_detail else _NEARLY_ALL)


def overlap(premise: Premise, claim: str, relevance: float) -> Overlap:
    statement, context = split_context(claim)
    wanted, said = content_words(PASSAGE_NUMBER.sub("", statement)), content_words(premise.text)
    missing = wanted - said
    meant = _names(f" {context}") if leans_back(statement) else set()  # one of these is who "she" is
    return Overlap(
        relevance=relevance,
        missing_words=min(len(missing), _MOST_MISSING),
        missing_names=np.log1p(len(missing & _names(statement)) + (0 if meant & premise.known else len(meant))),
        missing_figure=any(word[0].isdigit() for word in missing),
        nearest=len(wanted & premise.nearest[0].words) / len(wanted) if wanted else 1,
        shared=(len(wanted) - len(missing)) / len(wanted) if wanted else 1,
    )
