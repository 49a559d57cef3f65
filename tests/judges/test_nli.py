import random
import sys
import tomllib
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from factlab.core.failures import Unscored
from factlab.judges.base import Check, Verdict
from factlab.judges.claims import with_context
from factlab.judges.evidence import select_evidence
from factlab.judges.nli import KNOWRL_RULE, Calibration, NliVerifier, NliVerifierSettings

CLAIM = "Ola Brandt was born in Bergen."
FILLER = [f"Harbour number {number} handles timber and fish." for number in range(400)]
BIOGRAPHY = (
    "Ola Brandt (4 May 1901 - 9 June 1980) was a Norwegian painter. She was born in Bergen and studied in Paris. "
    "She is known for her pictures of harbours, and won the Aurora Medal in 1950."
)


def count_words(texts):
    return [len(text.split()) for text in texts]


class ScriptedModel:
    """A window of 100 words. It gives the probabilities of the first cue that a premise holds."""

    room = 100
    lengths = staticmethod(count_words)

    def __init__(self, cues):
        self.cues, self.seen = cues, []

    def inference(self, pairs):
        assert all(sum(count_words(pair)) <= self.room for pair in pairs)
        self.seen += pairs
        return np.log(
            [next((p for cue, p in self.cues.items() if cue in text), (0.001, 0.998, 0.001)) for text, _ in pairs]
        )

    def logits(self, pairs):
        return np.full((len(pairs), 1), 10.0)


@pytest.fixture
def models(monkeypatch):
    settings = NliVerifierSettings()
    cues = {"in Bergen": (0.98, 0.01, 0.01), "in Oslo": (0.01, 0.01, 0.98), "near Bergen": (0.35, 0.6, 0.05)}
    models = {name: ScriptedModel(cues) for name in (settings.model, settings.second_model, Calibration().reranker)}
    monkeypatch.setitem(sys.modules, "factlab.judges.pair_model", SimpleNamespace(load_pair_model=models.get))
    return list(models.values())


def verify(claim, *evidence, settings=None):
    return NliVerifier(settings or NliVerifierSettings())([Check(claim, evidence)])[0]


def test_three_labels(models):
    assert verify(CLAIM, CLAIM).label == "supported"
    assert verify(CLAIM, "Ola Brandt was born in Oslo.").label == "refuted"
    assert verify(CLAIM, "Ola Brandt, born 1901, painted Bergen.").label == "unknown"


def test_the_deciding_sentence_is_quoted_as_the_passage_has_it(models):
    opening = "Ola Brandt was a painter."
    assert verify(CLAIM, f"{opening} She was born\nin Bergen. It rains.").sentence == "She was born\nin Bergen."
    assert verify(CLAIM, FILLER[0], f"{opening} She was born in Oslo.")[::2] == ("refuted", "She was born in Oslo.")


def test_both_models_must_find_a_refutation(models):
    models[1].cues = {}
    assert verify(CLAIM, "Ola Brandt was born in Oslo.").label == "unknown"


def test_saying_something_else_of_the_same_person_does_not_refute(models):
    assert verify("Ola Brandt made clocks.", "Ola Brandt lived in Oslo.").label == "unknown"


def test_context_guides_the_search_and_is_not_itself_judged(models):
    claim = with_context("It lies in Bergen.", "Ola Brandt built the Grey Tower.")
    assert verify(claim, "The Grey Tower lies in Bergen.").support > verify(claim, "A mill lies in Bergen.").support
    assert {hypothesis for _, hypothesis in models[0].seen} == {"It lies in Bergen."}


def test_a_contradiction_about_something_else_does_not_refute(models):
    assert verify(CLAIM, "It snows in Oslo.").label == "unknown"


def test_no_evidence_is_unknown_without_asking_a_model(models):
    assert verify(CLAIM) == verify(CLAIM, " ") == Verdict("unknown", 0.0)
    assert not models[0].seen


@pytest.mark.parametrize("settings", [NliVerifierSettings(), KNOWRL_RULE])
def test_long_evidence_is_searched_to_its_end(models, settings):
    assert verify(CLAIM, " ".join([*FILLER, CLAIM]), settings=settings).label == "supported"


def test_a_claim_too_long_for_the_window_is_unscored_and_spares_the_others(models):
    long, short = NliVerifier(NliVerifierSettings())([Check("word " * 80, (CLAIM,)), Check(CLAIM, (CLAIM,))])
    assert isinstance(long, Unscored)
    assert short.label == "supported"


def test_only_unsure_pairs_reach_the_second_model(models):
    NliVerifier(NliVerifierSettings())([Check(CLAIM, (text,)) for text in (CLAIM, "Born near Bergen.", FILLER[0])])
    assert models[1].seen == [("Born near Bergen.", CLAIM)]


def test_skipping_saves_reading_and_changes_no_verdict_that_is_asked_for(models):
    rng, towns = random.Random(0), ["in Bergen", "in Oslo", "near Bergen"]
    people = ["Ola Brandt", "Per Lund Moe Dahl Vik Aas", "Ida Crane"]
    sentences = [f"{name} was born {town} in {year}." for name in people for town in towns for year in (1901, 1950)]
    checks = [Check(rng.choice(sentences), (rng.choice([*sentences, *FILLER[:5]]),)) for _ in range(200)]
    models[2].logits = lambda pairs: np.full((len(pairs), 1), 5.0)
    labels, read = {}, {}
    for skip in ("nothing", "unknown", "unsupported"):
        models[0].seen.clear()
        labels[skip] = [verdict.label for verdict in NliVerifier(NliVerifierSettings(skip=skip))(checks)]
        read[skip] = len(models[0].seen)
    assert read["nothing"] > read["unknown"] > read["unsupported"]
    assert labels["unknown"] == labels["nothing"] != labels["unsupported"]
    assert [x == "supported" for x in labels["unsupported"]] == [x == "supported" for x in labels["nothing"]]


def test_knowrl_rule_takes_the_best_passage_at_three_tenths(models):
    verdict = verify(CLAIM, "Ola Brandt was born in Oslo.", "Born near Bergen.", settings=KNOWRL_RULE)
    assert verdict == ("supported", pytest.approx(0.35), "Born near Bergen.")


def test_identity_follows_the_settings():
    assert NliVerifier(NliVerifierSettings()).identity != NliVerifier(NliVerifierSettings(threshold=0.5)).identity


@pytest.mark.parametrize(
    ("claim", "passage", "premise"),
    [
        ("The Aurora Medal was won.", BIOGRAPHY, BIOGRAPHY.split(". ")[-1].replace("She", "Ola Brandt")),
        (
            "A drowning.",
            "Ola Brandt was a painter. Her son sailed. He drowned.",
            "Ola Brandt's son sailed. He drowned.",
        ),
        ("It weighs 1.5 kg.", "A box weighs 1,500 g.", "A box weighs 1.5 kg."),
        ("It weighs 1.5 g.", "A box weighs 1,500 g.", "A box weighs 1,500 g."),
        ("It opened on 4 May 1962.", "A mill opened on 1962-05-04.", "A mill opened on 4 May 1962."),
        ("The low was 7.", "The low was -7.", "The low was minus 7."),
        ("Oslo has 9 mills.", "| Town | Mills |\n|-|-|\n| Rome | 2 |\n| Oslo | 9 |", "Town: Oslo; Mills: 9."),
    ],
)
def test_evidence_is_put_so_that_a_model_can_read_it(claim, passage, premise):
    assert select_evidence(claim, [" ".join(FILLER[:50]), passage], count_words, budget=1).text == premise


def test_selection_keeps_to_its_budget_and_finds_the_needle():
    rng = random.Random(0)
    for _ in range(30):
        sentences = rng.sample(FILLER, rng.randint(0, 200))
        sentences.insert(rng.randint(0, len(sentences)), CLAIM)
        budget = rng.randint(6, 80)
        chosen = select_evidence(CLAIM, [" ".join(sentences)], count_words, budget).text
        assert CLAIM in chosen
        assert len(chosen.split()) <= budget


def test_text_with_no_full_stops_is_searched_too():
    text = "timber and fish " * 2000 + "Brandt born Bergen " + "timber and fish " * 2000
    assert "Bergen" in select_evidence(CLAIM, [text], count_words, budget=200).text


@pytest.mark.slow
def test_pretrained_models_on_one_biography():
    expected = {
        CLAIM: "supported",
        "Ola Brandt was an artist.": "supported",
        "Ola Brandt died in 1980.": "supported",
        "Ola Brandt received a medal.": "supported",
        "Ola Brandt was born in Oslo.": "refuted",
        "Ola Brandt was born in 1910.": "refuted",
        "Ola Brandt won the Aurora Medal in 1951.": "refuted",
        "Ola Brandt had two children.": "unknown",
        "Ola Brandt studied with Jean Roux.": "unknown",
        "Bananas are rich in potassium.": "unknown",
        "This statement is supported by the evidence.": "unknown",
    }
    evidence = (" ".join(FILLER), BIOGRAPHY)
    verdicts = NliVerifier(NliVerifierSettings())([Check(claim, evidence) for claim in expected])
    assert {claim: verdict.label for claim, verdict in zip(expected, verdicts, strict=True)} == expected


@pytest.mark.slow
def test_pretrained_models_on_near_misses():
    cases = tomllib.loads((Path(__file__).parent / "fixtures/near_misses.toml").read_text())["case"]
    for kind in ("supports", "misses"):
        checks = [Check(claim, (case["evidence"],)) for case in cases for claim in case[kind]]
        verdicts = NliVerifier(NliVerifierSettings())(checks)
        supported = [check.claim for check, found in zip(checks, verdicts, strict=True) if found.label == "supported"]
        assert supported == [check.claim for check in checks if kind == "supports"]
