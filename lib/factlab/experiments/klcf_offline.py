"""KLCF's offline stages: sample the base model, verify its claims, and build checklists and a truthfulness model."""

from typing import Any

import pandas as pd

from factlab.core.failures import stop_if_many
from factlab.core.records import Question
from factlab.core.settings import Messages
from factlab.data.tasks import Split, main
from factlab.engines.models import Checkpoint
from factlab.experiments.jobs import Job
from factlab.experiments.run import Run
from factlab.judges.scoring import Audit, audit
from factlab.methods.klcf_offline import Labelled, TruthfulnessModel, checklist, truthfulness_examples
from factlab.methods.long_answers import parse_long


def queries(run: Run, split: Split) -> list[Question]:
    """The training queries, or the first test set."""
    experiment = run.profile.klcf
    limit = experiment.train_queries if split == "train" else experiment.test_queries
    return main(run.tasks.long_form(split))[:limit]


def prompt_for(run: Run, query: Question, thinking: bool) -> Messages:
    prompts = run.profile.prompts
    return (prompts.long_answer if thinking else prompts.long_answer_plain).messages(question=query.text)


def sample(run: Run, model: Checkpoint, asked: list[Question]) -> list[list[str]]:
    """Several replies to each query, at the temperature of training."""
    experiment = run.profile.klcf
    prompts = [prompt_for(run, query, experiment.reward.thinking) for query in asked]
    return run.sample("samples", model, prompts, experiment.training.sampling, experiment.samples)


def audits(run: Run, split: Split) -> list[list[Audit]]:
    """For each query, the base model's answers with their claims checked against the knowledge base."""
    asked, experiment = queries(run, split), run.profile.klcf
    replies = [reply for some in sample(run, run.base_model, asked) for reply in some]
    answers = [parse_long(reply, experiment.reward.thinking).answer or "" for reply in replies]
    checked = audit(answers, run.kb, run.judges, [query.topic for query in asked for _ in range(experiment.samples)])
    stop_if_many(
        sum(each.supported is None for each in checked), len(checked), "samples went unscored", run.judges.failures
    )
    return [checked[at : at + experiment.samples] for at in range(0, len(checked), experiment.samples)]


def labelled_claims(run: Run, split: Split) -> list[list[Labelled]]:
    return run.remember(
        f"klcf claims {split}",
        lambda: [
            [(claim.text, claim.verdict.label) for each in some for claim in each.claims or ()]
            for some in audits(run, split)
        ],
    )


def checklists(run: Run) -> list[list[str]]:
    """For each training query. The judges' cache holds all that is costly, so an unscored claim is tried again."""
    pairs = zip(queries(run, "train"), labelled_claims(run, "train"), strict=True)
    longest = run.profile.klcf.longest_checklist
    return run.remember(
        "checklists", lambda: [checklist(claims, run.judges, query.topic, longest) for query, claims in pairs]
    )


def truthfulness_model(run: Run) -> Checkpoint:
    """Trained on claims about the training entities only."""
    experiment, prompt = run.profile.klcf, run.profile.prompts.true_or_false
    claims = [claim for some in labelled_claims(run, "train") for claim in some]
    labelled = truthfulness_examples(claims, experiment.true_per_false, run.profile.seed)
    if len({true for _, true in labelled}) < 2:
        raise ValueError(
            "the truthfulness model needs both supported and refuted claims, and the base model's samples lack one "
            "kind; raise klcf.train_queries or klcf.samples, or use a model that knows more of the corpus"
        )
    examples = [(prompt.messages(claim=claim), str(true)) for claim, true in labelled]
    return run.train("truthfulness", 2, Job(start=run.base_model, settings=experiment.truthfulness, rows=examples))


def _truthfulness_table(run: Run) -> pd.DataFrame:
    """The trained and the untrained model's score for each distinct supported or refuted claim about test entities."""
    pairs = zip(queries(run, "test"), labelled_claims(run, "test"), strict=True)
    claims = {
        claim: (query.group, label)
        for query, some in pairs
        for claim, label in some
        if label in ("supported", "refuted")
    }
    requests = [TruthfulnessModel.request(run.profile.prompts.true_or_false, claim) for claim in claims]
    rows: list[dict[str, Any]] = []
    for method, model in {"trained": truthfulness_model(run), "untrained": run.base_model}.items():
        for (group, label), reply in zip(claims.values(), run.generate("truth-scores", model, requests), strict=True):
            score = reply and reply.odds["True"]
            rows.append({"method": method, "group": group, "true": int(label == "supported"), "score": score})
    return pd.DataFrame(rows, columns=["method", "group", "true", "score"])


def _checklist_table(run: Run) -> pd.DataFrame:
    return pd.DataFrame(
        {"group": query.group, "items": len(items)}
        | {
            name or "unscored": sum(label == name for _, label in claims)
            for name in ("supported", "refuted", "unknown", None)
        }
        for query, claims, items in zip(
            queries(run, "train"), labelled_claims(run, "train"), checklists(run), strict=True
        )
    )


def tables(run: Run) -> dict[str, pd.DataFrame]:
    makers = {"checklists": _checklist_table, "truthfulness": _truthfulness_table}
    return {
        name: pd.concat(
            make(each).assign(model=each.model_name, seed=each.seed) for each in run.of("klcf").replicates()
        )
        for name, make in makers.items()
    }
