"""Choosing the next token, with a separate random stream for each row."""

from collections import defaultdict

import torch

from factlab.engines.base import Sampling

CPU_LOGITS = 1 << 19  # worked on at once, so that they stay in the processor's cache


def sample(logits: torch.Tensor, rules: list[Sampling], uniforms: list[float]) -> tuple[list[int], list[float]]:
    """Draw each row's token, with its log-probability. A row's draw depends on its own uniform number alone."""
    rows_by_rule: dict[Sampling, list[int]] = defaultdict(list)
    for row, rule in enumerate(rules):
        rows_by_rule[rule].append(row)
    tokens = logits.new_empty(len(rules), dtype=torch.long)
    logprobs = logits.new_empty(len(rules), dtype=torch.float32)
    size = max(CPU_LOGITS // logits.shape[1], 1) if logits.is_cpu else len(rules)
    for rule, alike in rows_by_rule.items():
        for rows in (alike[at : at + size] for at in range(0, len(alike), size)):
            scores = (logits[rows].float() / (rule.temperature or 1)).log_softmax(-1)
            draws = scores.new_tensor([uniforms[row] for row in rows])
            chosen = _draw(scores.exp(), rule, draws) if rule.temperature else scores.argmax(-1, keepdim=True)
            tokens[rows], logprobs[rows] = chosen[:, 0], scores.gather(1, chosen)[:, 0]
    return tokens.tolist(), logprobs.tolist()


def _draw(probabilities: torch.Tensor, rule: Sampling, uniforms: torch.Tensor) -> torch.Tensor:
    if not rule.top_k and rule.top_p == 1:
        return _invert(probabilities, uniforms)
    vocabulary = probabilities.shape[1]
    best, order = probabilities.topk(min(rule.top_k or vocabulary, vocabulary))
    inside = best.cumsum(-1) - best < rule.top_p * best.sum(-1, keepdim=True)
    return order.gather(1, _invert(best * inside, uniforms))


def _invert(weights: torch.Tensor, uniforms: torch.Tensor) -> torch.Tensor:
    """Sample by the inverse CDF. The target lies in (0, total], so a token of weight 0 is never drawn."""
    cumulative = weights.cumsum(-1)
    return torch.searchsorted(cumulative, (1 - uniforms[:, None]).clamp(min=1e-9) * cumulative[:, -1:])
