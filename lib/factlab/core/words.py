"""Words, as the judges compare them."""

import re
import string
import threading
import unicodedata

import Stemmer


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


FUNCTION_WORDS = word_set(
    """a an the this that these those and or but also as at by for from in into of on onto to with within about than
    then so such i me my we us our you your he him his she her it its they them their who whom whose which what when
    where how there here be am is are was were been being do does did have has had having will would can could s
    de la le el"""
)

HAN = "\u3400-\u9fff"
_WORD = re.compile(rf"[{HAN}]|\d+(?:\.\d+)?|[^\W\d_{HAN}]+")
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}(?!\d))")
_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_local = threading.local()  # a stemmer must not be shared between threads


def unaccented(text: str) -> str:
    """Return the text with no accents and no full-width forms."""
    return "".join(char for char in unicodedata.normalize("NFKD", text) if not unicodedata.combining(char))


def words(text: str) -> list[str]:
    """Runs of letters, numbers, and single Chinese characters."""
    return _WORD.findall(_THOUSANDS.sub("", unaccented(text).casefold()))


def stem(word: str) -> str:
    if not hasattr(_local, "stemmer"):
        _local.stemmer = Stemmer.Stemmer("english")
    return _local.stemmer.stemWord(word)


def content_words(text: str) -> set[str]:
    return {stem(word) for word in words(text) if word not in FUNCTION_WORDS}


def normalise(text: str) -> str:
    """Lower-case a text and drop its punctuation and articles, as SQuAD does."""
    return " ".join(re.sub(r"\b(a|an|the)\b", " ", text.lower().translate(_NO_PUNCTUATION)).split())
