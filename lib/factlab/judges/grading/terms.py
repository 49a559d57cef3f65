"""Text as a sequence of terms: words, values and the marks between them."""

import re
from collections.abc import Iterator
from dataclasses import replace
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


_UNSPACED = f"{HAN}\u3040-\u30ff\uac00-\ud7af"
_MARKS = {
    "or": "or 或者 或 还是 oder ou или",
    "and": "and & 以及 和 与",
    "not": "not n't cannot never neither nor except unlike 不是 并非 而非 nicht не",
    ",": ", 、 ( ) — :",
    ".": ". 。 ; ? !",
    "/": "/ |",
}
_MARK_OF = {form: mark for mark, forms in _MARKS.items() for form in forms.split()} | {"\n": "."}
_SAME_AS = {"st": "saint", "mt": "mount", "usa": "us", "junior": "jr", "senior": "sr"}
_ROMAN = {
    tens + ones: 10 * ten + one
    for ten, tens in enumerate(["", "X", "XX", "XXX", "XL", "L", "LX", "LXX", "LXXX", "XC"])
    for one, ones in enumerate(["", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX"])
}
_TOKEN = re.compile(
    rf"""(?P<contrast>(?i:(?:rather|other)\ than|instead\ of|any(?:thing|one|where)\ but))
    | {"|".join(form for form in _MARK_OF if len(form) > 1 and re.match(f"[{HAN}]", form))} | n't\b
    | (?P<character>[{_UNSPACED}])
    | (?:[A-Za-z]\.){{2,6}} | (?:[A-HJ-Z]|Mrs?|Dr|St|Jr|Mt)\.(?=\ )  # abbreviations
    | [A-Z]{{1,2}}(?:[+#♯♭]{{1,2}}|[-−](?!\w))  # C++ and O-
    | (?:[^\W{_UNSPACED}](?!'t\b))+(?:'s\b)? | [,、()—:.。;?!/|&\n]""",
    re.VERBOSE,
)
_GLUED = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z])|(?<=[a-z]{3})\d\d?\b")  # run-on words, and a footnote's number
_SHORT_YEARS = re.compile(r"\b(\d\d)(\d\d)[-–](\d\d)\b(?![-/])")  # 1952-53


def terms(text: str) -> list[Term]:
    text = _SHORT_YEARS.sub(r"\1\2-\1\3", _GLUED.sub(" ", text))
    found: list[Term] = []
    at = 0
    for value in values(text):
        between, written = text[at : value.start], text[value.start : value.end]
        found += _words("&" if at and between.strip() in ("-", "–") else between)
        found.append(Term("value", f"{value.amount} {value.date}", written, value))
        at = value.end
    return [*found, *_words(text[at:])]


def keys(text: str) -> set[str]:
    return {term.key for term in _words(text)}


def _words(text: str) -> Iterator[Term]:
    follows_word = False
    for match in _TOKEN.finditer(text):
        written = match[0].removesuffix("'s")
        is_pronoun = written == "I" and (not follows_word or re.match("'| (?:think|believe|guess|am)", text[match.end() :][:9]))
        is_numeral = written.upper() in _ROMAN and written not in ("i", "x", "v", "l", "L", "Li", "Xi") and not is_pronoun
        if match["contrast"] or written.lower() in _MARK_OF:
            term = Term("mark", _MARK_OF.get(written.lower(), "not"), written)
        elif match["character"]:
            term = Term("function" if written in "的是了在为年" else "character", written, written)
        elif is_numeral:
            term = Term("value", f"{float(_ROMAN[written.upper()])} None", written, Value("number", _ROMAN[written.upper()]))
        else:
            word = anyascii(written).lower().replace(".", "") or written
            is_label = written.isupper() and (len(written) > 1 or (written == "A" and follows_word))  # US, Vitamin A
            if word in FUNCTION_WORDS and not is_label:
                term = Term("function", word, written)
            else:
                term = Term("word", stem(re.sub("(?<=[aou])e(?=..)", "", _SAME_AS.get(word, word))), written)
        follows_word = term.kind == "word"
        yield term


def states(said: Term, gold: Term) -> bool:
    """Tell whether a term of the reply is this term of the gold answer. Either may leave out its unit."""
    if not (said.value and gold.value):
        return said.kind == gold.kind and said.key == gold.key or bool(said.value) and gold.key in keys(said.text)
    if {said.value.unit, gold.value.unit} & {"", "degree", "degrees"}:
        return said.value.covers(gold.value) or replace(said.value, unit=gold.value.unit).covers(gold.value)
    return said.value.covers(gold.value)


def is_vaguer(said: Term, gold: Term) -> bool:
    """Tell whether a date is right as far as it goes, as 1952 is for 20 October 1952."""
    return bool(said.value and gold.value and said.value.date and gold.value.covers(said.value)) and not states(said, gold)
