"""Copying a run's results into the checkout, and redrawing all that is published."""

import shutil
from pathlib import Path

import nbformat

from factlab.archive import open_results
from factlab.config.loading import load_profile
from factlab.core.files import claim
from factlab.core.paths import bundled
from factlab.core.settings import differences
from factlab.report.export import write_for_papers
from factlab.report.report import write_tables
from factlab.report.reported import reported, reported_rows
from factlab.report.results import MANIFEST, Results

PUBLISHED_PROFILES = ("world", "small", "paper")


def redraw(folder: Path) -> Path:
    """Draw `figures/` from the published records, and return it. Outside a checkout, the tables go there too."""
    is_checkout = (folder / "run_all.sh").exists() and (folder / "data" / "results").is_dir()
    records = (folder if is_checkout else bundled()) / "data" / "results"
    figures = folder / "figures" if is_checkout else claim(folder / "figures")
    profiles = sorted(path.parent for path in records.glob(f"*/{MANIFEST}"))
    if not profiles:
        raise FileNotFoundError(f"{records} holds no published results")
    reports = [open_results(each, figures / each.name) for each in profiles]
    write_tables(reports, records if is_checkout else figures)
    for report in reports:
        report.export()
    for (paper, table), _ in reported_rows().groupby(["paper", "table"]):
        stem = figures / "published" / f"{paper} {table}".lower().replace(" ", "_")
        write_for_papers(reported(paper, table), f"As published in {paper}, {table}. Not measured by factlab.", stem)
    return figures


def publish(run: Path, checkout: Path) -> str:
    """Publish a run of a built-in profile, and say what was done.

    A default run of `world` gives the notebooks their outputs. Any other gives its records, which hold no text.
    """
    if not (checkout / "run_all.sh").exists():
        raise ValueError("publish works only in a checkout")
    results, report = Results.open(run), open_results(run)
    _require_built_in(results)
    tables = {name: table for name, table in report.tables.items() if name not in report.unlisted}
    target = checkout / "data" / "results" / results.profile
    if target.resolve() == run.resolve():
        raise ValueError(f"{run} is already published; use `figures` to redraw")
    if results.profile == "world" and "all" not in tables:
        _save_outputs(run / "notebooks", checkout / "notebooks")
        return "Saved the notebooks' outputs. The world's records are published from a full run."
    if target.exists() and (lost := set(Results.open(target).names()) - set(tables)):
        raise ValueError(f"the run lacks published tables ({', '.join(sorted(lost))}); run every notebook first")
    shutil.rmtree(target, ignore_errors=True)
    Results(target, results.settings).save(tables)
    if (run / "speed.csv").exists():
        shutil.copyfile(run / "speed.csv", target.parent / "speed.csv")
    return f"Published the records in {target}, and redrew {redraw(checkout)}."


def _require_built_in(results: Results) -> None:
    if results.profile not in PUBLISHED_PROFILES:
        raise ValueError(f"only runs of {', '.join(PUBLISHED_PROFILES)} are published, and this is {results.profile}")
    standard = load_profile(results.profile).model_dump(mode="json")
    if changes := differences(standard, results.settings):
        raise ValueError(f"only a profile's own settings are published, and this run changes {', '.join(changes)}")


def _save_outputs(executed: Path, sources: Path) -> None:
    notebooks = {path: _with_outputs(path, executed / path.name) for path in sorted(sources.glob("[0-9]*.ipynb"))}
    for path, notebook in notebooks.items():
        nbformat.write(notebook, path)


def _with_outputs(source: Path, executed: Path) -> nbformat.NotebookNode:
    """Return the source's cells with the run's outputs. Papermill's parameters, paths and timings stay behind."""
    notebook = nbformat.read(source, as_version=4)
    ran = {cell.id: cell for cell in nbformat.read(executed, as_version=4).cells} if executed.exists() else {}
    for count, cell in enumerate((cell for cell in notebook.cells if cell.cell_type == "code"), 1):
        done = ran.get(cell.id)
        if not done or done.source != cell.source or done.metadata.papermill.status != "completed":
            raise ValueError(f"{source.name} has changed since the run, or did not finish; run it again")
        cell.outputs, cell.execution_count = done.outputs, count
        for output in cell.outputs:
            if "execution_count" in output:
                output.execution_count = count
    return notebook
