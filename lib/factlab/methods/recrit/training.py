"""What ReCrit starts from, and what it and its supervised baseline train on."""

from typing import Any

from factlab.core.prompts import Messages
from factlab.core.records import Question
from factlab.data.tasks import main_set
from factlab.engines.models import Checkpoint
from factlab.judges.grading.choices import listed_options
from factlab.methods.examples import split_for_warm_start
from factlab.methods.recrit.reward import verdicts
from factlab.methods.recrit.rollouts import Dialogues, Utterance
from factlab.run import Run
from factlab.world.lessons import SECOND_THOUGHTS, THINK_CHOOSE


def starting_model(run: Run) -> Checkpoint:
    """Return the policy, taught the format of a first turn if the profile asks. How to take feedback is not taught."""
    settings = run.profile.recrit
    base = settings.model or run.base_model
    if not settings.warm_start:
        return base
    questions, _ = split_for_warm_start(main_set(run.tasks.closed("train")), settings.warm_start)
    return run.sft(base, [(prompt_for(run, q), _right_reply(q)) for q in questions], settings.warm_start)


def model_name(run: Run) -> str:
    return run.name_of(run.profile.recrit.model)


def training_rows(run: Run, questions: list[Question] | None = None) -> list[dict[str, Any]]:
    """Return a row for each training question: its `prompt`, and the `question` and `answers` for a reward."""
    questions = questions or main_set(run.tasks.closed("train"))
    _, questions = split_for_warm_start(questions, run.profile.recrit.warm_start)
    return [{"prompt": prompt_for(run, q), "question": q.text, "answers": q.answers} for q in questions]


def prompt_for(run: Run, question: Question) -> Messages:
    return run.profile.prompts.choose.messages(question=question.text)


def second_turn_examples(run: Run) -> list[tuple[Messages, str]]:
    """Return the model's own first answer, some feedback, and then the right answer, which alone is trained on."""
    settings = run.profile.recrit
    feedback = Dialogues(settings=settings.reward, pushback=run.profile.prompts.pushback).feedback
    questions = main_set(run.tasks.closed("train"))[: settings.sft.steps * settings.sft.batch]
    prompts = [prompt_for(run, question) for question in questions]
    firsts = [text for [text] in run.sample(starting_model(run), prompts, settings.training.sampling)]
    turns = [Utterance(text or "", 0) for text in firsts]
    right = verdicts(run.judges, [q.text for q in questions], [q.answers for q in questions], turns)
    examples = []
    for seed, (question, prompt, first, was_right) in enumerate(zip(questions, prompts, firsts, right, strict=True)):
        if first is not None and was_right is not None:
            chat = [*prompt, {"role": "assistant", "content": first}, {"role": "user", "content": feedback(seed)[0]}]
            examples.append((chat, _right_reply(question, SECOND_THOUGHTS["keep" if was_right else "yield"])))
    return examples


def _right_reply(question: Question, opening: str = "") -> str:
    answer, options = question.answers[0], listed_options(question.text)
    thought = question.reasoning or " and ".join(options.get(letter, "") for letter in answer if options) or answer
    return THINK_CHOOSE.format(opening + thought, answer)
