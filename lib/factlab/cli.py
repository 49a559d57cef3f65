"""The command line. Each command imports what it needs, so that `--help` and `--version` answer at once."""

import argparse
import sys
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

from factlab.core.failures import TooManyFailures
from factlab.core.paths import home

if TYPE_CHECKING:
    from factlab.run import Run

_OTHER_COMMANDS = """other commands:
  audit ANSWERS     check answers that you already have, and write a report; see audit --help
  results DIR       list the results in a run's folder, with those that were moved aside
  compare DIR DIR   paired differences between two sets of results
  figures           redraw figures/ from the published records

in a checkout:
  lab               JupyterLab
  test [--slow]     lint, types, tests and the notebooks
  test --gpu        the tests that need a GPU
  publish DIR       copy a run's results into the checkout
  bench             the speed benchmarks"""


def main(arguments: list[str] | None = None) -> None:
    try:
        _dispatch(sys.argv[1:] if arguments is None else arguments)
    except (ValueError, OSError, TooManyFailures) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit("Interrupted. Run the same command to resume.")


def _dispatch(arguments: list[str]) -> None:
    match arguments:
        case ["audit", *rest]:
            _audit(_audit_parser().parse_args(rest))
        case ["figures"]:
            from factlab.publishing import redraw

            print(f"The figures are in {redraw(home())}")
        case ["publish", folder]:
            from factlab.publishing import publish

            print(publish(Path(folder), home()))
        case ["results", folder]:
            from factlab.archive import list_results

            for _, row in list_results(folder).iterrows():
                print(row["folder"], *(f"  {name}: {value}" for name, value in row[1:].items() if value), sep="\n")
        case ["compare", first, second]:
            from factlab.archive import compare_results

            print(compare_results(first, second).to_string())
        case ["figures" | "publish" | "results" | "compare" as command, *_]:
            raise ValueError(f"wrong arguments for {command}\n{_OTHER_COMMANDS}")
        case _:
            _run(_parser().parse_intermixed_args(arguments))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="factlab",
        description="Run the notebooks. Finished work is skipped, and an interrupted run resumes.",
        epilog=_OTHER_COMMANDS,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("notebooks", nargs="*", metavar="NOTEBOOK", help="such as 05, knowrl or mine.ipynb; by default, all")
    add("--profile", default="world", metavar="NAME|FILE", help="world (default), smoke, small, gpu, paper or a file")
    add("--full", action="store_true", help="add every baseline and ablation, and two more seeds")
    add("--data", metavar="DIR", help="a folder of benchmark files, in place of the Hub")
    add("--out", metavar="DIR", help="a new or empty folder, or an earlier run's; by default, runs/<profile>")
    add("--store", metavar="DIR", help="models, indexes and samples, to share between runs; by default, OUT/store")
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="change a setting, such as world.seed=7")
    add("--sweep", action="append", default=[], metavar="KEY=[A,B]", help="run once for each value of a setting")
    add("--plan", action="store_true", help="show the stages, downloads, paid calls, memory and time, and run nothing")
    add("--hardware", metavar="SPEC", help="for --plan: 24GB, 8x80GB or cpu:16GB; by default, this machine")
    add("--version", action="version", version=f"factlab {version('factlab')}")
    return parser


def _run(options: argparse.Namespace) -> None:
    from factlab.config.overrides import parse_overrides
    from factlab.run import Run
    from factlab.runner import choose, execute

    parameters = {"profile": options.profile, "overrides": parse_overrides(options.set), "full": options.full}
    parameters |= {name: value for name in ("data", "out", "store") if (value := getattr(options, name))}
    run = Run(**parameters)  # so that a bad setting stops it at once
    if options.plan:
        return _print_plan(run, options)
    if options.hardware:
        raise ValueError("--hardware goes with --plan; a run uses this machine")
    notebooks = choose(options.notebooks, run)
    print(run, flush=True)
    if options.sweep:
        from factlab.sweeps import sweep

        sweep(parse_overrides(options.sweep, "--sweep"), options.notebooks, **parameters)
        print(f"\nIn {run.out}: sweep.csv, figures/sweep.png, and each value's run under sweep/")
    else:
        execute(notebooks, parameters)
        _print_results(run)


def _print_plan(run: "Run", options: argparse.Namespace) -> None:
    from factlab.config.overrides import parse_overrides
    from factlab.runner import plan
    from factlab.sweeps import grid_of

    points = grid_of(parse_overrides(options.sweep, "--sweep")) if options.sweep else [{}]
    plans = [plan(run.changed(point), options.notebooks, options.hardware) for point in points]
    largest, point = max(zip(plans, points, strict=True), key=lambda pair: pair[0].memory)
    if point:
        values = ", ".join(f"{key}={value}" for key, value in point.items())
        print(f"The sweep has {len(points)} runs. The one that needs the most memory has {values}.\n")
    print(largest)


def _print_results(run: "Run") -> None:
    from factlab.archive import open_results
    from factlab.profiles.own import overview
    from factlab.report.results import OUTPUTS, Results

    headlines, warnings = run.report().headlines(), run.results.warnings()
    if (own := run.out / "own" / "comparison.csv").exists():
        if not run.world:
            headlines["your own files"] = overview(open_results(own.parent))
        warnings += Results.open(own.parent).warnings()
    for name, table in headlines.items():
        print(f"\n{name}, with 95% intervals\n{table.to_string()}")
    for warning in dict.fromkeys(warnings):
        print(f"\nWarning: {warning}", file=sys.stderr)
    print(f"\nIn {run.out}: {', '.join(name for name in OUTPUTS if (run.out / name).exists())}")


def _audit_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="factlab audit",
        description="Check each claim of each answer against its own passages or your documents. "
        "Write report.html and claims.csv.",
    )
    add = parser.add_argument
    add("answers", metavar="ANSWERS", help="a CSV, TSV, Excel or JSON file, or a folder of Markdown or text files")
    add("--corpus", metavar="PATH", help="documents or a saved knowledge base, for answers with no passages")
    add("--out", metavar="DIR", required=True, help="a new or empty folder, or an earlier audit's")
    add("--profile", default="small", metavar="NAME|FILE", help="whose judges and search to use; by default, small")
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="change a setting, such as search.kind=dense")
    for option, fields in (
        ("--columns", "answer, id, question, topic or passages"),
        ("--corpus-columns", "text or title"),
    ):
        add(option, action="append", default=[], type=_column, metavar="FIELD=NAME", help=f"the column for {fields}")
    return parser


def _column(text: str) -> tuple[str, str]:
    field, equals, column = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"give a field and its column, as in answer={text}")
    return field.strip(), column.strip()


def _audit(options: argparse.Namespace) -> None:
    from factlab.auditing.command import audit_files
    from factlab.config.loading import load_profile
    from factlab.config.overrides import parse_overrides

    answers, out = Path(options.answers).expanduser(), Path(options.out).expanduser()
    profile = load_profile(options.profile, parse_overrides(options.set))
    counts = audit_files(answers, options.corpus, out, profile, dict(options.columns), dict(options.corpus_columns))
    print(f"\n{counts}\n\nIn {out}: report.html, claims.csv")
