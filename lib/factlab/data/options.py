"""Multiple choice: a row's options, and which of them its answer means."""

import ast
import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from string import ascii_uppercase
from typing import Any

from factlab.data.answers import is_bare_list, is_quoted_list, items_of
from factlab.data.fields import Cell, Row, as_text

OPTIONS = ("options", "choices")
_OPTION_COLUMN = re.compile(r"(?:(?:option|choice)_?|answer_)?([a-r])|(?:option|choice)_?(\d\d?)")
_LETTERS = re.compile(r"[A-Z](?:[ ,;]*[A-Z])*|\(?[A-Za-z][.)]?")


@dataclass(frozen=True)
class Choice:
    """A multiple-choice row, before it is known what its answers mean."""

    place: str
    options: dict[str, str]  # from label to text
    answers: list[str]
    column: str  # which holds the answers
    may_be_position: bool  # true if the options have no labels of their own, and the answer is not quoted text

    def listing(self) -> str:
        lines = (f"{letter}. {text}" for letter, text in zip(ascii_uppercase, self.options.values(), strict=False))
        return "\n".join(["Options:", *lines])


def options_of(row: Row, place: str) -> list[Any] | dict[Any, Any] | str:
    """Finds a row's options: in one field, or in columns such as `A` and `B`. Text is a line that lists them."""
    given = next((row[name] for name in OPTIONS if row.get(name)), None)
    if given is None:
        return _option_columns(row, place)
    if is_quoted_list(given) or is_bare_list(given):
        return items_of(given, place)
    if isinstance(given, str) and given.lstrip().startswith(("{", "[")):
        for decode in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError):
                return decode(given.strip())
        raise ValueError(f"""{place}: cannot read the options; write them as ["one", "another"]""")
    return given if isinstance(given, list | dict) else as_text(given, place)


def _option_columns(row: Row, place: str) -> list[str] | dict[str, str]:
    found = {name: match[1] or match[2] for name in row if (match := _OPTION_COLUMN.fullmatch(name))}
    if not any(labels <= set(found.values()) for labels in ({"a", "b"}, {"1", "2"})):
        return []
    texts = {label.upper(): as_text(row[name], place) for name, label in found.items()}
    if {"1", "2"} <= texts.keys():
        return [texts[label] for label in sorted(filter(str.isdigit, texts), key=int) if texts[label]]
    letters = ascii_uppercase[: next((at for at, letter in enumerate(ascii_uppercase) if letter not in texts), None)]
    return {letter: texts[letter] for letter in letters if texts[letter]}


def choice_of(options: list[Any] | dict[Any, Any], given: Any, answers: list[str], column: str, place: str) -> Choice:
    """`given` is the answer as the file has it, and `answers` its texts."""
    if isinstance(options, list) and all(isinstance(each, dict) and {"label", "text"} <= set(each) for each in options):
        options = {each["label"]: each["text"] for each in options}
    elif isinstance(options, dict) and {"label", "text"} <= options.keys():
        options = dict(zip(options["label"], options["text"], strict=False))
    if len(options) > len(ascii_uppercase):
        raise ValueError(f"{place}: there are more options than letters")
    pairs = options.items() if isinstance(options, dict) else zip(ascii_uppercase, options, strict=False)
    labelled = {str(label): as_text(text, place) for label, text in pairs}
    if isinstance(given, bool):
        answers = [text for text in labelled.values() if text.casefold() in answers] or answers
    is_quoted = isinstance(given, str) and not isinstance(given, Cell)
    return Choice(place, labelled, answers, column, isinstance(options, list) and not is_quoted)


def _by_label(answer: str, options: dict[str, str]) -> list[int]:
    """Several letters, such as `BD`, are all to be chosen. One letter may be typed as `b`, `(B)` or `B.`."""
    labels, named = list(options), [answer]
    if answer not in labels and _LETTERS.fullmatch(answer):
        named = re.findall("[A-Z]", answer.upper())
    is_valid = set(named) <= set(labels) and len(set(named)) == len(named)
    return sorted(map(labels.index, named)) if is_valid else []


def _by_text(answer: str, options: dict[str, str]) -> list[int]:
    """Case counts only where it tells two options apart, as with `CO` and `Co`."""
    texts = list(options.values())
    exact = [at for at, text in enumerate(texts) if text == answer]
    alike = [at for at, text in enumerate(texts) if text.casefold() == answer.casefold() and len(text) > 1]
    return exact[-1:] or (alike if len(alike) == 1 else [])


def _by_position(first: int) -> Callable[[str, dict[str, str]], list[int]]:
    return lambda answer, options: [at for at in range(len(options)) if answer.removesuffix(".0") == str(at + first)]


# What an answer may mean. A column with one of these names says so itself.
MEANINGS: dict[str, Callable[[str, dict[str, str]], list[int]]] = {
    "answer_label": _by_label,
    "answer_text": _by_text,
    "answer_from_0": _by_position(0),
    "answer_from_1": _by_position(1),
}
_Letters = tuple[str, ...]


def right_letters(choices: Sequence[Choice]) -> list[_Letters]:
    """Gives each row's answers as letters, under the one meaning that fits every row of the file."""
    read = {meaning: [_letters(choice, meaning) for choice in choices] for meaning in MEANINGS}
    fitting = [meaning for meaning in MEANINGS if all(read[meaning])]
    names = [meaning for meaning in fitting if meaning in ("answer_label", "answer_text")]
    if names and not any(choice.may_be_position for choice in choices):
        fitting = names
    if "answer_from_0" in fitting and all(choice.column == "gold" and choice.may_be_position for choice in choices):
        fitting = ["answer_from_0"]  # as evaluation harnesses save it
    if not fitting:
        if all(label or text for label, text in zip(read["answer_label"], read["answer_text"], strict=True)):
            fitting = ["answer_label", "answer_text"]  # a file that mixes the two
        else:
            odd = choices[max(read.values(), key=lambda found: sum(map(bool, found))).index(())]
            raise ValueError(
                f"{odd.place}: the answer {', '.join(odd.answers)!r} is neither an option nor an option's label, "
                f"nor a position as in the other rows. The options are {odd.options}"
            )
    return [_agreed(choice, {meaning: read[meaning][at] for meaning in fitting}) for at, choice in enumerate(choices)]


def _letters(choice: Choice, meaning: str) -> _Letters:
    """Gives nothing if the meaning does not fit every answer of the row."""
    find = MEANINGS.get(choice.column, MEANINGS[meaning])
    found = ["".join(ascii_uppercase[at] for at in find(answer, choice.options)) for answer in choice.answers]
    return tuple(dict.fromkeys(found)) if all(found) else ()


def _agreed(choice: Choice, readings: dict[str, _Letters]) -> _Letters:
    readings = {meaning: letters for meaning, letters in readings.items() if letters}
    if len(set(readings.values())) > 1:
        cures = ", or ".join(f"`{meaning}` for {'/'.join(letters)}" for meaning, letters in readings.items())
        raise ValueError(
            f"{choice.place}: the answer {', '.join(choice.answers)!r} is ambiguous, and the other rows do not "
            f"settle which option it means. Rename its column, in the file or with `columns`: {cures}"
        )
    return next(iter(readings.values()))
