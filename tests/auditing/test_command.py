import pytest

from factlab import KnowledgeBase, Passage, audit, load_judges, read_corpus, write_report
from factlab.core.failures import Unscored
from factlab.core.files import claim

DAM = "The Orla Dam opened in 1958. The Orla Dam is made of granite."
TRUE, FALSE, UNSEEN = "The Orla Dam is made of granite.", "The Orla Dam opened in 1962.", "Otters swim near Orla."
ANSWERS = [
    {"id": "right", "answer": f"{TRUE} {TRUE}"},
    {"id": "blank", "answer": ""},
    {"id": "unseen", "answer": f"{TRUE} {UNSEEN}"},
    {"id": "wrong", "question": "What of the dam?", "answer": f"# Facts\n\n- {FALSE}\n- {TRUE}"},
]


@pytest.fixture
def inputs(desk):
    desk.write("docs/dams/orla.md", f"# Orla Dam\n\n{DAM}")
    return desk.write("answers.jsonl", ANSWERS), "--corpus", desk.folder / "docs"


def test_the_terminal_the_page_and_the_table_agree(desk, inputs, capsys):
    desk.audit(*inputs)
    counts = [
        *("1 with every claim supported", "1 with a contradicted claim"),
        *("1 with a claim not found, and none contradicted", "1 with no claims to check"),
        *("3 supported", "1 contradicted", "1 not found in the sources"),
    ]
    printed = [line.strip() for line in capsys.readouterr().out.splitlines()]
    assert {*counts, "4 answers", "5 claims", "1 stretch of text left unchecked"} <= set(printed)
    assert (
        list(map(" ".join, zip(desk.texts(".panel .count"), desk.texts(".panel .count + td"), strict=True))) == counts
    )
    assert desk.texts(".lead") == ['1 of 4 answers has every claim supported. The sources are the documents in "docs".']
    assert [(row["answer"], row["verdict"], row["text"]) for row in desk.rows] == [
        ("right", "supported", TRUE),
        ("blank", "unchecked", ""),
        ("unseen", "supported", TRUE),
        ("unseen", "unknown", UNSEEN),
        ("wrong", "unchecked", "Facts"),
        ("wrong", "refuted", FALSE),
        ("wrong", "supported", TRUE),
    ]


def test_a_claim_stands_beside_its_sentence_and_file_and_the_worst_come_first(desk, inputs):
    desk.audit(*inputs)
    assert desk.texts("nav a") == desk.texts("article h3") == ["wrong", "unseen", "right", "blank"]
    assert desk.texts(".row:has(mark.refuted) :is(mark, .note)") == [
        FALSE,
        "✗1 Contradicted “The Orla Dam opened in 1958.” dams/orla.md",
    ]
    (row,) = (row for row in desk.rows if row["verdict"] == "refuted")
    assert ANSWERS[3]["answer"][int(row["start"]) : int(row["end"])] == FALSE
    assert (row["sentence"], row["file"], row["support"]) == ("The Orla Dam opened in 1958.", "dams/orla.md", "0.0")
    assert all(desk.page.select_one(link.attrs["href"]) is not None for link in desk.page.select("a"))


def test_where_the_verifier_gives_no_sentence_the_nearest_is_quoted_as_such(desk):
    desk.verifier.write_text("def verify(check):\n    return 'supported', 1.0\n")
    desk.audit(desk.write("a.jsonl", [{"answer": f"{TRUE} Otters swim.", "context": ["Orla is wet.", DAM]}]))
    assert desk.texts(".note") == [f"✓1 Supported Nearest: “{TRUE}” passage 2", "✓2 Supported"]


def test_a_sentence_that_a_citation_cuts_is_one_claim(desk):
    text = "The Orla Dam [1] is made of granite."
    desk.audit(desk.write("a.jsonl", [{"answer": text, "context": DAM}]))
    assert [(row["verdict"], text[int(row["start"]) : int(row["end"])]) for row in desk.rows] == [
        ("supported", text),
        ("unchecked", "[1]"),
    ]
    assert len(desk.texts("article mark")) == 2 and len(desk.texts(".note.supported")) == 1


def test_own_passages_outrank_a_corpus_which_may_be_a_saved_one(desk, inputs, warns):
    KnowledgeBase.build(read_corpus("docs"), "kb")
    answers = desk.write("a.jsonl", [{"answer": FALSE, "context": [FALSE]}, {"answer": FALSE, "context": []}])
    desk.audit(answers, "--corpus", "kb")
    assert [(row["verdict"], row["file"]) for row in desk.rows] == [
        ("supported", "passage 1"),
        ("refuted", "dams/orla.md"),
    ]
    with warns("Nothing can support the 1 answer with no passages"):
        desk.audit(answers)
    assert [row["verdict"] for row in desk.rows] == ["supported", "unknown"]


def test_text_stays_text_and_no_path_is_given_away(desk):
    markup = '<img src="a.png"> <script>é</script> [link](b.html) ![picture](c.png) {{ 7 * 7 }}'
    passage = {"title": markup, "text": f"=1+1 {markup}", "file": str(desk.folder / "<b>.md")}
    row = {"id": f"@{markup}", "question": markup, "answer": f"=1+1 is {markup}", "context": passage}
    desk.audit(desk.write("<i>.jsonl", [row]))
    assert not desk.page.select("img, script, link, [src], a:not([href^='#'])")
    assert all(markup in desk.texts(place)[0] for place in ("article h3", ".question", ".said", ".opening:is(td)"))
    assert desk.texts("h1") == ["Audit of <i>.jsonl"] and set(desk.texts("cite")) == {"<b>.md"}
    assert desk.rows[0]["answer"].startswith("'@") and desk.rows[0]["text"].startswith("'=1+1")
    assert (desk.out / "claims.csv").read_bytes().startswith(b"\xef\xbb\xbfanswer,")
    assert not any(str(desk.folder) in file.read_text("utf-8") for file in desk.out.glob("[!.]*"))


def test_a_rerun_judges_nothing_again_and_loses_no_notes(desk, inputs):
    desk.audit(*inputs)
    calls, table = desk.calls, desk.out / "claims.csv"
    desk.audit(*inputs)
    assert desk.calls == calls > 0 and not (desk.out / "earlier").exists()
    table.write_text("my notes")
    desk.audit(*inputs)
    assert (desk.out / "earlier" / "1" / "claims.csv").read_text() == "my notes" and len(desk.rows) == 7


@pytest.mark.parametrize("is_a_run", [False, True])
def test_a_folder_with_other_files_is_refused(is_a_run, desk, inputs):
    if is_a_run:
        claim(desk.out)
    theirs = desk.write("out/claims.csv", "theirs")
    with pytest.raises(SystemExit, match="name a new or empty folder"):
        desk.audit(*inputs)
    assert theirs.read_text() == "theirs" and not desk.calls


def test_a_report_inside_the_corpus_is_refused(desk, inputs):
    with pytest.raises(SystemExit, match=r"the report .* would be read as part of the corpus"):
        desk.audit(*inputs, "--out", "docs/out")


def test_a_failure_is_shown_and_many_stop_the_audit_with_the_old_report_whole(desk):
    rows = [{"answer": f"{TRUE} Judge {number} breaks.", "context": DAM} for number in range(100)]
    desk.audit(desk.write("a.jsonl", rows[:1]))
    assert "0 of 1 answer" in desk.texts(".lead")[0] and desk.texts(".note.unscored b") == ["A judge failed"]
    with pytest.raises(SystemExit, match=r"4 of 100 answers went unscored.*it broke"):
        desk.audit(desk.write("a.jsonl", rows))
    assert [row["verdict"] for row in desk.rows] == ["supported", "unscored"]
    assert not list(desk.out.glob(".draft*"))


def test_lots_change_nothing(desk, monkeypatch):
    rows = [{"answer": f"The Orla Dam opened in {year}.", "context": DAM} for year in range(1930, 1970)]
    desk.audit(answers := desk.write("a.jsonl", rows))
    monkeypatch.setattr("factlab.auditing.command.LOT", 3)
    desk.audit(answers)
    assert not (desk.out / "earlier").exists()
    assert desk.texts("nav a") == desk.texts("article h3") == [*map(str, [*range(1, 29), *range(30, 41), 29])]


def test_the_library_writes_the_notebook_s_view_of_each_answer(desk):
    judges = load_judges("small", desk.settings, cache=False)
    audits = audit([f"{FALSE} It costs $5 or $6.", TRUE], None, judges, passages=[[Passage("7", "Dams", DAM)]] * 2)
    counts = write_report(audits, desk.out, judges, ids=[10, 11], questions=["When?", ""], title="Dams")
    assert counts.answers == {"refuted": 1, "supported": 1} and counts.claims["unknown"] == 1
    assert desk.texts("h1, h3, .question") == ["Dams", "10", "Question When?", "11"]
    assert desk.texts(".small code")[1] == "verify"
    said = audits[1]._repr_html_().partition('<div class="notes"')[0]
    assert "<mark" in said and said in (desk.out / "report.html").read_text("utf-8")
    assert "<span>$</span>5" in audits[0]._repr_html_()
    with pytest.raises(ValueError, match="2 audits, 1 ids"):
        write_report(audits, desk.out, ids=["a"])
    with pytest.raises(ValueError, match="the list that `audit` returns"):
        write_report([TRUE], desk.out)


def test_an_answer_that_the_extractor_failed_on_is_shown_whole(desk):
    class Broken:
        identity = "broken"

        def __call__(self, texts):
            return [Unscored("it broke")] * len(texts)

    judges = load_judges("small", desk.settings, cache=False)
    judges.extractor = Broken()
    counts = write_report(audit([TRUE], None, judges, passages=[DAM]), desk.out, judges)
    assert counts.answers == {"unscored": 1} and not counts.unchecked
    assert desk.texts(".said") == [TRUE] and desk.rows[0]["reason"] == "the extractor failed"


def test_the_page_names_the_judges_models_but_not_where_they_are(desk):
    server = {"url": "http://127.0.0.1:9/v1", "model": "my-model"}
    settings = {"judges.extractor": {"kind": "llm", "model": server}, "judges.verifier.model": str(desk.folder)}
    audits = audit([TRUE], None, load_judges("small", desk.settings, cache=False), passages=[DAM])
    write_report(audits, desk.out, load_judges("small", settings, cache=False))
    extractor, verifier = desk.texts(".small code")
    assert extractor == "LlmExtractor (my-model)" and verifier.startswith(f"NliVerifier ({desk.folder.name}")
