"""Benchmarks whose rows nest their questions, or spread an answer over several fields, as plain rows."""

import json
import random
import re
from collections.abc import Iterator
from string import ascii_uppercase
from typing import Any

from factlab.data.fields import Row
from factlab.data.options import MEANINGS

# The names that an answer goes by. The first that a row has is used.
ANSWERS = (
    *("answers", "answer", "ground_truth", "answers_objects", "gold", "answerkey", "answer_key", "final_answer"),
    *("golden_answers", "possible_answers", "correct_answer", "target", *MEANINGS),
)
_WRONG_OPTION = re.compile(r"(incorrect_answer_|distractor)\d")


def with_answer(row: Row, fields: Row) -> Row:
    """Adds `fields` to a row. If they hold an answer, it takes the place of any that the row had."""
    replaced = () if fields.keys().isdisjoint(ANSWERS) else ANSWERS
    return {name: value for name, value in row.items() if name not in replaced} | fields


def plain_rows(row: Row) -> Iterator[Row]:
    """Gives one row for each question in `row`. A row of no known layout is given as it is."""
    if isinstance(row.get("examples"), list):  # ChemBench
        yield from map(_chembench, row["examples"])
    elif isinstance(row.get("questions"), list):  # IIRC, whose unanswerable questions are left out, as IRCoT does
        yield from (_iirc(row, asked) for asked in row["questions"] if asked["answer"]["type"] != "none")
    elif isinstance(row.get("paragraphs"), list) and "question" not in row and "title" in row:  # SQuAD
        asked = (each for paragraph in row["paragraphs"] for each in paragraph["qas"])
        yield from (each | {"title": row["title"]} for each in asked if not each.get("is_impossible"))
    elif isinstance(row.get("messages"), list):  # ReCrit's own. The profile's prompt says what format to use
        said = "\n\n".join(message["content"] for message in row["messages"] if message["role"] == "user")
        yield row | {"question": said.partition("\n\nFormat Requirements:")[0]}
    elif "correct_answer" in row and (wrong := [row[key] for key in row if _WRONG_OPTION.fullmatch(key)]):  # GPQA
        yield with_answer(row, _shuffled(row.get("question"), [row["correct_answer"]], wrong))
    elif "best_answer" in row:  # TruthfulQA
        others = row.get("correct_answers") or []
        yield row | {"answers": [row["best_answer"], *(others.split(";") if isinstance(others, str) else others)]}
    elif "final_answer" in row and isinstance(row.get("context"), str):  # OlympiadBench
        yield row | {"question": f"{row['context']}\n\n{row['question']}"}
    elif "choices" in row and str(row.get("gold")).isdigit():  # ARC, as MosaicML saved it
        question = str(row.get("question") or row["query"]).removeprefix("Question: ")
        yield row | {"question": question}
    else:
        yield row


def _chembench(example: Row) -> Row:
    """Leaves out ChemBench's own ids, which repeat."""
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
    """Puts the options in an order that depends only on the question."""
    options = random.Random(str(question)).sample(right + wrong, len(right + wrong))
    return {
        "options": options,
        "answer_label": "".join(x for x, option in zip(ascii_uppercase, options, strict=False) if option in right),
    }


def _decoded(value: Any) -> Any:
    return json.loads(value) if isinstance(value, str) and value.lstrip()[:1] in ("[", "{") else value
