"""The vLLM engine against ours, where vLLM is installed."""

from importlib.util import find_spec

import pytest
import torch
from tests.engines.test_vllm import assert_likeliest, assorted_requests, wide_model, with_adapter

from factlab.engines.local import LocalEngine
from factlab.engines.pool import free_engines

ROUNDING = 0.2  # of a log-probability in bfloat16


@pytest.mark.skipif(not find_spec("vllm"), reason="needs vLLM")
def test_greedy_replies_with_an_adapter(device, tmp_path):
    if device == "cpu" and torch.cuda.is_available():
        pytest.skip("a vLLM that is built for a GPU does not run on the CPU")
    model = with_adapter(wide_model(tmp_path / "base"), tmp_path / "adapter", r=4, target_modules="all-linear")
    requests = assorted_requests()
    try:
        theirs = model.engine().generate_all(requests)
    finally:
        free_engines()
    ours = LocalEngine(model).generate_all(requests)
    for replies in (ours, theirs):
        assert_likeliest(model, requests, replies)
    same = [(our, their) for our, their in zip(ours, theirs, strict=True) if our.token_ids == their.token_ids]
    assert len(same) > len(requests) / 2  # the others parted at a near tie
    for our, their in same:
        assert our.text == their.text and our.logprobs == pytest.approx(their.logprobs, abs=ROUNDING)
