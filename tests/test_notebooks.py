"""Every notebook runs under papermill on `smoke`. nbval then runs the copies again, and compares their outputs."""

import os
import subprocess
import sys

import nbformat
import pandas as pd
import papermill
import pytest

from factlab import Run
from factlab.cli import main
from factlab.core.paths import home
from factlab.core.progress import TERMINAL_VARIABLE
from factlab.publishing import _with_outputs

NOTEBOOKS = sorted((home() / "notebooks").glob("[0-9]*.ipynb"))
COMMAND = [sys.executable, "-c", "from factlab.cli import main; main()", "--profile", "smoke", "--out"]


@pytest.fixture(scope="module")
def executed(smoke, tmp_path_factory):
    out = tmp_path_factory.mktemp("executed")
    finished = subprocess.run([*COMMAND, out, "--store", smoke.store.root], capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr
    assert "refusal_unknown" in finished.stdout
    return out


def test_the_run_writes_every_headline(executed):
    summary = pd.read_csv(executed / "summary.csv")
    assert {
        ("checkrlm", "post_check", "em"),
        ("klcf", "klcf", "supported"),
        ("knowrl", "base", "refusal"),
        ("recrit", "recrit", "sycophancy"),
        ("checkrlm", "checker_start", "fixed"),
        ("own_method", "agreement", "incorrect"),
    } <= set(zip(summary.paper, summary.method, summary.metric, strict=True))
    assert (executed / "figures" / "exposure.png").exists()
    assert len(pd.read_csv(executed / "own" / "comparison.csv").method.unique()) == 6


def test_each_notebook_s_cells_give_what_its_method_s_own_loop_does(executed, smoke):
    run = Run("smoke", out=executed, store=smoke.store.root)
    for method in run.profile.registered.values():
        assert run.results.save({name: rows for name, rows in method.experiment(run).items() if len(rows)}) == []
    assert not (executed / "earlier").exists()


def test_nbval_gets_the_same_outputs(executed):
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "--nbval",
        "--nbval-current-env",
        "-p",
        "no:cacheprovider",
        "notebooks",
    ]
    checked = subprocess.run(
        command, cwd=executed, capture_output=True, text=True, env=os.environ | {TERMINAL_VARIABLE: "terminal"}
    )
    assert checked.returncode == 0, checked.stdout[-5000:]


def test_publishing_keeps_outputs_but_no_path(executed):
    for source in NOTEBOOKS:
        text = nbformat.writes(_with_outputs(source, executed / "notebooks" / source.name))
        assert "profile smoke" in text and str(executed) not in text


def test_a_warning_in_a_notebook_reaches_the_terminal(tmp_path):
    (tmp_path / "docs").mkdir()
    for name in ("dam.txt", "Thumbs.db"):
        (tmp_path / "docs" / name).write_text("A dam.")
    cell = nbformat.v4.new_code_cell("from factlab import read_corpus\nlist(read_corpus('docs'))")
    nbformat.write(
        nbformat.v4.new_notebook(cells=[cell], metadata=nbformat.read(NOTEBOOKS[0], 4).metadata),
        tmp_path / "mine.ipynb",
    )
    outside_pytest = {
        name: value for name, value in os.environ.items() if name != "PYTEST_CURRENT_TEST"
    }  # for ipykernel
    finished = subprocess.run([*COMMAND, "run", "mine.ipynb"], cwd=tmp_path, env=outside_pytest, capture_output=True)
    assert (
        b"Thumbs.db" in finished.stderr and "Thumbs.db" in (tmp_path / "run" / "notebooks" / "mine.ipynb").read_text()
    )


def test_papermill_refuses_a_parameter_that_the_notebook_lacks(tmp_path):
    with pytest.raises(papermill.PapermillExecutionError, match="no parameter 'sede'"):
        papermill.execute_notebook(NOTEBOOKS[1], tmp_path / "out.ipynb", {"sede": 1}, progress_bar=False)


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_saved_notebooks_have_clean_outputs(path):
    cells = [cell for cell in nbformat.read(path, as_version=4).cells if cell.cell_type == "code"]
    assert all(cell.execution_count for cell in cells)
    assert all(cell.outputs for cell in cells[1:])
    assert "nothing to draw" not in path.read_text()
    assert not [
        out for cell in cells for out in cell.outputs if out.output_type == "error" or out.get("name") == "stderr"
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--set", "world.sed=1"], "did you mean 'seed'"),
        (["42"], "no notebook '42'"),
        (["--data", "nowhere"], "no data folder"),
    ],
)
def test_a_bad_command_stops_at_once(arguments, message):
    with pytest.raises(SystemExit, match=message):
        main(arguments)
