"""The commands and servers that docs/scaling.md lists, and the changes that let a command run on stand-ins."""

import json
import re
import shlex
from importlib.util import find_spec
from typing import NamedTuple

from factlab import load_profile
from factlab.config.overrides import parse_overrides
from factlab.core.paths import home

PAGE = (home() / "docs" / "scaling.md").read_text(encoding="utf-8")
OPENAI = "https://api.openai.com/v1"
MOST = {  # the largest value of each size, by its setting's name
    **dict.fromkeys(["steps", "processes", "test_samples", "timed_batches", "longest_checklist"], 2),
    **dict.fromkeys(["questions", "test_queries", "rollouts", "batch", "lora_rank", "repairs", "timed_answers"], 4),
    **dict.fromkeys(["max_tokens", "skill_tokens", "answer_tokens", "longest_answer", "longest_turn"], 48),
    **{"micro_batches": 2, "keep_every": 1, "machines": 1, "train_queries": 8, "preference_questions": 4},
}


class Command(NamedTuple):
    name: str
    arguments: list[str]
    servers: set[str]
    hardware: str

    @property
    def profile(self):
        def values(option):
            return [value for name, value in zip(self.arguments, self.arguments[1:], strict=False) if name == option]

        return load_profile(values("--profile")[0], parse_overrides(values("--set")))


def _table(heading):
    """Return the cells of each row of the first table that follows a heading."""
    lines = re.search(rf"^#+ {heading}\n.*?^((?:\|[^\n]*\n)+)", PAGE, re.MULTILINE | re.DOTALL)[1].splitlines()
    return [[cell.strip() for cell in line.strip("|").split("|")] for line in lines[2:]]


def _quoted(cell):
    return re.findall("`(.*?)`", cell)


def _commands():
    start = shlex.split(re.search(r"Each command begins `\./run_all\.sh (.*?)`", PAGE)[1])
    for name, rest, servers, hardware in _table("Commands"):
        yield Command(name, start + shlex.split(_quoted(rest)[0]), set(_quoted(servers)), hardware)


def _served(command):
    """Return the model and the port of a server's command."""
    return re.search(r"vllm serve (\S+)", command)[1], int(re.search(r"--port (\d+)", command)[1])


PAPER = list(_commands())
GPU = Command(
    "gpu", shlex.split(re.search(r"^\./run_all\.sh (--profile gpu.*--full)", PAGE, re.M)[1]), set(), "1 × 24 GB"
)
SERVERS = {_quoted(name)[0]: _served(_quoted(command)[0]) for name, command, _ in _table("Servers")}


def changes(profile, stand_ins, address_of):
    """Return `--set` options that change sizes, models' paths and servers' addresses, and nothing else.

    `address_of` takes a server's address and model, and gives the address of its stand-in.
    """

    def within(values):
        is_server = "url" in values
        for name, value in values.items():
            if isinstance(value, dict):
                yield from ((f"{name}.{key}", new) for key, new in within(value))
            elif name == "url":
                yield name, address_of(value, values["model"])
            elif name == "tokenizer" and values["dialect"] == "vllm":
                yield name, stand_ins[values["model"]]
            elif isinstance(value, str) and value in stand_ins and not is_server:
                yield name, stand_ins[value]
            elif name in MOST and isinstance(value, int) and value > MOST[name]:
                yield name, MOST[name]
            elif name == "faiss_index" and "IVF" in value:
                yield name, re.sub(r"IVF\d+", "IVF2", value)
            elif name == "vllm" and value and not find_spec("vllm"):
                yield name, None

    found = within(profile.model_dump(mode="json", exclude={"prompts", "own", "lessons", "pretraining"}))
    return [part for key, value in found for part in ("--set", f"{key}={json.dumps(value)}")]
