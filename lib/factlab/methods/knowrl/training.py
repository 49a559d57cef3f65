"""What KnowRL starts from, and what it trains on."""

import logging
import math
import random
from collections.abc import Sequence
from typing import Any

from factlab.core.failures import stop_if_many
from factlab.core.prompts import Messages
from factlab.core.records import Question
from factlab.data.tasks import main_set
from factlab.engines.models import Checkpoint
from factlab.knowledge.base import KnowledgeBase
from factlab.methods.examples import split_for_warm_start
from factlab.methods.knowrl.reward import Outcome, outcomes
from factlab.methods.replies import parse_bare, parse_reply
from factlab.run import Run
from factlab.world.lessons import DECLINES, THINK_ANSWER

_DECLINED = THINK_ANSWER.format("I do not recall this.", "I don't know")
_log = logging.getLogger(__name__)


def starting_model(run: Run) -> Checkpoint:
    """Return the base model, taught the reply format first if the profile asks."""
    if not (settings := run.profile.knowrl.warm_start):
        return run.base_model
    return run.sft(run.base_model, warm_start_lessons(run), settings)


def knowledge_base(run: Run) -> KnowledgeBase:
    """Return what the reward searches: KnowRL's own index if the profile describes one, or else the run's."""
    search, benchmarks = run.profile.knowrl.search, run.profile.benchmarks
    if not search:
        return run.kb
    articles = {"benchmarks.entities_of": [benchmarks.one_hop_train]} if benchmarks else {}
    return run.changed({"search": search.model_dump(), **articles}).kb


def warm_start_lessons(run: Run) -> list[tuple[Messages, str]]:
    """Return replies in the right format, some of which decline."""
    return _own_lessons(run) if run.profile.knowrl.lessons == "own" else _gold_lessons(run)


def _gold_lessons(run: Run) -> list[tuple[Messages, str]]:
    """Teach gold answers. A fixed share of the lessons decline, whatever the model knows."""
    questions = split_questions(run)[0]
    declined = random.Random(run.profile.seed).sample(questions, math.ceil(DECLINES * len(questions)))
    return [(prompt_for(run, q), _DECLINED if q in declined else gold_reply(q)) for q in questions]


def _own_lessons(run: Run) -> list[tuple[Messages, str]]:
    """Teach the model's own right answers, twice each, and declining where it was wrong."""
    lessons, repeated = [], []
    for question, reply, grade in guesses(run):
        if grade == "correct":
            own = reply if reply and parse_reply(reply).well_formed else gold_reply(question)
            repeated.append((prompt_for(run, question), own))
            lessons.append(repeated[-1])
        elif grade:
            lessons.append((prompt_for(run, question), _DECLINED))
    return lessons + repeated


def guesses(run: Run) -> list[tuple[Question, str | None, Outcome | None]]:
    """Return the base model's graded reply to each training question, with no example of declining in its prompt."""
    questions, prompt = main_set(run.tasks.one_hop("train")), run.profile.prompts.answer
    prompt = prompt.changed(examples=[example for example in prompt.examples if example["reply"] != _DECLINED])
    prompts = [prompt.messages(question=question.text) for question in questions]
    replies = [reply for [reply] in run.sample(run.base_model, prompts, run.profile.knowrl.decoding, name="guesses")]
    answers = [reply and (parse_reply(reply).answer or parse_bare(reply).answer or "") for reply in replies]
    return list(zip(questions, replies, grade_answers(run, questions, answers), strict=True))


def training_rows(run: Run) -> list[dict[str, Any]]:
    """Return a row for each training question: its `prompt`, and the `question`, `answers` and `topic` for a reward.

    With `reward.own_articles`, a row also has their `titles`.
    """
    with_titles = run.profile.knowrl.reward.own_articles
    return [
        {"prompt": prompt_for(run, q), "question": q.text, "answers": q.answers, "topic": q.topic}
        | ({"titles": q.titles} if with_titles else {})
        for q in training_questions(run)
    ]


def training_questions(run: Run) -> list[Question]:
    """With `screen`, keep those that the model ever gets right, and as many others. The rest teach only declining."""
    settings, questions = run.profile.knowrl, split_questions(run)[1]
    if not settings.screen:
        return questions
    known = _known_questions(run)
    others = [question for question in questions if question not in known]
    return known + others[: max(len(known), settings.training.questions)]


def _known_questions(run: Run) -> list[Question]:
    """Return the training questions that the starting model gets right in any of its samples."""
    questions, count = split_questions(run)[1], run.profile.knowrl.screen
    asked = [question for question in questions for _ in range(count)]
    answers = [answer_in(reply) for some in samples(run, questions, count) for reply in some]
    right = {q for q, grade in zip(asked, grade_answers(run, asked, answers), strict=True) if grade == "correct"}
    return [question for question in questions if question in right]


def prompt_for(run: Run, question: Question) -> Messages:
    return run.profile.prompts.answer.messages(question=question.text)


def gold_reply(question: Question) -> str:
    """Stand in for a teacher's trace, with the fact in a sentence and then the answer."""
    return THINK_ANSWER.format(question.reasoning or f"The answer is {question.answers[0]}.", question.answers[0])


def samples(run: Run, questions: list[Question], count: int) -> list[list[str | None]]:
    """Sample the starting model as training would."""
    prompts = [prompt_for(run, question) for question in questions]
    return run.sample(starting_model(run), prompts, run.profile.knowrl.training.sampling, count)


def answer_in(reply: str | None) -> str | None:
    """Return a reply's answer, which is empty if it gives none. A failed request stays None."""
    return reply and (parse_reply(reply).answer or "")


def grade_answers(run: Run, questions: Sequence[Question], answers: Sequence[str | None]) -> list[Outcome | None]:
    """Grade each answer. None, for a failed request or a failed judge, is unscored."""
    grades = outcomes(run.judges, [q.text for q in questions], [q.answers for q in questions], answers)
    stop_if_many(grades.count(None), len(grades), "replies went ungraded", run.judges.failures)
    return [None if answer is None else grade for answer, grade in zip(answers, grades, strict=True)]


def split_questions(run: Run) -> tuple[list[Question], list[Question]]:
    """Return the questions for gold lessons and those for RL. Lessons from its own answers hold none back."""
    settings = run.profile.knowrl
    told = settings.warm_start if settings.lessons == "gold" else None
    questions = main_set(run.tasks.one_hop("train"))
    return split_for_warm_start(_with_articles(run, questions) if settings.reward.own_articles else questions, told)


def _with_articles(run: Run, questions: list[Question]) -> list[Question]:
    """Leave out the questions none of whose articles is in the corpus, since no claim about them could be supported."""
    kb = knowledge_base(run)

    def select() -> list[Question]:
        kept = [question for question in questions if kb.places_of(question.titles)]
        if not kept:
            raise ValueError(
                "no training question lists an article of the corpus; give each its articles' titles in a `title` "
                "column, or set knowrl.reward.own_articles to false"
            )
        if left_out := len(questions) - len(kept):
            _log.warning("%d of %d training questions have no article, and are left out.", left_out, len(questions))
        return kept

    return run.remember("questions with articles", [questions, kb], select)
