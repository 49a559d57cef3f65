import pytest

from factlab.methods.replies import Reply, boxed_answer, parse_plain, parse_reply, text_of


@pytest.mark.parametrize(
    ("text", "reply"),
    [
        ("<think>x</think>\n<answer> 4 </answer>\n", Reply("x", "4", True)),
        ("x</think><answer>4</answer>", Reply("x", "4", True)),  # the template opened the block
        ("<think>x</think><answer>4</answer> done", Reply("x", "4", False)),
        ("<think>x</think>so<answer>4</answer>", Reply("x", "4", False)),
        ("<think>x</think></think><answer>4</answer>", Reply("x", "4", False)),
        ("<think>x</think><answer>4</answer><answer>5</answer>", Reply("x", "4", False)),
        ("<think> </think><answer>4</answer>", Reply("", "4", False)),
        ("<think>x</think><answer> </answer>", Reply("x", None, False)),
        ("<think>x<answer>4</answer>", Reply("x", "4", False)),
        ("<think>x</think><answer>4", Reply("x", None, False)),
        ("<think>cut off", Reply("cut off", None, False)),
        ("", Reply("", None, False)),
    ],
)
def test_think_and_answer(text, reply):
    assert parse_reply(text) == reply


def test_a_plain_reply_has_no_tags():
    assert parse_plain(" Yes. ") == Reply("", "Yes.", True)
    assert not parse_plain("<answer>Yes.</answer>").well_formed


def test_reasoning_that_trl_split_off_is_put_back():
    message = {"role": "assistant", "reasoning_content": "x", "content": "<answer>4</answer>"}
    assert parse_reply(text_of([message])) == Reply("x", "4", True)


@pytest.mark.parametrize(
    ("after", "answer"),
    [
        (r"\boxed{\text{Paris}}", "Paris"),
        (r"\boxed{A} or \boxed{B}", "B"),
        (r"\boxed{\frac{1}{2}}.", r"\frac{1}{2}"),
        ("**Answer:** Paris", "Paris"),
        ("\nParis", "Paris"),
    ],
)
def test_boxed_answers(after, answer):
    assert boxed_answer("<think>\\boxed{no}</think>" + after) == answer
    assert boxed_answer("<think>" + after) == ""
