"""Reading a model's reply: its thinking, its answer, and whether it is well formed."""

import re
from dataclasses import dataclass
from typing import Any

from factlab.judges.final_answer import boxes, final_answer

_TAG = re.compile(r"(</?think>|</?answer>)")


@dataclass(frozen=True)
class Reply:
    thinking: str
    answer: str | None  # None if there is no whole answer block, or it is blank
    well_formed: bool


def text_of(completion: str | list[dict[str, Any]]) -> str:
    """Return a completion's text. TRL gives a reward text, or a message whose reasoning may have been split off."""
    if isinstance(completion, str):
        return completion
    message = completion[-1]
    reasoning = message.get("reasoning_content")
    return (f"<think>{reasoning}</think>" if reasoning else "") + (message.get("content") or "")


def parse_reply(text: str) -> Reply:
    """Read `<think>…</think><answer>…</answer>`. The first tag may be absent, as some chat templates supply it."""
    body = text.strip().removeprefix("<think>")
    parts = _TAG.split(body)
    thinking = body.partition("</think>")[0] if "</think>" in body else body.partition("<answer>")[0]
    answer, closed, _ = body.removeprefix(thinking).partition("<answer>")[2].partition("</answer>")
    filled = [bool(part.strip()) for part in parts[::2]]
    well_formed = parts[1::2] == ["</think>", "<answer>", "</answer>"] and filled == [True, False, True, False]
    return Reply(_TAG.sub(" ", thinking).strip(), answer.strip() or None if closed else None, well_formed)


def parse_plain(text: str) -> Reply:
    """Read a reply that should have no blocks at all."""
    answer = _TAG.sub(" ", text).strip()
    return Reply("", answer or None, bool(answer) and not _TAG.search(text))


def parse_bare(text: str) -> Reply:
    """Read `<think>…</think>` and then a bare answer. With no tag at all, the whole reply is the answer."""
    body = text.strip().removeprefix("<think>")
    thinking, closed, answer = body.rpartition("</think>")
    is_answer = bool(closed) or "<think>" not in text
    well_formed = _TAG.findall(body) == ["</think>"] and bool(thinking.strip() and answer.strip())
    return Reply(
        _TAG.sub(" ", thinking).strip(), _TAG.sub(" ", answer).strip() or None if is_answer else None, well_formed
    )


def boxed_answer(text: str) -> str:
    """Return the last box after the thinking, as the papers do, or else the final answer in any other form."""
    _, left_thinking, after = text.rpartition("</think>")
    if not left_thinking:
        return ""
    found = boxes(after)
    return found[-1].content if found else final_answer(after)
