"""From a request to the tokens that the model reads."""

from typing import Any

from factlab.engines.base import Request


def encode(tokenizer: Any, request: Request) -> list[int]:
    if request.prompt and isinstance(request.prompt[0], int):
        tail = tokenizer.encode(request.prefill, add_special_tokens=False) if request.prefill else []
        return [*request.prompt, *tail]  # type: ignore[list-item]
    text = tokenizer.apply_chat_template(request.prompt, add_generation_prompt=True, tokenize=False)
    if request.prefill.startswith("<think>"):  # some templates open the block themselves
        text = text.removesuffix("<think>\n").removesuffix("<think>")
    return tokenizer.encode(text + request.prefill, add_special_tokens=False)


def end_tokens(model: Any, tokenizer: Any) -> set[int]:
    declared = model.generation_config.eos_token_id
    return {tokenizer.eos_token_id, *(declared if isinstance(declared, list) else [declared])} - {None}
