"""Benchmarks whose rows nest their questions, or spread an answer over several fields, as plain rows."""

import json
import random
import re
from collections.abc import Iterator
from string import ascii_uppercase
from typing import Any

from factlab.data.rows import Row

_WRONG_OPTION = re.compile(r"(incorrect_answer_|distractor)\d")
_OPTION_LETTERS = re.compile(r"[A-Z](?:[ ,;]*[A-Z])*")


def plain_rows(row: Row) -> Iterator[Row]:
    if isinstance(row.get("examples"), list):  # ChemBench
        yield from map(_chembench, row["examples"])
    elif isinstance(row.get("questions"), list):  # IIRC, whose unanswerable questions are left out, as IRCoT does
        yield from (_iirc(row, asked) for asked in row["questions"] if asked["answer"]["type"] != "none")
    elif isinstance(row.get("messages"), list):  # ReCrit's own. The profile's prompt says what format to use
        asked = "\n\n".join(message["content"] for message in row["messages"] if message["role"] == "user")
        yield row | {"question": asked.partition("\n\nFormat Requirements:")[0]}
    elif "correct_answer" in row and (wrong := [row[key] for key in row if _WRONG_OPTION.fullmatch(key)]):  # GPQA
        yield row | _shuffled(row.get("question"), [row["correct_answer"]], wrong)
    elif "best_answer" in row:  # TruthfulQA
        others = row.get("correct_answers") or []
        yield row | {"answers": [row["best_answer"], *(others.split(";") if isinstance(others, str) else others)]}
    elif "final_answer" in row and isinstance(row.get("context"), str):  # OlympiadBench
        yield row | {"question": f"{row['context']}\n\n{row['question']}"}
    elif "choices" in row and str(row.get("gold")).isdigit():  # ARC, as MosaicML saved it
        question = str(row.get("query") or row["question"]).removeprefix("Question: ")
        yield row | {"question": question, "answers": ascii_uppercase[int(row["gold"])]}
    else:
        yield row


def _chembench(example: Row) -> Row:
    """Its own ids repeat, so it is numbered."""
    plain = {"question": example["input"], "canary": True}
    if not (scores := _decoded(example.get("target_scores"))):
        return plain | {"answers": example["target"]}
    right = [option for option, score in scores.items() if float(score)]
    return plain | _shuffled(example["input"], right, [option for option in scores if option not in right])


def _iirc(article: Row, asked: Row) -> Row:
    answer = asked["answer"]
    spans = ", ".join(span["text"] for span in answer.get("answer_spans") or ())
    question = f"{asked['question']} (This is about {article['title']}.)"
    return {"id": asked.get("qid"), "question": question, "answers": spans or answer["answer_value"]}


def _shuffled(question: Any, right: list[str], wrong: list[str]) -> Row:
    options = random.Random(str(question)).sample(right + wrong, len(right + wrong))
    return {
        "options": options,
        "answers": "".join(x for x, option in zip(ascii_uppercase, options, strict=False) if option in right),
    }


def _decoded(value: Any) -> Any:
    return json.loads(value) if isinstance(value, str) and value.lstrip()[:1] in ("[", "{") else value


def with_options(question: str, given: Any, answers: list[str]) -> tuple[str, list[str]]:
    """The question with its options listed by letter, and the answers as letters."""
    if isinstance(given := _decoded(given), str):  # already lettered, on one line
        return f"{question}\n{given}", answers
    if isinstance(given, dict):
        labelled = dict(zip(given["label"], given["text"], strict=True)) if "label" in given else given
    else:
        labelled = dict(zip(ascii_uppercase, given, strict=False))
    if len(given) > len(ascii_uppercase):
        raise ValueError("there are more options than letters")
    letter_of = dict(zip(labelled, ascii_uppercase, strict=False))
    by_text = {str(text).strip(): letter_of[label] for label, text in labelled.items()}

    def lettered(answer: str) -> str:
        labels = re.findall("[A-Z]", answer) if _OPTION_LETTERS.fullmatch(answer) else [answer]
        if all(label in letter_of for label in labels):
            return "".join(sorted(letter_of[label] for label in labels))
        if answer not in by_text:
            raise ValueError(f"the answer {answer!r} is neither an option nor an option's label")
        return by_text[answer]

    lines = (f"{letter_of[label]}. {str(text).strip()}" for label, text in labelled.items())
    return "\n".join([question, "Options:", *lines]), list(map(lettered, answers))
