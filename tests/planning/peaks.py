"""A real command's peak memory, beside its plan's figure."""

import os
import subprocess
import sys

import yaml

from factlab import Run, plan
from factlab.core.paths import bundled
from factlab.planning.hardware import GB

QUESTIONS, DOCUMENTS = (str(bundled() / "data" / "examples" / name) for name in ("questions.csv", "docs"))
EXAMPLE_FILES = {
    "benchmarks": {"corpus": [DOCUMENTS], "multi_hop": [QUESTIONS], "closed_test": [QUESTIONS]}
    | dict.fromkeys(["multi_hop_train", "one_hop_train", "one_hop_test", "closed_train"], QUESTIONS)
}


def planned_and_measured(notebook, settings, folder):
    """Return both in GB. The measure is the highest resident memory of any of the command's processes."""
    profile = folder / "profile.yaml"
    profile.write_text(yaml.safe_dump(settings))
    planned = plan(Run(profile, out=folder / "run"), notebook).memory
    command = [sys.executable, "-c", "from factlab.cli import main; main()", "--profile", profile, notebook]
    with (folder / "log").open("w") as log:
        process = subprocess.Popen([*command, "--out", folder / "run"], stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, (folder / "log").read_text()
    return planned / GB, usage.ru_maxrss * 1024 / GB
