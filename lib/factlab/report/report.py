"""The tables and figures of one set of results."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from factlab.report import ledger
from factlab.report.agreement import agreement_table
from factlab.report.cells import Note, cells, sentence, with_interval
from factlab.report.export import write_csv, write_for_papers
from factlab.report.figures import SHARED_FIGURES, scores_figure
from factlab.report.intervals import Estimate
from factlab.report.plotting import Picture, first_set, styled
from factlab.report.presentation import Drawing, Presentation, Summariser
from factlab.report.summary import FAILURES, KEYS, compare, is_scores, metrics_of, summarise

SUMMARY_COLUMNS = ["profile", "paper", *KEYS, "metric", *Estimate._fields, "seeds"]


class Report:
    """`tables` has a row for each test item or training step. Figures are saved in `figures`, if it is given."""

    def __init__(
        self,
        tables: Mapping[str, pd.DataFrame],
        profile: str,
        presentations: Iterable[Presentation] = (),
        figures: Path | None = None,
        writing: Callable[[], AbstractContextManager[Any]] = nullcontext,
    ) -> None:
        """`writing` is entered before anything is saved, to make sure that the folder still shows these results."""
        self.tables, self.profile, self.figures, self._writing = dict(tables), profile, figures, writing
        self.presentations = {each.name: each for each in presentations}
        listed = {name for each in self.presentations.values() for name in (each.name, *each.tables)}
        self.unlisted = [name for name, table in self.tables.items() if name not in listed and is_scores(table)]
        self.presentations |= {name: Presentation(name=name) for name in self.unlisted}

    def __repr__(self) -> str:
        return f"Results of the profile {self.profile}: {', '.join(self.tables) or 'none yet'}"

    @cached_property
    def summary(self) -> pd.DataFrame:
        """Every metric of every method, with its interval."""
        parts = []
        for paper, presentation in self.presentations.items():
            summarisers: dict[str, Summariser | None] = {paper: summarise, **presentation.tables}
            for name, summariser in summarisers.items():
                if summariser and name in self.tables:
                    parts.append(summariser(self.tables[name]).assign(profile=self.profile, paper=paper))
        return pd.concat(parts)[SUMMARY_COLUMNS] if parts else pd.DataFrame(columns=SUMMARY_COLUMNS)

    @cached_property
    def claims(self) -> pd.DataFrame:
        """A verdict on each claim of each paper."""
        return ledger.ledger(self.tables, self._rules, self.profile)

    @cached_property
    def judges(self) -> pd.DataFrame:
        """The judges' agreement with people."""
        return agreement_table(self.tables["agreement"])

    @property
    def colours(self) -> dict[str, str]:
        return {method: tint for each in self.presentations.values() for method, tint in each.colours.items()}

    def only(self, **values: object) -> "Report":
        """Narrow the report to the rows that have these values, such as `seed=1`. Its figures are not saved."""
        tables = self.tables
        for column, value in values.items():
            tables = {name: rows[rows[column] == value] for name, rows in tables.items() if column in rows}
        return Report(tables, self.profile, self.presentations.values())

    def table(
        self,
        name: str,
        metrics: Sequence[str] = (),
        methods: Sequence[str] = (),
        by: Sequence[str] = ("dataset", "method"),
    ) -> pd.DataFrame:
        """Show each metric with its 95% interval, and any failures. Add "seed" to `by` to see each seed."""
        scores = self._scores(name)
        if methods:  # in the order given, within each test set
            sets = [rows for _, rows in scores.groupby("dataset", sort=False)]
            scores = pd.concat(rows[rows["method"] == method] for rows in sets for method in methods)
        wanted = metrics or self.presentations.get(name, Presentation(name=name)).metrics or metrics_of(scores)
        columns = [column for metric in wanted for column in scores if metric in (column, column.partition("@")[0])]
        columns += [column for column in FAILURES if column in scores and scores[column].any()]
        keys = ["model", *by]
        return cells(summarise(scores, keys, list(dict.fromkeys(columns))), keys)

    def headline(self, name: str) -> pd.DataFrame:
        """Show a method's main table without its ablations."""
        left_out = self.presentations[name].ablations if name in self.presentations else ()
        methods = [each for each in self._scores(name)["method"].unique() if each not in left_out]
        return self.table(name, methods=methods)

    def headlines(self) -> dict[str, pd.DataFrame]:
        return {name: self.headline(name) for name in self.presentations if name in self.tables}

    def differences(
        self, name: str, method: str, others: Sequence[str], metrics: Sequence[str], combine: np.ufunc = np.subtract
    ) -> pd.DataFrame:
        """Show `method` minus, or with `np.divide` over, each other method; for all seeds and then for each."""
        rows, signed = {}, combine is np.subtract
        for dataset, scores in self._scores(name).groupby("dataset", sort=False):
            seeds = dict(list(scores.groupby("seed")))
            for other in others:
                for seed, some in ({"all": scores} | seeds if len(seeds) > 1 else seeds).items():
                    found = {metric: compare(some, method, other, metric, combine) for metric in metrics}
                    label = f"{method} {'minus' if signed else 'over'} {other}"
                    if any(each.n for each in found.values()):  # an ablation has only the first seed
                        rows[dataset, label, str(seed)] = {
                            metric: with_interval(*each[:3], signed) for metric, each in found.items()
                        }
        if not rows:
            raise ValueError(f"the table {name} has no test on which {method} and any of {list(others)} were scored")
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis(["dataset", "comparison", "seed"])

    def finding(self, name: str, method: str, other: str, metrics: Mapping[str, str]) -> Note:
        """Say in words how `method` differs from `other` on the first test set. `metrics` maps each to its label."""
        scores = first_set(self._scores(name))
        scores = scores[scores["method"].isin([method, other])]
        scores = scores[scores.groupby("seed")["method"].transform("nunique") == 2]
        if scores.empty:
            raise ValueError(f"the table {name} has no seed on which both {method} and {other} were scored")
        lines = [f"On {scores['dataset'].iloc[0]}, with {scores['model'].iloc[0]}. Brackets are paired 95% intervals."]
        for metric, label in metrics.items():
            means = {each: scores.loc[scores["method"] == each, metric].mean() for each in (other, method)}
            lines.append(sentence(label, means, compare(scores, method, other, metric)))
        return Note("\n".join(lines))

    def agreement(self, task: str, metrics: Sequence[str]) -> pd.DataFrame:
        """Show the judges of one task against people's labels."""
        rows = self.judges[self.judges["task"] == task]
        counts = rows[rows["metric"] == "unscored"].set_index(["dataset", "judge"])
        table = cells(rows[rows["metric"].isin(metrics)], ["dataset", "judge"])
        return table[[*metrics]].assign(n=counts["n"], unscored=counts["value"].astype(int))

    def verdicts(self, name: str | None = None) -> pd.DataFrame:
        """Show the claims of one method's paper, or of all, each with what it says and our verdict."""
        rules = ledger.rules_of(self.presentations[name]) if name else self._rules
        rows = self.claims.set_index("claim").loc[list(rules)]
        stated = pd.DataFrame(rules.values(), rows.index, ["says", "published"]).fillna("")
        effects = [with_interval(row.effect, row.low, row.high, signed=True) for row in rows.itertuples()]
        return stated.assign(verdict=rows["verdict"], ours=effects, note=rows["note"])

    def figure(self, name: str) -> Picture | Note:
        """Draw a figure, and save it as PNG and PDF. If these results have nothing for it, say so."""
        if name not in self._drawings:
            raise ValueError(f"there is no figure {name!r}; there are {', '.join(self._drawings)}")
        draw, *names = self._drawings[name]
        tables = [self._claims_by_paper if each == "claims" else self.tables.get(each) for each in names]
        with styled(self.colours):
            if tables[0] is None or tables[0].empty or not (axes := draw(*tables)):
                return Note(f"This run has nothing to draw as {name}.")
            with self._writing():
                return Picture.of(axes[0].figure, name, self.figures)

    def export(self) -> None:
        """Save every figure, and the main tables as Markdown and LaTeX."""
        for name in self._drawings:
            self.figure(name)
        with self._writing():
            self._export_tables()

    def refresh(self, changed: Iterable[str]) -> None:
        """Save again whatever has been saved from tables that have now changed."""
        if not (changed := set(changed)) or not self.figures:
            return
        for name, (_, *tables) in self._drawings.items():
            if {"claims", *changed} & set(tables) and (self.figures / f"{name}.png").exists():
                self.figure(name)
        if (self.figures / "tables").exists():
            self._export_tables()

    def _export_tables(self) -> None:
        assert self.figures
        about = f"Measured by factlab, profile {self.profile}. Brackets are 95% intervals."
        for name in self.presentations.keys() & self.tables:
            write_for_papers(self.table(name), about, self.figures / "tables" / name)
        if self._rules:
            write_for_papers(self.verdicts(), about, self.figures / "tables" / "claims")

    def _scores(self, name: str) -> pd.DataFrame:
        if name not in self.tables:
            raise ValueError(f"these results have no table {name!r}; they have {', '.join(self.tables) or 'none'}")
        return self.tables[name]

    @cached_property
    def _rules(self) -> ledger.Rules:
        return {claim: rule for each in self.presentations.values() for claim, rule in ledger.rules_of(each).items()}

    @property
    def _claims_by_paper(self) -> pd.DataFrame:
        return self.claims.assign(paper=[rule["paper"] for rule in self._rules.values()])

    @cached_property
    def _drawings(self) -> dict[str, Drawing]:
        drawings = dict(SHARED_FIGURES)
        for name, each in self.presentations.items():
            drawings |= each.figures or {name: (partial(scores_figure, metrics=each.metrics), name)}
        return drawings


def write_tables(reports: Sequence[Report], folder: Path) -> None:
    """Write `summary.csv`, and `claims.csv` and `judges.csv` where there is anything for them."""
    write_csv(pd.concat(report.summary for report in reports), folder / "summary.csv")
    if claims := [report.claims for report in reports if not report.claims.empty]:
        write_csv(pd.concat(claims), folder / "claims.csv")
    if measured := [report.judges for report in reports if "agreement" in report.tables]:
        write_csv(pd.concat(measured), folder / "judges.csv")
