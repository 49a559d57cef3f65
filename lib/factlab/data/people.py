"""Finding the articles about people in a corpus."""

import re

from factlab.core.records import Passage

_LIFE_DATES = re.compile(r"\( ?(born [^()]*\d{4}|[^()]*\d{4} ?[–-] ?[^()]*\d{4})[^()]*\),? (is|was) an? ")
_PLAIN_NAME = re.compile(r"[^\W\d][\w.'-]*( [^\W\d][\w.'-]*){1,2}")


def is_biography(passage: Passage) -> bool:
    """Tell whether an article opens with a name and dates of life."""
    return bool(_PLAIN_NAME.fullmatch(passage.title) and _LIFE_DATES.search(passage.text[:200]))
