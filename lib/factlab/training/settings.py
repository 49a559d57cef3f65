"""Training settings. They stand apart from the trainers, so that reading a profile does not import PyTorch."""

from typing import Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from factlab.engines.base import Sampling
from factlab.settings import Settings


class PretrainSettings(Settings):
    layers: PositiveInt = 4
    width: PositiveInt = 128
    heads: PositiveInt = 4
    learning_rate: PositiveFloat = 4e-3
    tokens_per_step: PositiveInt = 2048


class TrainSettings(Settings):
    steps: PositiveInt
    learning_rate: PositiveFloat
    schedule: Literal["constant", "linear", "cosine"] = "linear"
    warmup: float = Field(default=0.03, ge=0, lt=1)  # as a share of the steps
    lora_rank: NonNegativeInt = 0  # 0 trains all of the weights; otherwise alpha is twice the rank


class SftSettings(TrainSettings):
    batch: PositiveInt = 8


class DpoSettings(SftSettings):
    beta: PositiveFloat = 0.1
    nll_weight: NonNegativeFloat = 1  # of the chosen reply's own loss; at 0, plain DPO can wreck a small model


class GrpoSettings(TrainSettings):
    questions: PositiveInt = 8  # in each step
    rollouts: int = Field(default=8, ge=2)  # for each question
    micro_batches: PositiveInt = 1  # a step's backward pass is split into this many, to save memory
    kl: NonNegativeFloat = 0.1
    max_tokens: PositiveInt = 256
    temperature: PositiveFloat = 1.0
    loss: Literal["grpo", "bnpo", "dapo", "dr_grpo"] = "grpo"

    @property
    def sampling(self) -> Sampling:
        return Sampling(max_tokens=self.max_tokens, temperature=self.temperature)

    @model_validator(mode="after")
    def _splits_evenly(self) -> Self:
        if self.questions * self.rollouts % self.micro_batches:
            raise ValueError("micro_batches must divide questions x rollouts")
        return self
