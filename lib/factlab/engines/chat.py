"""From a request to the tokens that the model reads."""

from typing import Any

from factlab.engines.base import Request


def encode(tokenizer: Any, request: Request) -> list[int]:
    prompt: list[Any] = request.prompt
    if prompt and isinstance(prompt[0], int):
        tail = tokenizer.encode(request.prefill, add_special_tokens=False) if request.prefill else []
        return [*prompt, *tail]
    special = [token.content for token in tokenizer.added_tokens_decoder.values() if token.special]
    messages = [{**message, "content": _defused(message["content"], special)} for message in prompt]
    text = tokenizer.apply_chat_template(messages, add_generation_prompt=True, tokenize=False)
    if request.prefill.startswith("<think>"):  # some templates open the block themselves
        text = text.removesuffix("<think>\n").removesuffix("<think>")
    text += _defused(request.prefill, special)
    if request.prefill.endswith("\n\n"):  # many tokenizers split a blank line one way before a word, another at the end
        *ids, last = tokenizer.encode(text + "A", add_special_tokens=False)
        if tokenizer.decode([last]) == "A":
            return ids
    return tokenizer.encode(text, add_special_tokens=False)


def _defused(text: str, special: list[str]) -> str:
    """A passage or a reply that spells out a control token stays text."""
    for token in special:
        text = text.replace(token, f"{token[0]} {token[1:]}")
    return text


def end_tokens(model: Any, tokenizer: Any) -> set[int]:
    declared = model.generation_config.eos_token_id
    return {tokenizer.eos_token_id, *(declared if isinstance(declared, list) else [declared])} - {None}
