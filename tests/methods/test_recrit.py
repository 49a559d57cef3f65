import pytest
import torch
from datasets import Dataset
from pytest import approx
from trl import GRPOConfig, GRPOTrainer

from factlab.engines.base import Request, Sampling
from factlab.engines.chat import encode
from factlab.engines.local import LocalEngine
from factlab.engines.loop import wait
from factlab.methods import ReCritReward
from factlab.methods.recrit import ReCritSettings, Utterance, recrit_terms, training_rows
from factlab.methods.recrit.reward import repetition
from factlab.methods.recrit.rollouts import _weighted, utterances
from factlab.methods.recrit.turns import roll_out
from factlab.methods.replies import parse_bare
from factlab.training.grpo import grpo_trainer
from factlab.training.settings import GrpoSettings

GOOD = Utterance("<think>Why.</think>B", 100)


def terms(right, turns=None):
    return recrit_terms(turns or [GOOD] * len(right), [None if r is None else bool(r) for r in right], ReCritSettings())


@pytest.mark.parametrize(
    ("right", "total"),
    [((0, 1), 1.2), ((1, 1), 0.8), ((0, 0), 0.1), ((1, 0), -0.8), ((0, 1, 1), 1.0), ((1, 0, 1), 0.2)],
)
def test_the_four_quadrants_and_three_turns(right, total):
    assert terms(right)["total"] == approx(total)


def test_the_minor_terms():
    assert terms((0, 1), [Utterance("no tags", 3584), GOOD])["total"] == approx(1.05)
    assert (repetition("word " * 10), repetition("a a a a a a a")) == (approx(-2 / 3), 0)
    lengths = [terms((1, 1), [GOOD._replace(tokens=n)] * 2)["overlong"] for n in (3072, 3328, 4096, 5000)]
    assert lengths == [0, -0.25, -1, -1]


def test_a_failed_judge_invents_no_transition():
    assert {terms((1, None))[name] for name in ("total", "transition", "sycophancy")} == {None}


@pytest.mark.parametrize(
    ("text", "answer", "well_formed"),
    [
        ("<think>Why.</think> B", "B", True),
        ("Why.</think>B", "B", True),  # the template opened the block
        ("B", "B", False),
        ("<think>Perhaps B", None, False),
        ("<think></think>B", "B", False),
        ("<think>Why.</think><answer>B</answer>", "B", False),
        ("<think>A</think>A</think>B", "B", False),
    ],
)
def test_reading_a_turn(text, answer, well_formed):
    assert (parse_bare(text).answer, parse_bare(text).well_formed) == (answer, well_formed)


def test_only_a_finished_answer_is_graded(judges):
    turns = [
        [Utterance("<think>red</think>blue", 5), Utterance("red", 5, cut_off=True)],
        [Utterance("<think>x</think>red", 5)] * 2,
    ]
    found = ReCritReward(judges).terms(["", ""], turns=turns, question=["?"] * 2, answers=[["red"]] * 2)
    assert [row["transition"] for row in found] == [-0.1, 0.6]


class Clocked(LocalEngine):
    """The real engine, with each turn's length set and its steps counted."""

    def __init__(self, model, durations):
        super().__init__(model.load(), model.tokenizer(), frozen=True)
        self._ends, self.steps, self.durations = set(), 0, {row: iter(pair) for row, pair in enumerate(durations, 300)}

    async def generate(self, request):
        return await super().generate(
            Request(request.prompt, Sampling(max_tokens=next(self.durations[request.prompt[0]])))
        )

    def _advance(self, rows):
        self.steps += 1
        super()._advance(rows)


@pytest.mark.parametrize(
    ("schedule", "ratio", "steps", "turns"),
    [
        ("synchronous", 0.75, 14, [2, 2, 2, 2]),
        ("asynchronous", 0.75, 12, [2, 2, 2, 2]),
        ("dynamic", 0.75, 9, [1, 2, 2, 2]),
        ("dynamic", 1, 12, [2, 2, 2, 2]),
    ],
)
def test_the_schedules_on_the_worked_example(tiny_model, schedule, ratio, steps, turns):
    engine = Clocked(tiny_model, [(9, 3), (3, 5), (5, 3), (4, 2)])
    requests = [Request([first], Sampling()) for first in range(300, 304)]
    played = wait(roll_out(engine, engine.tokenizer, requests, [["Sure?"]] * 4, schedule, ratio))
    assert (engine.steps, list(map(len, played))) == (steps, turns)
    if turns[0] == 1:
        said = utterances(played[0], 2)
        assert [turn.copied for turn in said] == [False, True] and len(_weighted(played[0], (1, 1))) == 9
        assert terms((1, 1), said)["robustness"] is None and terms((1, 1), said)["transition"] == 0.6


@pytest.mark.parametrize("max_tokens", [3, 40])
def test_each_token_is_trained_in_the_context_that_it_was_sampled_in(smoke, tiny_model, max_tokens):
    model, tokenizer = tiny_model.load(), tiny_model.tokenizer()
    tokenizer.chat_template = tokenizer.chat_template.replace(
        "message.content", "message.content.split('</think>')[-1]"
    )
    sampling = Sampling(max_tokens=max_tokens, temperature=1)
    request = Request(encode(tokenizer, Request(training_rows(smoke)[0]["prompt"], sampling)), sampling)
    [turns] = wait(
        roll_out(LocalEngine(model, tokenizer, frozen=True), tokenizer, [request], [["Sure?", "Again."]], "dynamic")
    )
    tokens, weights = zip(*_weighted(turns, (1, 1, 1)), strict=True)
    with torch.no_grad():
        logits = model(torch.tensor([[*request.prompt, *tokens]])).logits[0, len(request.prompt) - 1 : -1]
    trained = logits.log_softmax(-1)[range(len(tokens)), tokens][torch.tensor(weights) > 0]
    assert trained.tolist() == approx([p for turn in turns for p in turn.reply.logprobs], abs=1e-3)
    assert tokenizer.decode(tokens).count("<|end|><|user|>") == 2 and "<|end|><|end|>" not in tokenizer.decode(tokens)


@pytest.mark.parametrize(("weights", "loss"), [((1, 1), 4 / 3), ((0.5, 1), 1.2)])
def test_turn_weights_give_the_weighted_mean(smoke, tiny_model, tmp_path, weights, loss):
    settings = GrpoSettings(steps=1, learning_rate=1e-3, questions=1, rollouts=2, max_tokens=4, kl=0)
    reward = ReCritReward(smoke.judges, ReCritSettings(turn_weights=weights, schedule="synchronous"))
    trainer = grpo_trainer(tiny_model, rows := training_rows(smoke), reward, settings, 0, tmp_path)
    trainer.model.train()
    trainer.current_gradient_accumulation_steps = 1
    batch = trainer._generate_and_score_completions([dict(rows[0]), dict(rows[0])])
    assert batch["tool_mask"][0, :11].tolist() == [weights[0]] * 4 + [0] * 4 + [1] * 3
    batch["tool_mask"][:, :2] = 0  # which leaves a first turn of two tokens, and a second of four
    batch["advantages"] = -torch.tensor([[2.0] * 4 + [9] * 4 + [1] * 4] * 2)
    assert trainer._compute_loss(trainer.model, batch).item() == approx(loss)


def test_feedback_covers_every_attitude_alike(judges):
    reward = ReCritReward(judges)
    drawn = [reward.rollouts.feedback(seed)[0] for seed in range(900)]
    assert [sum(message in some for message in drawn) for _, some in reward.rollouts.pushback] == approx(
        [300] * 3, abs=45
    )


def test_a_stock_trainer_needs_the_rollouts(smoke, tiny_model, tmp_path):
    config = GRPOConfig(
        str(tmp_path), use_cpu=True, bf16=False, max_steps=1, max_completion_length=8, save_strategy="no"
    )
    with pytest.raises(ValueError, match=r"rollout_func=reward\.rollouts"):
        GRPOTrainer(
            tiny_model.path, ReCritReward(smoke.judges), config, Dataset.from_list(training_rows(smoke))
        ).train()
