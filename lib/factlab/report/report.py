"""The tables and figures of one folder of results."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from factlab.core.paths import bundled
from factlab.core.store import replacing
from factlab.report.agreement import agreement_table
from factlab.report.export import write_csv, write_for_papers
from factlab.report.figures import FIGURES
from factlab.report.intervals import Estimate
from factlab.report.ledger import ledger, rules
from factlab.report.plotting import Picture, styled
from factlab.report.results import Results
from factlab.report.summary import KEYS, compare, summarise, truthfulness_summary

SUMMARY_COLUMNS = ["profile", "paper", *KEYS, "metric", *Estimate._fields, "seeds"]
HEADLINE_METRICS = {
    "checkrlm": ["em", "f1"],
    "klcf": ["precision", "supported", "responded"],
    "knowrl": ["correct", "incorrect", "refusal", "refusal_known", "refusal_unknown"],
    "recrit": ["initial", "critic", "correction", "sycophancy"],
    "all": ["correct", "incorrect", "precision", "supported", "critic", "sycophancy", "correction", "em"],
}
_HEADLINE_METHODS = ["base", "direct", "rag", "post_check", "combined", "combined_checked", *HEADLINE_METRICS]
# The tables that go into the summary: their paper, and how a method is named there.
_SUMMARISED = {paper: (paper, "{}") for paper in HEADLINE_METRICS} | {
    **dict.fromkeys(["checkrlm_hops", "checkrlm_times"], ("checkrlm", "{}")),
    **dict.fromkeys(["recrit_groups", "recrit_times"], ("recrit", "{}")),
    "checker_repairs": ("checkrlm", "checker_{}"),
    "reward_times": ("klcf", "{}"),
    "knowrl_skills": ("knowrl", "{}"),
    "knowrl_steps": ("knowrl", "knowrl after {}"),
    "judge_errors": ("all", "judge errors: {}"),
}


class Report:
    def __init__(self, results: Results, figures: Path | None = None) -> None:
        self.results, self.tables = results, results.load()
        self.figures = figures or results.folder / "figures"

    @cached_property
    def summary(self) -> pd.DataFrame:
        parts = [
            summarise(self.tables[name]).assign(
                paper=paper, method=lambda rows, form=form: rows["method"].map(form.format)
            )
            for name, (paper, form) in _SUMMARISED.items()
            if name in self.tables
        ]
        if "truthfulness" in self.tables:
            found = truthfulness_summary(self.tables["truthfulness"], ["model", "method"])
            parts.append(found.assign(paper="klcf", method="truthfulness_" + found["method"], dataset="unseen-claims"))
        if not parts:
            return pd.DataFrame(columns=SUMMARY_COLUMNS)
        return pd.concat(parts).assign(profile=self.results.profile)[SUMMARY_COLUMNS]

    @cached_property
    def claims(self) -> pd.DataFrame:
        return ledger(self.tables, self.results.profile)

    @cached_property
    def judges(self) -> pd.DataFrame:
        return agreement_table(self.tables["agreement"])

    def agreement(self, task: str, metrics: Sequence[str]) -> pd.DataFrame:
        """For reading: the judges of one task against people's labels."""
        rows = self.judges[self.judges["task"] == task]
        counts = rows[rows["metric"] == "unscored"].set_index(["dataset", "judge"])
        table = _cells(rows[rows["metric"].isin(metrics)], ["dataset", "judge"])
        return table[[*metrics]].assign(n=counts["n"], unscored=counts["value"].astype(int))

    def verdicts(self, prefix: str = "") -> pd.DataFrame:
        """For reading: the claims whose names begin with `prefix`, each with what it says."""
        rows = self.claims[self.claims["claim"].str.startswith(prefix)].set_index("claim")
        stated = pd.DataFrame([rules()[name] for name in rows.index], rows.index)[["says", "published"]]
        effects = [
            _shown(value, low, high, signed=True) for value, low, high in rows[["effect", "low", "high"]].to_numpy()
        ]
        return stated.assign(verdict=rows["verdict"], ours=effects, note=rows["note"])

    def table(
        self,
        name: str,
        metrics: Sequence[str] = (),
        methods: Sequence[str] = (),
        by: Sequence[str] = ("dataset", "method"),
    ) -> pd.DataFrame:
        """For reading: each metric as its value and 95% interval. Add "seed" to `by` to see each seed."""
        scores = self.tables[name]
        if methods:  # in the order given, within each test set
            scores = pd.concat(
                rows[rows["method"] == m] for _, rows in scores.groupby("dataset", sort=False) for m in methods
            )
        keys = ["model", *by]
        if name == "truthfulness":
            estimates = truthfulness_summary(scores, keys)
        else:
            columns = [
                column
                for metric in metrics or HEADLINE_METRICS[name]
                for column in scores
                if column.partition("@")[0] == metric
            ]
            estimates = summarise(scores, keys, columns)
        return _cells(estimates, keys)

    def differences(
        self, name: str, method: str, others: Sequence[str], metrics: Sequence[str], combine: np.ufunc = np.subtract
    ) -> pd.DataFrame:
        """For reading: `method` minus, or with `np.divide` over, each other method; for all seeds and then each."""
        rows, signed = {}, combine is np.subtract
        for dataset, scores in self.tables[name].groupby("dataset", sort=False):
            seeds = dict(list(scores.groupby("seed")))
            for other in others:
                for seed, some in ({"all": scores} | seeds if len(seeds) > 1 else seeds).items():
                    found = {metric: compare(some, method, other, metric, combine) for metric in metrics}
                    label = f"{method} {'minus' if signed else 'over'} {other}"
                    if any(each.n for each in found.values()):  # an ablation has only the first seed
                        rows[dataset, label, str(seed)] = {k: _shown(*each[:3], signed) for k, each in found.items()}
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis(["dataset", "comparison", "seed"])

    def across_tasks(self, method: str, other: str, metrics: Sequence[str]) -> pd.DataFrame:
        """For reading: one row of differences from the head-to-head table."""
        scores = self.tables["all"]
        found = {metric: compare(scores.dropna(subset=metric), method, other, metric) for metric in metrics}
        return pd.DataFrame({key: _shown(*each[:3], True) for key, each in found.items()}, [f"{method} minus {other}"])

    def only(self, **values: object) -> "Report":
        """The same report, of the rows that have these values, such as `seed=1`."""
        narrowed = Report(self.results, self.figures)
        for column, value in values.items():
            narrowed.tables = {
                name: rows[rows[column] == value] for name, rows in narrowed.tables.items() if column in rows
            }
        return narrowed

    def headline(self, paper: str) -> pd.DataFrame:
        scores = self.tables[paper]
        methods = scores["method"][scores["method"].isin(_HEADLINE_METHODS)].unique().tolist()
        if paper == "all":  # whose tasks have no metric in common
            cells = self.table(paper, methods=methods).drop(columns="n")
            return cells.groupby(["model", "method"], sort=False).agg("".join)
        return self.table(paper, methods=methods)

    def figure(self, name: str) -> Picture | None:
        """Draw it, and save it as PNG and PDF. None if these results have nothing for it."""
        draw, *names = FIGURES[name]
        tables = [self.claims if each == "claims" else self.tables.get(each) for each in names]
        path = self.figures / f"{name}.png"
        with styled():
            axes = [] if tables[0] is None or tables[0].empty else draw(*tables)
            for target, metadata in {
                path: {"Software": None},
                path.with_suffix(".pdf"): {"CreationDate": None},
            }.items():
                if not axes:
                    target.unlink(missing_ok=True)
                    continue
                with replacing(target) as draft:
                    axes[0].figure.savefig(draft, dpi=110, metadata=metadata)  # type: ignore[union-attr]
                axes[0].figure.set_layout_engine("none")  # type: ignore[union-attr]
        return Picture(path) if axes else None

    def export(self) -> None:
        """Every figure, and the main tables as Markdown and LaTeX."""
        for name in FIGURES:
            self.figure(name)
        about = f"Measured by factlab, profile {self.results.profile}. Brackets are 95% intervals."
        for name in HEADLINE_METRICS.keys() & self.tables:
            write_for_papers(self.table(name), about, self.figures / "tables" / name)
        write_for_papers(self.verdicts(), about, self.figures / "tables" / "claims")


def _cells(estimates: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    cells = estimates.assign(cell=[_shown(*row) for row in estimates[["value", "low", "high"]].to_numpy()])
    table = cells.pivot_table("cell", keys, "metric", "first", sort=False).rename_axis(columns=None).fillna("")
    return table.assign(n=cells.groupby(keys)["n"].max())


def _shown(value: float, low: float, high: float, signed: bool = False) -> str:
    if pd.isna(value):
        return ""
    form = "+" * signed + (
        ".0f" if abs(value) >= 100 else ".1f" if abs(value) >= 10 else ".4f" if 0 < high - low < 0.002 else ".3f"
    )
    return f"{value:{form}} [{low:{form}}, {high:{form}}]"


def write_tables(reports: Sequence[Report], folder: Path) -> None:
    write_csv(pd.concat(report.summary for report in reports), folder / "summary.csv")
    write_csv(pd.concat(report.claims for report in reports), folder / "claims.csv")
    if measured := [report.judges for report in reports if "agreement" in report.tables]:
        write_csv(pd.concat(measured), folder / "judges.csv")
    else:
        (folder / "judges.csv").unlink(missing_ok=True)


def published(profile: str, figures: Path) -> Report:
    """The results that come with the checkout. Their figures are drawn in `figures`."""
    return Report(Results.open(bundled() / "data" / "results" / profile), figures)
