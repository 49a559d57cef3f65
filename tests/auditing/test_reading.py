import json

import pandas as pd
import pytest

from factlab import Passage
from factlab.auditing.answers import FIELDS, Answer, read_answers
from factlab.core.paths import home

TEXT = 'It opened in 1958, they say.\n\n- "Orla" is its name; é'
OWN = ["One, and 'two'.", 'Three\n"four".']


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.xlsx", "a.json", "a.jsonl", "a.parquet"])
def test_every_format_gives_the_same_answer(name, tmp_path):
    table, path = pd.DataFrame([{"ID": "007", "Prompt": "When?", "Response": TEXT, "contexts": OWN}]), tmp_path / name
    {
        ".csv": lambda: table.to_csv(path, index=False),
        ".tsv": lambda: table.to_csv(path, index=False, sep="\t"),
        ".xlsx": lambda: table.to_excel(path, index=False),
        ".json": lambda: table.to_json(path, orient="records", indent=1),
        ".jsonl": lambda: table.to_json(path, orient="records", lines=True),
        ".parquet": lambda: table.to_parquet(path),
    }[path.suffix]()
    passages = Passage("1", "", OWN[0]), Passage("2", "", OWN[1])
    assert list(read_answers(path)) == [Answer("007", TEXT, "When?", "", passages)]


OBJECTS = [{"title": "Dam", "text": "It's high.", "file": "dams.pdf"}, {"page_content": "Low.", "source": "b.md"}]


@pytest.mark.parametrize(
    "given, expected",
    [
        ("[1] A text.", [("", "[1] A text.", "")]),
        ("{not} an object", [("", "{not} an object", "")]),
        ('["A.", " ", "B."]', [("", "A.", ""), ("", "B.", "")]),
        *[
            (form, [("Dam", "It's high.", "dams.pdf"), ("", "Low.", "b.md")])
            for form in (OBJECTS, json.dumps(OBJECTS), str(OBJECTS))
        ],
        (OBJECTS[0], [("Dam", "It's high.", "dams.pdf")]),
        *[(nothing, []) for nothing in (None, "", "[]", [])],
    ],
)
def test_the_forms_of_passages(given, expected, desk):
    (answer,) = read_answers(desk.write("a.jsonl", [{"answer": "A.", "sources": given}]))
    assert [(each.title, each.text, each.file) for each in answer.passages] == expected


def test_named_columns_outrank_the_usual_ones_and_may_be_left_out(desk):
    path = desk.write("a.csv", "id,Meine Antwort,answer,sources\n1,A.,gold,a.pdf\n1,B.,gold,b.pdf\n")
    found = read_answers(path, {"answer": "Meine Antwort", "id": "", "passages": ""})
    assert list(found) == [Answer("1", "A."), Answer("2", "B.")]


def test_a_folder_gives_each_file_s_raw_markdown(desk, warns):
    for name in ("in/b.md", "in/deep/a.TXT", "in/.hidden.md", "in/picture.png"):
        desk.write(name, "# Title\n\n- One\n")
    with warns("1 passed over, such as picture.png"):
        found = list(read_answers(desk.folder / "in"))
    assert found == [Answer("b.md", "# Title\n\n- One"), Answer("deep/a.TXT", "# Title\n\n- One")]
    assert list(read_answers(desk.folder / "in" / "b.md")) == found[:1]


@pytest.mark.parametrize(
    "name, content, options, message",
    [
        ("a.csv", "", [], "is empty"),
        ("a.csv", "answer,context\n", [], "holds no answers"),
        ("a.json", "[]", [], "holds no answers"),
        ("a.md", " \n", [], "only blank ones"),
        ("a.csv", "Antwort,context\nA.,B.\n", [], "no header with a column named one of answer, response"),
        ("a.csv", "answer,response,context\nA.,B.,C.\n", [], "line 2.*answer or response.*--columns answer=response"),
        ("a.csv", "answer,context,sources\nA.,B.,C.\n", [], "context or sources"),
        ("a.csv", "answer\nA.\n", [], "nothing to check the answers against"),
        ("a.csv", "answer,context\nA.,[]\n", [], "nothing to check the answers against"),
        ("a.csv", "id,answer,context\n1,A.,B.\n1,C.,D.\n", [], "line 3: the id '1' is used twice"),
        ("a.csv", "answer,context\nA.,[{'text'\n", [], "line 2: the passages begin like JSON"),
        ("a.csv", "answer,context\nA.,B.\n", ["--columns", "question=Frage"], "no field named frage"),
        ("a.csv", "answer,context\nA.,B.\n", ["--columns", "reply=answer"], "may name the fields answer, id"),
        ("a.csv", "answer,context\nA.,B.\n", ["--columns", "answer="], "needs the name of a column"),
        ("a.csv", "answer\nA.\n", ["--corpus", "absent.pdf"], "there is no file absent.pdf"),
        ("a.csv", "answer,context\nA.,B.\n", ["--profile", "smal"], "did you mean 'small'"),
        ("a.jsonl", [{"answer": ["A."], "context": "B."}], [], "line 1: expected text"),
        ("a.jsonl", [{"answer": "A.", "context": [{"url": "B."}]}], [], "line 1, passage 1: no field named text"),
        ("a.jsonl", [{"answer": "A" * 200_001, "context": "B."}], [], "over 200,000 characters"),
        ("a.csv", "answer,context\n" + "A.,B.\n" * 10_001, [], "over 10,000 answers"),
        ("a.md", "A.", ["--columns", "answer=text"], "has no columns"),
        ("a.pdf", "A.", [], "cannot read '.pdf' files"),
        ("docs/a.md", "A.", ["--corpus", "docs"], "the answers .* would be read as part of the corpus"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_input_is_refused_before_anything_is_judged_or_written(name, content, options, message, desk):
    with pytest.raises(SystemExit, match=message):
        desk.audit(desk.write(name, content), *options)
    assert not desk.calls and not desk.out.exists()


def test_the_docs_list_the_columns():
    page = (home() / "docs" / "audit.md").read_text()
    assert all(f"`{name}`" in page for names in FIELDS.values() for name in names if name != "wikipedia_id")
