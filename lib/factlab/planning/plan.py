"""A run's plan: each stage's memory and time, and all that the run downloads, pays for and needs access to."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from factlab.data.benchmarks import Source
from factlab.engines.settings import Server
from factlab.planning import duration, layout
from factlab.planning.hardware import GB, Hardware
from factlab.planning.machine import Machine
from factlab.planning.memory import cards_for, needed
from factlab.planning.remedies import remedy
from factlab.planning.shapes import KNOWN
from factlab.planning.stages import CLAIM, Generation, Reading, Stage, Training, Work, data_names, model_names
from factlab.run import Run

MARGIN = 1.25  # the most by which a figure for memory is taken to be too high
_BATCH = 64  # rows that a model is taken to write at once


class Cost(NamedTuple):
    stage: Stage
    memory: float  # bytes on the fullest device, when every reply reaches its limit
    least: float  # the same when replies are short
    seconds: float


class Plan:
    """`print` shows it whole."""

    def __init__(self, run: Run, stages: Iterable[Stage], hardware: Hardware, left_out: Sequence[str] = ()) -> None:
        """`left_out` names the work that has no description."""
        self.run, self.hardware, self.left_out = run, hardware, left_out
        self.machine = Machine(run.profile, hardware)
        self.stages = [stage for stage in stages if stage.times]
        if run.profile.world and not run.profile.model:
            self.stages = [stage._replace(work=list(map(_in_the_world, stage.work))) for stage in self.stages]
        self.costs = [self._cost(stage) for stage in self.stages if stage.work]

    def __repr__(self) -> str:
        return layout.text(self)

    @property
    def memory(self) -> float:
        """The bytes on the fullest device, in the largest stage."""
        return max((cost.memory for cost in self.costs), default=0)

    @property
    def seconds(self) -> float:
        return sum(cost.seconds for cost in self.costs)

    @property
    def fits(self) -> bool:
        return self.memory <= self.hardware.memory and not self.refusals()

    def refusals(self) -> list[str]:
        """Say why the run cannot fit, even if its replies are short and the figures too high by the whole margin."""
        each, cards = self.machine.processes // self.run.profile.launch.machine_count(), self.machine.cards
        if each > cards > 0:
            return [f"Training takes {each} cards of a machine: add --set launch.processes={cards}."]
        return [self._shortfall(cost) for cost in self.costs if self._is_hopeless(cost)]

    def doubts(self) -> list[str]:
        """Name the other stages whose figure is over the memory."""
        over = (cost for cost in self.costs if cost.memory > self.hardware.memory)
        return [self._shortfall(cost) for cost in over if not self._is_hopeless(cost)]

    def downloads(self) -> dict[str, float]:
        """Return the bytes of each Hub model, and of each large corpus."""
        shapes = {name: self.machine.named_shape(name) for name in model_names(self.run, self.stages)}
        sizes = {name: each.parameters * each.stored_bytes for name, each in shapes.items() if not Path(name).exists()}
        return sizes | {name: KNOWN["corpora"][name]["bytes"] for name in self.hub_data() if name in KNOWN["corpora"]}

    def hub_data(self) -> list[str]:
        return [name for name, places in self._places().items() if places and isinstance(places[0], str)]

    def missing_data(self) -> list[str]:
        return [name for name, places in self._places().items() if not places]

    def gated(self) -> list[str]:
        served = [server.model for server in self.calls()]
        return [name for name in (*self.downloads(), *served, *self.hub_data()) if name in KNOWN["gated"]]

    def calls(self) -> dict[Server, tuple[float, float]]:
        """Return the requests to each server, and their prompts' tokens, if no request is found in a cache."""
        requests, tokens = Counter[Server](), Counter[Server]()
        for stage in self.stages:
            for work in stage.work:
                if isinstance(work, Generation) and isinstance(work.model, Server):
                    requests[work.model] += round(stage.times * work.requests)
                    tokens[work.model] += round(stage.times * work.requests * work.prompt)
        return {server: (requests[server], tokens[server]) for server in requests}

    def _places(self) -> dict[str, Sequence[str | Path]]:
        def places(name: str) -> Sequence[str | Path]:
            try:
                return Source(name, self.run.data).places()
            except (FileNotFoundError, ValueError):
                return []

        return {name: places(name) for name in data_names(self.run, self.stages)}

    def _before(self, stage: Stage) -> list[Work]:
        earlier = self.stages[: self.stages.index(stage)]
        return [work for each in earlier if each.method == stage.method for work in each.work]

    def _is_hopeless(self, cost: Cost) -> bool:
        return cost.least > MARGIN * self.hardware.memory

    def _shortfall(self, cost: Cost) -> str:
        advice = remedy(cost.stage, self.machine, self._before(cost.stage))
        return f"{cost.stage.name} needs about {cost.memory / GB:.3g} GB: {advice}."

    def _cost(self, stage: Stage) -> Cost:
        brief = [work if isinstance(work, Reading) else _shortened(work) for work in stage.work]
        seconds = stage.times * sum(map(self._seconds, stage.work))
        return Cost(stage, needed(stage.work, self.machine, self._before(stage)), needed(brief, self.machine), seconds)

    def _seconds(self, work: Work) -> float:
        machine, rates = self.machine, self.hardware.rates
        if isinstance(work, Reading):
            return duration.seconds(work, duration.stated_speed(machine.named_shape(work.name), rates, 1, 0))
        if isinstance(work.model, Server):
            assert isinstance(work, Generation)
            return duration.server_seconds(work, work.model)
        if isinstance(work, Training):
            devices, rows = machine.processes, work.settings.rows / machine.processes
        else:
            devices, rows = cards_for(work.model, machine.weights(work.model), machine), _BATCH
        speed = duration.stated_speed(machine.shape(work.model), rates, rows, work.prompt + work.limit / 4)
        return duration.seconds(work, speed) / (devices if machine.cards else 1)


def _in_the_world(work: Work) -> Work:
    """The world's questions and passages take about a fifth of the tokens that real ones do."""
    return work if isinstance(work, Reading) else work._replace(prompt=work.prompt / 5)


def _shortened(work: Any) -> Work:
    return work._replace(prompt=min(work.prompt, CLAIM), limit=min(work.limit, CLAIM))
