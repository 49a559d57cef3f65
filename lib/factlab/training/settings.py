"""Training settings. They stand apart from the trainers, so that reading a profile does not import PyTorch."""

from pathlib import Path
from typing import Any, Literal, Self

import yaml
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from factlab.core.settings import Settings
from factlab.engines.base import Sampling

PREFIX_VARIABLE = "FACTLAB_LAUNCH_PREFIX"  # such as "srun", to start the launcher once on each machine
IGNORED = -100  # the label of a token that is not trained on
SHIPPED = Path(__file__).parent / "accelerate"  # the Accelerate files that `launch.accelerate` finds by name


def recomputes_activations(parameters: int, on_gpu: bool) -> bool:
    """Tell whether a model trains with gradient checkpointing by default. A smaller one's activations fit in memory."""
    return parameters >= (1e8 if on_gpu else 1e9)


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
    micro_batches: PositiveInt = 1  # each process splits its share of a step into at least this many, to save memory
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

    def passes(self, processes: int = 1) -> int:
        """Count a process's passes in a step: the fewest of equal size that reach `micro_batches`, or one a row."""
        if self.rows % processes:
            raise ValueError(
                f"{processes} processes cannot share the {self.rows} rows of a step equally; "
                "change launch.processes, or the step's batch, questions or rollouts"
            )
        rows = self.rows // processes
        return next((count for count in range(self.micro_batches, rows) if not rows % count), rows)

    def rows_per_pass(self, processes: int = 1) -> int:
        return self.rows // processes // self.passes(processes)

    @model_validator(mode="after")
    def _can_run(self) -> Self:
        if self.rows % self.micro_batches:
            raise ValueError(f"micro_batches must divide the {self.rows} rows of a step")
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
    processes: PositiveInt = 1  # on each machine, one for each GPU. With an Accelerate file, 1 leaves it to the file
    machines: PositiveInt = 1
    accelerate: str | None = None  # `fsdp`, `ddp`, or the path of an Accelerate configuration file
    check_memory: bool = True  # refuses to start a run whose plan shows that it cannot fit

    @property
    def in_workers(self) -> bool:
        """Whether training runs in other processes."""
        return self.processes > 1 or self.machines > 1 or bool(self.accelerate)

    @property
    def is_sharded(self) -> bool:
        """Whether the processes share out the weights, with FSDP."""
        return self.configuration().get("distributed_type") == "FSDP"

    def accelerate_file(self) -> Path | None:
        """Find the Accelerate file: the user's own, or else the shipped one of that name."""
        if not self.accelerate:
            return None
        shipped = {name: file for file in sorted(SHIPPED.glob("*.yaml")) for name in (file.stem, file.name)}
        own = Path(self.accelerate).expanduser()
        if not own.is_file() and self.accelerate not in shipped:
            names = " and ".join(dict.fromkeys(file.stem for file in shipped.values()))
            raise FileNotFoundError(f"launch.accelerate: there is no file {self.accelerate}; {names} come with factlab")
        return own if own.is_file() else shipped[self.accelerate]

    def configuration(self) -> dict[str, Any]:
        """Read the Accelerate file, if there is one."""
        file = self.accelerate_file()
        content = yaml.safe_load(file.read_bytes()) if file else {}
        if not isinstance(content, dict):
            raise ValueError(f"launch.accelerate: {file} is not an Accelerate configuration")
        return content

    def machine_count(self) -> int:
        return self.machines if self.machines > 1 else self.configuration().get("num_machines", 1)

    def world_size(self, gpus: int) -> int:
        """Count the processes on all machines, of which each has `gpus`. A file that gives no number uses them all."""
        file = self.configuration()
        in_file = file["num_processes"] // file.get("num_machines", 1) if "num_processes" in file else max(gpus, 1)
        return self.machine_count() * (in_file if file and self.processes == 1 else self.processes)
