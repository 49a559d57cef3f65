"""Documents of each format, and folders of them. LibreOffice wrote the files in `documents/`."""

import shutil
import subprocess
import sys
from pathlib import Path

import pypdfium2
import pytest

from factlab import Passage, read_corpus
from factlab.data import files
from factlab.data.benchmarks import Source
from factlab.data.pdfs import pages_as_prose

SAMPLES = Path(__file__).parent / "documents"


def read(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    [document] = read_corpus(path)
    return document.title, " ".join(document.text.split())


@pytest.mark.parametrize("name", ["orla.pdf", "orla.docx"])
def test_a_word_processor_s_files(tmp_path, name):
    [document] = read_corpus(shutil.copy(SAMPLES / name, tmp_path / name.upper()))
    assert (document.title, document.file) == ("Orla Dam", name.upper())
    assert document.text.startswith(
        "The Orla Dam is an arch dam on the Senn river. It was designed by Zoë Varga, a French-speaking engineer "
        "from Łódź, and was finished in 1962 after nine years of work."
    )
    assert "North 41" in document.text.replace(" |", "")
    assert document.text.endswith("A flood halted the work in 1957.")


def test_a_pdf_s_pages_are_joined_without_their_margins():
    pages = ["Annual report\nThe dam was finished after nine\n1", "Annual report\nyears of work in the valley.\n2"]
    assert pages_as_prose(pages) == "The dam was finished after nine years of work in the valley."


def test_a_hyphen_at_a_line_s_end_goes_only_where_a_pdf_breaks_words():
    assert pages_as_prose(["It is the second\x02largest dam."]) == "It is the second-largest dam."
    broken = "A turbine is a tur\x02bine in a val\x02ley of Baden\x02Senn."
    assert pages_as_prose([broken]) == "A turbine is a turbine in a valley of Baden-Senn."


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_web_page_gives_its_content(tmp_path, encoding):
    page = """<title>Orla Dam - Our site</title><style>p {}</style><nav>Home</nav><script>track()</script>
        <h1>Orla Dam</h1><p>Zoë <b>Var</b>ga &amp; sons<table><tr><td>North<td>41</table><footer>Contact</footer>"""
    assert read(tmp_path / "page.html", page.encode(encoding)) == ("Orla Dam", "Zoë Varga & sons North | 41")


def test_restructured_text_keeps_the_text_of_sphinx_s_markup(tmp_path):
    text = (
        "Orla Dam\n========\n\nIt is *old*; see :doc:`the lake <senn>`.\n\n.. a comment\n\n.. toctree::\n\n   senn\n\n"
        ".. seealso:: The weir.\n\n.. code-block:: python\n   :caption: Height\n\n   metres = 90\n\n"
    )
    expected = "It is old; see the lake. The weir. metres = 90" + " long" * 3000
    assert read(tmp_path / "a.rst", text + "long " * 3000) == ("Orla Dam", expected)


@pytest.mark.parametrize("directive", ["include:: {}", "raw:: html\n   :file: {}", "csv-table::\n   :file: {}"])
def test_restructured_text_includes_no_other_file(tmp_path, directive):
    (other := tmp_path / "other.txt").write_text("Private")
    assert read(tmp_path / "a.rst", f"A dam.\n\n.. {directive.format(other)}\n") == ("a", "A dam.")


@pytest.mark.parametrize(
    ("text", "title", "kept"),
    [
        ("---\ntitle: 'Orla: a dam'\ntags: [x]\n---\nOld.", "Orla: a dam", "Old."),
        ("---\ntitle: Orla\n---\n# Orla\nOld.", "Orla", "Old."),
        ("---\ntitle: Orla\n---\n# Use\nPower.", "Orla", "# Use Power."),
        ("Orla\n====\nOld.", "Orla", "Old."),
        ("---\nA dam.\n---\nOld.", "my notes", "--- A dam. --- Old."),
        ("---\nNote: a dam.\n---\nOld.", "my notes", "--- Note: a dam. --- Old."),
        ("A dam.\n\n---\nborn: 1962\n---\nOld.", "my notes", "A dam. --- born: 1962 --- Old."),
    ],
)
def test_markdown_s_front_matter_and_rules(tmp_path, text, title, kept):
    assert read(tmp_path / "my_notes.md", text) == (title, kept)


def test_files_that_are_no_documents_are_passed_over_and_named(tmp_path, warns):
    others = {"Thumbs.db": b"\xd0\xcf" * 99, "metadata.json": b'{"by": "me"}', "map.xml": b"<urlset/>", "a.png": b"x"}
    for name, content in (others | {"dam.md": b"A dam.", "~$dam.docx": b"x"}).items():
        (tmp_path / name).write_bytes(content)
    (tmp_path / "gone.md").symlink_to("nowhere")
    with pypdfium2.PdfDocument.new() as scan:
        scan.new_page(100, 100)
        scan.save(tmp_path / "scan.pdf")
    with warns("6 of 7 files") as caught:
        assert list(read_corpus(tmp_path)) == [Passage("dam.md", "dam", "A dam.")]
    assert all(name in caught.text for name in [*others, "gone.md", "scan.pdf has no text"])
    (tmp_path / "dam.md").unlink()
    with pytest.raises(ValueError, match="no document that can be read"):
        list(read_corpus(tmp_path))


def test_a_linked_folder_is_followed_once_and_counts_as_input(tmp_path):
    for name in "docs", "elsewhere":
        (tmp_path / name).mkdir()
    (tmp_path / "docs" / "more").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "elsewhere" / "back").symlink_to(tmp_path / "docs")
    (rows := tmp_path / "elsewhere" / "rows.csv").write_text("text\nA dam.\n")
    source = Source(str(tmp_path / "docs"))
    assert [(passage.id, passage.file) for passage in source.passages()] == [("more/rows.csv/1", "more/rows.csv")]
    before = source.identity
    rows.write_text("text\nA lake.\n")
    assert source.identity != before


@pytest.mark.parametrize("name", ["orla.pdf", "orla.docx"])
def test_a_damaged_document_stops_the_read_and_is_named(tmp_path, name):
    (tmp_path / "dam.md").write_text("A dam.")
    (tmp_path / name).write_bytes((SAMPLES / name).read_bytes()[:2000])
    with pytest.raises(ValueError, match=f"{name} is damaged"):
        list(read_corpus(tmp_path))


def test_a_document_s_size_is_limited_once_it_is_unpacked(monkeypatch):
    monkeypatch.setattr(files, "LARGEST_DOCUMENT", (SAMPLES / "orla.docx").stat().st_size)
    with pytest.raises(ValueError, match="split it"):
        list(read_corpus(SAMPLES / "orla.docx"))


def test_a_format_s_library_is_loaded_only_for_its_files():
    libraries = {"docutils", "mammoth", "openpyxl", "pypdfium2", "turbohtml"}
    code = f"import sys, factlab.data.benchmarks; assert not {libraries} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
