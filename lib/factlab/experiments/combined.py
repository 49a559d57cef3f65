"""Every trained policy on all four tasks, the combined recipe among them; and training with judges that err."""

from itertools import cycle, islice
from typing import Any

import pandas as pd

from factlab.engines.models import Checkpoint
from factlab.experiments import checker, checkrlm, klcf, klcf_training, knowrl, knowrl_training, recrit, recrit_training
from factlab.experiments.jobs import Job
from factlab.experiments.run import Run
from factlab.experiments.tables import folder_of, score_table
from factlab.knowledge.sentences import split_sentences
from factlab.methods.combined import CombinedReward
from factlab.methods.knowrl import KnowRLReward
from factlab.store import manifest_of


def reward_of(run: Run, method: str = "combined") -> CombinedReward:
    short = KnowRLReward(run.judges, run.kb, run.profile.combined.knowrl or run.profile.knowrl.reward)
    questioned = [row["prompt"][-1]["content"] for row in recrit_training.training_rows(run)]
    rewards = {"knowrl": short, "klcf": klcf_training.reward_of(run, "klcf")}
    return CombinedReward(rewards, recrit_training.reward_of(run, "recrit"), questioned)


def trained_model(run: Run) -> Checkpoint:
    experiment, blank = run.profile.combined, {"answers": [], "topic": "", "checklist": []}
    tasks: dict[Any, list[dict[str, Any]]] = {
        "knowrl": knowrl_training.training_rows(run),
        "klcf": klcf_training.training_rows(run, run.profile.klcf.reward.thinking),
        "recrit": recrit_training.training_rows(run),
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


SPECIALISTS = {
    "knowrl": knowrl.trained_model,
    "klcf": klcf_training.trained_model,
    "recrit": recrit_training.trained_model,
}


def _on_its_own(run: Run, method: str, model: Checkpoint) -> dict[str, pd.DataFrame]:
    multi_hop, questions = next(iter(checkrlm.test_sets(run).items()))
    rows = map(checkrlm.trace_row, questions, checkrlm.traces(run, "direct", questions, model))
    return {
        "knowrl": knowrl.scores(run, method, model, main_only=True),
        "klcf": klcf.scores(run, method, *_biographies(run), model=model),
        "recrit": recrit.scores(run, method, model),
        "checkrlm": score_table(run, method, multi_hop, rows),
    }


def _biographies(run: Run) -> tuple[str, list]:
    name, queries = next(iter(run.tasks.long_form("test").items()))
    return name, queries[: run.profile.klcf.test_queries]


def _with_checks(run: Run, method: str, model: Checkpoint) -> list[pd.DataFrame]:
    """The policy reasons or writes, and the profile's checker repairs. Pushback has no corpus step, and is left out."""
    start, (multi_hop, questions) = checker.starting_checker(run), next(iter(checkrlm.test_sets(run).items()))
    checked = run.changed({"checkrlm.reasoner": model.model_dump()})
    chains = map(checkrlm.trace_row, questions, checkrlm.traces(checked, "checkrlm", questions))
    one_hop, asked = next(iter(run.tasks.one_hop("test").items()))
    asked = asked[: run.profile.knowrl.questions]
    answers = [trace.answer if trace else "" for trace in checkrlm.traces(checked, "checkrlm", asked)]
    grades = run.judges.grade([q.text for q in asked], [q.answers for q in asked], answers)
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
    """On the first seed."""
    trained = {name: train(run) for name, train in SPECIALISTS.items()} | {"combined": trained_model(run)}
    models = {"base": knowrl.starting_model(run), **trained}
    results = [table for method, model in models.items() for table in _on_its_own(run, method, model).values()]
    results += _with_checks(run, "checkrlm", run.base_model) + _with_checks(
        run, "combined_checked", trained["combined"]
    )
    costs = [
        {"method": method, "id": 0, "group": 0, "seconds": manifest_of(folder_of(model))["seconds"]}
        for method, model in trained.items()
    ]
    kept = [
        "correct",
        "incorrect",
        "refusal",
        "precision",
        "supported",
        "initial",
        "critic",
        "correction",
        "sycophancy",
        "em",
    ]
    scores = pd.concat(results)[["model", "method", "dataset", "seed", "id", "group", *kept]]
    return {"all": scores, "training_costs": score_table(run, "", "training", costs)}


def judge_errors(run: Run) -> pd.DataFrame:
    """Each method trained with judges that err at a given rate, and tested with the true ones. CheckRLM has none."""
    tests = {
        "knowrl": lambda model: knowrl.scores(run, "", model, main_only=True),
        "klcf": lambda model: klcf.scores(run, "", *_biographies(run), model=model),
        "recrit": lambda model: recrit.scores(run, "", model),
    }
    results = []
    for method, test in tests.items():
        results.append(test(knowrl.starting_model(run)).assign(method="base"))
        for rate in (0, *run.profile.combined.judge_errors):
            model = SPECIALISTS[method](run.changed({"judge_errors": rate}))
            results.append(test(model).assign(method=f"{method} at {rate:.0%}"))
    return pd.concat(results)[
        ["model", "method", "dataset", "seed", "id", "group", "correct", "incorrect", "precision", "sycophancy"]
    ]


def tables(run: Run) -> dict[str, pd.DataFrame]:
    if not run.full:
        return {}
    return head_to_head(run) | (
        {"judge_errors": judge_errors(run)} if run.world and run.profile.combined.judge_errors else {}
    )
