"""All that depends on a model's chat template: its prompt, its thinking, and the end of its turn."""

import re
from functools import lru_cache
from typing import Any

from jinja2 import TemplateError

from factlab.core.prompts import Messages
from factlab.engines.base import Request, encodable

THINK, END_THINK = "<think>", "</think>"
_SKIP_THINKING = f"\n{END_THINK}\n\n"  # closes a block that the template has opened
_OPEN_BLOCK = re.compile(rf"{THINK}\s*\Z")
_CLOSED_BLOCK = re.compile(rf"({THINK}\s*)?{END_THINK}\s*\Z")
_MARK = "REPLY"


def encode(tokenizer: Any, request: Request) -> list[int]:
    """Return the tokens that the model reads for a request."""
    prompt: list[Any] = request.prompt
    if prompt and isinstance(prompt[0], int):
        tail = tokenizer.encode(request.prefill, add_special_tokens=False) if request.prefill else []
        return [*prompt, *tail]
    text = render(tokenizer, prompt, request.may_think)
    if request.prefill.startswith(THINK):  # which takes the place of the template's own block
        text = _OPEN_BLOCK.sub("", _CLOSED_BLOCK.sub("", text))
    text += _defused(tokenizer, request.prefill)
    if request.prefill.endswith("\n\n"):  # many tokenizers split a blank line one way before a word, another at the end
        *ids, last = tokenizer.encode(text + "A", add_special_tokens=False)
        if tokenizer.decode([last]) == "A":
            return ids
    return tokenizer.encode(text, add_special_tokens=False)


def render(tokenizer: Any, messages: Messages, thinking: bool = True) -> str:
    """Return a chat as text, up to the start of the reply.

    A block of thinking that the template closes is opened again if the chat asks for one.
    """
    if not thinking:
        text = _templated(tokenizer, messages, add_generation_prompt=True, enable_thinking=False)
        return text + _SKIP_THINKING if _OPEN_BLOCK.search(text) else text
    text = _templated(tokenizer, messages, add_generation_prompt=True)
    return _CLOSED_BLOCK.sub(f"{THINK}\n", text) if asks_for_thinking(messages) else text


def asks_for_thinking(messages: list[Any]) -> bool:
    """Tell whether a chat names the thinking tag, in an instruction or an example."""
    return any(THINK in message["content"] for message in messages)


def between_turns(tokenizer: Any, message: str) -> list[int]:
    """Return the tokens that close a reply, give the user's next message, and open a next reply that may think."""
    text = render(tokenizer, _turns(THINK, _MARK, message))
    return tokenizer.encode(text.partition(_MARK)[2], add_special_tokens=False)


def as_target(tokenizer: Any, context: str, reply: str) -> str:
    """Return the text that a model should learn to write after `context`, which may have opened its thinking."""
    if block := _OPEN_BLOCK.search(context):
        if reply.lstrip().startswith(THINK):
            reply = reply.lstrip().removeprefix(block[0]).removeprefix(THINK)
        elif END_THINK not in reply:
            reply = _SKIP_THINKING + reply
    return _defused(tokenizer, reply)


def encode_example(tokenizer: Any, prompt: Messages, reply: str) -> tuple[list[int], list[int]]:
    """Return a prompt's tokens as an engine reads them, and the tokens to learn after them, to the turn's end."""
    context = render(tokenizer, prompt)
    texts = [context, _unopened_block(tokenizer, prompt, context, reply) + as_target(tokenizer, context, reply)]
    prompt_ids, reply_ids = (tokenizer.encode(text, add_special_tokens=False) for text in texts)
    return prompt_ids, [*reply_ids, turn_end(tokenizer)]


def _unopened_block(tokenizer: Any, prompt: Messages, context: str, reply: str) -> str:
    """Return the empty block that stands before a reply without thinking, if the template leaves it to the model.

    A request that may not think is given that block, so such a reply must be learnt after it.
    """
    if THINK in reply or END_THINK in reply or _OPEN_BLOCK.search(context):
        return ""
    skipping = render(tokenizer, prompt, thinking=False)
    return skipping.removeprefix(context) if skipping.startswith(context) else ""


def opens_thinking(tokenizer: Any, prompt: list[int]) -> bool:
    """Tell whether a prompt ends by opening a block of thinking, so that its reply will lack the first tag."""
    return bool(_OPEN_BLOCK.search(tokenizer.decode(prompt[-len(THINK) - 2 :])))


def with_thinking(thinking: str | None, answer: str | None) -> str:
    """Join any thinking that was split off to its answer. With no answer, the block stays open."""
    if not thinking:
        return answer or ""
    return THINK + thinking + (END_THINK + answer if answer else "")


def after_thinking(reply: str) -> str:
    """Return what follows the thinking, which is nothing if the thinking never ends."""
    return reply.rpartition(END_THINK)[2].partition(THINK)[0]


def turn_end(tokenizer: Any) -> int:
    """Return the token that ends a reply in the template. A base model's own end token is often another."""
    return _turn_end(tokenizer, str(tokenizer.chat_template)) if tokenizer.chat_template else tokenizer.eos_token_id


def end_tokens(model: Any, tokenizer: Any) -> set[int]:
    """Return every token that ends a reply: the template's, the tokenizer's and the model's."""
    return end_tokens_among(model.generation_config.eos_token_id, tokenizer)


def end_tokens_among(declared: int | list[int] | None, tokenizer: Any) -> set[int]:
    """Return every token that ends a reply, given those that a model declares."""
    ends = {turn_end(tokenizer), tokenizer.eos_token_id, *(declared if isinstance(declared, list) else [declared])}
    return {token for token in ends if token is not None}


@lru_cache(maxsize=8)
def _turn_end(tokenizer: Any, template: str) -> int:
    closing = _templated(tokenizer, _turns("?", _MARK)).partition(_MARK)[2]
    added = tokenizer.added_tokens_decoder
    controls = (token for token in tokenizer.encode(closing, add_special_tokens=False) if token in added)
    return next((token for token in controls if added[token].content.strip()), tokenizer.eos_token_id)


def _turns(*texts: str) -> Messages:
    return [{"role": "assistant" if at % 2 else "user", "content": text} for at, text in enumerate(texts)]


def _templated(tokenizer: Any, messages: Messages, **options: bool) -> str:
    """Apply the template. If it refuses a system turn, that turn's text leads the next one."""
    safe = [{**message, "content": _defused(tokenizer, message["content"])} for message in messages]
    try:
        return tokenizer.apply_chat_template(safe, tokenize=False, **options)
    except TemplateError as error:
        if len(messages) < 2 or messages[0]["role"] != "system":
            raise ValueError(f"the chat template of {tokenizer.name_or_path} refuses this chat: {error}") from None
    system, first, *rest = messages
    joined = {**first, "content": f"{system['content']}\n\n{first['content']}"}
    return _templated(tokenizer, [joined, *rest], **options)


def _defused(tokenizer: Any, text: str) -> str:
    """Break up each control token that a passage or a reply spells out, so that it stays text."""
    for token in _control_tokens(tokenizer):
        text = text.replace(token, f"{token[0]} {token[1:]}")
    return encodable(text)


@lru_cache(maxsize=8)
def _control_tokens(tokenizer: Any) -> list[str]:
    special = (token.content for token in tokenizer.added_tokens_decoder.values() if token.special)
    return [token for token in special if token not in (THINK, END_THINK)]
