"""Which passages a query finds."""

import pytest

from factlab import KnowledgeBase, Passage, read_corpus

TEXTS = {
    "first": "This one wins any tie.",
    "busan": "부산은 항구 도시이다.",
    "seoul": "서울은 대한민국의 수도이다.",
    "bangkok": "กรุงเทพเป็นเมืองหลวงของประเทศไทย",
    "delhi": "दिल्ली भारत की राजधानी है।",
    "lentils": "दाल एक भोजन है।",
    "tokyo": "東京は日本の首都です。",
    "moscow": "Москва является столицей России.",
    "cairo": "القاهرة هي عاصمة مصر",
    "lodz": "Łódź is a city in Poland.",
    "tromso": "Tromsø lies in the north.",
    "c": "C is a programming language.",
    "sharp": "C# is a programming language.",
    "plus": "C++ is a programming language.",
    "scurvy": "Vitamin C prevents scurvy.",
    "night": "Vitamin A prevents night blindness.",
    "town": "The town has 12,500 residents.",
    "moved": "She moved to the U.S. as a child.",
}


def test_queries_match_across_spellings_and_scripts(tmp_path):
    kb = KnowledgeBase.build([Passage(name, "", text) for name, text in TEXTS.items()], tmp_path)
    wanted = {"서울": "seoul", "กรุงเทพ": "bangkok", "दाल": "lentils", "東京": "tokyo", "Россия": "moscow"}
    wanted |= {"القاهرة": "cairo", "Lodz": "lodz", "Łódź": "lodz", "Tromso": "tromso", "C++": "plus", "C#": "sharp"}
    wanted |= {"vitamin A": "night", "12500": "town", "US": "moved"}
    assert {query: kb.search([query], 1)[0][0].id for query in wanted} == wanted


@pytest.mark.parametrize("boost", [1, 2])
def test_copies_of_a_document_count_once(tmp_path, boost):
    (docs := tmp_path / "docs").mkdir()
    for number in range(120):
        (docs / f"copy {number:03}.txt").write_text("Ilse Varga was born in Graz.")
    (docs / "other.txt").write_text("Ilse Varga was born in 1931, to a family of sailors.")
    [found] = KnowledgeBase.build(read_corpus(docs), tmp_path / "kb", title_boost=boost).search(["Ilse Varga born"])
    assert [passage.file for passage in found] == ["copy 000.txt", "other.txt"]


def test_one_text_under_two_titles_is_two_facts(tmp_path):
    passages = [Passage(title, title, "She was born in Graz.") for title in ("Ilse Varga", "Ida Crane")]
    assert KnowledgeBase.build(passages, tmp_path).search(["born"]) == [passages]


def test_each_part_of_a_document_knows_its_file(tmp_path):
    KnowledgeBase.build([Passage("d", "Orla", "It is a dam. It is old.", "dams/orla.pdf")], tmp_path, max_words=4)
    assert [passage.file for passage in KnowledgeBase.open(tmp_path)] == ["dams/orla.pdf"] * 2
