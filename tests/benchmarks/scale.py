"""Search in a million passages against the bare libraries, and scoring ten times the texts."""

import random
import resource
import tempfile
import tracemalloc
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import bm25s
import faiss
import Stemmer
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import StaticEmbedding
from timing import seconds, side_by_side
from transformers import AutoTokenizer

from factlab import KnowledgeBase, Passage, load_judges, score
from factlab.core.sentences import split_sentences
from factlab.data.tasks import main_set
from factlab.world.encyclopedia import WorldSettings
from factlab.world.tasks import WorldTasks

PASSAGES, QUERIES = 1_000_000, 100


def _build(sentences, folder, options):
    """In a process of its own, for its peak memory. Each passage is three real sentences, drawn at random."""
    rng = random.Random(0)
    passages = (Passage(str(number), "", " ".join(rng.choices(sentences, k=3))) for number in range(PASSAGES))
    took = seconds(lambda: KnowledgeBase.build(passages, folder, **options))
    return took, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def search(run, repeats):
    """The dense encoder is a table of random word vectors, since a real one takes hours on a CPU for this many."""
    sentences = [
        text for passage in run.tasks.corpus() for text in split_sentences(passage.text) if 40 < len(text) < 190
    ]
    texts = [question.text for question in main_set(run.tasks.multi_hop())]
    batches, rows = [texts[at * QUERIES :][:QUERIES] for at in range(repeats)], []
    with tempfile.TemporaryDirectory() as name:
        folder, tokenizer = Path(name), AutoTokenizer.from_pretrained(run.profile.search.encoder)
        encoder = SentenceTransformer(modules=[StaticEmbedding(tokenizer, embedding_dim=384)])
        encoder.save(str(folder / "encoder"))
        for kind, options in {"bm25": {}, "dense": {"encoder": str(folder / "encoder")}}.items():
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                took, peak = pool.submit(_build, sentences, folder / kind, {"kind": kind, **options}).result()
            size = sum(file.stat().st_size for file in (folder / kind).rglob("*")) / 2**30
            print(f"search: {kind} built in {took:.0f} s, with {peak:.1f} GB of memory and {size:.1f} GB on disk")
            ours, bare = (
                partial(KnowledgeBase.open(folder / kind).search, k=5),
                _bare(kind, folder / kind / "index", encoder),
            )
            side_by_side(ours, bare, [texts[-QUERIES:]])
            rows.append(
                (f"_{kind}", "bare bm25s" if kind == "bm25" else "bare FAISS", *side_by_side(ours, bare, batches))
            )
    return rows


def _bare(kind, folder, encoder):
    if kind == "dense":
        vectors = faiss.read_index(str(folder / "vectors.faiss"))
        return lambda queries: vectors.search(encoder.encode(queries, normalize_embeddings=True), 5)
    index, stemmer = bm25s.BM25.load(folder), Stemmer.Stemmer("english")
    return lambda queries: index.retrieve(
        bm25s.tokenize(queries, stemmer=stemmer, show_progress=False), k=5, show_progress=False
    )


def score_ten_times(run, repeats):
    """On the world, so that the judges' own cost hides nothing. No claim is met twice."""
    tasks, rng = WorldTasks(WorldSettings()), random.Random(0)
    people = [name for name, kind in tasks.world.kinds.items() if kind == "person"]
    claims = [f"{name} studied under {other}." for name in people for other in people[:100]]
    rng.shuffle(claims)
    texts = [" ".join(claims[at : at + 3]) for at in range(0, 60_000, 3)]
    with tempfile.TemporaryDirectory() as folder:
        work = partial(score, kb=KnowledgeBase.build(tasks.corpus(), Path(folder) / "kb"), judges=load_judges("world"))
        work(texts[:10])
        large, tenths = side_by_side(
            work, lambda some: [work(some[at : at + 2000]) for at in range(0, len(some), 2000)], [texts] * repeats
        )
        peaks = []
        for some in texts[:2000], texts:
            tracemalloc.start()
            work(some)
            peaks.append(tracemalloc.get_traced_memory()[1])
            tracemalloc.stop()
    print(f"score: ten times the texts take {peaks[1] / peaks[0]:.1f} times the memory")
    return [("", "ten calls of 2,000 texts", large, tenths)]
