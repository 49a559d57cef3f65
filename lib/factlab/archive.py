"""Opening, listing and comparing stored results: a run's own, those that were moved aside, and the published ones."""

from pathlib import Path

import pandas as pd

from factlab.config.loading import load_profile
from factlab.core.paths import bundled
from factlab.core.settings import differences
from factlab.report.cells import with_interval
from factlab.report.report import Report
from factlab.report.results import EARLIER, MANIFEST, Results
from factlab.report.summary import compare


def open_results(folder: str | Path, figures: Path | None = None) -> Report:
    """Open a folder of results, and change nothing in it. No code that its settings name is imported."""
    results = Results.open(Path(folder).expanduser())
    return Report(results.load(), results.profile, load_profile().registered.values(), figures)


def published(profile: str = "world") -> Report:
    """Open the results that come with the kit."""
    return open_results(bundled() / "data" / "results" / profile)


def list_results(out: str | Path) -> pd.DataFrame:
    """List every set of results in a run's folder, newest first, with the settings that differ from those on top."""
    top = Results.open(Path(out).expanduser())
    manifests = sorted(top.folder.glob(f"{EARLIER}/*/{MANIFEST}"), key=lambda path: -path.stat().st_mtime)
    rows = []
    for results in [top, *(Results.open(path.parent) for path in manifests)]:
        changes = ", ".join(f"{key}={value}" for key, value in differences(top.settings, results.settings).items())
        written = pd.Timestamp.fromtimestamp(int((results.folder / MANIFEST).stat().st_mtime))
        differs = changes or ("" if results is top else "files or code")
        rows.append([str(results.folder), written, differs, ", ".join(results.names())])
    return pd.DataFrame(rows, columns=["folder", "written", "differs in", "tables"])


def compare_results(first: str | Path, second: str | Path) -> pd.DataFrame:
    """Show the first results minus the second, for each headline method and metric, paired over shared items."""
    ours, theirs = open_results(first), open_results(second)
    rows = {}
    for name in [name for name in ours.presentations if name in ours.tables and name in theirs.tables]:
        metrics = [metric for metric in ours.headline(name).drop(columns="n") if metric in theirs.tables[name]]
        both = pd.concat([ours.tables[name].assign(side="first"), theirs.tables[name].assign(side="second")])
        for (dataset, method), scores in both.groupby(["dataset", "method"], sort=False):
            for metric in metrics:
                found = compare(scores.assign(method=scores["side"]), "first", "second", metric)
                if found.n:
                    rows[name, dataset, method, metric] = [with_interval(*found[:3], signed=True), found.n]
    if not rows:
        raise ValueError("these results have no method that was scored on the same items and seed")
    index = pd.MultiIndex.from_tuples(rows, names=["table", "dataset", "method", "metric"])
    return pd.DataFrame(rows.values(), index, ["first minus second", "n"])
