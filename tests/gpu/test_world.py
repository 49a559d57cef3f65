"""The default command, from an empty store."""

import subprocess
import sys

import pandas as pd

from factlab import Run

SHORT = {"questions": 100, "repairs": 12, "preference_questions": 12, "dpo.steps": 2}
ARGUMENTS = {
    "cuda": ["--set", "launch.side_by_side=8"],
    "cpu": ["05", *(f"--set=checkrlm.{key}={value}" for key, value in SHORT.items())],
}
# For each paper: a metric, and the method that should score higher than the other. Each gap is over 0.1 on a CPU.
GAINS = {
    "checkrlm": ("em", "checkrlm", "direct"),
    "klcf": ("precision", "klcf", "base"),
    "knowrl": ("incorrect", "base", "knowrl"),
    "recrit": ("sycophancy", "base", "recrit"),
}


def test_each_method_helps_on_the_world(device, tmp_path):
    command = [sys.executable, "-c", "from factlab.cli import main; main()", "--out", tmp_path, *ARGUMENTS[device]]
    finished = subprocess.run(command, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr
    assert Run(out=tmp_path).base_model.load().device.type == device

    summary = pd.read_csv(tmp_path / "summary.csv")
    for paper in GAINS if device == "cuda" else ["checkrlm"]:
        metric, higher, lower = GAINS[paper]
        rows = summary[(summary.paper == paper) & (summary.metric == metric)]
        value = rows[rows.dataset == rows.dataset.iloc[0]].set_index("method").value
        assert value[higher] > value[lower] + 0.05, paper
