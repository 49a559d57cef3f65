"""Tables, workbooks and JSON files as people save them."""

import csv
import datetime
import random

import pytest
from openpyxl import Workbook

from factlab import read_corpus, read_questions


def pairs(path):
    return [(question.text, *question.answers) for question in read_questions(path)]


def saved(path, text):
    path.write_bytes(text.encode())
    return path


def workbook(path, rows, change=lambda sheet: None):
    book = Workbook()
    for row in rows:
        book.active.append(row)
    change(book.active)
    book.save(path)
    return path


@pytest.mark.parametrize(
    "rows",
    [
        [('"Jaws" is by whom?', "Spielberg"), ("Who?", '"Weird Al"')],
        [('"Red Hill is by whom?', "Marsh"), ("Where?", "Graz"), ('Who made the 12" single?', "Nils")],
        [('"Red Hill is by whom?', "Marsh"), ('Is it 12"', "Yes")],
    ],
)
def test_quotes_in_a_tab_separated_file_stay_as_typed(tmp_path, rows):
    text = "".join(f"{question}\t{answer}\n" for question, answer in [("question", "answer"), *rows])
    assert pairs(saved(tmp_path / "q.tsv", text)) == rows


@pytest.mark.parametrize("line", ['"Jaws" is by whom?,Spielberg', '"Red Hill?,Marsh\nA 12" single?,Nils', '"Who?,Me'])
def test_a_stray_quote_in_a_csv_file_is_an_error_with_its_line(tmp_path, line):
    with pytest.raises(ValueError, match=r"q\.csv, line 3: a quote"):
        pairs(saved(tmp_path / "q.csv", f"question,answer\nWhere?,Graz\n{line}\n"))


@pytest.mark.parametrize("delimiter", ",;\t|")
def test_what_a_csv_writer_saves_reads_back(tmp_path, delimiter):
    rng = random.Random(0)
    for _ in range(30):
        cells = [f"x{''.join(rng.choices([*',;| é', chr(34), chr(9), chr(10)], k=4))}y" for _ in range(12)]
        rows = list(zip(cells[::2], cells[1::2], strict=True))
        with (tmp_path / "q.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, delimiter=delimiter).writerows([("question", "answer"), *rows])
        assert pairs(tmp_path / "q.csv") == rows


def test_a_table_of_one_column_is_not_cut_at_its_punctuation(tmp_path):
    texts = ["A dam; old.", "A lake, deep.", "Body; of water", "A | B"]
    assert [passage.text for passage in read_corpus(saved(tmp_path / "d.csv", "\n".join(["text", *texts])))] == texts


@pytest.mark.parametrize("title", ["Questions, March 2025", "Questions", "Questions, answers", "Question,,", "sep=,"])
def test_a_title_is_not_taken_for_the_header(tmp_path, title):
    assert pairs(saved(tmp_path / "q.csv", f"{title}\n\nquestion,answer\nWho?,Me\n")) == [("Who?", "Me")]


@pytest.mark.parametrize(
    "text",
    [
        '{"data": [{"question": "Who?", "answer": "Me"}]}',
        '{"version": 2,\n "data": [\n{"question": "Who?", "answer": "Me"}]}',
        '{"questions": [{"question": "Who?", "answer": "Me"}]}',
    ],
)
def test_rows_inside_a_json_object(tmp_path, text):
    assert pairs(saved(tmp_path / "q.json", text)) == [("Who?", "Me")]


def test_half_of_a_surrogate_pair_is_replaced(tmp_path):
    path = saved(tmp_path / "q.json", r'{"text": "Cut \ud83d", "answer": "\ud83d\ude00"}')
    assert pairs(path) == [("Cut \ufffd", "\U0001f600")]
    assert [passage.text for passage in read_corpus(path)] == ["Cut \ufffd"]


@pytest.mark.parametrize(
    ("value", "code", "shown"),
    [
        (1962, "General", "1962"),
        (0.1 + 0.2, "General", "0.3"),
        (7, "000", "007"),
        (0.125, "0.0%", "12.5%"),
        (-1234.5, '"$"#,##0.00', "-$1,234.50"),
        (datetime.datetime(1962, 3, 5), "d mmmm yyyy", "5 March 1962"),
        (datetime.datetime(1962, 3, 5), "mm-dd-yy", "1962-03-05"),
        (datetime.time(9, 30), "h:mm", "09:30"),
        (True, "General", "yes"),
        ("NA", "@", "NA"),
    ],
)
def test_a_workbook_s_cells_read_as_they_show(tmp_path, value, code, shown):
    def set_format(sheet):
        sheet["B2"].number_format = code

    assert pairs(workbook(tmp_path / "q.xlsx", [["Question", "Answer"], ["Q?", value]], set_format))[0][1] == shown


def test_a_workbook_with_a_title_merged_cells_and_other_sheets(tmp_path, warns):
    def arrange(sheet):
        sheet.merge_cells("D4:D5")
        sheet.parent.create_sheet("Notes", 0).append(["Checked in March"])
        for name, state in ("More", "visible"), ("Drafts", "hidden"):
            other = sheet.parent.create_sheet(name)
            other.sheet_state = state
            other.append(["Topic", "Question", "Answer"])
            other.append(["Senn", f"{name}?", "Yes"])

    rows = [["Questions, 2025"], [], [None, "Question", "Answer", "Topic"], [None, "Who?", "Me", "Orla"]]
    path = workbook(tmp_path / "q.xlsx", [*rows, [None, "When?", 1962]], arrange)
    with warns("'Notes' is passed over"):
        found = [(question.text, question.topic) for question in read_questions(path)]
    assert found == [("Who?", "Orla"), ("When?", "Orla"), ("More?", "Senn")]


def test_a_bad_workbook_is_refused_with_the_cause(tmp_path):
    rows = [["Question", "Answer"], ["Who?", "#N/A"]]
    with pytest.raises(ValueError, match="sheet 'Sheet', row 2: the answer is blank"):
        pairs(workbook(tmp_path / "q.xlsx", rows))
    with pytest.raises(ValueError, match="spans A1:XFD1048576"):
        pairs(workbook(tmp_path / "q.xlsx", rows, lambda sheet: sheet.cell(1 << 20, 1 << 14, "x")))
