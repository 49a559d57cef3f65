"""A sentence as clauses, each with a subject of its own. What cannot be cut safely is left whole."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from factlab.judges.claims import grammar as g
from factlab.judges.claims.grammar import Tokens

_LIFESPAN = re.compile(r"\(([\w ,.]{0,20}\d{4}) ?[-–—] ?([\w ,.]{0,20}\d{4})\)")
_BORN = re.compile(r"\((born [^;]*\d{4}[^;]*)\)")
_OPENERS = g.PREPOSITIONS | g.SUBORDINATORS | {"apart", "aside", "along", "prior", "today", "according", "outside"}
_CONNECTIVES = {"however", "additionally", "moreover", "furthermore", "overall", "also", "so", "but", "and", "well"}
_DESCRIBES = {"known", "best-known", "born", "based", "located", "regarded", "famous", "noted", "renowned", "founded"}


class Clause(NamedTuple):
    """`setting` is an opening phrase such as "In 1990". A clause that was not understood is all predicate."""

    setting: Tokens
    subject: Tokens
    predicate: Tokens


def clauses(tokens: Tokens) -> Iterator[Clause]:
    tokens = g.trim(tokens)
    if tokens and tokens[0].lower() in _CONNECTIVES and (tokens[1:2] == [","] or tokens[0] in ("But", "And")):
        tokens = g.trim(tokens[1:])
    setting, rest = _opening(tokens)
    verb = _main_verb(rest)
    if not verb:
        yield from [Clause([], [], tokens)] if tokens else []
        return
    subject, predicate = g.trim(rest[:verb]), rest[verb:]
    subject, asides = _about_subject(subject, predicate)
    if setting and setting[0].lower() == "born":
        setting, asides = [], [["was", "born", *setting[1:]], *asides]
    yield from _predicates(Clause(setting, subject, predicate))
    for aside in asides:
        yield from _predicates(Clause([], subject, aside))


def _opening(tokens: Tokens) -> tuple[Tokens, Tokens]:
    first = tokens[0].lower() if tokens else ""
    is_participle = first in g.PARTICIPLES or (first.endswith("ing") and len(tokens) > 1 and not g.is_verb(tokens[1]))
    if first in _OPENERS or is_participle or (g.is_adverb(first) and not g.is_whole_name(tokens[:2])):
        for at, token in enumerate(tokens[1:-1], 1):
            verb = _main_verb(tokens[at + 1 :]) if token == "," else None
            if verb and "," not in tokens[at + 1 : at + 1 + verb]:
                return tokens[:at], tokens[at + 1 :]
            if token in g.PRONOUNS and first not in g.SUBORDINATORS and g.is_verb(tokens[at + 1]):
                return g.trim(tokens[:at]), tokens[at:]
        return tokens, []
    return [], tokens


def _main_verb(tokens: Tokens) -> int | None:
    """Where the predicate starts. Whatever stands between two commas belongs to the subject."""
    in_aside = False
    for at, token in enumerate(tokens[1:], 1):
        before, head = tokens[at - 1], g.skip_adverbs(tokens, at)
        if token == ",":
            in_aside = True
        elif token in ("who", "which", "that", ":") and not in_aside:
            return None
        elif head < len(tokens) and (not in_aside or (before == "," and tokens[:at].count(",") > 1)):
            after_name = at <= 4 and (before.lower() in g.PRONOUNS or g.is_whole_name(tokens[:at]))
            is_present = after_name and re.fullmatch("[a-z]{2,}[^su]s", tokens[head]) and tokens[head] not in g.CLOSED
            is_modifier = before.lower() in g.DETERMINERS | g.PREPOSITIONS | {"most"} or before.endswith("'s")
            if tokens[head] in g.AUXILIARIES or ((g.is_verb(tokens[head]) or is_present) and not is_modifier):
                return at
    return None


def _about_subject(subject: Tokens, predicate: Tokens) -> tuple[Tokens, list[Tokens]]:
    """Return the bare subject, and as predicates the life dates and descriptions that came with it."""
    asides: list[Tokens] = []
    bare: Tokens = []
    for token in subject:
        if (
            (span := _LIFESPAN.fullmatch(token))
            and g.is_whole_name(bare)
            and predicate[:2] in (["was", "a"], ["was", "an"])
        ):
            for verb, when in zip((["was", "born"], ["died"]), span.groups(), strict=True):
                asides.append([*verb, "in" if when.strip().isdigit() else "on", when.strip()])
        elif born := _BORN.fullmatch(token):
            asides.append(["was", *g.tokenise(born[1])])
        else:
            bare.append(token)
    if "," in bare:
        name, aside = bare[: bare.index(",")], g.trim(bare[bare.index(",") :])
        head = aside[g.skip_adverbs(aside) :][:1]
        be = "is" if predicate[0].endswith("s") and predicate[0] != "was" else "was"
        if head in (["who"], ["which"]):
            return name, [aside[1:], *asides]
        if head and (head[0] in ("a", "an", "the") or head[0] in g.PARTICIPLES) and g.is_whole_name(name):
            return name, [["was" if head == ["born"] else be, *aside], *asides]
        return [*bare, ","], asides
    return bare, asides


def _predicates(clause: Clause) -> Iterator[Clause]:
    """Cuts at the first joint, and goes on with what follows it."""
    setting, subject, predicate = clause
    for at in range(2, len(predicate) - 1):
        if predicate[at - 1] not in (",", "and", "but") and (rest := _continuation(clause, at)) is not None:
            yield Clause(setting, subject, g.trim(predicate[:at]))
            yield from rest
            return
    yield clause


def _continuation(clause: Clause, at: int) -> Iterator[Clause] | None:
    """Return the clauses that start at this point of the predicate, if it is a joint."""
    before, has_comma = clause.predicate[:at], clause.predicate[at] == ","
    joint = _Joint(clause.subject, before, has_comma, clause.predicate[at + has_comma :])
    if len(joint.rest) < 2 or (g.SUBORDINATORS & set(before) and not has_comma) or {"if", "whether"} & set(before):
        return None
    return _conjoined(joint) or _relative(joint) or _participial(joint)


class _Joint(NamedTuple):
    subject: Tokens
    before: Tokens
    has_comma: bool
    rest: Tokens


def _conjoined(joint: _Joint) -> Iterator[Clause] | None:
    """Split off a second verb or a second clause: "and moved to Oslo", "but her son stayed"."""
    subject, before, has_comma, rest = joint
    is_linked = rest[0] in ("and", "but") or (has_comma and rest[0] == "while")
    is_listed = has_comma and "and" in rest and rest[0] not in g.PARTICIPLES and rest[1] != "by"
    after = rest[1:] if is_linked else rest
    head = [*after[g.skip_adverbs(after) :], "", ""]
    if (is_linked or is_listed) and _starts_predicate(head, before):
        return _predicates(Clause([], subject, _shared_auxiliary(before, head) + after))
    if is_linked and (after[0] in g.PRONOUNS or has_comma or after[0] in ("his", "her")) and _is_clause(after, before):
        return clauses(after)
    return None


def _relative(joint: _Joint) -> Iterator[Clause] | None:
    """Split off a relative clause: "who won", "which she wrote", "where he died"."""
    subject, before, _, (link, *after) = joint
    name = _last_name(before)
    if link in ("who", "which") and any(map(g.is_verb, after[g.skip_adverbs(after) :][:1])):
        antecedent = subject if _describes_subject(before) else name
        return _predicates(Clause([], antecedent, after)) if antecedent else None
    if not name or after[0] not in g.PRONOUNS:
        return None
    if link == "where":
        return clauses(["In" if before[: -len(name)][-1:] in (["in"], ["to"]) else "At", *name, ",", *after])
    gap = g.skip_adverbs(after, 1) + 1
    if link == "which" and "and" not in after and set(after[gap : gap + 1]) <= {"in", "with", "from"}:
        return clauses([*after[:gap], *name, *after[gap:]])
    return None


def _participial(joint: _Joint) -> Iterator[Clause] | None:
    """Split off a phrase about the subject: "known for her maps", ", winning two medals"."""
    subject, before, has_comma, rest = joint
    word, following, *_ = [*rest[g.skip_adverbs(rest) :], "", ""]
    if word in _DESCRIBES and following in g.PREPOSITIONS and _describes_subject(before):
        if g.is_adverb(before[-1]) or before[-1] in g.CLOSED:
            return None
        verb = "was" if word in ("born", "founded") else before[g.skip_adverbs(before)]
        return _predicates(Clause([], subject, [verb, *rest]))
    is_gerund = has_comma and re.fullmatch("[a-z]{2,}ing", rest[0]) and rest[0] not in g.CLOSED | {"according"}
    takes_object = following in g.CLOSED | g.QUANTIFIERS or not following.islower() or g.is_verb(following)
    if is_gerund and takes_object and following not in (",", "and"):
        return _predicates(Clause([], subject, [g.past_tense(rest[0]), *rest[1:]]))
    return None


def _starts_predicate(words: Tokens, before: Tokens) -> bool:
    """Tell a verb from an adjective ("and retired politician") or one of a pair ("wrote and directed it")."""
    verb, following = words[:2]
    if verb in g.AUXILIARIES:
        return True
    shares_object = not words[2] if following in g.PREPOSITIONS else g.is_verb(before[-1])
    if not g.is_verb(verb) or not following or shares_object:
        return False
    return not g.is_role(following) or following in g.CLOSED or not g.BE & set(before)


def _shared_auxiliary(before: Tokens, words: Tokens) -> Tokens:
    """Return the "was" that "was born in Oslo and raised in Bergen" leaves out."""
    auxiliary = before[g.skip_adverbs(before) :][:1]
    is_passive = words[1] == "by" or (words[0] in g.PARTICIPLES and words[1] not in g.QUANTIFIERS)
    return auxiliary if is_passive and set(auxiliary) & (g.BE | g.HAVE) and words[0] not in g.AUXILIARIES else []


def _is_clause(tokens: Tokens, before: Tokens) -> bool:
    verb = _main_verb(tokens)
    if not verb or {",", "who", "which"} & set(tokens[:verb]):
        return False
    return tokens[verb] in g.AUXILIARIES or ("," not in before and tokens[verb] not in g.PARTICIPLES)


def _describes_subject(predicate: Tokens) -> bool:
    """True of "is a poet from Peru", and not of "is a son of Ann Lee", where a "who" would mean someone else."""
    words = [word for word in predicate if not g.is_adverb(word)]
    if len(words) < 3 or words[0] not in g.BE or words[1] not in ("a", "an"):
        return False
    return not (g.PREPOSITIONS - {"from", "in"}) & set(predicate) or predicate[-1].islower()


def _last_name(tokens: Tokens) -> Tokens:
    start = g.name_start(tokens)
    if start == len(tokens) or tokens[start - 1] in (",", "and") or tokens[-1][-1].isdigit():
        return []
    return tokens[start - (tokens[start - 1] == "the") :]
