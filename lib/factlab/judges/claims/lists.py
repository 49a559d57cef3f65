"""A predicate as several that each say one thing: "is a poet and a nurse" as "is a poet" and "is a nurse"."""

import re
from collections.abc import Iterator
from itertools import groupby

from factlab.judges.claims import grammar as g
from factlab.judges.claims.grammar import Tokens

_JOINT = g.NEGATIONS | g.SUBORDINATORS | {"between", "or", "who", "which", "where", "respectively", "only", ":"}
_ITEM_TOKENS = 14


def simple_predicates(predicate: Tokens) -> Iterator[Tokens]:
    for split in _life_event, _examples, _roles, _final_list:
        if parts := split(predicate):
            for part in parts:
                yield from simple_predicates(part)
            return
    yield predicate


def _life_event(predicate: Tokens) -> list[Tokens]:
    """ "was born on 1 May 1900 in Oslo": when, and where."""
    verb = predicate[: 2 if predicate[:2] == ["was", "born"] else predicate[:1] == ["died"]]
    rest = predicate[len(verb) :]
    if verb and rest[:1] != ["and"] and not _JOINT & set(rest):
        for at, token in enumerate(rest[1:], 1):
            if token in ("in", "on", "to") or rest[at : at + 3] == ["at", "the", "age"]:
                return [verb + g.trim(rest[:at]), verb + rest[at:]]
    return []


def _examples(predicate: Tokens) -> list[Tokens]:
    """ "won several prizes, including A and B": won several prizes, won A, won B."""
    for at, token in enumerate(predicate[2:], 2):
        size = 2 if predicate[at : at + 2] == ["such", "as"] else token == "including"
        if size:
            general, items = g.trim(predicate[:at]), _items(predicate[at + size :])
            if not items or _JOINT & set(general):
                return []
            starts = [
                i for i, word in enumerate(general) if word in g.QUANTIFIERS and general[i - 1] not in g.DETERMINERS
            ]
            prepositions = [i + 1 for i, word in enumerate(general[:-1]) if word in g.PREPOSITIONS]
            if starts and starts[-1]:
                return [general, *(general[: starts[-1]] + item for item in items)]
            if len(prepositions) == 1 and general[prepositions[0] - 1] != "of":
                return [general, *(general[: prepositions[0]] + item for item in items)]
            return [predicate[: at + size] + item for item in items] if len(items) > 1 else []
    return []


def _roles(predicate: Tokens) -> list[Tokens]:
    """ "is a Peruvian poet and nurse from Lima": is Peruvian, is a poet, is a nurse, is from Lima."""
    article = g.skip_adverbs(predicate, 1)
    if not predicate or predicate[0] not in g.BE or predicate[article : article + 1] not in (["a"], ["an"]):
        return []
    verb, rest = predicate[:article], predicate[article + 1 :]
    end = next((at for at, word in enumerate(rest) if word in g.PREPOSITIONS), len(rest))
    phrase, tail = g.trim(rest[:end]), rest[end:]
    if not phrase or _JOINT & {*verb, *phrase}:
        return []
    is_national = g.is_nationality(phrase[0]) and any(map(g.is_role, phrase))
    if is_national and phrase[1].islower() and phrase[1] not in ("and", "football"):
        return [[*verb, phrase[0]], [*verb, *_with_article(phrase[1:]), *tail]]
    if tail[:1] == ["from"] and g.is_whole_name(tail[1:2]) and g.is_role(phrase[-1]) and "to" not in tail:
        return [[*verb, *_with_article(phrase)], [*verb, *tail]]
    items = _items(phrase)
    if len(items) > 1 and all(g.is_role(item[-1]) for item in items[:-1]) and _is_noun(items[-1]):
        return [[*verb, *_with_article(item), *(tail if item is items[-1] else [])] for item in items]
    return []


def _is_noun(phrase: Tokens) -> bool:
    return g.is_role(phrase[-1]) or not any(g.is_verb(word) or word.endswith("ing") for word in phrase)


def _with_article(phrase: Tokens) -> Tokens:
    if phrase[0] in g.DETERMINERS:
        return phrase
    return ["an" if re.match(r"[aeio]|u(?!ni)", phrase[0], re.IGNORECASE) else "a", *phrase]


def _final_list(predicate: Tokens) -> list[Tokens]:
    """Split a list that ends the predicate. Its first item starts where the words mirror the others' start."""
    if "and" not in predicate or _JOINT & set(predicate):
        return []
    joints = [at for at, token in enumerate(predicate) if token in (",", "and")]
    lead, others = predicate[: joints[0]], _items(predicate[joints[0] :])
    if not others or len(lead) < 2 or predicate.count("and") > 1 or joints[-1] != predicate.index("and"):
        return []
    start = _first_item(lead, others)
    if not start or (len(others) > 1 and lead[start - 1] == "in" and predicate[joints[-1] - 1] != ","):
        return []  # "in Lima, Peru and Quito"
    return [lead, *(lead[:start] + item for item in others)]


def _first_item(lead: Tokens, others: list[Tokens]) -> int | None:
    first = others[0][0]
    after_preposition = max((at + 1 for at, word in enumerate(lead) if word in g.PREPOSITIONS), default=0)
    after_verb = next((at for at, word in enumerate(lead) if not g.is_verb(word) and not g.is_adverb(word)), 0)
    if first in g.PREPOSITIONS:
        return max((at for at, word in enumerate(lead) if word == first), default=None)
    if first in g.DETERMINERS | g.QUANTIFIERS:
        alike = [at for at, word in enumerate(lead) if word in g.DETERMINERS | g.QUANTIFIERS]
        if lead[0] in g.BE and alike[:1] == [1] and all(map(g.is_role, map(g.head_noun, [lead[1:], *others]))):
            return 1
        same = [at for at in alike if lead[at] == first] or alike
        return same[0] if len(alike) == 1 or (same and lead[same[0] - 1] == "for") else None
    if all(g.is_whole_name(item[item[0] == "the" :]) for item in others):
        start = g.name_start(lead)
        is_one_name = len(others) == 1 and first[0] not in '"“' and min(len(others[0]), len(lead) - start) < 2
        return None if is_one_name or start == len(lead) or lead[start - 1] == "the" else start
    if all(len(item) == 1 and item[0].isdigit() for item in others):
        return len(lead) - 1 if lead[-1].isdigit() else None
    if all(word.islower() and word not in g.CLOSED for item in others for word in item) and lead[-1].islower():
        start = max(after_preposition, after_verb)
        start += lead[start : start + 1] != [] and lead[start] in g.DETERMINERS | g.QUANTIFIERS
        shares_head = len(others[-1]) > 1 and not lead[-1].endswith("s")  # "film and stage actors"
        return None if shares_head or start >= len(lead) else start
    return None


def _items(tokens: Tokens) -> list[Tokens]:
    """Return the items of "A, B and C"; none if the words do not look like a list."""
    if _JOINT & set(tokens) or ("," in tokens and "and" not in tokens):
        return []
    separators = (",",) if tokens.count("and") > 1 else (",", "and")
    items = [g.trim(list(run)) for is_gap, run in groupby(tokens, lambda token: token in separators) if not is_gap]
    if len(items) == 2 and "of" in items[0] and len(items[1]) == 1 and g.is_name(items[1][0]):
        return [tokens]  # "the Academy of Arts and Letters"
    fits = all(0 < len(item) <= _ITEM_TOKENS and not g.AUXILIARIES & set(item) for item in items)
    return items if fits else []
