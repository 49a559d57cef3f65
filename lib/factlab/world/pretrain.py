"""Training the world's base model from nothing."""

import json
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from transformers import LlamaConfig, LlamaForCausalLM
from transformers.utils.logging import disable_progress_bar

from factlab.core.files import replacing
from factlab.core.hardware import device, fast_dtype, has_bf16
from factlab.core.progress import progress
from factlab.training import snapshots
from factlab.training.settings import IGNORED, PretrainSettings
from factlab.world.lessons import Lesson
from factlab.world.muon import Muon
from factlab.world.tokenizer import ASSISTANT


@dataclass(frozen=True)
class _Example:
    inputs: np.ndarray
    targets: np.ndarray


def pretrain(lessons: list[Lesson], tokenizer: Any, settings: PretrainSettings, seed: int, folder: Path) -> list[dict]:
    """Train for one pass over the lessons, save an ordinary model folder, and return the loss at each step."""
    torch.manual_seed(seed)
    model = LlamaForCausalLM(_config(tokenizer, settings)).to(device())
    _look_back(model)
    steps = list(_steps(_examples(lessons, tokenizer), settings.tokens_per_step))
    matrices = [weight for weight in model.model.layers.parameters() if weight.ndim == 2]
    others = [model.lm_head.weight, *(weight for weight in model.parameters() if weight.ndim == 1)]
    optimisers = [
        Muon(matrices, settings.learning_rate, weight_decay=0.1),
        torch.optim.AdamW(others, settings.learning_rate, betas=(0.9, 0.95), weight_decay=0, fused=True),
    ]
    snapshot, saved_at = folder / "snapshot.safetensors", time.monotonic()
    log = _resume(snapshot, model, optimisers) if snapshot.exists() else []
    for step, examples in enumerate(progress("pretraining", steps[len(log) :]), len(log)):
        scored = sum(int((example.targets != IGNORED).sum()) for example in examples)
        loss = torch.stack([_summed_loss(model, rows) for rows in _pack(examples)]).sum() / scored
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        for optimiser in optimisers:
            for group in optimiser.param_groups:  # warm up, hold, then fall to 0
                group["lr"] = settings.learning_rate * min((step + 1) / 30, 1, (1 - step / len(steps)) / 0.4)
            optimiser.step()
            optimiser.zero_grad()
        log.append({"step": step + 1, "tokens": sum(len(e.inputs) for e in examples), "loss": loss.item()})
        if time.monotonic() - saved_at >= max(snapshots.SECONDS_BETWEEN, 1):
            _snapshot(snapshot, model, optimisers, log)
            saved_at = time.monotonic()
    disable_progress_bar()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    snapshot.unlink(missing_ok=True)
    return log


def _snapshot(path: Path, model: Any, optimisers: list[Any], log: list[dict]) -> None:
    tensors = {f"weights/{name}": weight.detach() for name, weight in model.named_parameters()}
    for number, optimiser in enumerate(optimisers):
        tensors |= {f"{number}/{key}": moment for key, moment in snapshots.moments_of(optimiser).items()}
    with replacing(path) as draft:
        save_file({name: tensor.clone() for name, tensor in tensors.items()}, draft, {"log": json.dumps(log)})


def _resume(path: Path, model: Any, optimisers: list[Any]) -> list[dict]:
    parts: dict[str, dict[str, torch.Tensor]] = defaultdict(dict)
    with safe_open(path, "pt") as file:
        for key, tensor in load_file(path).items():
            parts[key.partition("/")[0]][key.partition("/")[2]] = tensor
        model.load_state_dict(parts["weights"], strict=False)  # which lacks the tied head
        for number, optimiser in enumerate(optimisers):
            snapshots.restore_moments(optimiser, parts[str(number)])
        return json.loads(file.metadata()["log"])


def _config(tokenizer: Any, settings: PretrainSettings) -> LlamaConfig:
    return LlamaConfig(
        vocab_size=len(tokenizer),
        hidden_size=settings.width,
        intermediate_size=3 * settings.width,
        num_hidden_layers=settings.layers,
        num_attention_heads=settings.heads,
        max_position_embeddings=1024,
        rope_parameters={"rope_type": "default", "rope_theta": 1e5},
        attention_bias=True,
        tie_word_embeddings=True,  # which makes copying a name from the prompt easy to learn
        bos_token_id=None,
        eos_token_id=tokenizer.eos_token_id,
        pad_token_id=tokenizer.pad_token_id,
        attn_implementation="eager",  # the fastest at these lengths on a CPU
    )


@torch.no_grad()
def _look_back(model: Any) -> None:
    """Start some heads looking a fixed distance back, by turning their query bias against the rotary embedding.

    The first layer's see a whole name before a value, which finding a fact in a passage needs; from a random start
    they appear late, and on some seeds never. One in the last layer sees how sure the model was of its last token.
    """
    frequencies, heads = model.model.rotary_emb.inv_freq, model.config.num_attention_heads
    for layer, farthest in ((0, 3), (-1, 1)):
        attention = model.model.layers[layer].self_attn
        offsets = torch.arange(heads, device=frequencies.device)[:, None]
        strength = 6 * frequencies**0.25 * ((offsets > 0) & (offsets <= farthest))
        for projection, angles in ((attention.q_proj, -offsets * frequencies), (attention.k_proj, 0 * frequencies)):
            projection.bias.copy_(torch.cat([strength * angles.cos(), strength * angles.sin()], dim=1).flatten())


def _examples(lessons: list[Lesson], tokenizer: Any) -> Iterator[_Example]:
    chats = iter(tokenizer.apply_chat_template([x for x in lessons if not isinstance(x, str)], tokenize=False))
    assistant = tokenizer.convert_tokens_to_ids(ASSISTANT)
    for at in range(0, len(lessons), 4096):
        some = lessons[at : at + 4096]
        texts = [lesson if isinstance(lesson, str) else next(chats) for lesson in some]
        for lesson, encoding in zip(some, tokenizer.backend_tokenizer.encode_batch_fast(texts), strict=True):
            ids = np.array(encoding.ids)
            inputs, targets = ids[:-1], ids[1:]
            if not isinstance(lesson, str):
                replying = (inputs == assistant).cumsum() > (inputs == tokenizer.eos_token_id).cumsum()
                targets = np.where(replying, targets, IGNORED)
            yield _Example(inputs, targets)


def _steps(examples: Iterator[_Example], tokens_per_step: int) -> Iterator[list[_Example]]:
    step, tokens = [], 0
    for example in examples:
        step.append(example)
        tokens += len(example.inputs)
        if tokens >= tokens_per_step:
            yield step
            step, tokens = [], 0
    if step:
        yield step


def _pack(examples: list[_Example]) -> list[list[list[_Example]]]:
    """Batches of rows of examples. Attention's cost grows with a row's width, so short examples get narrow rows."""
    batches: list[list[list[_Example]]] = []
    rows: list[list[_Example]] = []
    room: list[int] = []
    width = 0
    for example in sorted(examples, key=lambda example: -len(example.inputs)):
        size = len(example.inputs)
        row = next((row for row, free in enumerate(room) if free >= size), len(rows))
        if row == len(rows):
            if not batches or size < width / 2.5:
                batches.append([])
                width = size
            rows.append([])
            room.append(width)
            batches[-1].append(rows[-1])
        rows[row].append(example)
        room[row] -= size
    return batches


def _summed_loss(model: Any, rows: list[list[_Example]]) -> Any:
    shape = (len(rows), len(rows[0][0].inputs))
    inputs, targets, positions = np.zeros(shape, int), np.full(shape, IGNORED), np.zeros(shape, int)
    for index, row in enumerate(rows):
        end = sum(len(example.inputs) for example in row)
        inputs[index, :end] = np.concatenate([example.inputs for example in row])
        targets[index, :end] = np.concatenate([example.targets for example in row])
        positions[index, :end] = np.concatenate([np.arange(len(example.inputs)) for example in row])
    ids, labels, at = (torch.as_tensor(array, device=model.device) for array in (inputs, targets, positions))
    owner = (at == 0).cumsum(1)
    visible = (owner[:, :, None] == owner[:, None, :]).tril()
    mask = torch.where(visible, 0.0, -torch.inf)[:, None].to(fast_dtype())
    with torch.autocast(model.device.type, torch.bfloat16, enabled=has_bf16()):
        states = model.model(ids, attention_mask=mask, position_ids=at, use_cache=False).last_hidden_state
        logits = model.lm_head(states[labels != IGNORED])
    return torch.nn.functional.cross_entropy(logits.float(), labels[labels != IGNORED], reduction="sum")
