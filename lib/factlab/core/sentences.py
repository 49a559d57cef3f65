"""Sentence boundaries."""

import sentencex


def split_sentences(text: str) -> list[str]:
    return [sentence.strip() for sentence in sentencex.segment("en", text) if sentence.strip()]
