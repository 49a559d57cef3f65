"""The pins resolve on the platforms that the docs name. This asks the package index, and installs nothing."""

import os
import subprocess
import sys

import pytest

from factlab.core.paths import home

LINUX = "--python-platform x86_64-manylinux_2_35 --extra vllm"
MACOS = "--python-platform aarch64-apple-darwin --only-binary :all:"


@pytest.mark.slow
@pytest.mark.parametrize("python", ["3.11", "3.12", "3.13"])
@pytest.mark.parametrize(("platform", "needed"), [(LINUX, "vllm"), (MACOS, "faiss-cpu")], ids=["cuda", "macos"])
def test_the_pins_resolve(platform, needed, python):
    arguments = f"pip compile pyproject.toml -c constraints.txt --extra dev --python-version {python} {platform}"
    environment = os.environ | {"MACOSX_DEPLOYMENT_TARGET": "14.0"}
    environment.pop("UV_FIND_LINKS", None)  # a local wheel of PyTorch would hide the CUDA build
    command = [sys.executable, "-m", "uv", *arguments.split()]
    done = subprocess.run(command, capture_output=True, text=True, cwd=home(), env=environment)
    assert f"\n{needed}==" in done.stdout, done.stderr
