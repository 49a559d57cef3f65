"""The documented commands fit their hardware, and name the servers that their settings need."""

import shlex

import pytest
from tests.rehearsal.commands import GPU, PAPER, SERVERS, Command, key_of

from factlab import Run
from factlab.core.settings import find_all
from factlab.engines.settings import Server
from factlab.runner import plan

RELEASED = [  # as release 0.1.0 gave them, with the number of GPUs that each needs
    ("05", 8),
    ("05 --set checkrlm.checker=Qwen/Qwen2.5-14B-Instruct --set launch.accelerate=fsdp.yaml", 8),
    ("06 07 --set launch.accelerate=fsdp.yaml", 16),
    ('08 --set "benchmarks.entities_of=[knowrl-train]"', 1),
    ("09 --set launch.processes=2", 2),
]
EARLIER = [Command(rest, shlex.split(f"--profile paper {rest}"), set(), gpus, 80) for rest, gpus in RELEASED]


@pytest.mark.slow
@pytest.mark.parametrize("command", [*PAPER, GPU, *EARLIER], ids=lambda command: command.name)
def test_a_command_fits_its_gpus(command, tmp_path):
    run = Run(command.profile, out=tmp_path, full=True)
    planned = plan(run, command.notebooks, f"{command.gpus}x{command.gigabytes}GB")
    assert planned.fits, planned


@pytest.mark.parametrize("command", PAPER, ids=lambda command: command.name)
def test_a_command_names_every_server_that_it_needs(command):
    profile = command.profile
    needed = find_all(Server, [profile.judges, *(getattr(profile, section) for section in command.sections)])
    assert {key_of(each.url, each.model) for each in needed} == {SERVERS[name] for name in command.servers}


@pytest.mark.slow
def test_the_gpu_profile_needs_no_server_and_nothing_gated(tmp_path):
    planned = plan(Run("gpu", out=tmp_path, full=True), GPU.notebooks, "24GB")
    assert not list(find_all(Server, GPU.profile))
    assert not planned.gated() and not planned.missing_data()
