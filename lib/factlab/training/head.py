"""The output layer on a CPU: each token's log-probability, without the whole batch's logits."""

import math
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from factlab.training.internals import HeadCall

TILE = 512  # of the vocabulary, that TRL's kernel scores at once. Its own is sized for a GPU, not for a CPU's cache
LARGE_VOCABULARY = 8192
TOKENS = 256  # in one matrix product
CACHED_LOGITS = 1 << 18  # that one thread works on at once


def score_tokens(call: HeadCall) -> tuple[Tensor | None, ...]:
    """Take the short way if the layer is a large matrix that gets no gradient, and otherwise TRL's."""
    call = replace(call, tile=TILE)
    trained = call.weight.requires_grad and torch.is_grad_enabled()
    if trained or len(call.weight) < LARGE_VOCABULARY or not call.is_plain:
        return call.run()
    wants_slopes = call.hidden.requires_grad and torch.is_grad_enabled()
    log_probs, entropy, mean_logits, is_top1 = _FrozenHead.apply(call.hidden, call, wants_slopes)
    return log_probs, entropy, None, mean_logits, is_top1, None


class _FrozenHead(torch.autograd.Function):
    """Finds each log-probability's gradient while the probabilities are at hand, so no logit is computed twice."""

    @staticmethod
    def forward(ctx: Any, hidden: Tensor, call: HeadCall, wants_slopes: bool) -> tuple[Tensor | None, ...]:
        dtype = torch.get_autocast_dtype("cpu") if torch.is_autocast_enabled("cpu") else hidden.dtype
        weight, scale = call.weight.to(dtype), call.logit_scale / call.temperature
        buffer = weight.new_empty(min(len(hidden), TOKENS), len(weight))
        step = max(CACHED_LOGITS * torch.get_num_threads() // len(weight), 1)
        scores, means, tops, slopes = [], [], [], []
        with torch.autocast("cpu", enabled=False):
            for states, targets in zip(hidden.to(dtype).split(TOKENS), call.targets.split(TOKENS), strict=True):
                logits = torch.mm(states, weight.T, out=buffer[: len(states)])
                if "mean_logits" in call.outputs:
                    means.append(logits.mean(dim=1).float() * scale)
                if "is_top1" in call.outputs:
                    tops.append(logits.argmax(dim=1) == targets)
                for rows, wanted in zip(logits.split(step), targets[:, None].split(step), strict=True):
                    scores.append(_score(rows, wanted, scale, "entropy" in call.outputs, wants_slopes))
                if wants_slopes:
                    slopes.append(logits @ weight)
        log_probs, entropy, totals = torch.cat(scores).unbind(dim=1)
        ctx.set_materialize_grads(False)
        ctx.call, ctx.dtype = call, dtype
        ctx.slopes = torch.cat(slopes) * (-scale / totals[:, None]) if slopes else None
        return log_probs, entropy, torch.cat(means) if means else None, torch.cat(tops) if tops else None

    @staticmethod
    def backward(ctx: Any, of_log_probs: Tensor | None, of_entropy: Tensor | None, *_: Any) -> tuple[Any, ...]:
        gradient = 0 if of_log_probs is None else of_log_probs[:, None] * ctx.slopes
        if of_entropy is not None:  # only with a bonus for entropy
            hidden = ctx.call.hidden.detach().to(ctx.dtype).requires_grad_()
            with torch.enable_grad():
                gradient += torch.autograd.grad(replace(ctx.call, hidden=hidden).run()[1], hidden, of_entropy)[0]
        return gradient, None, None


def _score(logits: Tensor, targets: Tensor, scale: float, wants_entropy: bool, wants_slopes: bool) -> Tensor:
    """Return each row's log-probability, entropy and sum of odds. Works in base 2, where PyTorch is much faster.

    With `wants_slopes`, the logits are overwritten by the odds less their sum at the target.
    """
    bits = logits.to(torch.float32, copy=True)
    bits.sub_(bits.amax(dim=1, keepdim=True)).mul_(scale / math.log(2))
    chosen, odds = bits.gather(1, targets), bits.exp2()
    mean = bits.mul_(odds).sum(dim=1, keepdim=True) if wants_entropy else torch.nan
    others = odds.scatter_(1, targets, 0).sum(
        dim=1, keepdim=True
    )  # apart, so that a near-certain token loses no digits
    total = others + chosen.exp2()
    if wants_slopes:
        logits.copy_(odds.scatter_(1, targets, -others))
    log_probs = -torch.nn.functional.softplus(others.log() - chosen * math.log(2))
    return torch.hstack([log_probs, total.log() - mean / total * math.log(2), total])
