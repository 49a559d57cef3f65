"""The model that comes with the kit, and what a reader may ask of it."""

import pytest

from factlab import Run, audit, load_judges, notebook
from factlab.methods import knowrl
from factlab.world import base_model, guide
from factlab.world.language import RELATIONS


def test_the_default_model_comes_with_the_kit_and_any_other_is_trained(tmp_path, monkeypatch):
    trained = []
    monkeypatch.setattr(base_model, "train", lambda recipe, folder: trained.append(recipe))
    run = Run("world", {"knowrl.reward.refusal": 0}, out=tmp_path)
    assert knowrl.replies(run, run.base_model, run.world.one_hop("test")[:100]).grade.eq("correct").mean() > 0.3
    assert not trained
    for change in ({"world.seed": 2}, {"lessons.rag": 1}, {"pretraining.layers": 3}, {"prompts.answer.system": "Hi"}):
        assert not base_model.is_shipped(run.changed(change).base_model)
    assert len(trained) == 4


@pytest.mark.slow
def test_pretraining_gives_a_model_like_the_one_that_comes_with_the_kit(tmp_path, monkeypatch):
    """Other hardware rounds differently, so the two are held to the same accuracy, and not to the same weights."""
    shipped = Run("world", out=tmp_path / "shipped")
    models = {"shipped": shipped.base_model}
    monkeypatch.setattr(base_model, "_shipped", lambda stage: tmp_path / "nowhere")
    models["retrained"] = Run("world", out=tmp_path / "retrained").base_model
    rates = knowrl.evaluate(shipped, models).groupby("method")[["correct", "refusal"]].mean()
    assert list(rates.loc["retrained"]) == pytest.approx(list(rates.loc["shipped"]), abs=0.04)


@pytest.mark.parametrize(
    ("sentence", "label"),
    [
        ("Ala Borden was born in 1918.", "unreadable"),
        ("Ala Borden was born in 1750.", "unreadable"),
        ("Ala Borden came into the world in Loxport.", "unreadable"),
        ("Ala Borden is a baker.", "unreadable"),
        ("Ala Borden liked long walks.", "unreadable"),
        ("Ala Borden was born in Atlantis.", "refuted"),
        ("Ala Borden comes from Loxport.", "supported"),
        ("Ala Borden was born in the year 1918.", "unknown"),
    ],
)
def test_a_sentence_outside_the_language_is_unreadable(kb, sentence, label):
    [checked] = audit([sentence], kb, load_judges("world"))
    assert [claim.verdict.label for claim in checked.claims] == [label]


def test_a_question_is_answered_by_the_world_or_called_unreadable(smoke):
    person = smoke.world.entities("person", "test")[0]
    assert notebook.question(smoke, f"where was {person} born").answers == (smoke.world.truth[person, "birthplace"],)
    for text in (f"Where was {person} born, then?", "Where was Marie Curie born?"):
        with pytest.raises(ValueError, match=r"unreadable.*The nearest is 'Where was"):
            notebook.question(smoke, text)
    assert len(guide.forms()) == len(RELATIONS) and person in guide.entities(smoke.world).index
