"""The terms that BM25 matches. An index answers only to the terms of the format that it was written in."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

import Stemmer
from anyascii import anyascii
from bm25s.stopwords import STOPWORDS_EN

from factlab.knowledge.passages import IDEOGRAPHS

_STOPWORDS = frozenset(STOPWORDS_EN)
_PAIRED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\uac00-\ud7a3"  # Thai, Lao, Burmese, Khmer and Korean
_INDIC = "\u0900-\u0963\u0966-\u0dff"  # whose vowel signs are no letters to `re`
_WORD = re.compile(
    rf"[{IDEOGRAPHS}]|[{_PAIRED}]+|[{_INDIC}]+|[a-z](?:\+\+|#)(?![a-z])|[^\W_{IDEOGRAPHS}{_PAIRED}{_INDIC}]+"
)
_RUN = re.compile(f"[{_PAIRED}]")
_MARK = re.compile("(?!(?<=и)\u0306)[\u0300-\u036f\u0591-\u05bd\u064b-\u065f\xad]")  # й is a letter of its own
_LATIN = re.compile("[\xe0-\xf6\xf8-\u024f]")  # letters such as ł and ø, which have no accent to take off
_THOUSANDS = re.compile(r",(?<=\d,)(?=\d{3}(?!\d))")
_INITIALS = re.compile(r"\b[a-z](?:\.[a-z]\b)+")
_LETTER_A = re.compile(r" (?<=\w )(?:A\b|a\b(?![ -][^ ]))")  # as in "vitamin A", where it is no article
_FORMAT_1_WORD = re.compile(rf"[{IDEOGRAPHS}]|[^\W_{IDEOGRAPHS}]+")


def terms_of(texts: Iterable[str]) -> Iterator[list[str]]:
    """Gives each text's stems, without case, accents or stop words. A text of stop words alone keeps them."""
    english, russian = (Stemmer.Stemmer(name, 1 << 18) for name in ("english", "russian"))  # not safe to share
    for text in texts:
        plain = _THOUSANDS.sub("", _folded(text))
        words = _WORD.findall(plain)
        words = [word for word in words if word not in _STOPWORDS] or words
        words += [initials.replace(".", "") for initials in _INITIALS.findall(plain)]
        words += ["a" for _ in _LETTER_A.findall(text)]
        if not plain.isascii():
            words = russian.stemWords([piece for word in words for piece in _pieces(word)])
        yield english.stemWords(words)


def _folded(text: str) -> str:
    if text.isascii():
        return text.lower()
    unmarked = _MARK.sub("", unicodedata.normalize("NFKD", text).casefold())
    return _LATIN.sub(lambda letter: anyascii(letter[0]).lower(), unicodedata.normalize("NFC", unmarked))


def _pieces(word: str) -> list[str]:
    """Where a script joins words or their endings, gives the first character of a run and each pair in it."""
    return [word[0], *(word[at : at + 2] for at in range(len(word) - 1))] if _RUN.match(word) else [word]


def format_1_terms_of(texts: Iterable[str]) -> Iterator[list[str]]:
    stemmer = Stemmer.Stemmer("english")
    for text in texts:
        words = _FORMAT_1_WORD.findall(re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text)).casefold())
        yield stemmer.stemWords([word for word in words if word not in _STOPWORDS] or words)
