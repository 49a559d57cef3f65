"""The command line: run the notebooks, redraw the figures, or publish a run."""

import argparse
import sys
from pathlib import Path

from factlab.core.paths import home
from factlab.experiments.run import Run
from factlab.notebooks import choose, execute
from factlab.profiles.loading import BUILT_IN, parse_overrides

_OTHER_COMMANDS = """other commands, in a checkout:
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
        prog="factlab",
        description="Run the notebooks. Finished work is skipped, and an interrupted run resumes.",
        epilog=_OTHER_COMMANDS,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("notebooks", nargs="*", metavar="NOTEBOOK", help="such as 05 or knowrl; by default, all")
    add(
        "--profile",
        default="world",
        metavar="NAME|FILE",
        help=f"{', '.join(BUILT_IN)} or a YAML file; by default, world",
    )
    add("--full", action="store_true", help="add every baseline and ablation, and two more seeds")
    add("--data", metavar="DIR", help="a folder of benchmark files, in place of the Hub")
    add("--out", metavar="DIR", help="by default, runs/<profile>")
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="change a setting, such as world.seed=7")
    return parser


def run_notebooks(options: argparse.Namespace) -> None:
    parameters = {"profile": options.profile, "overrides": parse_overrides(options.set), "full": options.full}
    run = Run(**parameters, data=options.data, out=options.out)  # so that a bad setting stops it at once
    notebooks = choose(options.notebooks, run)
    print(run, flush=True)
    execute(notebooks, run, parameters | {"data": run.data and str(run.data), "out": str(run.out)})
    _print_headlines(run)


def _print_headlines(run: Run) -> None:
    from factlab.report.report import HEADLINE_METRICS, Report

    report = Report(run.results)
    for paper in HEADLINE_METRICS:
        if paper in report.tables:
            print(f"\n{paper}, with 95% intervals\n{report.headline(paper).to_string()}")
    if run.profile.own.questions and (comparison := run.out / "own" / "comparison.csv").exists():
        import pandas as pd

        print(f"\nyour own data, with 95% intervals\n{pd.read_csv(comparison).round(3).to_string(index=False)}")
    outputs = ("summary.csv", "claims.csv", "judges.csv", "figures", "notebooks", "own")
    print(f"\nIn {run.out}: {', '.join(name for name in outputs if (run.out / name).exists())}")
