"""A user's model, questions and documents: one comparison table, a trained model, and every trace."""

import json
import shutil
from dataclasses import asdict
from pathlib import Path

import pandas as pd

from factlab.core.paths import bundled
from factlab.core.store import replacing
from factlab.engines.models import Checkpoint
from factlab.experiments import checkrlm, knowrl, preflight
from factlab.experiments.run import Run
from factlab.experiments.tables import score_table
from factlab.report.export import write_csv
from factlab.report.results import Results
from factlab.report.summary import summarise

RATES = ["correct", "incorrect", "refusal"]


def run_on_files(run: Run) -> Run:
    """A run whose only data is the two files. Half of the questions train, and the other half test."""
    own = run.profile.own
    questions, corpus = (own.questions, own.corpus) if own.questions else _examples(run)
    sets: dict[str, object] = dict.fromkeys(("multi_hop_train", "one_hop_train", "one_hop_test"), questions)
    sets |= {"corpus": [corpus], "multi_hop": [questions], "columns": own.columns}
    sets |= {name: [] for name in ("entities_of", "one_hop_others", "skills")}
    models = {"model": run.base_model.model_dump(), "checkrlm.reasoner": None}
    changed = run.changed({**own.changes, **models, "benchmarks": sets})
    changed.full, changed.results = False, Results(run.out / "own", changed.profile.model_dump(mode="json"))
    preflight.check(changed, ["checkrlm", "knowrl"])
    return changed


def _examples(run: Run) -> tuple[str, str]:
    """The packaged ones. The world's model reads only the world, so there they are its own questions and articles."""
    if not run.world:
        return str(bundled() / "data" / "examples" / "questions.csv"), str(bundled() / "data" / "examples" / "docs")
    asked = run.world.one_hop("test")
    folder = run.out / "own" / "example"
    rows = [{"Question": question.text, "Answer": question.answers[0], "Topic": question.topic} for question in asked]
    write_csv(pd.DataFrame(rows), folder / "questions.csv")
    articles = pd.DataFrame(run.world.corpus()).groupby("title")["text"].agg(" ".join)
    shutil.rmtree(folder / "docs", ignore_errors=True)
    (folder / "docs").mkdir()
    for title in {question.topic for question in asked}:
        (folder / "docs" / f"{title}.md").write_text(f"# {title}\n\n{articles[title]}\n", encoding="utf-8")
    return str(folder / "questions.csv"), str(folder / "docs")


def compare(run: Run) -> pd.DataFrame:
    """Writes `comparison.csv` and `traces.jsonl`. Every method answers the same questions, for the same grader."""
    [(dataset, questions)] = checkrlm.test_sets(run).items()
    questions = questions[: run.profile.knowrl.questions]
    scores, lines = [], []
    for method in checkrlm.HEADLINE:
        traces = checkrlm.traces(run, method, questions)
        outcomes = knowrl.graded(run, questions, [trace.answer if trace else None for trace in traces])
        scores.append(score_table(run, method, dataset, map(knowrl.grade_row, questions, outcomes)))
        shown = [asdict(trace) | {"counts": trace.counts} if trace else {} for trace in traces]
        lines += [
            {"method": method, "id": q.id, "grade": g, **t} for q, g, t in zip(questions, outcomes, shown, strict=True)
        ]
    for method in ("base", "knowrl"):
        replies = knowrl.replies(run, knowrl.trained_model(run, method), questions).to_numpy()
        scores.append(score_table(run, method, dataset, (knowrl.grade_row(q, grade) for q, _, grade in replies)))
        lines += [
            {"method": method, "id": q.id, "grade": g, "question": q.text, "reply": text} for q, text, g in replies
        ]
    table = pd.concat(scores)
    run.results.save({"knowrl": table})
    write_csv(summarise(table, metrics=[*RATES, "unscored"]), run.results.folder / "comparison.csv")
    with replacing(run.results.folder / "traces.jsonl") as draft:
        draft.write_text("".join(json.dumps(line) + "\n" for line in lines), encoding="utf-8")
    return table


def export(model: Checkpoint, folder: Path) -> Path:
    """As one adapter for plain PEFT, however many were stacked; or, with none, as a plain model folder."""
    target = folder / ("adapter" if model.adapters else "model")
    with replacing(target) as draft:
        if model.adapters:
            from peft import PeftModel

            names, base = (
                [f"part{at}" for at in range(len(model.adapters))],
                Checkpoint(path=model.path, dtype="float32"),
            )
            stacked = PeftModel.from_pretrained(base.load(), model.adapters[0], names[0])
            for name, adapter in zip(names[1:], model.adapters[1:], strict=True):
                stacked.load_adapter(adapter, name)
            stacked.add_weighted_adapter(names, [1.0] * len(names), "default", combination_type="cat")
            stacked.save_pretrained(draft, selected_adapters=["default"])
        else:
            shutil.copytree(model.path, draft, ignore=shutil.ignore_patterns("steps", "stage.json"))
        shutil.rmtree(target, ignore_errors=True)
    return target
