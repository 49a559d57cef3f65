"""The pass that scores a batch's tokens. Each row gets what a plain forward pass of it alone would give."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from factlab.engines.architecture import attention_windows, first_window
from factlab.training.head import score_tokens
from factlab.training.internals import attention_name, head_kernel
from factlab.training.prefixes import ATTENTION, Tree
from factlab.training.settings import IGNORED

_log = logging.getLogger(__name__)


def can_share_prefixes(model: Any) -> bool:
    """Tell whether a tree gives this model's plain results. It does if tokens meet only in attention."""
    bare, was_training = _bare(model), model.training
    usual = attention_name(bare.config.get_text_config())
    if usual not in ("sdpa", ATTENTION) or not attention_windows(bare.config):
        return False
    ids = torch.arange(3 * 24, device=bare.device).view(3, 24) * 7 % len(bare.get_input_embeddings().weight)
    ids[:, :10] = ids[0, :10]
    tree = Tree.of(ids.tolist(), [False] * len(ids), ids.device)
    model.eval()
    try:
        plain = _last_states(model, {"input_ids": ids}).float()
        bare.set_attn_implementation(ATTENTION)
        with tree.in_use():
            nodes = _last_states(model, _inputs(tree))
        error = (nodes.flatten(0, 1)[tree.paths] - plain).norm(dim=-1) / plain.norm(dim=-1)
        return bool(error.mean() < (1e-3 if nodes.dtype == torch.float32 else 0.1))
    except Exception as error:  # a model may do anything with what it takes for a mask
        _log.debug("%s cannot read a tree of prefixes: %r", type(model).__name__, error)
        return False
    finally:
        bare.set_attn_implementation(usual)
        model.train(was_training)


@torch.no_grad()
def _last_states(model: Any, inputs: dict[str, Tensor]) -> Tensor:
    """Return the backbone's output. The call goes through the whole model, as FSDP requires."""
    outputs = []
    with _bare(model).base_model.register_forward_hook(lambda module, arguments, output: outputs.append(output)):
        model(**inputs, use_cache=False)
    return outputs[0].last_hidden_state


def take_over_scoring(model: Any, share_prefixes: bool) -> None:
    """Serve the calls by which TRL's trainers score tokens (`fused_lm_head=True`), and no others.

    With `share_prefixes` the model reads a tree. Otherwise it reads the rows, with all padding moved to their ends.
    No token sees it there, so attention needs no mask, whose size would be quadratic.
    """
    model = _bare(model)
    plain = model.forward
    if share_prefixes:
        model.set_attn_implementation(ATTENTION)

    def forward(input_ids: Any = None, attention_mask: Any = None, labels: Any = None, **options: Any) -> Any:
        scoring = options.get("fused_lm_head") and attention_mask is not None and options.get("support_ids") is None
        if scoring and (labels != IGNORED).any():
            return _score(model, plain, share_prefixes, input_ids, attention_mask.bool(), labels[:, 1:], options)
        return plain(input_ids=input_ids, attention_mask=attention_mask, labels=labels, **options)

    model.forward = forward


def _bare(model: Any) -> Any:
    return model.get_base_model() if hasattr(model, "peft_config") else getattr(model, "module", model)


def _inputs(tree: Tree) -> dict[str, Tensor]:
    return {"input_ids": tree.tokens, "position_ids": tree.depths, "attention_mask": torch.ones_like(tree.tokens)}


def _score(
    model: Any, plain: Any, share_prefixes: bool, ids: Tensor, present: Tensor, labels: Tensor, options: dict[str, Any]
) -> Any:
    """The head reads each distinct pair of node and label once. Its results go back to the batch's shape."""
    lengths = present.sum(dim=1)
    rows = [row.tolist() for row in ids[present].split(lengths.tolist())]
    filled = torch.arange(int(lengths.max()), device=ids.device) < lengths[:, None]
    is_long = lengths > first_window(model.config)
    with ExitStack() as stack:
        if share_prefixes:
            tree = Tree.of(rows, is_long.tolist(), ids.device)
            inputs, paths, is_long = _inputs(tree), tree.paths, is_long[tree.owners]
            stack.enter_context(tree.in_use())
        else:
            tokens = ids.new_zeros(filled.shape).masked_scatter(filled, ids[present])
            inputs = {"input_ids": tokens, "attention_mask": torch.ones_like(tokens)}
            paths, is_long = torch.arange(tokens.numel(), device=ids.device).view_as(tokens), is_long[:, None]
        nodes = torch.zeros_like(ids).masked_scatter(present, paths[filled])
        scored, span = labels != IGNORED, int(labels.max()) + 1
        pairs, source = (nodes[:, :-1][scored] * span + labels[scored]).unique(return_inverse=True)
        stack.enter_context(_redirected(model.base_model, inputs, pairs // span, nodes))
        stack.enter_context(_rope_by_row(model, is_long))
        if ids.is_cpu:
            stack.enter_context(head_kernel(score_tokens))
        output = plain(attention_mask=present, shift_labels=pairs[None] % span, **options)
    spread = {
        name: values.new_zeros(scored.shape).masked_scatter(scored, values[0, source])
        for name, values in output.items()
        if values.ndim == 2
    }
    return replace(output, loss=-spread["log_probs"].sum() / scored.sum(), **spread)


@contextmanager
def _redirected(backbone: Any, inputs: dict[str, Tensor], scored: Tensor, nodes: Tensor) -> Iterator[None]:
    """Have the backbone read our inputs, and hand the head only the scored nodes."""

    def before(module: Any, arguments: Any, named: dict[str, Any]) -> Any:
        return arguments, named | inputs

    def after(module: Any, arguments: Any, output: Any) -> None:
        output.last_hidden_state = output.last_hidden_state.flatten(0, 1).index_select(0, scored)[None]
        if routers := output.get("router_logits"):  # the loss that balances experts counts every row's tokens
            output.router_logits = tuple(each.flatten(0, -2)[nodes.flatten()] for each in routers)

    with backbone.register_forward_pre_hook(before, with_kwargs=True), backbone.register_forward_hook(after):
        yield


@contextmanager
def _rope_by_row(model: Any, is_long: Tensor) -> Iterator[None]:
    """Keep short rows on longrope's short frequencies. By itself it picks one set, by the batch's longest row."""

    def mix(module: Any, arguments: tuple[Any, ...], named: dict[str, Any], long: Any) -> Any:
        states, positions = *arguments, *named.values()
        short = module.forward(states, positions.clamp(max=first_window(model.config) - 1))
        return tuple(torch.where(is_long[..., None], *both) for both in zip(long, short, strict=True))

    with ExitStack() as stack:
        for module in model.modules() if is_long.any() else ():
            if getattr(module, "rope_type", None) == "longrope":
                stack.enter_context(module.register_forward_hook(mix, with_kwargs=True))
        yield
