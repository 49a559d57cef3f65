"""From a request to the tokens that the model reads."""

from functools import lru_cache
from typing import Any

from factlab.core.prompts import Messages
from factlab.engines.base import Request, encodable

_MARK = "REPLY"


def encode(tokenizer: Any, request: Request) -> list[int]:
    prompt: list[Any] = request.prompt
    if prompt and isinstance(prompt[0], int):
        tail = tokenizer.encode(request.prefill, add_special_tokens=False) if request.prefill else []
        return [*prompt, *tail]
    text = render(tokenizer, prompt)
    if request.prefill.startswith("<think>"):  # some templates open the block themselves
        text = text.removesuffix("<think>\n").removesuffix("<think>")
    text += _defused(tokenizer, request.prefill)
    if request.prefill.endswith("\n\n"):  # many tokenizers split a blank line one way before a word, another at the end
        *ids, last = tokenizer.encode(text + "A", add_special_tokens=False)
        if tokenizer.decode([last]) == "A":
            return ids
    return tokenizer.encode(text, add_special_tokens=False)


def render(tokenizer: Any, messages: Messages) -> str:
    safe = [{**message, "content": _defused(tokenizer, message["content"])} for message in messages]
    return tokenizer.apply_chat_template(safe, add_generation_prompt=True, tokenize=False)


def between_turns(tokenizer: Any, message: str) -> list[int]:
    """Return the tokens that close a reply, give the user's next message, and open the next reply."""
    turns = zip(("user", "assistant", "user"), ("?", _MARK, message), strict=True)
    text = render(tokenizer, [{"role": role, "content": content} for role, content in turns])
    return tokenizer.encode(text.partition(_MARK)[2], add_special_tokens=False)


def as_target(tokenizer: Any, context: str, reply: str) -> str:
    """Return the text that a model should learn to write after `context`, which may have opened its thinking."""
    if context.rstrip().endswith("<think>"):
        reply = reply.removeprefix("<think>")
    return _defused(tokenizer, reply)


def _defused(tokenizer: Any, text: str) -> str:
    """Break up each control token that a passage or a reply spells out, so that it stays text."""
    for token in _control_tokens(tokenizer):
        text = text.replace(token, f"{token[0]} {token[1:]}")
    return encodable(text)


@lru_cache(maxsize=8)
def _control_tokens(tokenizer: Any) -> list[str]:
    return [token.content for token in tokenizer.added_tokens_decoder.values() if token.special]


def end_tokens(model: Any, tokenizer: Any) -> set[int]:
    declared = model.generation_config.eos_token_id
    return {tokenizer.eos_token_id, *(declared if isinstance(declared, list) else [declared])} - {None}
