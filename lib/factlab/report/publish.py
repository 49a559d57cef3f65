"""Copying a run's results into the checkout, and redrawing all that is published."""

import shutil
from pathlib import Path

import nbformat

from factlab.report.export import write_for_papers
from factlab.report.report import Report, write_tables
from factlab.report.reported import reported, reported_rows
from factlab.report.results import MANIFEST, Results


def redraw(checkout: Path) -> None:
    """`figures/` and the tables in `data/results/`, from the records there and nothing else."""
    published = checkout / "data" / "results"
    folders = sorted(path.parent for path in published.glob(f"*/{MANIFEST}"))
    if not folders:
        raise FileNotFoundError(f"{published} holds no published results")
    reports = [Report(Results.open(folder), checkout / "figures" / folder.name) for folder in folders]
    write_tables(reports, published)
    for report in reports:
        report.export()
    for (paper, table), _ in reported_rows().groupby(["paper", "table"]):
        stem = checkout / "figures" / "published" / f"{paper} {table}".lower().replace(" ", "_")
        write_for_papers(reported(paper, table), f"As published in {paper}, {table}. Not measured by factlab.", stem)


def publish(run: Path, checkout: Path) -> None:
    """Records hold only ids and scores. Notebook outputs show text, so only those of the `world` profile are kept."""
    results = Results.open(run)
    tables, target = results.load(), checkout / "data" / "results" / results.profile
    if target.resolve() == run.resolve():
        raise ValueError(f"{run} is already published; use `figures` to redraw")
    if target.exists() and (lost := set(Results.open(target).names()) - set(tables)):
        raise ValueError(f"the run lacks published tables ({', '.join(sorted(lost))}); run every notebook first")
    shutil.rmtree(target, ignore_errors=True)
    Results(target, results.settings).save(tables)
    if (run / "speed.csv").exists():
        shutil.copyfile(run / "speed.csv", target.parent / "speed.csv")
    if results.profile == "world":
        for executed in sorted((run / "notebooks").glob("*.ipynb")):
            _keep_outputs(executed, checkout / "notebooks" / executed.name)
    redraw(checkout)


def _keep_outputs(executed: Path, source: Path) -> None:
    """The source's cells with the run's outputs. Papermill's parameters, paths and timings stay behind."""
    notebook = nbformat.read(source, as_version=4)
    ran = {cell.id: cell for cell in nbformat.read(executed, as_version=4).cells}
    for count, cell in enumerate((cell for cell in notebook.cells if cell.cell_type == "code"), 1):
        if (
            cell.id not in ran
            or ran[cell.id].source != cell.source
            or ran[cell.id].metadata.papermill.status != "completed"
        ):
            raise ValueError(f"{source.name} has changed since the run, or did not finish; run it again")
        cell.outputs, cell.execution_count = ran[cell.id].outputs, count
        for output in cell.outputs:
            if "execution_count" in output:
                output.execution_count = count
    nbformat.write(notebook, source)
