"""The head-to-head's stages, for a run's plan."""

from collections.abc import Iterator

from factlab.methods.checkrlm import plan as checkrlm
from factlab.methods.klcf import plan as klcf
from factlab.methods.knowrl import plan as knowrl
from factlab.methods.recrit import plan as recrit
from factlab.planning.stages import QUESTION, Stage, Training, grading, sources
from factlab.run import Run

_POLICIES = 7  # the base model, three methods' and the combined one, and two with a checker


def stages(run: Run) -> Iterator[Stage]:
    if not run.full:
        return
    own = {"KLCF": (klcf, run.profile.klcf.model), "ReCrit": (recrit, run.profile.recrit.model)}
    run = run.changed({"klcf.model": None, "recrit.model": None})
    one_seed = run.replicates()[1]  # which is not a full run
    for title, (method, model) in own.items():
        if model:  # so it is trained again, from the profile's model
            yield from (stage._replace(name=f"{title}'s {stage.name}") for stage in method.stages(one_seed))

    training = run.profile.combined.training
    replies, limit = training.steps * training.rows / len(run.profile.combined.shares), training.max_tokens
    work = [
        Training(None, training, QUESTION, len(run.profile.recrit.reward.turn_weights) * limit),
        *knowrl.reward_work(run, replies, limit),
        *klcf.reward_work(run, replies, limit),
        *grading(run.profile.judges, 2 * replies),
    ]
    yield Stage("GRPO", work, sources(run, "multi_hop_train"))
    tests = [*knowrl.answering(run, 1), *klcf.long_answers(run, 1), *recrit.dialogues(run, 1)]
    yield Stage("tests", tests, times=_POLICIES)
    checker, questions = checkrlm.named_checker(run), run.profile.checkrlm.questions
    checked = checkrlm.reasoning(run.changed({"checkrlm.reasoner": None}), checker, questions)
    yield Stage("tests with a checker", checked, times=_POLICIES)
