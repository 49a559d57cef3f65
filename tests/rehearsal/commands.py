"""The commands and servers that docs/scaling.md lists, and the changes that let a command run on stand-ins."""

import json
import re
import shlex
from itertools import pairwise
from typing import NamedTuple
from urllib.parse import urlsplit

from factlab import load_profile
from factlab.config.overrides import parse_overrides
from factlab.core.paths import home

PAGE = (home() / "docs" / "scaling.md").read_text(encoding="utf-8")
OPENAI = "https://api.openai.com/v1"
SECTIONS = {"05": "checkrlm", "07": "klcf", "08": "knowrl", "09": "recrit", "10": "combined"}  # by notebook
MOST = {  # the largest value of each size, by its setting's name
    **dict.fromkeys(["steps", "test_samples", "timed_batches", "longest_checklist"], 2),
    **dict.fromkeys(["questions", "test_queries", "rollouts", "batch", "lora_rank", "repairs", "timed_answers"], 4),
    **dict.fromkeys(["max_tokens", "skill_tokens", "answer_tokens", "longest_answer", "longest_turn"], 48),
    **{"micro_batches": 2, "keep_every": 1, "machines": 1, "train_queries": 8, "preference_questions": 4},
}


class Command(NamedTuple):
    name: str
    arguments: list[str]
    servers: set[str]
    gpus: int
    gigabytes: int  # of each

    @property
    def notebooks(self):
        return [each for each in self.arguments if each.isdecimal()]

    @property
    def sections(self):
        """The methods that it runs. Notebook 10 runs them all."""
        return [section for number, section in SECTIONS.items() if {number, "10"} & set(self.notebooks)]

    @property
    def profile(self):
        def values(option):
            return [value for name, value in pairwise(self.arguments) if name == option]

        return load_profile(values("--profile")[0], parse_overrides(values("--set")))


def key_of(url, model):
    """Name a server as `SERVERS` does: by its model, and by its port unless it is OpenAI's."""
    return model, None if url == OPENAI else urlsplit(url).port


def _table(heading):
    """Return the cells of each row of the first table that follows a heading."""
    lines = re.search(rf"^#+ {heading}\n.*?^((?:\|[^\n]*\n)+)", PAGE, re.MULTILINE | re.DOTALL)[1].splitlines()
    return [[cell.strip() for cell in line.strip("|").split("|")] for line in lines[2:]]


def _quoted(cell):
    return re.findall("`(.*?)`", cell)


def _numbers(cell):
    return map(int, re.findall(r"\d+", cell))


def _commands():
    start = shlex.split(re.search(r"Each command begins `\./run_all\.sh (.*?)`", PAGE)[1])
    for name, rest, servers, gpus in _table("Commands"):
        yield Command(
            name, start + shlex.split(_quoted(rest)[0]), set(servers.replace("`", "").split(", ")), *_numbers(gpus)
        )


def _served(command):
    """Return the model and the port of a server's command."""
    return re.search(r"vllm serve (\S+)", command)[1], int(re.search(r"--port (\d+)", command)[1])


PAPER = list(_commands())
GPU = Command("gpu", re.search(r"^\./run_all\.sh (--profile gpu.*--full)", PAGE, re.MULTILINE)[1].split(), set(), 1, 24)
SERVERS = {_quoted(name)[0]: _served(_quoted(command)[0]) for name, command, _ in _table("Servers")}
SERVERS["OpenAI"] = "gpt-4o-mini", None


def changes(command, stand_ins, address_of):
    """Return `--set` options that change sizes, models' paths and servers' addresses, and turn off colocated vLLM.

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
            elif name == "vllm" and value:
                yield name, None

    settings = command.profile.model_dump(mode="json", exclude={"prompts", "own", "lessons", "pretraining"})
    found = [*within(settings), ("launch.processes", min(command.gpus, 2))]
    return [part for key, value in found for part in ("--set", f"{key}={json.dumps(value)}")]
