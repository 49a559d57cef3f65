from types import SimpleNamespace

import psutil
import pytest
import torch

from factlab.core import hardware


@pytest.fixture
def machine(monkeypatch):
    """Describes the GPUs that PyTorch finds."""

    def describe(cuda=False, mps=False, **variables):
        monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
        monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
        for name in ("LOCAL_RANK", "CUDA_VISIBLE_DEVICES", hardware.DEVICE_VARIABLE):
            monkeypatch.delenv(name, raising=False)
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        hardware._warn_of_idle_gpu.cache_clear()

    return describe


@pytest.mark.parametrize(
    ("found", "device"),
    [
        ({}, "cpu"),
        ({"LOCAL_RANK": "3"}, "cpu"),
        ({"cuda": True}, "cuda"),
        ({"cuda": True, "LOCAL_RANK": "0"}, "cuda:0"),
        ({"cuda": True, "LOCAL_RANK": "3"}, "cuda:3"),
        ({"cuda": True, "FACTLAB_DEVICE": "cpu"}, "cpu"),
        ({"mps": True}, "mps"),
        ({"mps": True, "LOCAL_RANK": "1"}, "cpu"),
    ],
)
def test_each_process_gets_its_own_device(machine, found, device):
    machine(**found)
    assert hardware.device() == device


@pytest.mark.parametrize(
    ("build", "variables", "said"),
    [
        ("13.0", {}, "built for CUDA 13.0, and cannot use it with driver 535.54"),
        (None, {}, "built without CUDA"),
        ("13.0", {"CUDA_VISIBLE_DEVICES": ""}, None),
        ("13.0", {"FACTLAB_DEVICE": "cpu"}, None),
    ],
)
def test_a_gpu_that_pytorch_cannot_use_is_named_once(machine, monkeypatch, tmp_path, caplog, build, variables, said):
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho 'NVIDIA A100, 535.54'\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    machine(PATH=str(tmp_path), **variables)
    monkeypatch.setattr(torch.version, "cuda", build)
    assert hardware.device() == hardware.device() == "cpu"
    assert [said in text and "A100" in text for text in caplog.messages] == ([True] if said else [])


def test_free_memory_on_a_cpu_keeps_within_a_container_s_limit(machine, monkeypatch, tmp_path):
    machine()
    monkeypatch.setattr(psutil.Process, "memory_info", lambda _: SimpleNamespace(rss=1 << 30))
    (tmp_path / "none").write_text("max\n")
    (tmp_path / "limit").write_text(f"{4 << 30}\n")
    monkeypatch.setattr(hardware, "CONTAINER_LIMITS", [tmp_path / name for name in ("none", "limit", "absent")])
    for available, free in {64 << 30: 3 << 30, 2 << 30: 2 << 30}.items():
        host = SimpleNamespace(available=available, total=128 << 30)
        monkeypatch.setattr(psutil, "virtual_memory", lambda host=host: host)
        assert (hardware.total_memory(), hardware.free_memory()) == (4 << 30, free)
