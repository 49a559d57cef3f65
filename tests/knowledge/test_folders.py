"""What a knowledge base does to its folder, and what it makes of an old or a damaged one."""

import json
import shutil
from pathlib import Path

import pytest

from factlab import KnowledgeBase, Passage, read_corpus

PASSAGES = [Passage("a", "Orla", "The dam was finished in 1962."), Passage("b", "Senn", "The lake is deep.")]
FORMAT_1 = Path(__file__).parent / "format_1"  # as release 0.1.0 wrote it; format_1.json is what that release read


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_a_knowledge_base_of_format_1_opens_whole_and_searches_the_same():
    then, kb = json.loads(FORMAT_1.with_suffix(".json").read_bytes()), KnowledgeBase.open(FORMAT_1)
    assert list(kb) == [Passage(*fields) for fields in then["passages"]]
    assert (kb.identity, kb.settings.max_words, kb.settings.title_boost) == (then["identity"], 20, 2)
    assert [[passage.id for passage in some] for some in kb.search(list(then["found"]))] == [*then["found"].values()]


@pytest.mark.parametrize("name", ["knowledge.json", "passages.jsonl", "notes.json"])
@pytest.mark.parametrize("text", ['[{"text": "A dam."}]', '{"format": 1, "text": "A dam."}'])
def test_a_folder_of_other_files_is_refused_untouched(tmp_path, name, text):
    (tmp_path / "b" / "index").mkdir(parents=True)
    (tmp_path / "b" / name).write_text(text)
    before = contents(tmp_path)
    with pytest.raises(FileExistsError, match="a folder of its own"):
        KnowledgeBase.build(read_corpus(tmp_path / "b" / name), tmp_path / "b")
    with pytest.raises(NotADirectoryError, match="is a file"):
        KnowledgeBase.build(PASSAGES, tmp_path / "b" / name)
    assert contents(tmp_path) == before


def test_a_rebuild_deletes_only_what_a_build_wrote(tmp_path):
    folder = shutil.copytree(FORMAT_1, tmp_path / "kb")
    for path in (mine := [folder / "notes.txt", folder / "index" / "notes.txt"]):
        path.write_text("mine")
    assert KnowledgeBase.build(PASSAGES, folder).search(["lake"], 1) == [PASSAGES[1:]]
    assert [path.read_text() for path in mine] == ["mine", "mine"]


def test_a_later_format_is_neither_opened_nor_replaced(tmp_path):
    (tmp_path / "knowledge.json").write_text('{"format": 99}')
    for act in KnowledgeBase.open, lambda folder: KnowledgeBase.build(PASSAGES, folder):
        with pytest.raises(ValueError, match="upgrade"):
            act(tmp_path)


@pytest.mark.parametrize(
    "damage",
    [
        Path.unlink,
        lambda path: path.write_bytes(b""),
        lambda path: path.write_bytes(path.read_bytes()[:-3]),
        lambda path: path.write_bytes(path.read_bytes()[:-1] + b"\1"),
    ],
)
def test_a_damaged_file_is_named_and_a_rebuild_cures_it(tmp_path, damage):
    KnowledgeBase.build(PASSAGES, tmp_path)
    files = [path for path in tmp_path.rglob("*.*") if path.name != "knowledge.json"]
    assert len(files) == 7
    for path in files:
        damage(path)
        with pytest.raises(ValueError, match=f"{path.name}.*build the knowledge base again"):
            KnowledgeBase.open(tmp_path)
        assert KnowledgeBase.build(PASSAGES, tmp_path).search(["dam"], 1) == [PASSAGES[:1]]


@pytest.mark.parametrize(
    "name", ["knowledge.json", "offsets.npy", "index/data.csc.index.npy", "index/vocab.index.json"]
)
def test_a_damaged_file_of_format_1_is_an_error_with_the_cure(tmp_path, name):
    path = shutil.copytree(FORMAT_1, tmp_path / "kb") / name
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(ValueError, match=f"{name.partition('/')[0]} is damaged.*build the knowledge base"):
        KnowledgeBase.open(tmp_path / "kb").search(["dam"])
