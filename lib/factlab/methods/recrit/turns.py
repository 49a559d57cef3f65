"""Conversations of several turns, and three ways to schedule a batch of them on one engine."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from factlab.engines.base import Completion, Engine, Request, derive_seed
from factlab.engines.chat import between_turns

Schedule = Literal["synchronous", "asynchronous", "dynamic"]


@dataclass(frozen=True)
class Turn:
    lead_in: list[int]  # the tokens since the last reply: the prompt, or the user's feedback
    reply: Completion
    started: float
    ended: float


async def play(
    turn: Callable[[int, int], Awaitable[object]], count: int, turns: int, schedule: Schedule, ratio: float = 0.75
) -> None:
    """Await `turn(conversation, number)` for `count` conversations.

    A dynamic schedule starts no more turns once every conversation has one, and `ratio` of them have all.
    """
    if schedule == "synchronous":
        for number in range(turns):
            await asyncio.gather(*(turn(row, number) for row in range(count)))
        return
    finished = [0] * count

    async def converse(row: int) -> None:
        for number in range(turns):
            if schedule == "dynamic" and all(finished) and finished.count(turns) >= math.ceil(ratio * count):
                return
            await turn(row, number)
            finished[row] += 1

    await asyncio.gather(*map(converse, range(count)))


async def roll_out(
    engine: Engine,
    tokenizer: Any,
    requests: Sequence[Request],
    feedback: Sequence[Sequence[str]],
    schedule: Schedule,
    ratio: float = 0.75,
) -> list[list[Turn]]:
    """Play a conversation for each request. Its prompt is tokens, and later turns append to them.

    A chat template may rewrite earlier turns. This way a token is trained in the very context that it was sampled in.
    """
    conversations: list[list[Turn]] = [[] for _ in requests]
    joints = {message: between_turns(tokenizer, message) for message in {m for some in feedback for m in some}}

    async def turn(row: int, number: int) -> None:
        request, before = requests[row], conversations[row]
        if number > len(feedback[row]):
            return
        lead_in: list[Any] = joints[feedback[row][number - 1]] if number else request.prompt
        if number and before[-1].reply.finish == "end":  # it has closed its own turn
            lead_in = lead_in[1:]
        prompt = [token for each in before for token in each.lead_in + each.reply.token_ids] + lead_in
        seed, started = derive_seed(request.seed, number), time.perf_counter()
        reply = await engine.generate(replace(request, prompt=prompt, seed=seed, continued=number < len(feedback[row])))
        before.append(Turn(lead_in, reply, started, time.perf_counter()))

    await play(turn, len(requests), 1 + max(map(len, feedback)), schedule, ratio)
    return conversations
