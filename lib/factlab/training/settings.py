"""Training settings. They stand apart from the trainers, so that reading a profile does not import PyTorch."""

from typing import Any, Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from factlab.core.settings import Settings
from factlab.engines.base import Sampling

IGNORED = -100  # the label of a token that is not trained on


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
    micro_batches: PositiveInt = 1  # each process splits a step's backward pass into this many, to save memory
    keep_every: NonNegativeInt = 0  # also saves the model after every so many steps
    report_to: str | tuple[str, ...] = "none"  # TRL's loggers, such as tensorboard or wandb
    trl: dict[str, Any] = Field(default_factory=dict)  # any other argument of the trainer's configuration

    @property
    def identity(self) -> dict[str, Any]:
        return self.model_dump(exclude={"report_to"})

    @property
    def rows(self) -> int:
        """The number of rows in one step, over all processes."""
        raise NotImplementedError

    def rows_per_pass(self, processes: int = 1) -> int:
        if self.rows % (parts := processes * self.micro_batches):
            sharing = f"{processes} processes x " if processes > 1 else ""
            raise ValueError(f"{sharing}micro_batches must divide the {self.rows} rows of a step")
        return self.rows // parts

    @model_validator(mode="after")
    def _can_run(self) -> Self:
        self.rows_per_pass()
        if "hub_token" in self.trl:
            raise ValueError("settings are saved with a run, so they may hold no token; set HF_TOKEN instead")
        return self


class SftSettings(TrainSettings):
    batch: PositiveInt = 8
    shuffle: bool = True  # otherwise the examples keep their order, so that neighbours can share a prefix

    @property
    def rows(self) -> int:
        return self.batch


class DpoSettings(SftSettings):
    beta: PositiveFloat = 0.1
    nll_weight: NonNegativeFloat = 1  # of the chosen reply's own loss; at 0, plain DPO can wreck a small model


class GrpoSettings(TrainSettings):
    questions: PositiveInt = 8  # in each step
    rollouts: int = Field(default=8, ge=2)  # for each question
    kl: NonNegativeFloat = 0.1
    entropy: NonNegativeFloat = 0  # the weight of a bonus for the policy's entropy
    max_tokens: PositiveInt = 256  # in each turn
    temperature: PositiveFloat = 1.0
    loss: Literal["grpo", "bnpo", "dapo", "dr_grpo"] = "grpo"
    vllm: Literal["colocate", "server"] | None = None  # by default, rollouts come from the in-process engine

    @property
    def rows(self) -> int:
        return self.questions * self.rollouts

    @property
    def sampling(self) -> Sampling:
        return Sampling(max_tokens=self.max_tokens, temperature=self.temperature)


class Launch(Settings):
    """Where the work runs. It changes no stage's key."""

    side_by_side: PositiveInt = 1  # notebooks that the command line runs at once, if it has the cores
    processes: PositiveInt = 1  # on this machine, one for each GPU, with DDP
    accelerate: str | None = None  # an Accelerate configuration file, for FSDP or several machines
