"""Small aids for the notebooks."""

import ast
import inspect
from typing import Any

import numpy as np
import pandas as pd
from IPython import get_ipython
from IPython.display import Markdown

from factlab.archive import published
from factlab.core.records import Question
from factlab.core.settings import nearest
from factlab.report.report import Report
from factlab.run import Run
from factlab.world.guide import read_question

_INJECTED = "# Parameters\n"  # how papermill begins the cell that it adds after the notebook's own parameters


def set_up() -> None:
    """Show tables whole and as plain text, and refuse a parameter that papermill was given but the notebook lacks."""
    pd.set_option("display.max_colwidth", None, "display.html.use_mathjax", False)
    cells = shell.user_ns["In"] if (shell := get_ipython()) else []
    if len(cells) > 2 and cells[-2].startswith(_INJECTED):
        declared, given = _assigned(cells[-3]), _assigned(cells[-2])
        for name in given - declared:
            raise ValueError(
                f"this notebook has no parameter {name!r}; did you mean {nearest(name, declared)!r}? "
                "A setting goes in overrides, as in -p overrides '{seed: 1}'"
            )


def _assigned(cell: str) -> set[str]:
    names = (node for node in ast.walk(ast.parse(cell)) if isinstance(node, ast.Name))
    return {node.id for node in names if isinstance(node.ctx, ast.Store)}


def source(*functions: Any) -> Markdown:
    """Show the library's own code."""
    return Markdown("````python\n" + "\n\n".join(map(inspect.getsource, functions)) + "````")


def hold_to_trainer(loss: Any, inspected: Any) -> pd.DataFrame:
    """Show a loss that was worked out by hand beside the trainer's own, with their gradients. Stop if they differ."""
    both = {
        "by hand": [loss.item(), inspected.gradient_norm_of(loss)],
        "the trainer's": [inspected.loss, inspected.gradient_norm],
    }
    table = pd.DataFrame(both, ["loss", "norm of its gradient"])
    share = inspected.tolerance
    if not np.allclose(table["by hand"], table["the trainer's"], rtol=share, atol=share / 100):
        raise AssertionError(f"the loss in this cell is not the one that the trainer uses:\n{table}")
    return table.round(5)


def question(run: Run, text: str, answer: str = "") -> Question:
    """Make a question of the reader's own. The world supplies the answer, and refuses what its model cannot read."""
    return read_question(run.world, text) if run.world else Question("mine", text, (answer,) if answer else ())


def full_report(run: Run, *sections: str) -> Report:
    """Return the results of a full run: this one if it is full, and otherwise the published one of the world."""
    if run.full:
        print("Measured by this run.")
        return run.complete(*sections)
    print("From the published full run on the world. To measure these with your settings, set full = True.")
    return published("world")
