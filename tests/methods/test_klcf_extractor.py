import json

import pytest

from factlab import Run, load_profile
from factlab.core.code import code_digest
from factlab.judges.facts import TrainedExtractor, TrainedExtractorSettings
from factlab.judges.labels import read_labels
from factlab.methods import klcf
from factlab.methods.klcf import extractor, offline
from factlab.methods.klcf.experiment import Recipe, reward_of
from factlab.methods.klcf.extractor import Annotated, annotated_sentences, examples, train_extractor, training_people
from factlab.training.settings import SftSettings

PAINTER = Annotated("Ilse Varga (painter)", "Varga paints and draws.", ["She paints.", "Ilse Varga draws."])


def taught(*sentences):
    return [(prompt[-1]["content"], reply) for prompt, reply in examples(sentences)]


def test_facts_call_the_person_what_the_sentence_does():
    unnamed = Annotated("Ilse Varga", "She paints and draws.", ["She paints.", "She draws."])
    assert taught(unnamed, unnamed, PAINTER) == [
        ("She paints and draws.", "She paints.\nShe draws."),
        ("Ilse Varga paints and draws.", "Ilse Varga paints.\nIlse Varga draws."),
        ("Varga paints and draws.", "Varga paints.\nVarga draws."),
    ]


def test_the_model_is_taught_no_fact_that_adds_or_leans():
    assert taught(PAINTER._replace(facts=[*PAINTER.facts, "Varga sings."])) == taught(PAINTER)
    assert not taught(Annotated("Varga", "Varga made a film in 1990.", ["Varga made a film.", "The film was in 1990."]))


def test_neither_the_reported_nor_the_tuning_people_are_trained_on(tmp_path):
    (tmp_path / "factscore").mkdir()
    marked = [{"text": "A b.", "human-atomic-facts": [{"text": "A."}]}, {"text": "C.", "human-atomic-facts": None}]
    rows = [{"topic": f"Person {number}", "output": "A b. C.", "annotations": marked} for number in range(40)]
    for system in "ChatGPT", "InstructGPT", "PerplexityAI":
        (tmp_path / "factscore" / f"{system}.jsonl").write_text("\n".join(map(json.dumps, rows)))
    fit = {labels.person for labels in read_labels(tmp_path, "factscore", "fit")["human"]}
    sentences = annotated_sentences(tmp_path, training_people(tmp_path))
    assert {each.person for each in sentences} < fit and len(sentences) == 3 * (len(fit) - extractor.TUNING_PEOPLE)


def test_a_user_s_own_adapter_is_trained_and_read(tiny_model, tmp_path):
    sentence, facts = "Ala Borden worked as a baker.", ["Ala Borden worked.", "Ala Borden worked as a baker."]
    lessons = examples([Annotated("Ala Borden", sentence, facts)] * 2)
    settings = SftSettings(steps=2, batch=2, learning_rate=0.05, lora_rank=2)
    train_extractor(lessons, tmp_path, tiny_model.path, settings)
    before, after = (
        TrainedExtractor(TrainedExtractorSettings(model=model)).drafts([sentence])
        for model in (tiny_model, tiny_model.after(tmp_path))
    )
    assert before != after
    with pytest.raises(FileExistsError, match="not empty"):
        train_extractor(lessons, tmp_path, tiny_model.path, settings)


def test_only_klcf_on_small_uses_the_trained_extractor(tmp_path):
    run = Run("small", out=tmp_path)
    assert isinstance(klcf.judges_of(run).extractor, TrainedExtractor)
    assert not isinstance(run.judges.extractor, TrainedExtractor)
    assert klcf.judges_of(run.changed({"klcf.extractor": None})) is run.judges
    assert not any(load_profile(name).klcf.extractor for name in ("smoke", "world", "paper"))


def test_the_offline_claims_and_every_reward_use_klcf_s_extractor(fresh, monkeypatch):
    monkeypatch.setattr(TrainedExtractor, "cut", lambda self, statements: {each: ["Cut."] for each in statements})
    plain = fresh()
    run = plain.changed({"klcf.extractor": {"kind": "trained"}})
    reply = "<think>Hm.</think><answer>Ala Borden worked as a baker.</answer>"
    [[checked]] = offline.verify(run, offline.queries(run, "train")[:1], [[reply]])
    assert [claim.text for claim in checked.claims] == ["Cut."]
    for name in "p_true", "factscore":
        ours, theirs = (reward_of(each, Recipe(reward=name)) for each in (run, plain))
        assert ours.judges is klcf.judges_of(run) and code_digest(ours) != code_digest(theirs)
