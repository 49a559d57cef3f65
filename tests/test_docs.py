"""The docs' examples of each reward in a stock trainer run, and the README's numbers are those of the records."""

import re

import pandas as pd
import pytest

from factlab.core.paths import home


def test_each_reward_trains_in_a_stock_trainer_as_documented(tiny_model, kb, tmp_path, monkeypatch):
    setup, *examples = re.findall(r"```python\n(.*?)```", (home() / "docs" / "rewards.md").read_text(), re.DOTALL)
    setup = setup.replace("HuggingFaceTB/SmolLM2-135M-Instruct", tiny_model.path).replace('"small"', '"world"')
    monkeypatch.chdir(tmp_path)
    assert len(examples) == 3
    for example in examples:
        exec(setup.replace('"kb/"', repr(str(kb.folder))) + example, names := {})
        logged = names["trainer"].state.log_history[0]
        assert logged["reward"] == pytest.approx(logged["terms/total"], abs=1e-5)


def test_the_readme_s_table_is_that_of_the_published_summary():
    summary = pd.read_csv(home() / "data" / "results" / "summary.csv")
    rows = re.findall(
        r"\| ([\d.]+)(%?) \| ([\d.]+)%? \|[^\n]*<!-- (\S+) (\S+) (\S+) (\S+) (\S+) -->",
        (home() / "README.md").read_text(),
    )
    assert len(rows) >= 8
    for before, percent, after, paper, dataset, metric, *methods in rows:
        own = summary[(summary.paper == paper) & (summary.dataset == dataset) & (summary.metric == metric)]
        values = own.set_index("method").value[methods]
        assert [before, after] == [f"{100 * value:.0f}" if percent else f"{value:.2f}" for value in values]
