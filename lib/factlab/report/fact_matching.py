"""How closely extracted claims match the atomic facts that people wrote for the same text."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from factlab.core.words import content_words

SAME_FACT = 0.7  # the least F1 of content words at which a claim and a fact say the same thing


def match_facts(claims: Sequence[str], facts: Sequence[str], person: str) -> dict[str, int]:
    """Counts for one text. A claim matches at most one fact, so neither a long claim nor a repeat earns more.

    The person's name is left out, since the people who wrote the facts used it and "he" or "she" alike.
    """
    name = content_words(person)
    ours, theirs = ([content_words(text) - name for text in texts] for texts in (claims, facts))
    same = np.array([[2 * len(a & b) >= SAME_FACT * (len(a) + len(b)) > 0 for b in theirs] for a in ours], dtype=int)
    same = same.reshape(len(ours), len(theirs))
    wanted, found = set().union(*theirs), set().union(*ours)
    return {
        "claims": len(claims),
        "facts": len(facts),
        "matched": int(same[linear_sum_assignment(same, maximize=True)].sum()),
        "fact_words": len(wanted),
        "fact_words_kept": len(wanted & found),
    }
