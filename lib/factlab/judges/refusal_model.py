"""A linear classifier that tells a claim from a refusal or another aside, fitted on first use to `refusals.toml`."""

import hashlib
import re
import tomllib
import unicodedata
from collections.abc import Iterable
from functools import cache, lru_cache
from itertools import combinations, pairwise, takewhile
from pathlib import Path

from factlab.core.words import FUNCTION_WORDS, HAN

CLAIM = "a claim"
QUOTED = re.compile(r'"[^"]{1,300}"|“[^“”]{1,300}”|«[^«»]{1,300}»|《[^《》]{1,300}》|「[^「」]{1,300}」')

_SOURCE = Path(__file__).with_name("refusals.toml").read_bytes()
DIGEST = hashlib.blake2b(_SOURCE, digest_size=6).hexdigest()

_LONGEST_ASIDE = 400  # characters
_MARGIN = 0.1  # by which an aside must beat a claim, since a fact taken for an aside is never checked
_TELLING_ALONE = {"unknown", "polite", "here", "let"}  # an aside needs one of these kinds, or any two
_ENDS_SUBJECT = {"NOT", "UNKNOWN", "ME", "HERE", "LET", "ASK", "POLITE"}
_UNSPACED = f"{HAN}\u3040-\u30ff\uac00-\ud7af\u0e00-\u0e7f"  # Chinese, Japanese, Korean and Thai
_VOWEL_SIGNS = "\u064b-\u0652\u0900-\u0963\u0980-\u0dff"  # Arabic and Indic, which \w leaves out
_NAME, _NUMBER, _RARE = "<name>", "<number>", "<rare>"
_TOPICS = {_NAME, _NUMBER, _RARE}
_LONGEST_LEAD = _LONGEST_TOPIC = 20  # words
_CONTRACTIONS = {
    r"\b(?:can'?t|cannot)\b": "can not",
    r"n't\b|(?<=\bdo)nt\b": " not",
    r"'m\b": " am",
}


def label(clause: str) -> str:
    """Return `CLAIM`, or the kind of aside that a clause is."""
    return CLAIM if len(clause) > _LONGEST_ASIDE else _label(clause)


@lru_cache(maxsize=4096)
def _label(clause: str) -> str:
    return model().label(clause)


@cache
def model() -> "Model":
    data = tomllib.loads(_SOURCE.decode())
    examples = {line: name for name, lines in data["examples"].items() for line in lines.splitlines() if line}
    return Model(examples, {word: kind for kind, words in data["kinds"].items() for word in words.split()})


class Model:
    """Labels clauses, given `examples` (clause to label) and the `kinds` of some words (word to kind)."""

    def __init__(self, examples: dict[str, str], kinds: dict[str, str]) -> None:
        from sklearn.feature_extraction import DictVectorizer  # slow to import
        from sklearn.svm import LinearSVC

        self._kinds = {word.casefold(): kind for word, kind in kinds.items()}
        unspaced = sorted((word for word in kinds if re.match(f"[{_UNSPACED}]", word)), key=len, reverse=True)
        self._word = re.compile(
            rf"(?=[{_UNSPACED}])(?:{'|'.join(unspaced)}|.)|(?:[^\W_{_UNSPACED}]|[{_VOWEL_SIGNS}])+|{_NAME}"
        )
        self._seen = {self._key(clause): name for clause, name in examples.items()}
        self._common = self._common_words(clause for clause, name in examples.items() if name != CLAIM)

        vectorizer = DictVectorizer()
        examples = {clause: name for clause, name in examples.items() if name == CLAIM or self._is_telling(clause)}
        table = vectorizer.fit_transform(map(self._features, examples))
        table.indices, table.indptr = table.indices.astype("int32"), table.indptr.astype("int32")  # for liblinear
        fitted = LinearSVC(C=0.1, dual=False).fit(table, list(examples.values()))
        self._columns, self._labels = vectorizer.vocabulary_, fitted.classes_.tolist()
        self._weights, self._bias = fitted.coef_.T.copy(), fitted.intercept_
        self._bias[self._labels.index(CLAIM)] += _MARGIN

    def label(self, clause: str) -> str:
        if known := self.look_up(clause):
            return known
        if not self._is_telling(clause):
            return CLAIM
        features = {self._columns[key]: value for key, value in self._features(clause).items() if key in self._columns}
        scores = list(features.values()) @ self._weights[list(features)] + self._bias
        return self._labels[scores.argmax()]

    def look_up(self, clause: str) -> str | None:
        """Return the label of a clause that is among the examples, apart from case and punctuation."""
        return self._seen.get(self._key(clause))

    def kinds(self, clause: str) -> list[str | None]:
        """Return the kind of each word in a clause."""
        return [self._kind(token) for token in self._tokens(clause)]

    def has_topic(self, clause: str) -> bool:
        """Tell whether a clause holds a name, or any word that asides seldom use."""
        return any(self._general(token) in (_NAME, _RARE) for token in self._tokens(clause))

    def _words(self, clause: str) -> list[str]:
        text = unicodedata.normalize("NFKC", clause).replace("’", "'")
        text = text if QUOTED.fullmatch(text.strip(" .")) else QUOTED.sub(_NAME, text)
        for pattern, spelt_out in _CONTRACTIONS.items():
            text = re.sub(pattern, spelt_out, text, flags=re.IGNORECASE)
        return self._word.findall(text)

    def _key(self, clause: str) -> str:
        return " ".join(self._words(clause)).casefold()

    def _common_words(self, clauses: Iterable[str]) -> set[str]:
        """Return the words that several of the clauses use."""
        once: set[str] = set()
        common: set[str] = set(FUNCTION_WORDS)
        for clause in clauses:
            words = set(self._key(clause).split())
            common |= words & once
            once |= words
        return common

    def _tokens(self, clause: str) -> list[str]:
        """Return a clause's words in lower case, with each figure, name and title as one placeholder."""
        words = self._words(clause.lower() if clause.isupper() else clause)
        tokens: list[str] = []
        for at, word in enumerate(words):
            token = _NAME if self._is_in_name(words, at) else _NUMBER if word[0].isdigit() else word.casefold()
            if self._kinds.get(token) != "filler" and (token != _NAME or tokens[-1:] != [_NAME]):
                tokens.append(token)
        return tokens

    def _is_in_name(self, words: list[str], at: int) -> bool:
        """Tell whether a word is part of a name or a title. A lone common word is not: German nouns have capitals."""

        def is_capitalised(at: int) -> bool:
            return 0 < at < len(words) and words[at].istitle() and words[at] != "I"

        word = words[at]
        if word == "I" and at and words[at - 1].istitle() and self._general(words[at - 1].casefold()) == _RARE:
            return True  # Elizabeth I
        if at == 0 or word == "I":
            return is_capitalised(at + 1) and (at > 0 or not self._kind(words[1].casefold()) or is_capitalised(2))
        is_in_run = is_capitalised(at - 1) or is_capitalised(at + 1) or words[at - 1] == "I"
        return is_capitalised(at) and (is_in_run or self._general(word.casefold()) == _RARE)

    def _kind(self, token: str) -> str | None:
        stems = (token[:length] + "*" for length in range(min(len(token), 14), 2, -1))
        return self._kinds.get(token) or next(filter(None, map(self._kinds.get, stems)), None)

    def _general(self, token: str) -> str:
        """Return a word's kind, or else the word itself if asides often use it."""
        if kind := self._kind(token):
            return kind.upper()
        return token if token in self._common or token in (_NAME, _NUMBER) else _RARE

    def _is_telling(self, clause: str) -> bool:
        """Tell whether a clause has the words that an aside needs. Most claims do not."""
        kinds = set(filter(None, self.kinds(clause)))
        return len(kinds) > 1 or bool(kinds & _TELLING_ALONE)

    def _features(self, clause: str) -> dict[str, float]:
        """Describe a clause by its words, their kinds, and whether it speaks of anything but the conversation."""
        tokens = self._tokens(clause)
        general = [self._general(token) for token in tokens]
        is_impersonal = not {"ME", "YOU", "SOURCE", "GIVEN"}.intersection(general)
        specifics = [word for word in general if word in _TOPICS and is_impersonal]
        cut = _start_of_topic(general)
        tokens, general, topic = tokens[:cut], general[:cut], general[cut:]
        kinds = [word for word in general if word.isupper()]
        subject = takewhile(lambda word: word not in _ENDS_SUBJECT, general)
        outsiders = sum(word in _TOPICS or word == "OTHER" for word in subject)
        ending = ":" if clause.rstrip(" *").endswith((":", "：")) else "$"

        groups: dict[str, Iterable[Iterable[str]]] = {
            "word": zip(tokens),
            "words": pairwise(["^", *tokens, ending]),
            "general": zip([*general, ending]),
            "generals": pairwise(["^", *general, ending]),
            "opening": [general[:2], general[:3]],
            "in order": pairwise(["^", *kinds, "$"]),
            "both": ((*pair, str(outsiders > 0)) for pair in combinations(sorted(set(kinds)), 2)),
            "impersonal": ((word, str(count)) for word in sorted(_TOPICS) for count in range(specifics.count(word))),
            "in topic": zip(word for word in topic if word.isupper() or word in (_NAME, _NUMBER)),
        }
        features = {" ".join((group, *parts)): 1.0 for group, found in groups.items() for parts in found}
        return features | {"outsiders": outsiders, "topics": sum(word in _TOPICS for word in general) / 2}


def _start_of_topic(general: list[str]) -> int:
    """Return where a clause like "I don't know who built it" turns to its topic, which says little about its label."""
    for at, word in enumerate(general[:_LONGEST_LEAD]):
        if (word == "ABOUT" or word in _TOPICS) and len(general) - at <= _LONGEST_TOPIC:
            lead = set(general[:at])
            if lead & {"UNKNOWN", "ASK"} or ("NOT" in lead and lead & {"KNOW", "TELL", "FIND", "INFORMATION"}):
                return at + 1
    return len(general)
