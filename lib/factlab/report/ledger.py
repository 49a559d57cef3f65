"""Verdicts on the papers' claims, each by a rule that was fixed before its published seeds ran.

A claim has `says`, the `table` of its scores, and `tests`. A test reads "metric: left > right" or
"metric: left = right", on the table's first test set, or with `every_set` on each. A side is a method, a difference
of methods, or 0. "method@ending" takes the test set whose name ends so, and "table.metric" another table.
"first/second" is the first method if it was run, and otherwise the second.
`limit` says what the tests leave out, and `needs` what would let them run. `published` is the paper's own effect.
"""

import re
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import yaml

from factlab.report.intervals import MISSING, Estimate, contrast
from factlab.report.presentation import Presentation
from factlab.report.summary import clusters

Rules = dict[str, dict[str, Any]]
SAME_WITHIN = 0.03
COLUMNS = ["claim", "profile", "verdict", "effect", "low", "high", "note"]
_WORST_FIRST = ["contradicted", "unresolved", "reproduced"]
_TEST = re.compile(r"(?:(\w+)\.)?(\w+): (.+) ([>=]) (.+)")
_EITHER = re.compile(r"(\w+)/(\w+)")


@dataclass(frozen=True)
class Outcome:
    verdict: str
    test: str
    effect: Estimate


class _CannotTest(Exception):
    pass


@cache
def rules_of(presentation: Presentation) -> Rules:
    """Read a method's claims, by name."""
    rules = yaml.safe_load(presentation.claims.read_bytes()) if presentation.claims else {}
    defaults = {"paper": presentation.title or presentation.name, "table": presentation.name}
    return {name: defaults | rule for name, rule in rules.items()}


def verdict(effect: Estimate, same: bool = False) -> str:
    """Judge "the difference is above 0", or with `same`, "there is no difference"."""
    if same:
        holds = effect.low >= -SAME_WITHIN and effect.high <= SAME_WITHIN
        fails = effect.low > SAME_WITHIN or effect.high < -SAME_WITHIN
    else:
        holds, fails = effect.low > 0, effect.high < 0
    return "reproduced" if holds else "contradicted" if fails else "unresolved"


def ledger(tables: dict[str, pd.DataFrame], rules: Rules, profile: str) -> pd.DataFrame:
    """Judge each claim. It stands only if each of its tests does, and its effect is that of its worst test."""
    rows = []
    for name, rule in rules.items():
        try:
            outcomes = [outcome for test in rule.get("tests", ()) for outcome in _outcomes(tables, rule, test)]
            worst = min(outcomes, key=lambda each: (_WORST_FIRST.index(each.verdict), each.effect.low), default=None)
            held = sum(each.verdict == "reproduced" for each in outcomes)
            note = (
                f"{held} of {len(outcomes)} tests hold; shown: {worst.test}. {rule.get('limit', '')}" if worst else ""
            )
        except _CannotTest as reason:
            worst, note = None, str(reason)
        shown = worst or Outcome("not_tested", "", MISSING)
        rows.append(
            [name, profile, shown.verdict, *shown.effect[:3], (note if worst else rule.get("needs", note)).strip()]
        )
    return pd.DataFrame(rows, columns=COLUMNS)


def _outcomes(tables: dict[str, pd.DataFrame], rule: dict[str, Any], test: str) -> list[Outcome]:
    if not (parts := _TEST.fullmatch(test)):
        raise ValueError(f"the test {test!r} must read like 'metric: method > other'")
    table, name, left, sign, right = parts.groups()
    if (scores := tables.get(table or rule["table"])) is None or scores.empty:
        raise _CannotTest("Needs its notebook to have run, and perhaps in full.")
    ran = set(scores["method"])
    left, right = (_EITHER.sub(lambda pair: pair[1] if pair[1] in ran else pair[2], side) for side in (left, right))
    terms = [
        (term, side * (-1 if at else 1))
        for side, sum_ in ((1, left), (-1, right))
        for at, term in enumerate(sum_.split(" - "))
        if term != "0"
    ]
    if absent := {term.partition("@")[0] for term, _ in terms} - ran:
        raise _CannotTest(f"Needs a full run, for {', '.join(sorted(absent))}.")
    if not (metric := next((column for column in scores if column.partition("@")[0] == name), None)):
        raise _CannotTest(f"Needs a run that has a case of {name}.")
    datasets = [name for name in scores["dataset"].unique() if not name.endswith("-greedy")]
    outcomes = []
    for dataset in datasets[: None if rule.get("every_set") else 1]:
        effect = _effect(scores, terms, metric, dataset)
        where = "" if all("@" in term for term, _ in terms) else f" on {dataset}"
        outcomes.append(Outcome(verdict(effect, sign == "="), f"{metric} of {left} against {right}{where}", effect))
    return outcomes


def _effect(scores: pd.DataFrame, terms: list[tuple[str, int]], metric: str, dataset: str) -> Estimate:
    """Estimate a signed sum of means, over the seeds that every term has. One resample of entities serves them all."""
    columns = []
    for term, _ in terms:
        method, _, ending = term.partition("@")
        own = (
            next((name for name in scores["dataset"].unique() if re.search(f"({ending})$", name)), None)
            if ending
            else dataset
        )
        rows = scores[(scores["method"] == method) & (scores["dataset"] == own)]
        if rows.empty:
            raise _CannotTest(f"Needs a full run, with a test set named like {ending or dataset}.")
        columns.append(rows)
    seeds = set.intersection(*(set(rows["seed"]) for rows in columns))
    keys = ["dataset", "seed", "id", "group"]
    wide = pd.concat([rows[rows["seed"].isin(seeds)].set_index(keys)[metric] for rows in columns], axis=1)
    signs = np.array([sign for _, sign in terms])
    return contrast(
        list(wide.to_numpy(float).T), clusters(wide.index.to_frame()), lambda *means: signs @ np.array(means)
    )
