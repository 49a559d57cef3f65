"""Every trained policy on all four tasks, the combined recipe among them; and training with judges that err."""

from collections.abc import Sequence
from types import ModuleType

import pandas as pd

from factlab.core.sentences import split_sentences
from factlab.engines.models import Checkpoint
from factlab.methods import checkrlm, klcf, knowrl, recrit
from factlab.methods.checkrlm.evaluation import Setup, revisions
from factlab.methods.klcf.evaluation import score_answers
from factlab.methods.knowrl.evaluation import grade_row
from factlab.methods.knowrl.training import grade_answers
from factlab.profiles.combined.training import trained_model
from factlab.report.cells import with_interval
from factlab.report.curves import training_seconds
from factlab.report.summary import LABELS, compare
from factlab.run import Run

SPECIALISTS: dict[str, ModuleType] = {"knowrl": knowrl, "klcf": klcf, "recrit": recrit}
_METRICS = [
    *("correct", "incorrect", "refusal", "precision", "supported"),
    *("initial", "critic", "correction", "sycophancy", "em"),
]


def run_experiment(run: Run) -> dict[str, pd.DataFrame]:
    """Run only in full, on the first seed. Every policy starts from the profile's one model."""
    if not run.full:
        return {}
    run = run.changed(dict.fromkeys(["klcf.model", "klcf.win_judge", "prompts.long_answer_few_shot", "recrit.model"]))
    return head_to_head(run) | (
        {"judge_errors": judge_errors(run)} if run.world and run.profile.combined.judge_errors else {}
    )


def head_to_head(run: Run) -> dict[str, pd.DataFrame]:
    trained = {name: method.trained_model(run) for name, method in SPECIALISTS.items()} | {
        "combined": trained_model(run)
    }
    scores = [table for name, model in {"base": None, **trained}.items() for table in _on_its_own(run, name, model)]
    scores += _with_checks(run, "checkrlm", run.base_model)
    scores += _with_checks(run, "combined_checked", trained["combined"])
    costs = [{"method": name, "id": 0, "seconds": training_seconds(model)} for name, model in trained.items()]
    return {"all": pd.concat(scores)[LABELS + _METRICS], "training_costs": run.scores("", "training", costs)}


def _on_its_own(run: Run, name: str, model: Checkpoint | None) -> list[pd.DataFrame]:
    """Score a policy on each task. With no model, each task is done by the one that its own training starts from."""
    tables = [
        method.evaluate(run, {name: model or method.starting_model(run)}, main_only=True)
        for method in SPECIALISTS.values()
    ]
    return [*tables, checkrlm.evaluate(run, {name: Setup("direct", reasoner=model or run.base_model)}, main_only=True)]


def _with_checks(run: Run, name: str, model: Checkpoint) -> list[pd.DataFrame]:
    """Score a policy whose work the profile's checker repairs. Pushback has no corpus step, and is left out."""
    checker = checkrlm.starting_checker(run)
    setup = Setup("checkrlm", checker, model)
    one_hop, asked = next(iter(run.tasks.one_hop("test").items()))
    asked = asked[: run.profile.knowrl.questions]
    answers = [trace.answer if trace else None for trace in checkrlm.traces(run, setup, asked)]
    short = run.scores(name, one_hop, map(grade_row, asked, grade_answers(run, asked, answers)))

    drafts = klcf.answers(run, model)
    claims = sorted({sentence for answer in drafts.answer.dropna() for sentence in split_sentences(answer)})
    revised = dict(zip(claims, revisions(run, checker, claims), strict=True))

    def repaired(answer: str) -> str | None:
        sentences = [revised[sentence] for sentence in split_sentences(answer)]
        return None if None in sentences else " ".join(filter(None, sentences))

    scored = score_answers(run, drafts.assign(answer=drafts.answer.map(repaired, na_action="ignore")))
    long = run.scores(name, next(iter(run.tasks.long_form("test"))), scored.to_dict("records"))
    return [short, long, checkrlm.evaluate(run, {name: setup}, main_only=True)]


def judge_errors(run: Run) -> pd.DataFrame:
    """Train each method with judges that err at a given rate, and test it with the true ones. CheckRLM has none."""
    scores = []
    for name, method in SPECIALISTS.items():
        models = {"base": method.starting_model(run)}
        for rate in (0, *run.profile.combined.judge_errors):
            models[f"{name} at {rate:.0%}"] = method.trained_model(run.changed({"judge_errors": rate}))
        scores.append(method.evaluate(run, models, main_only=True))
    return pd.concat(scores)[[*LABELS, "correct", "incorrect", "precision", "sycophancy"]]


def across_tasks(scores: pd.DataFrame, method: str, other: str, metrics: Sequence[str]) -> pd.DataFrame:
    """Show one row of paired differences from the head-to-head table, in which each metric has its own task."""
    found = {metric: compare(scores.dropna(subset=metric), method, other, metric) for metric in metrics}
    shown = {metric: with_interval(*each[:3], signed=True) for metric, each in found.items()}
    return pd.DataFrame(shown, [f"{method} minus {other}"])
