"""Cutting documents into passages, between sentences."""

import re
from collections.abc import Iterable, Iterator

from factlab.core.records import Passage
from factlab.core.sentences import split_sentences

IDEOGRAPHS = "\u3040-\u30ff\u3400-\u9fff"  # written without spaces, so each counts as a word
_WORD = re.compile(rf"[{IDEOGRAPHS}]|[^\s{IDEOGRAPHS}]+")


def split_text(text: str, max_words: int) -> list[str]:
    """Packs whole sentences up to the limit. Only a sentence that is itself over the limit is cut.

    Line breaks between sentences stay, since they end a heading, an item or a table.
    """
    if len(_WORD.findall(text)) <= max_words:
        return [text.strip()] if text.strip() else []
    packs: list[list[str]] = []
    room = done = 0
    for sentence in split_sentences(text):
        start = text.find(sentence, done)
        gap, done = "\n" * min(text.count("\n", done, start), 2) or " ", start + len(sentence)
        starts = [word.start() for word in _WORD.finditer(sentence)]
        for at in range(0, len(starts), max_words):
            size = min(max_words, len(starts) - at)
            if size > room:
                packs.append([])
                room = max_words
            end = starts[at + size] if at + size < len(starts) else None
            packs[-1].append(gap + sentence[starts[at] : end].strip())
            room -= size
    return ["".join(pack).strip() for pack in packs]


def split_passages(documents: Iterable[Passage], max_words: int) -> Iterator[Passage]:
    """Cut documents into passages. One that fits keeps its id, and a longer one gives `id#0`, `id#1` and so on."""
    for document in documents:
        parts = split_text(document.text, max_words)
        for number, part in enumerate(parts):
            name = document.id if len(parts) == 1 else f"{document.id}#{number}"
            yield Passage(name, document.title, part, document.file)
