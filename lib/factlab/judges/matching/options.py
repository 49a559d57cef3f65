"""Multiple choice, where an answer is a set of letters."""

import re

from factlab.core.words import words

_LABEL = re.compile(r"(?<!\S)\(?([A-Z])[.):] ")
_GOLD = re.compile(r"\(?[A-Z]\)?(?:(?:, ?| | and )?\(?[A-Z]\)?){0,25}\.?")
_NOT_AN_OPTION = re.compile(
    r"\b[AI] (?!(?:and|or|is)\b)(?=[a-z])|\bI'|\b[Nn]ot \(?[A-Z]\b|\b[A-Z]\)? (?:is|are) (?:not|wrong|incorrect)"
)


def listed_options(question: str) -> dict[str, str]:
    """Return the options of a question, by letter. There are none unless they run A, B and so on."""
    _, *parts = _LABEL.split(question)
    options: dict[str, str] = {}
    for letter, text in zip(parts[::2], parts[1::2], strict=True):
        if letter == "A" and len(options) < 2:
            options = {}
        if ord(letter) - ord("A") == len(options):
            options[letter] = text.strip().partition("\n")[0]
    return options if len(options) > 1 else {}


def gold_letters(answer: str, options: dict[str, str]) -> frozenset[str]:
    """Return the letters of a gold answer; none if it is a word or an abbreviation."""
    letters = re.findall("[A-Z]", answer) if _GOLD.fullmatch(answer.strip()) else []
    allowed = options or ("ABCDEFGHIJ" if letters == sorted(letters) else "ABCDE")
    return frozenset(letters if len(set(letters)) == len(letters) and set(letters) <= set(allowed) else ())


def chosen_letters(reply: str, options: dict[str, str]) -> frozenset[str] | None:
    """Return the options that a reply picks, by letter or by their text. Alternatives ("A or B") pick none."""
    by_text = [letter for letter, text in options.items() if words(text) == words(reply)]
    if by_text and len(reply.strip()) > 1:
        return frozenset(by_text)
    if re.fullmatch(r"\W*(?:[a-j](?:\W+|\W+and\W+))*[a-j]\W*", reply):
        reply = reply.upper().replace("AND", ",")
    for letter, text in options.items():
        reply = reply.replace(text, " ") if len(text) > 1 and re.search(rf"\b{letter}\b", reply) else reply
    allowed = "".join(options) or "A-J"
    runs = re.findall(rf"(?<![A-Za-z])[{allowed}]+(?![A-Za-z])", _NOT_AN_OPTION.sub(" ", reply))
    if not runs:
        said = f" {' '.join(words(reply))} "
        named = [letter for letter, text in options.items() if words(text) and f" {' '.join(words(text))} " in said]
        runs = [] if " not " in said else named
    if len(set(runs)) > 1 and re.search(r"\bor\b|或", reply):
        return frozenset()
    return frozenset("".join(runs)) or None
