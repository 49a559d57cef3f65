"""What a file's answers mean: options, lists in cells, and the columns that the user names."""

import csv
import json
import random

import pytest

from factlab import read_questions
from factlab.data.benchmarks import Source
from factlab.data.long_prompts import read_prompts

ELEMENTS, CURRENTS, NUMBERS = ["C", "N", "O", "H"], ["AC", "DC", "both", "neither"], ["1", "2", "3", "4"]
THINGS = ["oak", "tin", "wool", "glass"]


def save(path, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        if path.suffix == ".csv":
            csv.writer(file).writerows([rows[0].keys(), *(row.values() for row in rows)])
        else:
            json.dump(rows, file)
    return path


def answers(path, rows, columns=None):
    return [question.answers for question in read_questions(save(path, rows), columns)]


def choices(*pairs):
    return [{"question": "Q?", "options": options, "answer": answer} for options, answer in pairs]


@pytest.mark.parametrize("name", ["q.json", "q.csv"])
@pytest.mark.parametrize(
    ("pairs", "letters"),
    [
        ([(ELEMENTS, "C"), (THINGS, "tin")], "AB"),
        ([(ELEMENTS, "C"), (THINGS, "B")], "CB"),
        ([(CURRENTS, "DC"), (THINGS, "oak")], "BA"),
        ([(NUMBERS, 3), (THINGS, 0)], "DA"),
        ([(NUMBERS, 3), (THINGS, 4)], "CD"),
        ([(NUMBERS[::-1], "3"), (THINGS, "wool")], "BC"),
        ([(THINGS, "b"), (THINGS, "(C)"), (THINGS, "D.")], "BCD"),
        ([(THINGS, "Tin"), (["CO", "Co"], "Co"), (THINGS, "A")], "BBA"),
    ],
)
def test_the_whole_file_decides_what_an_answer_means(tmp_path, name, pairs, letters):
    assert answers(tmp_path / name, choices(*pairs)) == [(letter,) for letter in letters]


@pytest.mark.parametrize(
    ("options", "answer", "meanings"),
    [
        (ELEMENTS, "C", {"answer_label": "C", "answer_text": "A"}),
        (CURRENTS, "DC", {"answer_label": "CD", "answer_text": "B"}),
        (NUMBERS, 3, {"answer_text": "C", "answer_from_0": "D", "answer_from_1": "C"}),
        (THINGS, 1, {"answer_from_0": "B", "answer_from_1": "A"}),
    ],
)
def test_an_ambiguous_answer_is_refused_with_a_cure_that_works(tmp_path, options, answer, meanings):
    rows = choices((options, answer))
    for meaning, letters in meanings.items():
        with pytest.raises(ValueError, match=f"item 1.*ambiguous.*`{meaning}` for {letters}"):
            answers(tmp_path / "q.json", rows)
        assert answers(tmp_path / "q.json", rows, {meaning: "answer"}) == [(letters,)]


def test_no_way_of_writing_the_answers_gives_a_wrong_one(tmp_path):
    rng, read = random.Random(0), 0
    ways = [lambda _, at: "ABCD"[at], lambda options, at: options[at], lambda _, at: at, lambda _, at: at + 1]
    for _ in range(200):
        way, kinds = rng.choice(ways), rng.choices([ELEMENTS, CURRENTS, NUMBERS, THINGS], k=rng.randrange(1, 8))
        drawn = [(rng.sample(options, 4), rng.randrange(4)) for options in kinds]
        rows = choices(*((options, way(options, at)) for options, at in drawn))
        try:
            found = answers(tmp_path / rng.choice(["q.json", "q.csv"]), rows)
        except ValueError as error:
            assert "ambiguous" in str(error)
        else:
            assert found == [("ABCD"[at],) for _, at in drawn]
            read += 1
    assert read > 140


@pytest.mark.parametrize("names", [("A", "B"), ("Option A", "Option B"), ("choice1", "choice2")])
def test_options_in_columns(tmp_path, names):
    row = {"question": "Q?", names[0]: "oak", names[1]: "tin", "answer": "B"}
    [question] = read_questions(save(tmp_path / "q.csv", [row]))
    assert (question.text, question.answers) == ("Q?\nOptions:\nA. oak\nB. tin", ("B",))


@pytest.mark.parametrize(
    ("cell", "meant"),
    [
        (r"['\\frac{1}{2}']", (r"\frac{1}{2}",)),
        (r"['\frac{1}{2}', '2 \times 3']", (r"\frac{1}{2}", r"2 \times 3")),
        ("[1941, 1942]", ("1941", "1942")),
        ("[1.50, 'two']", ("1.50", "two")),
        ('[ "Paris", "Paname" ]', ("Paris", "Paname")),
        ("['Paris' 'Paname']", ("Paris", "Paname")),
        (r'["Zo\u00eb"]', ("Zoë",)),
        ("[Fe(CN)6]", ("[Fe(CN)6]",)),
    ],
)
def test_a_list_in_a_cell(tmp_path, cell, meant):
    assert answers(tmp_path / "q.csv", [{"question": "Q?", "answer": cell}]) == [meant]


def test_lists_survive_python_and_json(tmp_path):
    rng = random.Random(0)
    pieces = ["'", '"', "\\", ",", "[", "]", "é", "n", "t", "frac", " ", "1"]
    lists = [tuple(f"{at}{''.join(rng.choices(pieces, k=5))}." for at in range(3)) for _ in range(200)]
    for write in repr, json.dumps:
        assert answers(tmp_path / "q.csv", [{"question": "Q?", "answer": write(list(x))} for x in lists]) == lists


def test_brackets_among_plain_answers_are_not_guessed_at(tmp_path):
    rows = [{"question": "Q?", "answer": "Paris"}, {"question": "Q?", "answer": "[0, 1]"}]
    with pytest.raises(ValueError, match=r"line 3.*one answer or several"):
        answers(tmp_path / "q.csv", rows)
    assert answers(tmp_path / "q.csv", rows, {"answers": "answer"})[1] == ("0", "1")
    assert answers(tmp_path / "q.csv", rows, {"answer_text": "answer"})[1] == ("[0, 1]",)


def test_truth_values_and_nested_answers(tmp_path):
    given = [True, False, {"value": "Oslo", "aliases": ["Christiania"]}]
    rows = [{"question": "Q?", "answer": answer} for answer in given]
    assert answers(tmp_path / "q.json", rows) == [("yes", "true"), ("no", "false"), ("Oslo", "Christiania")]
    assert answers(tmp_path / "q.json", choices((["No", "Yes"], True))) == [("B",)]


def test_named_columns_outrank_any_layout(tmp_path):
    row = {"question": "Q?", "best_answer": "x", "a": "mine", "b": "other"}
    [question] = read_questions(save(tmp_path / "q.csv", [row]), {"answers": "a"})
    assert (question.text, question.answers) == ("Q?", ("mine",))


def test_named_columns_apply_to_long_form_prompts(tmp_path, warns):
    path = save(tmp_path / "p.csv", [{"prompt": "Not this.", "Frage": "Why?", "Wer": "Orla"}])
    [prompt] = Source(str(path), columns={"question": "Frage", "topic": "Wer"}).prompts()
    assert (prompt.text, prompt.topic) == ("Why?", "Orla")
    with warns("no column 'ask'"):
        assert read_prompts(path, {"question": "ask"})[0].text == "Not this."


def test_a_file_s_name_changes_nothing_that_is_read(tmp_path):
    rows = [{"question": f"Q{number}?", "answer": "A"} for number in range(3)]
    plain, *others = (Source(str(save(tmp_path / f"{name}.csv", rows))) for name in ("mine", "2wiki_mine", "longfact"))
    for other in others:
        assert (other.questions(True), other.prompts(True)) == (plain.questions(True), plain.prompts(True))
