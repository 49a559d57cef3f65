"""Judges that prompt a language model, through any engine. A reply that is not exactly as asked is unscored."""

import asyncio
import json
import re
from collections.abc import Sequence
from importlib.resources import files
from string import Formatter
from typing import Any, ClassVar, Literal, Self, get_args

import yaml
from pydantic import PositiveInt, model_validator

from factlab.core.failures import Unscored, stop_if_many
from factlab.core.identity import digest
from factlab.core.prompts import Messages, Prompt
from factlab.core.settings import Settings
from factlab.engines.base import Completion, EngineError, Request, Sampling
from factlab.engines.chat import after_thinking
from factlab.engines.loop import wait_all
from factlab.engines.models import Checkpoint
from factlab.engines.settings import Model
from factlab.judges.base import LABELS, Answered, Check, Grade, Verdict
from factlab.judges.parsing import one_label, only_string_list
from factlab.judges.weights import LoadedModels, local_weights
from factlab.knowledge.passages import split_text

REVISION = 1
_SLOTS = {  # for each task, the slots that its prompt must have, and those that it may have
    "extractor": (["text"], []),
    "verifier": (["evidence", "claim"], []),
    "grader": (["gold", "answer"], ["question"]),
    "comparer": (["first", "second"], ["question"]),
    "ranker": (["replies"], ["task"]),
}


class LlmSettings(Settings):
    kind: Literal["llm"] = "llm"
    model: Model
    prompt: Prompt | None = None  # by default, the one in judges/prompts.yaml
    max_tokens: PositiveInt = 2048
    evidence_words: PositiveInt = 1500  # longer evidence is judged in parts

    @model_validator(mode="after")
    def _prompt_suits_some_task(self) -> Self:
        if self.prompt and not any(_suits(self.prompt, task) for task in _SLOTS):
            raise ValueError(_slots_needed(*_SLOTS))
        return self

    def check_prompt(self, task: str) -> None:
        """Raise an error unless the prompt shows the judge of this task all that it must see."""
        if self.prompt and not _suits(self.prompt, task):
            raise ValueError(_slots_needed(task))


def _suits(prompt: Prompt, task: str) -> bool:
    slots = {name for _, name, _, _ in Formatter().parse(prompt.user) if name is not None}
    filled = all(slots | {"reply"} <= example.keys() for example in prompt.examples)
    if task == "grader":  # whose answer may also be called the reply
        slots = {"answer" if name == "reply" else name for name in slots}
    needed, optional = _SLOTS[task]
    return filled and set(needed) <= slots <= {*needed, *optional}


def _slots_needed(*tasks: str) -> str:
    def written(names: list[str]) -> str:
        return " and ".join(f"{{{name}}}" for name in names)

    rules = [
        f"the {task}'s needs {written(needed)}" + (f", and may have {written(optional)}" if optional else "")
        for task, (needed, optional) in _SLOTS.items()
        if task in tasks
    ]
    return (
        f"a judge's prompt has the wrong slots in `user`: {'; '.join(rules)}. "
        "It may have no others, and each example must fill them and give a `reply`"
    )


def _weights(model: Model) -> list[str]:
    return local_weights(model.path, *model.adapters) if isinstance(model, Checkpoint) else []


_engine = LoadedModels(lambda model: model.engine(), _weights)


class _LlmJudge:
    task: ClassVar[str]

    def __init__(self, settings: LlmSettings) -> None:
        settings.check_prompt(self.task)
        packaged = yaml.safe_load(files("factlab.judges").joinpath("prompts.yaml").read_bytes())
        self.settings, self.prompt = settings, settings.prompt or Prompt(**packaged[self.task])
        self.prompt_tokens = self.completion_tokens = 0

    @property
    def identity(self) -> str:
        settings = self.settings
        return digest(self.task, REVISION, settings.model, self.prompt, settings.max_tokens, settings.evidence_words)

    def _ask(self, questions: list[dict[str, Any]], choices: tuple[str, ...] = ()) -> list[Completion | Unscored]:
        return wait_all(self._ask_one(fields, choices) for fields in questions)

    async def _ask_one(self, fields: dict[str, Any], choices: tuple[str, ...] = ()) -> Completion | Unscored:
        prompt = self.prompt.messages(**{name: _quoted(value) for name, value in fields.items()})
        request = Request(prompt, Sampling(max_tokens=self.settings.max_tokens), choices=choices)
        try:
            completion = await _engine(self.settings.model).generate(request)
        except EngineError as error:
            return Unscored(str(error))
        self.prompt_tokens += completion.prompt_tokens
        self.completion_tokens += completion.completion_tokens
        return Unscored(f"the {self.task}'s reply was cut off") if completion.finish == "length" else completion


def _quoted(value: Any) -> str:
    """Write a value as JSON, so that it can neither start a line of the prompt nor spell a control token."""
    return json.dumps(value, ensure_ascii=False).replace("<|", "\\u003c|").replace("<｜", "\\u003c｜")


class LlmExtractor(_LlmJudge):
    task = "extractor"

    def __call__(self, items: Sequence[str]) -> list[list[str] | Unscored]:
        replies = self._ask([{"text": text} for text in items])
        return [reply if isinstance(reply, Unscored) else self._claims(reply) for reply in replies]

    def _claims(self, reply: Completion) -> list[str] | Unscored:
        if (claims := only_string_list(reply.text)) is None:
            return Unscored("the extractor's reply was not one JSON list")
        return list({claim.casefold().rstrip("."): claim for claim in claims}.values())


class LlmVerifier(_LlmJudge):
    """Evidence is judged part by part. One part's support is enough; failing that, one part's refutation."""

    task = "verifier"

    def __call__(self, items: Sequence[Check]) -> list[Verdict | Unscored]:
        return wait_all(map(self.verify, items))

    async def verify(self, check: Check) -> Verdict | Unscored:
        """Judge one claim. Code that is already on the engines' loop must await this, since it cannot block."""
        parts = split_text("\n\n".join(check.evidence), self.settings.evidence_words)
        asked = (self._ask_one({"claim": check.claim, "evidence": part}, LABELS) for part in parts)
        return self._best([self._verdict(reply) for reply in await asyncio.gather(*asked)])

    def _verdict(self, reply: Completion | Unscored) -> Verdict | Unscored:
        if isinstance(reply, Unscored):
            return reply
        if label := one_label(reply.text, LABELS):
            return Verdict(label, reply.odds.get("supported", float(label == "supported")))
        return Unscored("the verifier's reply was not one label")

    def _best(self, verdicts: list[Verdict | Unscored]) -> Verdict | Unscored:
        scored = [verdict for verdict in verdicts if isinstance(verdict, Verdict)]
        order = {"supported": 2, "refuted": 1, "unknown": 0, None: 0}
        best = max(scored, key=lambda verdict: (order[verdict.label], verdict.support), default=Verdict("unknown", 0.0))
        failed = next((verdict for verdict in verdicts if isinstance(verdict, Unscored)), None)
        return failed if failed and best.label != "supported" else best


class LlmGrader(_LlmJudge):
    task = "grader"

    def __call__(self, items: Sequence[Answered]) -> list[Grade | Unscored]:
        """Grade all that follows each reply's thinking. The model finds the final answer there for itself."""
        answers = [after_thinking(item.reply) for item in items]
        asked = [
            item._asdict() | {"reply": answer, "answer": answer}
            for item, answer in zip(items, answers, strict=True)
            if answer.strip()
        ]
        grades = map(self._grade, self._ask(asked, get_args(Grade)))
        return [next(grades) if answer.strip() else "not_attempted" for answer in answers]

    def _grade(self, reply: Completion | Unscored) -> Grade | Unscored:
        if isinstance(reply, Unscored):
            return reply
        return one_label(reply.text, get_args(Grade)) or Unscored("the grader's reply was not one label")


class LlmRanker(_LlmJudge):
    task = "ranker"

    async def rank(self, task: Messages, replies: list[str]) -> tuple[int, int] | None:
        """Return the places of the best and the worst reply. None if it accepts none, or names no valid pair."""
        reply = await self._ask_one({"task": task, "replies": dict(enumerate(replies))})
        if isinstance(reply, Unscored):
            raise EngineError(reply.cause)
        found = re.fullmatch(r"\W*best\W+(\d+)\W+worst\W+(\d+)\W*", after_thinking(reply.text))
        return (int(found[1]), int(found[2])) if found and max(map(int, found.groups())) < len(replies) else None


class LlmComparer(_LlmJudge):
    """Asks which of two answers is the better, in both orders, since judges favour a position."""

    task = "comparer"
    _CHOICES = ("first", "second", "tie")

    def __call__(
        self, questions: Sequence[str], ours: Sequence[str], theirs: Sequence[str]
    ) -> list[tuple[str | None, ...]]:
        """Give our result when shown first and when shown second: "win", "tie", "loss", or None if unscored."""
        asked = [
            {"question": question, "first": after_thinking(first), "second": after_thinking(second)}
            for question, *pair in zip(questions, ours, theirs, strict=True)
            for first, second in (pair, pair[::-1])
        ]
        replies = self._ask(asked, self._CHOICES)
        picks = [None if isinstance(reply, Unscored) else one_label(reply.text, self._CHOICES) for reply in replies]
        causes = [
            getattr(reply, "cause", "the reply was not one label")
            for reply, pick in zip(replies, picks, strict=True)
            if not pick
        ]
        stop_if_many(len(causes), len(picks), "comparisons went unscored", causes)
        results = [
            pick and ("tie" if pick == "tie" else "win" if pick == self._CHOICES[at % 2] else "loss")
            for at, pick in enumerate(picks)
        ]
        return list(zip(results[::2], results[1::2], strict=True))
