"""KLCF's offline stages: sample the base model, verify its claims, and build checklists and a truthfulness model."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from factlab.config.judges import JudgeSettings
from factlab.core.failures import Unscored, stop_if_many
from factlab.core.files import read_json, write_json
from factlab.core.prompts import Messages
from factlab.core.records import Question
from factlab.data.tasks import Split, main_set
from factlab.engines.models import Checkpoint
from factlab.engines.settings import Model
from factlab.judges.panel import Judges
from factlab.judges.scoring import Audit, audit
from factlab.methods.klcf.checklists import Labelled, checklist
from factlab.methods.klcf.long_answers import parse_long
from factlab.methods.klcf.truthfulness import TruthfulnessModel, truthfulness_examples
from factlab.run import Run

Checklists = dict[str, list[str]]  # by the query's id


def starting_model(run: Run) -> Checkpoint:
    """Return the policy that the profile names for KLCF, or else the run's base model."""
    return run.profile.klcf.model or run.base_model


def judge_settings(run: Run) -> JudgeSettings:
    """Return the profile's choice of judges, with KLCF's own extractor and verifier if it has them."""
    return _with_own_judges(run).profile.judges


def judges_of(run: Run) -> Judges:
    """Return the judges that KLCF's checklists, rewards and test all use, so that they count the same facts."""
    return _with_own_judges(run).judges


def _with_own_judges(run: Run) -> Run:
    own = {"judges.extractor": run.profile.klcf.extractor, "judges.verifier": run.profile.klcf.verifier}
    given = {role: judge for role, judge in own.items() if judge}
    return run.changed(given) if given else run


def model_name(run: Run) -> str:
    return run.name_of(run.profile.klcf.model)


def queries(run: Run, split: Split) -> list[Question]:
    """Return the training queries, or the first test set."""
    settings = run.profile.klcf
    return main_set(run.tasks.long_form(split))[: settings.train_queries if split == "train" else settings.test_queries]


def prompt_for(run: Run, query: Question, model: Model | None = None) -> Messages:
    """Return the prompt to train on, or that for a `model`, since the untrained one may need examples."""
    prompts = run.profile.prompts
    if not run.profile.klcf.reward.thinking:
        return prompts.long_answer_plain.messages(question=query.text)
    needs_examples = prompts.long_answer_few_shot and model == starting_model(run)
    return (prompts.long_answer_few_shot if needs_examples else prompts.long_answer).messages(question=query.text)


def sample(run: Run, model: Checkpoint, asked: Sequence[Question]) -> list[list[str]]:
    """Draw several replies to each query, at the temperature of training. A failed request is left out."""
    settings, prompts = run.profile.klcf, [prompt_for(run, query, model) for query in asked]
    drawn = run.sample(model, prompts, settings.training.sampling, settings.samples)
    return [[reply for reply in some if reply is not None] for some in drawn]


def verify(run: Run, asked: Sequence[Question], replies: Sequence[Sequence[str]]) -> list[list[Audit]]:
    """Extract the claims of each query's replies, and check them against the knowledge base."""
    answers = [parse_long(reply, run.profile.klcf.reward.thinking).answer or "" for some in replies for reply in some]
    topics = [query.topic for query, some in zip(asked, replies, strict=True) for _ in some]
    judges = judges_of(run)
    audits = audit(answers, run.kb, judges, topics)
    unscored = sum(each.supported is None for each in audits)
    stop_if_many(unscored, len(audits), "samples went unscored", judges.failures)
    in_turn = iter(audits)
    return [[next(in_turn) for _ in some] for some in replies]


def claims_of(audits: Sequence[Audit]) -> list[Labelled]:
    return [(claim.text, claim.verdict.label) for each in audits for claim in each.claims or ()]


def labelled_claims(run: Run, split: Split) -> list[list[Labelled]]:
    """Sample and verify, and return the base model's claims for each query."""
    asked, start = queries(run, split), starting_model(run)

    def label() -> list[list[Labelled]]:
        return list(map(claims_of, verify(run, asked, sample(run, start, asked))))

    inputs = [asked, start, run.profile.klcf, run.profile.prompts, run.profile.seed, judges_of(run), run.kb]
    return run.remember("klcf claims", inputs, label)


def checklists(run: Run, claims: Sequence[Sequence[Labelled]] | None = None) -> Checklists:
    """Build a checklist for each training query; by default, from the base model's own claims."""
    pairs = zip(queries(run, "train"), labelled_claims(run, "train") if claims is None else claims, strict=True)
    judges, longest = judges_of(run), run.profile.klcf.longest_checklist
    return {query.id: checklist(some, judges, query.topic, longest) for query, some in pairs}


def true_or_false_examples(run: Run, claims: Sequence[Sequence[Labelled]]) -> list[tuple[Messages, str]]:
    """Turn labelled claims into examples for the truthfulness model."""
    pooled = [claim for some in claims for claim in some]
    labelled = truthfulness_examples(pooled, run.profile.klcf.true_per_false, run.profile.seed)
    if len({true for _, true in labelled}) < 2:
        raise ValueError(
            "the truthfulness model needs both supported and refuted claims, and the base model's samples lack one "
            "kind; raise klcf.train_queries or klcf.samples, or use a model that knows more of the corpus"
        )
    return [(run.profile.prompts.true_or_false.messages(claim=claim), str(true)) for claim, true in labelled]


def truthfulness_model(run: Run) -> Checkpoint:
    """Train the truthfulness model, on claims about the training entities only."""
    examples = true_or_false_examples(run, labelled_claims(run, "train"))
    return run.sft(starting_model(run), examples, run.profile.klcf.truthfulness)


def checklist_table(run: Run, claims: Sequence[Sequence[Labelled]], lists: Checklists) -> pd.DataFrame:
    """Count each training query's claims of each verdict, and the items of its checklist."""
    rows = []
    for query, some in zip(queries(run, "train"), claims, strict=True):
        found = Counter({None: "unscored", "unreadable": "unknown"}.get(label, label) for _, label in some)
        counts = {label: found[label] for label in ("supported", "refuted", "unknown", "unscored")}
        rows.append({"group": query.group, "items": len(lists[query.id]), **counts})
    return pd.DataFrame(rows).assign(model=model_name(run), seed=run.seed)


def truthfulness_table(run: Run, trained: Checkpoint) -> pd.DataFrame:
    """Score each distinct supported or refuted claim about the test entities, with and without the training."""
    claims = {
        claim: {"group": query.group, "true": int(label == "supported")}
        for query, some in zip(queries(run, "test"), labelled_claims(run, "test"), strict=True)
        for claim, label in some
        if label in ("supported", "refuted")
    }
    requests = [TruthfulnessModel.request(run.profile.prompts.true_or_false, claim) for claim in claims]
    rows: list[dict[str, Any]] = [
        {"method": method, **row, "score": None if isinstance(reply, Unscored) else reply.odds["True"]}
        for method, model in {"trained": trained, "untrained": starting_model(run)}.items()
        for row, reply in zip(claims.values(), run.generate(model, requests, "truth-scores"), strict=True)
    ]
    table = pd.DataFrame(rows, columns=["method", "group", "true", "score"])
    return table.assign(model=model_name(run), seed=run.seed)


def save(run: Run, lists: Checklists, truthfulness: Checkpoint) -> None:
    """Keep both resources for the online stage of a run with the same settings, in any process."""
    parts = [Path(part) for part in (truthfulness.path, *truthfulness.adapters)]
    stages = [part.name for part in parts if part.parent == run.store.root]  # by name, so that the store can be moved
    write_json(_saved(run), {"checklists": lists, "truthfulness": truthfulness, "stages": stages})


def load(run: Run) -> tuple[Checklists, Checkpoint]:
    """Return the resources that were last saved under these settings, or else build them."""
    if not _saved(run).exists():
        return checklists(run), truthfulness_model(run)
    saved = read_json(_saved(run))
    if gone := [stage for stage in saved["stages"] if not run.store.path(stage).exists()]:
        raise FileNotFoundError(f"the stage {gone[0]} has been deleted from the store; run KLCF's offline stage again")
    model = Checkpoint.checked(saved["truthfulness"])
    path, *adapters = (
        str(run.store.path(Path(part).name)) if Path(part).name in saved["stages"] else part
        for part in (model.path, *model.adapters)
    )
    return saved["checklists"], model.changed(path=path, adapters=adapters)


def _saved(run: Run) -> Path:
    return run.store.path(f"klcf-offline-{run.results.identity}.json")
