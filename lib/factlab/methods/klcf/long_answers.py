"""What every reward for long answers shares: the format, length and preference terms around its fact term."""

from abc import abstractmethod
from typing import Any, Self

from pydantic import Field, NonNegativeFloat, PositiveInt, model_validator

from factlab.core.settings import Settings
from factlab.judges.panel import Judges
from factlab.judges.preference import PreferenceModel
from factlab.methods.replies import Reply, parse_plain, parse_reply
from factlab.methods.reward import Reward, Terms, length_ramp, total


class KLCFSettings(Settings):
    # The paper's: its kappa, gamma and mu, and the weight of the general reward.
    recall_weight: NonNegativeFloat = 0.25
    precision_weight: NonNegativeFloat = 0.25
    truth_weight: NonNegativeFloat = 0.5
    general_weight: NonNegativeFloat = 0.1
    uncovered_only: bool = False  # the variant that judges truthfulness only where the checklist is silent
    thinking: bool = True  # whether a reply has think and answer blocks
    preference_model: str | None = None  # without one the general reward is off
    # Ours, since the paper's values are not known.
    format_penalty: NonNegativeFloat = 1
    longest_answer: PositiveInt = 1024  # in tokens, where the length penalty reaches -1
    free_share: float = Field(default=0.75, ge=0, lt=1)  # of that length, free of penalty

    @model_validator(mode="after")
    def _weights_sum_to_one(self) -> Self:
        if abs(self.recall_weight + self.precision_weight + self.truth_weight - 1) > 0.011:
            raise ValueError("recall_weight, precision_weight and truth_weight must sum to 1")
        return self


def length_penalty(tokens: int, settings: KLCFSettings) -> float:
    return length_ramp(tokens, settings.longest_answer, settings.free_share)


def parse_long(text: str, thinking: bool) -> Reply:
    return parse_reply(text) if thinking else parse_plain(text)


class LongAnswerReward(Reward):
    """R = fact + 0.1 general + length + format. A reply with no answer has no fact or general term."""

    def __init__(self, judges: Judges, tokenizer: Any, settings: KLCFSettings | None = None) -> None:
        super().__init__(judges)
        self.tokenizer, self.settings = tokenizer, settings or KLCFSettings()
        self.preference = PreferenceModel(name) if (name := self.settings.preference_model) else None

    @abstractmethod
    def fact_terms(self, answers: list[str], /, **columns: Any) -> list[Terms]:
        """Return each answer's `fact` term, and any parts of it worth logging. An answer may be empty."""

    def terms(self, replies: list[str], **columns: Any) -> list[Terms]:
        parsed = [parse_long(reply, self.settings.thinking) for reply in replies]
        answers = [reply.answer or "" for reply in parsed]
        rows = self.fact_terms(answers, **columns)
        general = self.preference(columns["question"], answers) if self.preference else None
        for index, (row, reply) in enumerate(zip(rows, parsed, strict=True)):
            row["answer_tokens"] = tokens = len(self.tokenizer.encode(answers[index], add_special_tokens=False))
            row["length_penalty"] = length_penalty(tokens, self.settings)
            row["format"] = 0 if reply.well_formed else -self.settings.format_penalty
            if general:
                row["general"] = general[index] if reply.answer else 0
            bonus = self.settings.general_weight * (row.get("general") or 0)
            row["total"] = total(row["fact"], bonus, row["length_penalty"], row["format"])
        return rows
