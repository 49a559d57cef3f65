"""The papers' claims, each with a rule that was fixed before its published seeds ran, and their verdicts."""

from dataclasses import dataclass
from importlib.resources import files
from typing import Any

import pandas as pd
import yaml

from factlab.report.intervals import MISSING, Estimate
from factlab.report.summary import compare

SAME_WITHIN = 0.03
COLUMNS = ["claim", "profile", "verdict", "effect", "low", "high", "note"]
_WORST_FIRST = ["contradicted", "unresolved", "reproduced"]


@dataclass(frozen=True)
class Outcome:
    verdict: str
    test: str
    effect: Estimate


def rules() -> dict[str, dict[str, Any]]:
    return yaml.safe_load(files("factlab.report").joinpath("claims.yaml").read_bytes())


def verdict(effect: Estimate, same: bool = False) -> str:
    """Of "the difference is above 0", or with `same`, of "there is no difference"."""
    if same:
        holds = effect.low >= -SAME_WITHIN and effect.high <= SAME_WITHIN
        fails = effect.low > SAME_WITHIN or effect.high < -SAME_WITHIN
    else:
        holds, fails = effect.low > 0, effect.high < 0
    return "reproduced" if holds else "contradicted" if fails else "unresolved"


def ledger(tables: dict[str, pd.DataFrame], profile: str) -> pd.DataFrame:
    """A claim stands only if each of its tests does. The effect shown is that of the test that does worst."""
    rows = []
    for name, rule in rules().items():
        outcomes = _outcomes(tables.get(rule["table"]), rule)
        if isinstance(outcomes, str):
            worst, note = Outcome("not_tested", "", MISSING), outcomes
        else:
            worst = min(outcomes, key=lambda each: (_WORST_FIRST.index(each.verdict), each.effect.low))
            held = sum(each.verdict == "reproduced" for each in outcomes)
            note = f"{held} of {len(outcomes)} tests hold; shown: {worst.test}. {rule.get('limit', '')}".strip()
        rows.append([name, profile, worst.verdict, *worst.effect[:3], note])
    return pd.DataFrame(rows, columns=COLUMNS)


def _outcomes(scores: pd.DataFrame | None, rule: dict[str, Any]) -> list[Outcome] | str:
    """Or the reason why the claim cannot be tested."""
    if scores is None or scores.empty:
        return "Its notebook has not run."
    tests = [test.split() for test in rule["tests"]]
    if absent := {method for _, left, _, right in tests for method in (left, right)} - set(scores["method"]):
        return f"Needs a full run, for {', '.join(sorted(absent))}."
    outcomes = []
    for dataset in scores["dataset"].unique()[: None if rule.get("every_set") else 1]:
        for name, left, sign, right in tests:
            metric = next(column for column in scores if column.partition("@")[0] == name.rstrip(":"))
            effect = compare(scores[scores["dataset"] == dataset], left, right, metric)
            outcomes.append(
                Outcome(verdict(effect, sign == "="), f"{metric} of {left} minus {right} on {dataset}", effect)
            )
    return outcomes
