import random

import pytest
from bm25s import BM25
from sentence_transformers import SentenceTransformer

from factlab import KnowledgeBase, Passage
from factlab.core.identity import digest
from factlab.knowledge import base, bm25
from factlab.knowledge.passages import split_passages, split_text
from factlab.knowledge.settings import SearchSettings

PASSAGES = [
    Passage("a", "Orla", "The dam was finished in 1962."),
    Passage("b", "Zoë Varga", "She plays cellos."),
    Passage("c", "长城", "长城位于中国北方。"),
]


def ids(kb, query, k=1):
    return [passage.id for passage in kb.search([query], k)[0]]


def test_bm25_reads_titles_stems_accents_and_chinese(tmp_path):
    KnowledgeBase.build(PASSAGES, tmp_path / "kb")
    kb = KnowledgeBase.open(tmp_path / "kb")
    assert [ids(kb, query) for query in ("orla", "ZOE", "a cello", "长城在哪里", "", "xyzzy")] == [
        ["a"],
        ["b"],
        ["b"],
        ["c"],
        [],
        [],
    ]
    assert ids(kb, "cello", k=5) == ["b", "a", "c"]


def test_dense_search_finds_each_passage_and_notices_another_encoder(tmp_path, tiny_model):
    encoder = SentenceTransformer(tiny_model.path)
    encoder.save(str(tmp_path / "encoder"))
    kb = KnowledgeBase.build(PASSAGES, tmp_path / "kb", kind="dense", encoder=str(tmp_path / "encoder"))
    assert [ids(kb, str(passage)) for passage in PASSAGES] == [["a"], ["b"], ["c"]]
    assert sorted(ids(kb, "dam", k=5)) == ["a", "b", "c"]

    settings = SearchSettings(kind="dense", encoder=str(tmp_path / "encoder"))
    key = digest(settings)
    next(encoder.parameters()).data.normal_()
    encoder.save(str(tmp_path / "encoder"))
    with pytest.raises(ValueError, match="has changed"):
        KnowledgeBase.open(tmp_path / "kb").search(["dam"])
    rebuilt = KnowledgeBase.build(PASSAGES, tmp_path / "kb", **dict(settings))
    assert digest(settings) != key and rebuilt.identity != kb.identity
    assert [ids(rebuilt, str(passage)) for passage in PASSAGES] == [["a"], ["b"], ["c"]]


@pytest.mark.slow
def test_the_default_encoder_finds_a_paraphrase(tmp_path):
    assert ids(KnowledgeBase.build(PASSAGES, tmp_path, kind="dense"), "a musician with a string instrument") == ["b"]


def test_edited_passages_are_noticed(tmp_path):
    KnowledgeBase.build(PASSAGES, tmp_path)
    path = tmp_path / "passages.jsonl"
    path.write_text(path.read_text().replace("1962", "1970"))
    with pytest.raises(ValueError, match="has changed"):
        KnowledgeBase.open(tmp_path)


def test_a_failed_rebuild_keeps_the_old_index_and_a_good_one_replaces_it(tmp_path):
    KnowledgeBase.build(PASSAGES, tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(ValueError, match="no passage"):
        KnowledgeBase.build([], tmp_path)
    stale = KnowledgeBase.open(tmp_path)
    assert len(stale) == 3 and len(KnowledgeBase.build(PASSAGES[1:], tmp_path)) == 2
    assert (tmp_path / "notes.txt").read_text() == "mine"
    with pytest.raises(ValueError, match="rebuilt"):
        stale.search(["dam"])


def test_passages_end_between_sentences():
    document = Passage("d", "T", "Dr. Varga was born in St. Louis. She moved away. She came back.")
    assert [(p.id, p.text) for p in split_passages([document], 8)] == [
        ("d#0", "Dr. Varga was born in St. Louis."),
        ("d#1", "She moved away. She came back."),
    ]


def test_splitting_keeps_every_word_and_the_limit():
    rng = random.Random(0)
    for _ in range(50):
        text = " ".join(f"Word{' more' * rng.randrange(30)}." for _ in range(rng.randrange(8)))
        parts = split_text(text, limit := rng.randrange(1, 40))
        assert " ".join(parts) == text and all(len(part.split()) <= limit for part in parts)


def random_passages(count):
    rng = random.Random(0)
    return [
        Passage(str(n), f"t{n}", " ".join(f"w{int(rng.paretovariate(0.6))}" for _ in range(rng.randrange(1, 30))))
        for n in range(count)
    ]


def test_shards_give_the_ranking_of_bm25s_s_own_index(tmp_path, monkeypatch):
    monkeypatch.setattr(base, "SHARD", 700)
    passages, plain = random_passages(3000), BM25()
    plain.index(list(bm25.terms_of(map(str, passages))), show_progress=False)
    kb = KnowledgeBase.build(passages, tmp_path)
    for query in ("w1 w9", "w2 w40 w40", "w77"):
        scores = plain.get_scores(query.split())
        assert kb._index._index.get_scores(query.split()) == pytest.approx(scores, rel=1e-5)
        assert ids(kb, query, 5) == [str(number) for number in (-scores).argsort(kind="stable")[:5]]


def test_an_interrupted_build_keeps_its_shards(tmp_path, monkeypatch):
    monkeypatch.setattr(base, "SHARD", 10)
    passages, indexed, shard = random_passages(45), [], bm25.shard
    monkeypatch.setattr(bm25, "shard", lambda texts, settings: indexed.append(len(texts)) or shard(texts, settings))

    def failing():
        yield from passages[:25]
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        KnowledgeBase.build(failing(), tmp_path / "kb")
    passages[12] = Passage("12", "", "changed")
    assert ids(KnowledgeBase.build(passages, tmp_path / "kb"), "changed") == ["12"]
    assert indexed == [10] * 5 + [5] and not list(tmp_path.glob("*partial"))


def test_a_compressed_index_measures_its_recall(tmp_path, smoke, monkeypatch):
    monkeypatch.setattr(base, "SHARD", 40)
    SentenceTransformer(smoke.base_model.path).save(encoder := str(tmp_path / "encoder"))

    def recall(**options):
        return KnowledgeBase.build(smoke.tasks.corpus(), tmp_path / "kb", "dense", encoder=encoder, **options).recall

    assert recall(faiss_index="IVF8,SQ4", probes=1) < 0.9 < recall(faiss_index="IVF8,SQ8", probes=8) <= recall() == 1
    with pytest.raises(ValueError, match="FAISS cannot build"):
        recall(faiss_index="IVF4096,SQ8")


def test_a_title_boost_keeps_the_subject_ahead_of_a_wrong_name(tmp_path):
    passages = [
        Passage("own", "Red Hill (film)", "A film by Lou Marsh."),
        Passage("other", "Grey Sands", "Tom Reyl directed it."),
    ]
    found = [
        ids(KnowledgeBase.build(passages, tmp_path, title_boost=boost), "Red Hill was directed by Tom Reyl")
        for boost in (1, 2)
    ]
    assert found == [["other"], ["own"]]


def test_a_title_boost_favours_a_named_article_s_opening(tmp_path):
    parts = ["It is a long western film of 1950 by Lou Marsh, with Ida Crane.", "It was sold.", "It was lost."]
    passages = [Passage(str(at), "Red Hill", text) for at, text in enumerate(parts)]
    found = [KnowledgeBase.build(passages, tmp_path, title_boost=boost).search(["Red Hill"], 2)[0] for boost in (1, 2)]
    assert [passages[0] in some for some in found] == [False, True]


def test_a_passage_keeps_the_line_breaks_that_end_a_table():
    table = "It costs 9.\n\n| Model | Ports |\n|---|---|\n| R1 | 4 |\n\nIt is red.\nIt is new. It is small."
    assert split_text(f"{table} {'Go on. ' * 20}", 24)[0] == table


@pytest.mark.parametrize("index", [None, "Flat", "IVF2,Flat"])
def test_a_search_can_be_held_to_some_articles(tmp_path, tiny_model, index):
    dense = {"kind": "dense", "encoder": tiny_model.path, "faiss_index": index, "probes": 1} if index else {}
    articles = [Passage(str(n), f"Ala Borden ({n})", "She played the harp. She came from Loxport.") for n in range(40)]
    kb = KnowledgeBase.build(articles, tmp_path, max_words=5, **dense)
    [found] = kb.search(["Ala Borden played the harp."], 9, titles=["ala borden (7)", "Ala Borden (31)", "Nobody"])
    assert sorted(passage.title for passage in found) == ["Ala Borden (31)"] * 2 + ["Ala Borden (7)"] * 2
    assert kb.search(["Ala Borden played the harp."], titles=["Nobody"]) == [[]]
