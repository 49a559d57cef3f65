"""Each test here runs twice: on a GPU, marked `gpu`, and at a tiny size on the CPU, marked `slow`. None downloads."""

import pytest
import torch

from factlab.core.hardware import DEVICE_VARIABLE

ON_GPU = [pytest.mark.gpu, pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")]


@pytest.fixture(autouse=True, params=[pytest.param("cuda", marks=ON_GPU), pytest.param("cpu", marks=pytest.mark.slow)])
def device(request, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    if request.param == "cpu":
        monkeypatch.setenv(DEVICE_VARIABLE, "cpu")
    yield request.param
    torch.cuda.empty_cache()
