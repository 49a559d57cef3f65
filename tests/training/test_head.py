"""The short way through a frozen output layer, held to plain logits in float64."""

from dataclasses import replace

import pytest
import torch

from factlab.training.head import LARGE_VOCABULARY, TOKENS, score_tokens
from factlab.training.internals import HeadCall


def call_in(dtype):
    """Tokens for more than one product. The first is all but certain, and the second all but impossible."""
    torch.manual_seed(0)
    weight, hidden = torch.randn(LARGE_VOCABULARY, 16), torch.randn(TOKENS + 9, 16)
    targets = torch.randint(len(weight), (len(hidden),))
    targets[:2] = weight.norm(dim=1).argmax()
    hidden[:2] = torch.tensor([[4.0], [-4.0]]) * weight[targets[0]]
    hidden, outputs = hidden.to(dtype).requires_grad_(), ("log_probs", "entropy", "mean_logits", "is_top1")
    return HeadCall(hidden, weight.to(dtype), None, targets, 0.7, 512, None, 0.5, outputs, None, None, None)


def plain(call):
    logits = call.hidden.double() @ call.weight.double().T * call.logit_scale / call.temperature
    odds = torch.distributions.Categorical(logits=logits)
    return odds.log_prob(call.targets), odds.entropy(), None, logits.mean(1), logits.argmax(1) == call.targets, None


def with_gradient(kernel, call, bonus):
    results = kernel(call)
    loss = results[0] @ torch.linspace(-1, 1, len(call.targets), dtype=results[0].dtype)
    return *results, *torch.autograd.grad(loss + bonus * results[1].sum() if bonus else loss, call.hidden)


@pytest.mark.parametrize("bonus", [0, 0.3])
def test_every_result_and_the_gradient_are_those_of_plain_logits(bonus):
    call = call_in(torch.float32)
    assert "FrozenHead" in score_tokens(call)[0].grad_fn.name()
    ours, expected = with_gradient(score_tokens, call, bonus), with_gradient(plain, call, bonus)
    torch.testing.assert_close(ours, expected, check_dtype=False, atol=1e-4, rtol=1e-4)
    assert -1e-20 < ours[0][0] < 0 and ours[0][1] < -100  # neither extreme is rounded away


def test_in_bfloat16_it_rounds_no_worse_than_trl_s_kernel():
    call = call_in(torch.bfloat16)
    ours, theirs, exact = (with_gradient(kernel, call, 0) for kernel in (score_tokens, HeadCall.run, plain))
    for result in (0, 1, -1):
        assert (ours[result] - exact[result]).norm() < 1.2 * (theirs[result] - exact[result]).norm()


@pytest.mark.parametrize("change", ["softcap", "bias", "weight"])
def test_any_other_layer_is_left_to_trl(change):
    call = call_in(torch.float32)
    changes = {"softcap": 3.0, "bias": torch.randn(LARGE_VOCABULARY), "weight": call.weight.clone().requires_grad_()}
    call = replace(call, **{change: changes[change]})
    assert torch.equal(score_tokens(call)[0], call.run()[0]) and "Chunked" in score_tokens(call)[0].grad_fn.name()
