"""Benchmarks' layouts and corpus formats, on rows of our own."""

import bz2
import gzip
import json
import sqlite3

import pytest
from datasets import Dataset, DatasetDict

from factlab import Passage, Question, read_corpus, read_questions
from factlab.data.corpora import about_entities
from factlab.data.tasks import BenchmarkSettings, BenchmarkTasks, main_set
from factlab.judges.grading.choices import listed_options


def read(tmp_path, row, indent=None):
    (path := tmp_path / "rows.json").write_text(json.dumps(row, indent=indent))
    return read_questions(path)


@pytest.mark.parametrize(
    ("row", "right"),
    [
        (
            {"uuid": "u", "examples": [{"input": "Q?", "target_scores": {"red": 1, "tin": 0, "blue": 1}}]},
            {"red", "blue"},
        ),
        ({"examples": [{"input": "Q?", "target": None, "target_scores": '{"red": 1.0, "tin": 0.0}'}]}, {"red"}),
        ({"Question": "Q?", "Options": '{"A": "tin", "B": "red", "C": "blue"}', "Answer": "BC"}, {"red", "blue"}),
        ({"query": "Question: Q?", "choices": ["tin", "red"], "gold": 1}, {"red"}),
        ({"question": "Q?", "choices": {"text": ["tin", "red"], "label": ["1", "2"]}, "answerKey": "2"}, {"red"}),
        (
            {"Question": "Q?", "Correct Answer": "red", "Incorrect Answer 1": "tin", "Incorrect Answer 2": "oak"},
            {"red"},
        ),
        ({"Question Stem": "Q?", "Choices": "(A) tin (B) red", "Answer Key": "B"}, {"red"}),
        ({"question": "Q?\nA) tin\nB) red", "answer": "B"}, {"red"}),
        ({"question": "Q?", "options": "['2', '1', 'red']", "answer": 0}, {"2"}),
        (
            {
                "messages": [{"role": "user", "content": "Q?\nA. tin\nB. red\n\nFormat Requirements: A. x"}],
                "answer": "B",
            },
            {"red"},
        ),
    ],
)
def test_multiple_choice_layouts(tmp_path, row, right):
    [question] = read(tmp_path, row, indent=2)
    assert question.text.startswith("Q?\n") and "Format" not in question.text
    assert {listed_options(question.text)[letter] for letter in question.answers[0]} == right


@pytest.mark.parametrize(
    ("row", "answers"),
    [
        ({"messages": [{"role": "user", "content": "Q?"}], "answer": 0}, ("0",)),
        ({"examples": [{"input": "Q?", "target": 18}]}, ("18",)),
        ({"Question": "Q?", "Best Answer": "No", "Correct Answers": "No; Never"}, ("No", "Never")),
        ({"question": "Q?", "context": None, "final_answer": ["$2$"]}, ("$2$",)),
        ({"data": [{"question": "Q?", "answer": "NA"}]}, ("NA",)),
    ],
)
def test_open_layouts(tmp_path, row, answers):
    assert [(question.text, question.answers) for question in read(tmp_path, row)] == [("Q?", answers)]


def test_iirc_gives_each_answerable_question(tmp_path):
    answers = [
        {"type": "span", "answer_spans": [{"text": "Graz"}]},
        {"type": "none"},
        {"type": "value", "answer_value": 5},
    ]
    asked = [{"qid": f"q{n}", "question": "Q?", "answer": answer} for n, answer in enumerate(answers)]
    found = read(tmp_path, {"title": "Orla", "text": "A dam.", "questions": asked})
    assert [(question.id, question.answers) for question in found] == [("q0", ("Graz",)), ("q2", ("5",))]


def test_an_answer_outside_the_options_is_refused(tmp_path):
    with pytest.raises(ValueError, match="line 1: the answer 'oak' is neither"):
        read(tmp_path, {"question": "Q?", "options": ["tin", "red"], "answer": "oak"})


def test_complexquestions_has_no_header(tmp_path):
    (path := tmp_path / "compQ.test.release").write_bytes(b'who is "it"?\t["a","b"]\r\n')
    assert read_questions(path) == [Question("1", 'who is "it"?', ("a", "b"))]


def test_other_columns_can_be_named(tmp_path):
    (path := tmp_path / "q.csv").write_text("Die Frage,Antwort,Text\nWer?,None,x\n")
    assert read_questions(path, {"question": "die frage", "answers": "Antwort"}) == [Question("1", "Wer?", ("None",))]
    assert [passage.text for passage in read_corpus(path, {"text": "Antwort"})] == ["None"]
    with pytest.raises(ValueError, match="not answer"):
        read_questions(path, {"answer": "Antwort"})


def test_a_hub_id(monkeypatch):
    rows = Dataset.from_list([{"Question": "Q?", "answer": "A"}])
    monkeypatch.setattr(
        "datasets.load_dataset", lambda *_, split, streaming: rows if split else DatasetDict(a=rows, b=rows)
    )
    assert read_questions("me/set.v2::a") == [Question("1", "Q?", ("A",))]
    with pytest.raises(ValueError, match="name one, as in me/set::a"):
        read_questions("me/set")
    with pytest.raises(FileNotFoundError):
        read_questions("nowhere/questions.csv")


def test_a_folder_of_documents(tmp_path, warns):
    (tmp_path / "more").mkdir()
    (tmp_path / "orla_dam.txt").write_bytes("It is old.\r\nVery.".encode("utf-16"))
    (tmp_path / "more" / "b.MD").write_text("---\ntags: x\n---\n# Lake Senn\n\nIt is deep.", encoding="utf-8-sig")
    (tmp_path / "rows.jsonl.gz").write_bytes(gzip.compress(b'{"text": "A row."}'))
    for name in (".DS_Store", "scan.pdf", "empty.md"):
        (tmp_path / name).touch()
    with warns(r"(?s)no text.*empty\.md.*scan\.pdf"):
        assert list(read_corpus(tmp_path)) == [
            Passage("more/b.MD", "Lake Senn", "It is deep."),
            Passage("orla_dam.txt", "orla dam", "It is old.\nVery."),
            Passage("rows.jsonl.gz/1", "", "A row."),
        ]


def test_dumps_and_the_factscore_database(tmp_path):
    page = "<page><title>Orla</title><ns>{}</ns><id>7</id>{}<revision><id>1</id><text>{}</text></revision></page>"
    markup = "{{Infobox|a=b}}'''Orla''' is a [[weir|dam]].&lt;ref&gt;Source&lt;/ref&gt;\n[[Category:Dams]]"
    pages = page.format(0, "", markup) + page.format(0, "<redirect/>", "x") + page.format(1, "", "talk")
    (tmp_path / "wiki.xml.bz2").write_bytes(bz2.compress(f'<mediawiki xmlns="urn:x">{pages}</mediawiki>'.encode()))
    kilt = {"_id": "7", "wikipedia_title": "Orla", "text": ["Orla\n", "Orla is\n", "BULLET::::a dam.\n"]}
    (tmp_path / "kilt.json").write_text(json.dumps(kilt))
    for name in ("wiki.xml.bz2", "kilt.json"):
        assert list(read_corpus(tmp_path / name)) == [Passage("7", "Orla", "Orla is a dam.")]
    with sqlite3.connect(tmp_path / "what?.db") as database:
        database.execute("CREATE TABLE documents (title PRIMARY KEY, text)")
        database.execute(
            "INSERT INTO documents VALUES ('Orla', '<s>A dam.</s>####SPECIAL####SEPARATOR####<s>Old.</s>')"
        )
    assert [passage.text.split() for passage in read_corpus(tmp_path / "what?.db")] == [["A", "dam.", "Old."]]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("d.jsonl.gz", gzip.compress(b'{"text": "A row."}\n' * 99)[:-9], "cut short"),
        ("d.xml", b"<mediawiki><page>", "not whole XML"),
        ("d.db", b"plain text " * 20, "not a database"),
        ("d.doc", b"x", "not a kind of file that is read"),
        ("d.md", "Émile".encode("cp1252"), "not UTF-8"),
    ],
)
def test_a_broken_corpus_names_its_file_and_the_cause(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=f"{name}.*{message}"):
        list(read_corpus(tmp_path / name))


def test_the_corpus_can_be_cut_down_to_the_questions_entities(tmp_path):
    questions = read(tmp_path, {"question": "Who built the Orla Dam?", "answers": "Ilse Varga", "title": "Weir;Graz"})
    titles = ["Orla dam (Austria)", "Ilse Varga", "Graz", "The", "Beachy"]
    assert [a.title for a in about_entities((Passage("", title, "x") for title in titles), questions)] == titles[:3]


def test_overlap_is_caught_and_one_file_is_dealt_by_topic(tmp_path):
    for name, mark in (("a.csv", "?"), ("b.csv", " ?")):
        (tmp_path / name).write_text("question,answer,topic\n" + "".join(f"Q{n}{mark},A,T{n // 2}\n" for n in range(8)))
    first, second = str(tmp_path / "a.csv"), str(tmp_path / "b.csv")

    def tasks(train):
        return BenchmarkTasks(
            BenchmarkSettings(corpus=[first], multi_hop=[first], one_hop_train=train, one_hop_test=first), None
        )

    train, test = (
        {question.topic for question in main_set(tasks(first).one_hop(split))} for split in ("train", "test")
    )
    assert len(train) == len(test) == 2 and not train & test
    with pytest.raises(ValueError, match="nothing is left to train on"):
        tasks(second).one_hop("train")


def test_a_set_that_names_the_entities_keeps_its_own_paragraphs(tmp_path):
    asked, articles = tmp_path / "asked.json", tmp_path / "articles.csv"
    asked.write_text(json.dumps({"question": "Where is Orla?", "answer": "here", "context": [["Weir", ["A dam."]]]}))
    articles.write_text("title,text\nOrla,A dam.\nGraz,A town.\n")
    sets = {"multi_hop": [str(asked)], "one_hop_train": str(asked), "one_hop_test": str(asked)}
    settings = BenchmarkSettings(corpus=[str(asked), str(articles)], entities_of=[str(asked)], **sets)
    assert [passage.title for passage in BenchmarkTasks(settings, None).corpus()] == ["Weir", "Orla"]
