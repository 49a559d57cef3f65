"""Setting a run up on a user's two files, and checking all that can be checked before any costly step."""

from functools import reduce
from pathlib import Path

import pandas as pd

from factlab import preflight
from factlab.core.paths import bundled
from factlab.core.settings import merged
from factlab.data.tasks import BenchmarkSettings, BenchmarkTasks, main_set
from factlab.methods.checkrlm.checker import checker_lessons, warm_start
from factlab.methods.knowrl.training import split_questions
from factlab.profiles.own.plan import stages
from factlab.run import Run

FEWEST_TEST_QUESTIONS = 10
_EXAMPLES = Path("data", "examples")


def run_on_files(run: Run) -> Run:
    """Return a run whose only data is the two files. Half of the questions train, and the other half test."""
    own = run.profile.own
    questions, corpus = _world_as_files(run) if run.world else _named_files(own.questions, own.corpus)
    settings = BenchmarkSettings(
        corpus=(corpus,),
        multi_hop=(questions,),
        columns=own.columns,
        multi_hop_train=questions,
        one_hop_train=questions,
        one_hop_test=questions,
    )
    changed = with_own_settings(run).on_tasks(BenchmarkTasks(settings, None), "own")
    _require_enough_questions(changed)
    preflight.check(changed, ["checkrlm", "knowrl"], list(stages(changed)))
    if warm_start(changed):
        checker_lessons(changed)  # which fails if the corpus can teach nothing
    return changed


def with_own_settings(run: Run) -> Run:
    """Apply the profile's changes for this notebook. A setting that the user has given wins over a built-in change."""
    layers = [run.profile.own.changes, run.given, run.given.get("own", {}).get("changes", {})]
    return run.changed(reduce(merged, [*layers, {"checkrlm.reasoner": None}], {}))


def _named_files(questions: str | None, corpus: str | None) -> tuple[str, str]:
    """Return the files; by default, the examples. An installed package finds those in its own copy."""

    def found(name: str) -> str:
        is_example = Path(name).is_relative_to(_EXAMPLES) and not Path(name).exists()
        return str(bundled() / name) if is_example else name

    examples = bundled() / _EXAMPLES
    return found(questions or str(examples / "questions.csv")), found(corpus or str(examples / "docs"))


def _world_as_files(run: Run) -> tuple[str, str]:
    """Write the world's test questions and their articles to files, since its model can read no others."""
    assert run.world
    world, asked = run.world, run.world.one_hop("test")

    def write(folder: Path) -> None:
        rows = [{"Question": q.text, "Answer": q.answers[0], "Topic": q.topic} for q in asked]
        pd.DataFrame(rows).to_csv(folder / "questions.csv", index=False)
        articles = pd.DataFrame(world.corpus()).groupby("title")["text"].agg(" ".join)
        (folder / "docs").mkdir(exist_ok=True)
        for title in {question.topic for question in asked}:
            (folder / "docs" / f"{title}.md").write_text(f"# {title}\n\n{articles[title]}\n", encoding="utf-8")

    folder = run.store.stage("example-files", 1, world.settings, write)
    return str(folder / "questions.csv"), str(folder / "docs")


def _require_enough_questions(run: Run) -> None:
    settings = run.profile.knowrl
    test = main_set(run.tasks.one_hop("test"))
    for_rl = split_questions(run)[1] if test else []
    if len(test) < FEWEST_TEST_QUESTIONS or len(for_rl) < settings.training.questions:
        raise ValueError(
            f"there are too few questions: {len(test)} would test and {len(for_rl)} be left for RL, and at least "
            f"{FEWEST_TEST_QUESTIONS} and {settings.training.questions} are needed. Those with one topic stay on one "
            "side. Give 40 or more, on many topics; 200 give intervals of about 10 points"
        )
