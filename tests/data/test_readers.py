import json

import pandas as pd
import pytest

from factlab import Passage, Question, read_benchmark, read_corpus, read_questions
from factlab.data.benchmarks import Source
from factlab.data.long_prompts import read_prompts
from factlab.data.tasks import BenchmarkSettings, BenchmarkTasks

EXPECTED = [Question("1", "Who wrote Émile, and when?", ("Rousseau",)), Question("2", "Agent?", ("007",))]
CLEAN = 'question,answer\n"Who wrote Émile, and when?",Rousseau\nAgent?,007\n'


@pytest.fixture
def write(tmp_path):
    def write(name, content, encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes((content if isinstance(content, str) else json.dumps(content)).encode(encoding))
        return path

    return write


@pytest.mark.parametrize(
    ("name", "text", "encoding"),
    [
        ("q.csv", CLEAN, "utf-8"),
        ("q.CSV", CLEAN.replace("\n", "\r\n"), "utf-8-sig"),
        ("q.csv", CLEAN.replace(" ", "\xa0"), "utf-8"),
        ("q.csv", "My questions\n\n" + CLEAN + ",\n\n", "utf-8"),
        ("q.csv", " Question ;ANSWER;\nWho wrote Émile, and when?; Rousseau ;\nAgent?;007;", "utf-8"),
        ("q.txt", "question\tanswer\nWho wrote Émile, and when?\tRousseau\nAgent?\t007\n", "utf-16"),
        (
            "q.jsonl",
            '{"problem": "Who wrote Émile, and when?", "answer": ["Rousseau"]}\n\n'
            '{"qText": "Agent?", "answers": "007"}',
            "utf-8-sig",
        ),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(write, name, text, encoding):
    assert read_questions(write(name, text, encoding)) == EXPECTED


@pytest.mark.parametrize("suffix", ["csv", "json", "parquet"])
def test_lists_of_answers_survive_pandas(tmp_path, suffix):
    table, path = (
        pd.DataFrame({"question": ["Who?", "What?"], "answers": [["O'Neil", "Neil"], ["None"]]}),
        tmp_path / f"q.{suffix}",
    )
    table.to_json(path, orient="records") if suffix == "json" else getattr(table, f"to_{suffix}")(path)
    assert [question.answers for question in read_questions(path)] == [("O'Neil", "Neil"), ("None",)]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("q.csv", "question,answer\nWho, then?,Me\n", "line 2: more cells than columns"),
        ("q.csv", "question,answer\nWho?,Me\nWhat?,\n", "line 3: the answer is blank"),
        ("q.csv", 'question,answer\nWho?,"Me\nWhat?,It\n', "quote"),
        ("q.csv", "id,question,answer\n7,Who?,Me\n7,What?,It\n", "'7' is used twice"),
        ("q.csv", "ask,say\nWho?,Me\n", "no header"),
        ("q.csv", "question,reply\nWho?,Me\n", "no field named answers"),
        ("q.csv", "question,answer\n", "holds no questions"),
        ("q.csv", CLEAN, "not UTF-8"),
        ("q.jsonl", '{"question": "Who?", "answer": 1}\n{"question"\n', "line 2"),
        ("q.json", '["Who?"]', "item 1: expected an object"),
        ("q.xls", "", "save it as CSV"),
        ("q.xlsx", "", "damaged or has a password"),
        ("q.parquet", "", "damaged or cut short"),
        pytest.param("q.json", "[" * 9999, "nested too deeply", id="deep"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(write, name, text, message):
    with pytest.raises(ValueError, match=message):
        read_questions(write(name, text, "cp1252"))


PARAGRAPH = {"title": "Orla", "paragraph_text": "A dam. It is old."}
LAYOUTS = {
    "hotpotqa": {"_id": "a", "question": "Q?", "answer": "A", "context": [["Orla", ["A dam.", " It is old."]]]},
    "hub": {
        "id": "a",
        "question": "Q?",
        "answer": "A",
        "context": {"title": ["Orla"], "sentences": [["A dam.", "It is old."]]},
    },
    "musique": {"id": "a", "question": "Q?", "answer": "A", "answer_aliases": ["A"], "paragraphs": [PARAGRAPH]},
    "ircot": {
        "question_id": "a",
        "question_text": "Q?",
        "answers_objects": [{"number": "", "date": {"day": ""}, "spans": ["A"]}],
        "contexts": [PARAGRAPH],
    },
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_multi_hop_layouts(write, layout):
    path = write("rows.json", [LAYOUTS[layout]])
    assert read_questions(path) == [Question("a", "Q?", ("A",))]
    assert list(read_corpus(path)) == [Passage("a/0", "Orla", "A dam. It is old.")]


def test_a_corpus_streams_more_than_once(write, warns):
    corpus = read_corpus(
        write("docs.jsonl", '{"title": 1984, "text": "A novel."}\n{"text": " "}\n{"id": 9, "text": "B"}')
    )
    with warns(r"docs\.jsonl, line 2"):
        assert list(corpus) == list(corpus) == [Passage("1", "1984", "A novel."), Passage("9", "", "B")]


def test_a_benchmark_comes_from_the_folder_or_else_the_hub(write, tmp_path, monkeypatch):
    write("nq_open/NQ-open.dev.jsonl", {"question": "Local?", "answer": ["A"]})
    monkeypatch.setattr(
        "datasets.load_dataset",
        lambda name, configuration, split, streaming: [{"question": f"{name} {split}", "answer": ["A"]}],
    )
    assert read_benchmark("nq-open", tmp_path)[0].text == "Local?"
    assert read_benchmark("nq-open")[0].text == "google-research-datasets/nq_open validation"
    with pytest.raises(FileNotFoundError, match="simple_qa_test_set"):
        read_benchmark("simpleqa", tmp_path)
    with pytest.raises(ValueError, match="did you mean 'hotpotqa'"):
        read_benchmark("hotpot")


def test_long_form_prompts(write):
    assert [(q.text, q.topic) for q in read_prompts(write("people.txt", "Ilse Varga, Jr.\r\n\n"))] == [
        ("Tell me about Ilse Varga, Jr.", "Ilse Varga, Jr.")
    ]
    assert [q.text for q in read_prompts(write("eli5.json", [{"question_text": "Why? <br /> How?"}] * 2))] == [
        "Why?\nHow?"
    ]


def test_a_set_with_a_canary_is_for_evaluation_only(write):
    source = Source(str(write("set.jsonl", {"prompt": "Why?", "canary": "do not train"})))
    assert len(source.prompts()) == 1
    for guarded in source, Source("longfact"):
        with pytest.raises(ValueError, match="evaluation only"):
            guarded.prompts(for_training=True)


def test_training_loses_the_entities_of_the_test(write, tmp_path):
    def rows(*subjects):
        return [LAYOUTS["hotpotqa"] | {"evidences": [[subject, "director", "Tom Reyl"] for subject in subjects]}]

    write("2wikimultihopqa/dev.json", rows("Grey Sands"))
    write("2wikimultihopqa/train.json", rows("grey sands", "Red Hill"))
    settings = BenchmarkSettings(
        corpus=["2wiki", "2wiki-train"], multi_hop=["2wiki"], one_hop_train="2wiki-train", one_hop_test="2wiki"
    )
    tasks = BenchmarkTasks(settings, tmp_path)
    assert [question.text for question in tasks.one_hop("train")["2wiki-train"]] == ["Who directed the film Red Hill?"]
    assert len(list(tasks.corpus())) == 1
