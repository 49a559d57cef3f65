import pytest

from factlab.core.files import read_json
from factlab.training.grpo import train_grpo
from factlab.training.no_signal import NoSignal, stop_if_no_signal
from factlab.training.settings import GrpoSettings

ROWS = [{"prompt": [{"role": "user", "content": f"Who is number {number}?"}]} for number in range(4)]
TIED = {"frac_reward_zero_std": 1, "reward": -1, "reward_std": 0, "completions/clipped_ratio": 0.5}


def settings(**changes):
    usual = {"steps": 12, "learning_rate": 1e-3, "questions": 4, "rollouts": 2, "max_tokens": 1, "kl": 0}
    return GrpoSettings(**usual | changes)


@pytest.mark.parametrize(("rewards", "cause"), [([2, 2, 2, None] * 2, "cut off at 1 tokens"), ([None] * 8, "unscored")])
def test_training_stops_after_ten_steps_of_ties(tiny_model, tmp_path, rewards, cause):
    calls = []
    with pytest.raises(NoSignal, match=f"in 10 steps, none of 40 groups.*{cause}.*One reply was"):
        train_grpo(tiny_model, ROWS, lambda **_: calls.append(1) or rewards, settings(), 0, tmp_path)
    assert len(calls) == 10 and not (tmp_path / "log.json").exists()


def test_one_group_that_differs_is_enough(tiny_model, tmp_path):
    def reward(trainer_state, **_):
        return [trainer_state.global_step == 3] + [0] * 7

    train_grpo(tiny_model, ROWS, reward, settings(), 0, tmp_path)
    assert [step["frac_reward_zero_std"] for step in read_json(tmp_path / "log.json")] == [1] * 3 + [0.75] + [1] * 8


def test_few_questions_a_step_get_32_groups():
    stop_if_no_signal([TIED] * 15, 15, settings(questions=2), "")
    with pytest.raises(NoSignal, match="16 steps, none of 32 groups"):
        stop_if_no_signal([TIED] * 16, 16, settings(questions=2), "")


def test_a_reward_for_format_alone_may_tie_for_as_long_as_the_format_is_good():
    stop_if_no_signal([TIED | {"reward": 1, "terms/format": 1}] * 400, 400, settings(), "")
    with pytest.raises(NoSignal):
        stop_if_no_signal([TIED | {"reward": 2, "terms/format": 1}] * 10, 10, settings(), "")


@pytest.mark.parametrize(
    ("logged", "cause"),
    [
        ({"terms/format": -1}, "replies were malformed"),
        ({"terms/format": 1, "terms/refusal": 1}, r"Every reply got the reward -1 \(mean terms: format 1, refusal 1\)"),
        ({"reward_std": 0.5}, "each question all got the same reward"),
    ],
)
def test_the_cause_and_a_reply_are_named(logged, cause):
    with pytest.raises(NoSignal, match=f"{cause}.*'I do not know.'"):
        stop_if_no_signal([TIED | logged] * 10, 10, settings(), "I do not know.")
