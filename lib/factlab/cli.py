"""The command line: run the notebooks, redraw the figures, or publish a run."""

import argparse
import logging
import os
import sys
import time
from pathlib import Path
from typing import Any

from factlab.experiments.run import Run
from factlab.paths import home
from factlab.profiles.loading import parse_overrides
from factlab.progress import TERMINAL_VARIABLE

_OTHER_COMMANDS = """other commands:
  test [--slow]   lint, types, tests and the notebooks
  figures         redraw figures/ and the result tables from data/
  publish RUN     copy a run's results into data/results/, figures/ and the notebooks
  bench           the speed benchmarks
  lab             JupyterLab"""


def main(arguments: list[str] | None = None) -> None:
    try:
        match sys.argv[1:] if arguments is None else arguments:
            case ["figures"]:
                from factlab.report.publish import redraw

                redraw(home())
            case ["publish", folder]:
                from factlab.report.publish import publish

                publish(Path(folder), home())
            case others:
                run_notebooks(_parser().parse_intermixed_args(others))
    except (ValueError, OSError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit("Interrupted. Run the same command to resume.")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="./run_all.sh",
        description="Run the notebooks. Finished work is skipped, and an interrupted run resumes.",
        epilog=_OTHER_COMMANDS,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("notebooks", nargs="*", metavar="NOTEBOOK", help="such as 05 or knowrl; by default, all")
    add("--profile", default="world", metavar="NAME|FILE", help="smoke, world (the default), small, or a YAML file")
    add("--full", action="store_true", help="add every baseline and ablation, and two more seeds")
    add("--data", metavar="DIR", help="a folder of benchmark files, in place of the Hub")
    add("--out", metavar="DIR", help="by default, runs/<profile>")
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="change a setting, such as world.seed=7")
    return parser


def run_notebooks(options: argparse.Namespace) -> None:
    parameters = {"profile": options.profile, "overrides": parse_overrides(options.set), "full": options.full}
    run = Run(**parameters, data=options.data, out=options.out)  # so that a bad setting stops it at once
    parameters |= {"data": run.data and str(run.data), "out": str(run.out)}
    notebooks = _chosen(options.notebooks)
    print(run, flush=True)
    for notebook in notebooks:
        started = time.monotonic()
        _execute(notebook, run.out / "notebooks" / notebook.name, parameters)
        print(f"{notebook.stem:<20}{time.monotonic() - started:7.0f} s", flush=True)
    _print_headlines(run)


def _chosen(names: list[str]) -> list[Path]:
    notebooks = sorted((home() / "notebooks").glob("[0-9]*.ipynb"))
    if not notebooks:
        raise FileNotFoundError("there is no notebooks folder here; run this in a checkout of factlab")
    known = {
        alias: path for path in notebooks for alias in (path.stem, *path.stem.split("_", 1), path.stem[:2].lstrip("0"))
    }
    if unknown := [name for name in names if Path(name).stem not in known]:
        raise ValueError(f"there is no notebook {unknown[0]!r}; there are {', '.join(path.stem for path in notebooks)}")
    return sorted({known[Path(name).stem] for name in names}) or notebooks


def _execute(notebook: Path, copy: Path, parameters: dict[str, Any]) -> None:
    import papermill

    copy.parent.mkdir(parents=True, exist_ok=True)
    os.environ[TERMINAL_VARIABLE] = "terminal"
    logging.getLogger("papermill").setLevel(logging.ERROR)
    try:
        papermill.execute_notebook(
            notebook, copy, parameters, progress_bar=False, extra_arguments=["--log-level=CRITICAL"]
        )
    except papermill.PapermillExecutionError as error:
        sys.exit(f"error in {notebook.stem}: {error.ename}: {error.evalue}\nThe traceback is in {copy}")


def _print_headlines(run: Run) -> None:
    from factlab.report.report import HEADLINE_METRICS, Report

    report = Report(run.results)
    for paper in HEADLINE_METRICS:
        if paper in report.tables:
            print(f"\n{paper}, with 95% intervals\n{report.headline(paper).to_string()}")
    outputs = ("summary.csv", "claims.csv", "judges.csv", "figures", "notebooks")
    print(f"\nIn {run.out}: {', '.join(name for name in outputs if (run.out / name).exists())}")
