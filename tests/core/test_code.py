"""A reward's key follows all that it does, and nothing else."""

import subprocess
import sys

import pandas as pd
import pytest

from factlab.core.code import code_digest

REWARD = """
import functools, re
import numpy as np
from factlab.methods import replies
LIMIT, WEIGHTS, PATTERN, TABLE = 500, {"long": 0.5}, re.compile("a+"), np.array([1, 2])

def helper(text, floor=0):
    return max(len(text) / LIMIT, floor)  # a comment

class Reward:
    scale = 2
    def __init__(self, bonus): self.bonus = bonus
    def __call__(self, completions):
        return [helper(c) * WEIGHTS["long"] * self.scale + self.bonus + bool(PATTERN.search(c)) + TABLE[0]
                + len(replies.text_of(c)) for c in completions]

reward = functools.partial(Reward(7))
"""


def key(source):
    exec(source, names := {"__name__": "__main__"})
    return code_digest(names["reward"])


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("500", "400"),
        ("0.5", "0.6"),
        ("a+", "b+"),
        ("[1, 2]", "[3, 2]"),
        ("floor=0", "floor=1"),
        ("max(", "min("),
        ("scale = 2", "scale = 3"),
        ("Reward(7)", "Reward(8)"),
        ("+ self.bonus", "- self.bonus"),
    ],
)
def test_any_edit_gives_a_new_key(old, new):
    assert key(REWARD.replace(old, new)) != key(REWARD)


def test_an_edit_in_the_library_gives_a_new_key(monkeypatch):
    before = key(REWARD)
    monkeypatch.setattr("factlab.methods.replies.text_of", lambda completion: "")
    assert key(REWARD) != before


def test_comments_layout_and_the_process_do_not_count():
    assert key("\n\n" + REWARD.replace("# a comment", "\n")) == key(REWARD)
    program = f"{REWARD}\nfrom factlab.core.code import code_digest\nprint(code_digest(reward))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == key(REWARD)


def test_a_reward_may_name_its_run_or_a_table(fresh):
    def key_with(run, text):
        names = {"__name__": "__main__", "run": run, "table": pd.DataFrame({"answer": [text], "pay": [1.0]})}
        exec("def reward(completions): return run.judges.extract(table.answer)", names)
        return code_digest(names["reward"])

    used = fresh()
    assert len(used.kb) and used.judges
    assert key_with(used, "a") == key_with(fresh(), "a") != key_with(fresh(), "b")
    assert key_with(fresh({"judge_errors": 0.1}), "a") != key_with(used, "a")
