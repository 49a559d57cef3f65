"""Text as a sequence of terms: words, values and the marks between them."""

import re
from collections.abc import Iterator
from dataclasses import replace
from difflib import SequenceMatcher
from typing import Literal, NamedTuple

from anyascii import anyascii

from factlab.core.words import FUNCTION_WORDS, HAN, stem
from factlab.judges.values import Value, values


class Term(NamedTuple):
    kind: Literal["word", "character", "value", "function", "mark"]  # a character, of a script without spaces
    key: str  # equal for two spellings of one word
    text: str
    value: Value | None = None

    @property
    def has_content(self) -> bool:
        return self.kind not in ("function", "mark")

    @property
    def is_name(self) -> bool:
        return self.kind == "word" and self.text[0].isupper()

    @property
    def is_adverb(self) -> bool:
        return len(self.text) > 6 and self.text.endswith("ly")

    def states(self, gold: "Term") -> bool:
        """Tell whether this is the gold answer's term. Either of two values may leave out its unit."""
        if self.text.rstrip(".") == gold.text.rstrip("."):  # V. may be a numeral or an initial
            return True
        if not self.value:
            is_cut_short = gold.is_name and gold.text.startswith(self.text) and not gold.text.endswith("s")
            return self.has_content and self.key == gold.key and not is_cut_short  # Titan has the stem of Titanic
        if not gold.value:
            return gold.key in keys(self.text)  # the month of a date, say
        if self.value.covers(gold.value):
            return True
        lacks_unit = not _NO_UNIT.isdisjoint((self.value.unit, gold.value.unit))
        return lacks_unit and replace(self.value, unit=gold.value.unit).covers(gold.value)

    def is_vaguer(self, gold: "Term") -> bool:
        """Tell whether this date is right as far as it goes, as 1952 is for 20 October 1952."""
        if not (self.value and gold.value) or self.states(gold):
            return False
        return gold.value.covers(self.value) and (bool(self.value.date) or gold.value.kind == "decade")

    def misspells(self, gold: "Term") -> bool:
        is_close = self.kind == gold.kind == "word" and len(gold.key) > 4 and abs(len(gold.key) - len(self.key)) <= 1
        return is_close and SequenceMatcher(None, gold.key, self.key).ratio() > 0.85


_UNSPACED = f"{HAN}\u3040-\u30ff\uac00-\ud7af"
_MARKS = {
    "or": "or vs versus 或者 或 还是 oder ou или",
    "and": "and & 以及 和 与",
    "not": "not n't cannot never neither nor except unlike 不是 并非 而非 nicht не",
    ",": ", 、 ( ) — :",
    ".": ". 。 ; ? !",
    "/": "/ |",
}
_MARK_OF = {form: mark for mark, forms in _MARKS.items() for form in forms.split()} | {"\n": "."}
_NO_UNIT = {"", "degree", "degrees"}
_SAME_AS = {"st": "saint", "mt": "mount", "usa": "us", "junior": "jr", "senior": "sr", "bce": "bc"}
_ROMAN = {
    tens + ones: 10.0 * ten + one
    for ten, tens in enumerate(["", "X", "XX", "XXX", "XL", "L", "LX", "LXX", "LXXX", "XC"])
    for one, ones in enumerate(["", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX"])
}
_TOKEN = re.compile(
    rf"""(?P<contrast>(?i:(?:rather|other)\ than|instead\ of|any(?:thing|one|where)\ but))
    | {"|".join(form for form in _MARK_OF if re.match(f"[{HAN}].", form))} | n't\b | [,、()—:。;?!/|&\n.]
    | (?P<function>[的是了在为年"“”] | 's\b | I(?='|\ (?:think|believe|guess|am)\b))
    | (?P<character>[{_UNSPACED}])
    | (?:[A-Za-z]\.){{2,6}} | (?:[A-Z]|Mrs?|Dr|St|Jr|Sr|Mt)\.(?=\ )  # abbreviations
    | [A-Z]{{1,2}}(?:[+#♯♭]{{1,2}}|[-−](?!\w))  # C++ and O-
    | (?:[^\W{_UNSPACED}](?!'t\b))+""",
    re.VERBOSE,
)
_GLUED = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z])|(?<=[a-z]{3})\d\d?\b")  # run-on words, and a footnote's number
_SHORT_YEARS = re.compile(r"\b(\d\d)(\d\d)[-–](1[3-9]|[2-9]\d|0\d)\b(?![-/])")  # 1952-53


def terms(text: str) -> list[Term]:
    text = _SHORT_YEARS.sub(r"\1\2-\1\3", _GLUED.sub(" ", text))
    found: list[Term] = []
    at = 0
    for value in values(text):
        between = text[at : value.start]
        is_range = at and between.strip() in ("-", "–")
        found += [Term("mark", "and", "-")] if is_range else _words(between)
        found.append(Term("value", f"{value.amount} {value.date}", text[value.start : value.end], value))
        at = value.end
    return [*found, *_words(text[at:])]


def keys(text: str) -> set[str]:
    return {term.key for term in _words(text)}


def _words(text: str) -> Iterator[Term]:
    follows_word = False
    for match in _TOKEN.finditer(text):
        term = _term(match, follows_word)
        follows_word = term.kind == "word"
        yield term


def _term(match: re.Match[str], follows_word: bool) -> Term:
    written = match[0]
    if match["contrast"] or written.lower() in _MARK_OF:
        return Term("mark", _MARK_OF.get(written.lower(), "not"), written)
    if match["function"] or match["character"]:
        return Term("function" if match["function"] else "character", written, written)
    numeral = _ROMAN.get(written.upper() if written.islower() and len(written) > 1 else written)
    if numeral and (follows_word or len(written) > 1):
        return Term("value", f"{numeral} None", written, Value("number", numeral))
    word = anyascii(written).lower().replace(".", "") or written
    is_label = written.isupper() and (len(written) > 1 or follows_word)  # US, Vitamin A
    if word in FUNCTION_WORDS and not is_label:
        return Term("function", word, written)
    return Term("word", stem(re.sub("(?<=[aou])e(?=..)", "", _SAME_AS.get(word, word))), written)  # Muenchen, München
