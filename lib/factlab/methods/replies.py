"""Reading a model's reply: its thinking, its answer, and whether it is well formed."""

import re
from dataclasses import dataclass
from typing import Any

from factlab.engines.chat import END_THINK, THINK, with_thinking
from factlab.judges.final_answer import boxes, final_answer

_TAG = re.compile(f"({THINK}|{END_THINK}|</?answer>)")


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
    return with_thinking(message.get("reasoning_content"), message.get("content"))


def parse_reply(text: str) -> Reply:
    """Read `<think>…</think><answer>…</answer>`. The first tag may be absent, as some chat templates supply it."""
    body = text.strip().removeprefix(THINK)
    parts = _TAG.split(body)
    thinking = body.partition(END_THINK)[0] if END_THINK in body else body.partition("<answer>")[0]
    answer, closed, _ = body.removeprefix(thinking).partition("<answer>")[2].partition("</answer>")
    filled = [bool(part.strip()) for part in parts[::2]]
    well_formed = parts[1::2] == [END_THINK, "<answer>", "</answer>"] and filled == [True, False, True, False]
    return Reply(_TAG.sub(" ", thinking).strip(), answer.strip() or None if closed else None, well_formed)


def parse_plain(text: str) -> Reply:
    """Read a reply that should have no blocks at all."""
    answer = _TAG.sub(" ", text).strip()
    return Reply("", answer or None, bool(answer) and not _TAG.search(text))


def parse_bare(text: str) -> Reply:
    """Read `<think>…</think>` and then a bare answer. With no tag at all, the whole reply is the answer."""
    body = text.strip().removeprefix(THINK)
    thinking, closed, answer = body.rpartition(END_THINK)
    is_answer = bool(closed) or THINK not in text
    well_formed = _TAG.findall(body) == [END_THINK] and bool(thinking.strip() and answer.strip())
    return Reply(
        _TAG.sub(" ", thinking).strip(), _TAG.sub(" ", answer).strip() or None if is_answer else None, well_formed
    )


def boxed_answer(text: str) -> str:
    """Return the last box after the thinking, as the papers do, or else the final answer in any other form."""
    _, left_thinking, after = text.rpartition(END_THINK)
    if not left_thinking:
        return ""
    found = boxes(after)
    return found[-1].content if found else final_answer(after)
