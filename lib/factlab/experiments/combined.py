"""Every trained policy on all four tasks, the combined recipe among them; and training with judges that err."""

from collections.abc import Callable
from functools import partial
from itertools import cycle, islice
from typing import Any, NamedTuple

import pandas as pd

from factlab.core.sentences import split_sentences
from factlab.core.store import manifest_of
from factlab.engines.models import Checkpoint
from factlab.experiments import checker, checkrlm, klcf, klcf_training, knowrl, knowrl_training, recrit, recrit_training
from factlab.experiments.jobs import Job
from factlab.experiments.run import Run
from factlab.experiments.tables import folder_of, score_table
from factlab.methods.combined import CombinedReward
from factlab.methods.knowrl import KnowRLReward


def reward_of(run: Run, method: str = "combined") -> CombinedReward:
    short = KnowRLReward(run.judges, run.kb, run.profile.combined.knowrl or run.profile.knowrl.reward)
    questioned = [row["prompt"][-1]["content"] for row in recrit_training.training_rows(run)]
    rewards = {"knowrl": short, "klcf": klcf_training.reward_of(run, "klcf")}
    return CombinedReward(rewards, recrit_training.reward_of(run, "recrit"), questioned)


def trained_model(run: Run) -> Checkpoint:
    experiment, blank = run.profile.combined, {"answers": [], "topic": "", "checklist": []}
    reasoning = [q for some in run.tasks.multi_hop("train").values() for q in some[: run.profile.checkrlm.questions]]
    tasks: dict[Any, list[dict[str, Any]]] = {
        "knowrl": knowrl_training.training_rows(run),
        "klcf": klcf_training.training_rows(run, run.profile.klcf.reward.thinking),
        "recrit": recrit_training.training_rows(run),
        "checkrlm": [
            {"prompt": run.profile.prompts.reason.messages(question=q.text), "question": q.text} for q in reasoning
        ],
    }
    unit = max(len(rows) / experiment.shares[task] for task, rows in tasks.items())  # so that every row is there
    rows = [
        blank | row | {"task": task}
        for task, own in tasks.items()
        for row in islice(cycle(own), round(unit * experiment.shares[task]))
    ]
    job = Job(
        start=knowrl.starting_model(run), settings=experiment.training, rows=rows, reward=("combined", "combined")
    )
    rewards = [experiment.knowrl, run.profile.knowrl.reward, run.profile.recrit.reward, run.profile.prompts.pushback]
    return run.train("combined", 1, job, [rewards, klcf_training.reward_inputs(run, "klcf"), run.judges])


class Task(NamedTuple):
    model: Callable[[Run, str], Checkpoint]  # by method. `base` is the model that its training starts from
    scores: Callable[[Run, str, Checkpoint], pd.DataFrame]


TASKS = {
    "knowrl": Task(knowrl.trained_model, partial(knowrl.scores, main_only=True)),
    "klcf": Task(
        klcf_training.trained_model, lambda run, name, model: klcf.scores(run, name, *_biographies(run), model=model)
    ),
    "recrit": Task(recrit_training.trained_model, recrit.scores),
}
_LABELS = ["model", "method", "dataset", "seed", "id", "group"]
_METRICS = [
    *("correct", "incorrect", "refusal", "precision", "supported"),
    *("initial", "critic", "correction", "sycophancy", "em"),
]


def _biographies(run: Run) -> tuple[str, list]:
    name, queries = next(iter(run.tasks.long_form("test").items()))
    return name, queries[: run.profile.klcf.test_queries]


def _on_its_own(run: Run, method: str, model: Checkpoint | None) -> list[pd.DataFrame]:
    """With no model, each task is done by the model that its own training starts from."""
    multi_hop, questions = next(iter(checkrlm.test_sets(run).items()))
    chains = map(checkrlm.trace_row, questions, checkrlm.traces(run, "direct", questions, model or run.base_model))
    tables = [task.scores(run, method, model or task.model(run, "base")) for task in TASKS.values()]
    return [*tables, score_table(run, method, multi_hop, chains)]


def _with_checks(run: Run, method: str, model: Checkpoint) -> list[pd.DataFrame]:
    """The policy reasons or writes, and the profile's checker repairs. Pushback has no corpus step, and is left out."""
    start, (multi_hop, questions) = checker.starting_checker(run), next(iter(checkrlm.test_sets(run).items()))
    checked = run.changed({"checkrlm.reasoner": model.model_dump()})
    chains = map(checkrlm.trace_row, questions, checkrlm.traces(checked, "checkrlm", questions))
    one_hop, asked = next(iter(run.tasks.one_hop("test").items()))
    asked = asked[: run.profile.knowrl.questions]
    answers = [trace.answer if trace else None for trace in checkrlm.traces(checked, "checkrlm", asked)]
    grades = knowrl.graded(run, asked, answers)
    people, queries = _biographies(run)
    drafts = klcf.answers(run, method, queries, model=model)
    claims = sorted({sentence for answer in drafts.answer for sentence in split_sentences(answer)})
    revised = dict(zip(claims, checker.revisions(run, start, claims), strict=True))
    texts = [" ".join(revised[part] or part for part in split_sentences(answer)) for answer in drafts.answer]
    return [
        score_table(run, method, one_hop, map(knowrl.grade_row, asked, grades)),
        score_table(run, method, people, klcf.scored(run, drafts.assign(answer=texts)).to_dict("records")),
        score_table(run, method, multi_hop, chains),
    ]


def head_to_head(run: Run) -> dict[str, pd.DataFrame]:
    """On the first seed. Every policy is trained from the profile's one model, even if its paper names another."""
    trained = {name: task.model(run, name) for name, task in TASKS.items()} | {"combined": trained_model(run)}
    results = [table for name, model in {"base": None, **trained}.items() for table in _on_its_own(run, name, model)]
    results += _with_checks(run, "checkrlm", run.base_model)
    results += _with_checks(run, "combined_checked", trained["combined"])
    costs = [
        {"method": method, "id": 0, "group": 0, "seconds": manifest_of(folder_of(model))["seconds"]}
        for method, model in trained.items()
    ]
    return {"all": pd.concat(results)[_LABELS + _METRICS], "training_costs": score_table(run, "", "training", costs)}


def judge_errors(run: Run) -> pd.DataFrame:
    """Each method trained with judges that err at a given rate, and tested with the true ones. CheckRLM has none."""
    results = []
    for name, task in TASKS.items():
        results.append(task.scores(run, "base", task.model(run, "base")))
        for rate in (0, *run.profile.combined.judge_errors):
            model = task.model(run.changed({"judge_errors": rate}), name)
            results.append(task.scores(run, f"{name} at {rate:.0%}", model))
    return pd.concat(results)[[*_LABELS, "correct", "incorrect", "precision", "sycophancy"]]


def tables(run: Run) -> dict[str, pd.DataFrame]:
    if not run.full:
        return {}
    return head_to_head(run) | (
        {"judge_errors": judge_errors(run)} if run.world and run.profile.combined.judge_errors else {}
    )
