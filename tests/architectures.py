"""Tiny random models of many architectures, and tokenizers with real chat templates. Nothing is downloaded."""

from pathlib import Path

import torch
import trl
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForImageTextToText, PreTrainedTokenizerFast

BYTES = 256  # the ids below this are plain text
END = 257  # <|im_end|>, in the default tokenizer
WINDOW = 8  # of sliding attention
FIRST_WINDOW = 48  # past which longrope changes its frequencies

_TOKENS = {"vocab_size": 272, "bos_token_id": None, "eos_token_id": END, "pad_token_id": END}
_SIZES = _TOKENS | {
    "hidden_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "max_position_embeddings": 1024,
    "initializer_range": 0.2,
}
_DENSE = _SIZES | {"intermediate_size": 64, "num_key_value_heads": 2}
_WINDOWED = _DENSE | {"head_dim": 8, "sliding_window": WINDOW, "layer_types": ["sliding_attention", "full_attention"]}
_GEMMA = _WINDOWED | {"query_pre_attn_scalar": 8}
_GRANITE = _DENSE | {
    "num_local_experts": 0,
    "num_experts_per_tok": 0,
    "shared_intermediate_size": 64,
    "position_embedding_type": "rope",
    "attention_multiplier": 0.25,
    "embedding_multiplier": 2.0,
    "residual_multiplier": 0.5,
    "logits_scaling": 0.7,
    "mamba_n_heads": 4,
    "mamba_d_state": 8,
    "mamba_chunk_size": 16,
}
_QWEN3_5 = _DENSE | {
    "head_dim": 16,
    "layer_types": ["linear_attention", "full_attention"],
    "linear_key_head_dim": 8,
    "linear_value_head_dim": 8,
    "linear_num_key_heads": 2,
    "linear_num_value_heads": 4,
}
_LONGROPE = {
    "rope_type": "longrope",
    "factor": 16.0,
    "short_factor": [1.0] * 4,
    "long_factor": [4.0] * 4,
    "rope_theta": 1e4,
}
_VISION = {"hidden_size": 16, "intermediate_size": 16}

ARCHITECTURES = {  # each one's model type and configuration
    "llama": ("llama", _DENSE),
    "qwen2": ("qwen2", _DENSE),
    "qwen3": ("qwen3", _DENSE | {"head_dim": 16}),
    "mistral_window": ("mistral", _DENSE | {"sliding_window": WINDOW}),
    "gemma2": ("gemma2", _GEMMA | {"final_logit_softcapping": 3.0, "attn_logit_softcapping": 5.0}),
    "gemma3": ("gemma3_text", _GEMMA),
    "gemma3_vision": (
        "gemma3",
        {
            "text_config": _GEMMA,
            "vision_config": _VISION | {"num_hidden_layers": 1, "num_attention_heads": 2, "image_size": 32},
            "mm_tokens_per_image": 4,
            "boi_token_index": 268,
            "eoi_token_index": 269,
            "image_token_index": 270,
            "initializer_range": 0.2,
        },
    ),
    "phi3_longrope": (
        "phi3",
        _DENSE | {"original_max_position_embeddings": FIRST_WINDOW, "rope_parameters": _LONGROPE},
    ),
    "olmo2": ("olmo2", _DENSE),
    "smollm3": ("smollm3", _DENSE | {"no_rope_layer_interval": 2}),
    "granite": ("granitemoehybrid", _GRANITE | {"layer_types": ["attention", "attention"]}),
    "granite_mamba": ("granitemoehybrid", _GRANITE | {"layer_types": ["mamba", "attention"]}),
    "qwen3_5": ("qwen3_5_text", _QWEN3_5),
    "qwen3_5_vision": (
        "qwen3_5",
        {
            "text_config": _QWEN3_5 | {"tie_word_embeddings": True},
            "vision_config": _VISION | {"depth": 1, "num_heads": 2, "out_hidden_size": 32},
            "tie_word_embeddings": True,
        },
    ),
    "gpt2": ("gpt2", _SIZES | {"resid_pdrop": 0.0, "embd_pdrop": 0.0, "attn_pdrop": 0.0}),
    "qwen3_moe": ("qwen3_moe", _DENSE | {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 16}),
}

_CHATML = "<|im_start|>", "<|im_end|>", "<|endoftext|>"
_R1 = "<｜begin▁of▁sentence｜>", "<｜end▁of▁sentence｜>", ("<｜User｜>", "<｜Assistant｜>")
_GEMMA_TOKENS = "<bos>", "<eos>", ("<start_of_turn>", "<end_of_turn>")
TEMPLATES = {  # TRL's copies, each with its model's first token, end token and other control tokens
    "qwen2_5": (None, "<|im_end|>", _CHATML),
    "qwen2_5_base": (None, "<|endoftext|>", _CHATML),  # ends a turn with another token than its end token
    "qwen3": (None, "<|im_end|>", _CHATML),  # leaves the model to open its thinking
    "qwen3_instruct_2507": (None, "<|im_end|>", _CHATML),  # never thinks
    "qwen3_thinking_2507": (None, "<|im_end|>", _CHATML),  # always opens the thinking, as QwQ's does
    "qwen3_5_think": (None, "<|im_end|>", _CHATML),  # opens the thinking
    "qwen3_5_nothink": (None, "<|im_end|>", _CHATML),  # opens and closes it
    "smollm3": (None, "<|im_end|>", _CHATML),
    "deepseek_r1_distill": _R1,  # opens the thinking, and has no switch for it
    "deepseekv3_v5": _R1,  # only closes it
    "gemma": _GEMMA_TOKENS,  # refuses a system turn
    "gemma3": _GEMMA_TOKENS,
    "phi3_5": (None, "<|endoftext|>", ("<|end|>", "<|system|>", "<|user|>", "<|assistant|>")),
    "mistral_v3": ("<s>", "</s>", ("[INST]", "[/INST]")),  # refuses a system turn
    "llama3_1": ("<|begin_of_text|>", "<|eot_id|>", ("<|start_header_id|>", "<|end_header_id|>")),
}


def tiny(name, **changes):
    """Build an architecture with seeded weights, in float32, ready for inference."""
    kind, settings = ARCHITECTURES[name]
    in_text = {"text_config": settings["text_config"] | changes} if "text_config" in settings else changes
    config = AutoConfig.for_model(kind, **settings | in_text)
    torch.manual_seed(0)
    family = AutoModelForImageTextToText if "vision_config" in settings else AutoModelForCausalLM
    return family.from_config(config).eval()


def byte_tokenizer(template="qwen2_5"):
    """Build a tokenizer with a token for each byte, the template's control tokens and the thinking tags."""
    first, end, controls = TEMPLATES[template]
    backend = Tokenizer(
        models.BPE({byte: at for at, byte in enumerate(sorted(pre_tokenizers.ByteLevel.alphabet()))}, [])
    )
    backend.pre_tokenizer, backend.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    backend.add_special_tokens([token for token in dict.fromkeys([*controls, end, first]) if token])
    backend.add_tokens(["<think>", "</think>"])
    if first:
        backend.post_processor = processors.TemplateProcessing(
            single=f"{first} $A", special_tokens=[(first, backend.token_to_id(first))]
        )
    text = (Path(trl.__file__).parent / "chat_templates" / f"{template}.jinja").read_text()
    return PreTrainedTokenizerFast(
        tokenizer_object=backend, bos_token=first, eos_token=end, pad_token=end, chat_template=text
    )


def saved(name, folder, template="qwen2_5"):
    """Save an architecture and a tokenizer as a model's folder. Returns its path, for a `Checkpoint`."""
    model, tokenizer = tiny(name), byte_tokenizer(template)
    model.generation_config.eos_token_id = tokenizer.eos_token_id
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


@torch.no_grad()
def plain_logits(model, prompt, tokens):
    """Return the logits that each token was drawn from, by a plain forward pass over all that stands before it.

    One pass over the whole would differ for longrope, whose frequencies depend on the length of its input.
    """
    contexts = (torch.tensor([prompt + tokens[:count]], device=model.device) for count in range(len(tokens)))
    return torch.stack([model(ids, use_cache=False).logits[0, -1] for ids in contexts])
