"""Pronouns and bare surnames, resolved from what a text has named so far."""

from factlab.judges.claims import grammar as g
from factlab.judges.claims.clauses import Clause
from factlab.judges.claims.grammar import Tokens

_POSSESSIVES = {"his": "he", "her": "she", "its": "it", "their": "they"}
_DUMMY_IT = {"that", "to", "when", "where", "until"}


class Referents:
    """Reads a text's clauses in order. A pronoun with nothing to refer to is left as it is."""

    def __init__(self) -> None:
        self.full_names: dict[str, Tokens] = {}
        self.by_noun: dict[str, Tokens] = {}  # "band", after "the band Kent"
        self.bound: dict[str, Tokens] = {}
        self.named_subject: Tokens = []
        self.last_subject: Tokens = []
        self.last_name: Tokens = []

    def resolve(self, clause: Clause) -> Clause:
        setting, subject, predicate = clause
        if not subject:
            return clause
        first = subject[0].lower()
        if first in g.PRONOUNS and len(subject) == 1:
            is_dummy = first == "it" and predicate[0] in g.BE and _DUMMY_IT & set(predicate[2:4])
            subject = subject if is_dummy else self._referent(first) or subject
            self.last_subject = subject if g.is_name(subject[-1]) or len(subject) > 1 else []
        elif first == "the" and len(subject) == 2:
            self.last_subject = subject = self.by_noun.get(subject[1], subject)
        elif subject[-1] == ",":  # a name and its description
            self.last_subject = self._introduce(subject[: subject.index(",")])
        else:
            self.last_subject = subject = self._with_owner(self._introduce(subject))
        self._note_names(subject, predicate)
        return Clause(setting, subject, predicate)

    def _introduce(self, subject: Tokens) -> Tokens:
        if not g.is_whole_name(subject) or subject[0].lower() in g.DETERMINERS or subject[0][0] in '"“':
            return subject
        name = self.full_names.get(" ".join(subject), subject)
        if len(name) > 1:
            self.full_names.setdefault(name[0], name)
            self.full_names[name[-1]] = name
        if len(name) > 1 or not self.bound.keys() & {"he", "she"}:
            self.named_subject = name
        return name

    def _with_owner(self, subject: Tokens) -> Tokens:
        for at, word in enumerate(subject):
            pronoun = _POSSESSIVES.get(word.lower())
            if pronoun and not any(map(g.is_name, subject[:at])) and (owner := self._referent(pronoun)):
                return [*subject[:at], *owner[:-1], owner[-1] + "'s", *subject[at + 1 :]]
        return subject

    def _referent(self, pronoun: str) -> Tokens:
        people = [self.bound.get("he"), self.bound.get("she")]
        if pronoun in ("he", "she"):
            other = people[pronoun == "he"]
            is_taken = self.named_subject in (other, self.bound.get("it"))
            found = (self.bound.get(pronoun) or self.last_name) if is_taken else self.named_subject
        elif self.last_subject not in people:
            found = self.last_subject
        else:
            found = self.last_name if pronoun == "it" else []
        if found:
            self.bound[pronoun] = found
        return found

    def _note_names(self, subject: Tokens, predicate: Tokens) -> None:
        names = []
        for end, token in enumerate(predicate, 1):
            if g.is_name(token) and not any(g.is_name(word) or word == "of" for word in predicate[end : end + 1]):
                start = g.name_start(predicate[:end])
                names.append(predicate[start - (predicate[start - 1] == "the") : end])
                if start and predicate[start - 1] not in g.CLOSED and not g.is_nationality(token):
                    self.by_noun[predicate[start - 1]] = names[-1]
        self.last_name = names[0] if names else []  # the verb's object, more often than not
        if predicate[0] in g.BE and predicate[1:2] in (["a"], ["an"]) and g.is_whole_name(subject):
            self.by_noun[g.head_noun(predicate)] = subject
