"""A reward, a method and a judge from outside the package."""

import textwrap

import pandas as pd
import pytest

from factlab import load_judges, sweep
from factlab.methods import knowrl

IDEA = """
from factlab.methods import KnowRLReward, knowrl

class Brief(KnowRLReward):
    def terms(self, replies, **columns):
        return [t | {"total": t["total"] - len(r) / 500} for t, r in zip(super().terms(replies, **columns), replies)]

start, rows = knowrl.starting_model(run), knowrl.training_rows(run)
mine = run.grpo(start, rows, Brief(run.judges, run.kb), run.profile.knowrl.training)
scores = knowrl.evaluate(run, {"base": start, "mine": mine})
"""


def test_a_reward_trains_again_only_when_it_has_changed(fresh, monkeypatch):
    def ran(code):
        exec(code, names := {"__name__": "__main__", "run": fresh()})
        return names

    first, changed = ran(IDEA), ran(IDEA.replace("500", "400"))
    assert len({first["mine"].path, changed["mine"].path, knowrl.trained_model(fresh()).path}) == 3
    monkeypatch.setattr("factlab.run.train", None)
    assert ran(IDEA)["mine"] == first["mine"]
    assert list(fresh().record({"knowrl": first["scores"]}).headline("knowrl").index.unique("method")) == [
        "base",
        "mine",
    ]


def test_a_fifth_method_brings_its_prompt_and_claim_and_keeps_the_world_s_model(fresh, tmp_path, smoke):
    (tmp_path / "claims.yaml").write_text("F1: {says: It is longer., tests: ['words: fifth > base']}")
    (tmp_path / "fifth_method.py").write_text(
        textwrap.dedent("""
            from pathlib import Path
            from factlab import Method, Settings
            from factlab.core.prompts import Prompt

            class Section(Settings):
                repeats: int = 2

            class Prompts(Settings):
                shout: Prompt = Prompt(user="{question}!")

            def experiment(run):
                text = run.profile.prompts.shout.messages(question="Who is it")[-1]["content"]
                rows = [{"method": name, "id": n, "words": len(text.split()) * times}
                        for name, times in [("base", 1), ("fifth", run.profile.fifth.repeats)] for n in range(5)]
                return {"fifth": run.scores("", "set", rows)}

            METHOD = Method(name="fifth", experiment=experiment, settings=Section, prompts=Prompts,
                            claims=Path(__file__).with_name("claims.yaml"))
        """)
    )
    run = fresh({"methods.fifth": str(tmp_path / "fifth_method.py"), "fifth.repeats": 3})
    run.complete("fifth").export()
    assert run.base_model == smoke.base_model
    assert pd.read_csv(run.out / "summary.csv").set_index(["paper", "method"]).value["fifth", "fifth"] == 9
    assert pd.read_csv(run.out / "claims.csv", index_col="claim").verdict["F1"] == "reproduced"
    assert (run.out / "figures" / "fifth.png").exists() and (run.out / "figures" / "tables" / "fifth.tex").exists()


def test_a_judge_may_be_a_function_whose_results_are_checked(tmp_path):
    (tmp_path / "own_judges.py").write_text(
        "def verify(item): return ('supported', 1) if item.claim in item.evidence else ('unknown', 0)\n"
        "def grade(item): return True"
    )
    roles = {"verifier": "verify", "grader": "grade"}
    custom = {role: {"kind": "custom", "function": f"{tmp_path}/own_judges.py:{name}"} for role, name in roles.items()}
    judges = load_judges("world", {"judges": custom}, cache=tmp_path / "cache")
    assert [verdict.label for verdict in judges.verify(["a", "b"], [["a"], ["a"]])] == ["supported", "unknown"]
    with pytest.raises(ValueError, match="the grader returned True"):
        judges.grade(["Who?"], ["Ala"], ["Ala"])


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"knowrl.reward.refusal": 1}, "list of values"),
        ({"knowrl.reward.refusl": [1]}, "did you mean 'refusal'"),
        ({"seed": [1, -1]}, "seed"),
        ({"seed": range(10**9)}, "at most 200"),
    ],
)
def test_a_bad_sweep_stops_before_anything_is_written(tmp_path, values, message):
    with pytest.raises(ValueError, match=message):
        sweep(values, "08", "smoke", out=tmp_path / "run")
    assert not (tmp_path / "run").exists()
