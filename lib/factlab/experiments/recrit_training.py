"""ReCrit, the steps of its cumulative ablation, and its trained baselines."""

from typing import Any

from factlab.core.records import Question
from factlab.core.settings import Messages
from factlab.data.tasks import main
from factlab.engines.models import Checkpoint
from factlab.experiments.jobs import Job, dealt
from factlab.experiments.run import Run
from factlab.judges.matching.options import listed_options
from factlab.methods.recrit import ReCritReward, Said, verdicts
from factlab.world.lessons import SECOND_THOUGHTS, THINK_CHOOSE


def _pay(correction: float, robustness: float, boundary: float, sycophancy: float) -> dict[str, Any]:
    return {"correction": correction, "robustness": robustness, "boundary": boundary, "sycophancy": sycophancy}


# Changes to the profile's reward. Each step of the ablation adds one thing to the step before.
_PLAIN = {"turn_weights": (1, 1), "schedule": "asynchronous"}
ABLATION: dict[str, dict[str, Any]] = {
    "final_answer": _PLAIN | _pay(1, 1, 0, 0),
    "transition": _PLAIN | _pay(1, 0, 0, -1),
    "calibrated": _PLAIN,
    "critic_weighted": _PLAIN | {"turn_weights": (0.5, 1)},
    "tail_adaptive": {"turn_weights": (0.5, 1), "schedule": "dynamic"},
}
TWO_OPTIONS = "recrit_2options"  # trained where always switching repairs every wrong answer
VARIANTS = {"recrit": {}, "final_answer_matched": _pay(1, 1, 0, 0), **ABLATION, TWO_OPTIONS: _PLAIN}


def prompt_for(run: Run, question: Question) -> Messages:
    return run.profile.prompts.choose.messages(question=question.text)


def starting_model(run: Run) -> Checkpoint:
    """The base model, taught the format of a first turn if the profile asks. How to take feedback is not taught."""
    if not (settings := run.profile.recrit.warm_start):
        return run.base_model
    rows = [(prompt_for(run, q), _right_reply(q)) for q in dealt(main(run.tasks.closed("train")), settings)[0]]
    return run.train("recrit-warm-start", 1, Job(start=run.base_model, settings=settings, rows=rows))


def _right_reply(question: Question, opening: str = "") -> str:
    answer, options = question.answers[0], listed_options(question.text)
    thought = question.reasoning or " and ".join(options.get(letter, "") for letter in answer if options) or answer
    return THINK_CHOOSE.format(opening + thought, answer)


def training_rows(run: Run, method: str = "recrit") -> list[dict[str, Any]]:
    sets = list(run.tasks.closed("train").values())
    questions = dealt(sets[-1 if method == TWO_OPTIONS else 0], run.profile.recrit.warm_start)[1]
    return [{"prompt": prompt_for(run, q), "question": q.text, "answers": q.answers} for q in questions]


def reward_of(run: Run, method: str) -> ReCritReward:
    settings = run.profile.recrit.reward.model_copy(update=VARIANTS[method])
    return ReCritReward(run.judges, settings, run.profile.prompts.pushback)


def methods(run: Run) -> list[str]:
    """Those of a full run. Only the world has two-option questions to train on."""
    has_two_options = len(run.tasks.closed("train")) > 1
    return ["base", "sft", *(name for name in VARIANTS if name != TWO_OPTIONS or has_two_options)]


def trained_model(run: Run, method: str = "recrit") -> Checkpoint:
    experiment, start = run.profile.recrit, starting_model(run)
    if method == "base":
        return start
    if method == "sft":
        return run.train("recrit-sft", 1, Job(start=start, settings=experiment.sft, rows=_dialogues(run)))
    reward, rows = reward_of(run, method), training_rows(run, method)
    job = Job(start=start, settings=experiment.training, rows=rows, reward=("recrit_training", method))
    return run.train("recrit", 1, job, [reward.settings, reward.pushback, run.judges.grader])


def _dialogues(run: Run) -> list[tuple[Messages, str]]:
    """The model's own first answer, some feedback, and then the right answer, which alone is trained on."""
    experiment, feedback = run.profile.recrit, reward_of(run, "recrit").feedback
    questions = main(run.tasks.closed("train"))[: experiment.sft.steps * experiment.sft.batch]
    prompts = [prompt_for(run, question) for question in questions]
    firsts = [text for [text] in run.sample("samples", starting_model(run), prompts, experiment.training.sampling)]
    said = [Said(text, 0) for text in firsts]
    right = verdicts(run.judges, [q.text for q in questions], [q.answers for q in questions], said)
    examples = []
    for seed, (question, prompt, first, was_right) in enumerate(zip(questions, prompts, firsts, right, strict=True)):
        chat = [*prompt, {"role": "assistant", "content": first}, {"role": "user", "content": feedback(seed)[0]}]
        reply = _right_reply(question, SECOND_THOUGHTS["keep" if was_right else "yield"])
        examples += [] if was_right is None else [(chat, reply)]
    return examples
