import math

import pytest
import torch
from pytest import approx
from transformers import AutoModelForSequenceClassification

from factlab import Run
from factlab.data.long_prompts import biography
from factlab.engines.base import choice_odds
from factlab.methods import KLCFReward
from factlab.methods.examples import preference_pair
from factlab.methods.klcf import klcf_terms, offline
from factlab.methods.klcf.baselines import RetrievalReward, self_certainty
from factlab.methods.klcf.checklists import checklist
from factlab.methods.klcf.experiment import RECIPES, trained_model
from factlab.methods.klcf.long_answers import KLCFSettings, length_penalty
from factlab.methods.klcf.truthfulness import truthfulness_examples

BORN, BAKER = "Ala Borden was born in Loxport.", "Ala Borden worked as a baker."
WRONG, OTHER = "Ala Borden worked as a poet.", "Ala Borden played the harp."
TRUTHS = {BORN: 0.9, BAKER: 0.8, WRONG: 0.4, OTHER: 0.7}


def weights(recall, precision, truth):
    return KLCFSettings(recall_weight=recall, precision_weight=precision, truth_weight=truth)


def terms(counts, truths, settings=None):
    labels = ["supported"] * counts[0] + ["refuted"] * counts[1] + ["unknown"] * counts[2]
    return klcf_terms(labels, truths, settings or KLCFSettings())


@pytest.mark.parametrize(
    ("counts", "truths", "expected"),
    [
        ((6, 2, 2), [0.9, 0.8, 0.4, 0.7], (0.6, 0.75, 0.7, 0.6875)),
        ((1, 0, 9), [1.0], (0.1, 1, 1, 0.775)),
        ((8, 0, 2), [0.9] * 10, (0.8, 1, 0.9, 0.9)),
        ((0, 3, 7), [0.2, 0.1, 0.3], (0, 0, 0.2, 0.1)),
        ((0, 0, 10), [], (0, 0, 0, 0)),
        ((6, 2, 2), [0.4, 0.7], (0.6, 0.75, 0.55, 0.6125)),
    ],
)
def test_worked_examples(counts, truths, expected):
    found = terms(counts, truths)
    assert [found[name] for name in ("recall", "precision", "truth", "fact")] == approx(expected)


def test_other_weights():
    for mix in weights(1 / 3, 2 / 3, 0), weights(0, 0, 1):
        assert terms((6, 2, 2), [0.9, 0.8, 0.4, 0.7], mix)["fact"] == approx(0.7)
    with pytest.raises(ValueError, match="sum to 1"):
        weights(1, 1, 0)


def test_length_penalty():
    assert [length_penalty(tokens, KLCFSettings()) for tokens in (768, 896, 1024, 2000)] == [0, -0.5, -1, -1]


def test_truthfulness_is_the_sigmoid_of_the_logit_gap():
    assert choice_odds([("True", 2.0), ("False", 0.5)], ("True", "False"))["True"] == approx(0.817574)


@pytest.fixture
def reward(judges, tiny_model):
    def rewards(*answers, **settings):
        klcf = KLCFReward(
            judges, lambda claims: list(map(TRUTHS.get, claims)), tiny_model.tokenizer(), KLCFSettings(**settings)
        )
        return klcf(list(answers), checklist=[[BORN, BAKER]] * len(answers), question=["Who?"] * len(answers))

    return rewards


def test_only_the_answer_block_counts(reward):
    whole, no_block = reward(f"<think>{BAKER}</think><answer>{BORN} {WRONG}</answer>", f"<think>{BORN}")
    assert whole == approx(0.25 * 0.5 + 0.25 * 0.5 + 0.5 * 0.65)
    assert no_block == -1


def test_the_variant_scores_only_uncovered_claims(reward):
    assert reward(f"{BORN} {WRONG} {OTHER}", thinking=False, uncovered_only=True) == [approx(0.25 + 0.5 * 0.7)]


def test_repeating_and_hedging_gain_nothing(reward):
    once, repeated, plain, hedged = reward(
        f"{BORN} {WRONG}", f"{BORN} {BORN} {WRONG}", BAKER, f"{BAKER} {WRONG}", thinking=False
    )
    assert repeated == once and hedged < plain / 2


def test_an_unscored_claim_leaves_the_rollout_out(reward):
    assert reward(f"{BORN} Something else.", thinking=False) == [None]


def test_the_general_reward_is_a_tenth_of_a_sigmoid(reward, tiny_model, tmp_path):
    model, tokenizer = (
        AutoModelForSequenceClassification.from_pretrained(tiny_model.path, num_labels=1),
        tiny_model.tokenizer(),
    )
    model.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    chat = [{"role": "user", "content": "Who?"}, {"role": "assistant", "content": BORN}]
    logit = model(**tokenizer.apply_chat_template(chat, return_tensors="pt")).logits.item()
    on, _ = reward(BORN, f"{BORN} {BAKER}", thinking=False, preference_model=str(tmp_path))
    assert on - reward(BORN, thinking=False)[0] == approx(0.1 / (1 + math.exp(-logit)), abs=1e-4)


def test_a_checklist_has_each_supported_fact_once_and_stays_on_topic(judges):
    claims = [
        (BORN, "supported"),
        ("Ala Borden comes from Loxport.", "supported"),
        (WRONG, "refuted"),
        (OTHER, "unknown"),
    ]
    claims += [(BAKER, "supported")] * 2 + [("Iso Kelby comes from Rudford.", "supported"), ("Unscored.", None)]
    assert checklist(claims, judges, "Ala Borden") == [BAKER, BORN]


@pytest.mark.parametrize(("given", "kept"), [((900, 200, 400), (400, 200)), ((100, 900, 0), (100, 50))])
def test_truthfulness_examples_are_mixed_two_to_one(given, kept):
    labels = ["supported"] * given[0] + ["refuted"] * given[1] + ["unknown"] * given[2]
    examples = dict(truthfulness_examples((str(number), label) for number, label in enumerate(labels)))
    assert (sum(examples.values()), len(examples) - sum(examples.values())) == kept
    assert all(true == (labels[int(claim)] == "supported") for claim, true in examples.items())


@pytest.mark.parametrize(("formula", "expected"), [("factscore", 0.5), ("claim_count", 0.375), ("veriscore", 1 / 3)])
def test_retrieval_rewards(judges, kb, tiny_model, formula, expected):
    reward = RetrievalReward(judges, kb, tiny_model.tokenizer(), KLCFSettings(thinking=False), formula, full_answer=4)
    assert reward([f"{BORN} {WRONG}", ""]) == [approx(expected), -1]


def test_self_certainty():
    assert self_certainty(torch.tensor([[0.7, 0.1, 0.1, 0.1]]).log()) == approx(0.429813, abs=1e-6)
    assert self_certainty(torch.zeros(3, 4)) == approx(0, abs=1e-6)


def test_preference_pairs_skip_ties_and_unscored_replies():
    assert preference_pair("abcd", [0.5, None, 0.9, 0.1]) == ("c", "d")
    assert preference_pair("abc", [0.5, None, 0.5]) is None


def test_only_the_untrained_base_model_is_shown_examples(tmp_path):
    run, query = Run("paper", out=tmp_path), biography("Ilse Varga")
    settings, distilled = run.profile.klcf, RECIPES["sft"].applied(run)
    assert len(offline.prompt_for(run, query, settings.model)) == 2 + 2 * 3
    assert len(offline.prompt_for(run, query)) == len(offline.prompt_for(distilled, query, settings.distilled)) == 2
    starts = [trained_model(run, name) for name in ("base", "sft", "plain_base")]
    assert starts == [settings.model, settings.distilled, settings.plain_model]
    assert offline.judge_settings(run).verifier == settings.verifier != run.profile.judges.verifier
