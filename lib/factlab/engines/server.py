"""The engine for vLLM and any other OpenAI-compatible server, on the official client."""

import asyncio
import json
import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import openai

from factlab.engines.base import Completion, Engine, EngineError, Request, choice_odds, encodable
from factlab.engines.chat import encode
from factlab.engines.models import Checkpoint
from factlab.engines.settings import Server

FAILURES_BEFORE_REST, REST_SECONDS = 8, 10  # so that a dead server costs one round of timeouts, not one per request
_LONGEST_PAUSE = 8  # seconds: the client's own limit between attempts


class ServerEngine(Engine):
    def __init__(self, server: Server) -> None:
        self.server = server
        self._key = os.environ.get(server.key_variable or "", "").strip()
        if server.key_variable and not self._key:
            raise ValueError(f"the environment variable {server.key_variable} should hold the API key, but is empty")
        with _openai_variables_hidden():
            self._client = openai.AsyncOpenAI(
                base_url=server.url, api_key=self._key or "none", timeout=server.timeout, max_retries=server.retries
            )
        self._room = asyncio.Semaphore(server.concurrency)
        self._failures, self._last_cause, self._rest_until = 0, "", 0.0

    @property
    def identity(self) -> list[str | None]:
        return self.server.identity

    async def generate(self, request: Request) -> Completion:
        continues = bool(request.prefill) or isinstance(request.prompt[0], int)
        if continues and self.server.dialect != "vllm":
            raise ValueError("continuing a reply needs a vLLM server, with dialect: vllm")
        body = self._continuation(request) if continues else self._chat(request)
        async with self._room:
            if time.monotonic() < self._rest_until:
                raise EngineError(self._last_cause)
            try:
                completion = await self._send(body, request)
            except (openai.BadRequestError, openai.UnprocessableEntityError) as error:  # this request's own fault
                raise EngineError(self._cause(error)) from None
            except (openai.OpenAIError, TimeoutError, ValueError, LookupError, TypeError, AttributeError) as error:
                self._failures, self._last_cause = self._failures + 1, self._cause(error)
                if self._failures >= FAILURES_BEFORE_REST:
                    self._rest_until = time.monotonic() + REST_SECONDS
                raise EngineError(self._last_cause) from None
        self._failures = 0
        return completion

    async def _send(self, body: dict[str, Any], request: Request) -> Completion:
        # The client's timeout is for each read, so a reply that trickles in for ever needs a limit of its own.
        async with asyncio.timeout((self.server.timeout + _LONGEST_PAUSE) * (self.server.retries + 1)):
            path = "/chat/completions" if "messages" in body else "/completions"
            return _completion(await self._client.post(path, body=body, cast_to=object), request)

    def _cause(self, error: Exception) -> str:
        if isinstance(error, openai.APIStatusError):  # a refusal of a key often quotes part of it
            detail = "" if error.status_code in (401, 403) else error.response.text
            detail = _without_key(detail, self._key) if self._key else detail
            return f"{self.server.url} replied {error.status_code} {' '.join(detail.split())[:200]}".strip()
        if isinstance(error, openai.APITimeoutError | TimeoutError):
            return f"{self.server.url} timed out"
        if isinstance(error, openai.APIConnectionError):
            return f"{self.server.url} could not be reached"
        return f"{self.server.url} sent something that is not a completion"

    def _common(self, request: Request) -> dict[str, Any]:
        rule = request.sampling
        body = {"model": self.server.model, "temperature": rule.temperature, "top_p": rule.top_p, "seed": request.seed}
        body["max_completion_tokens" if self.server.dialect == "openai" else "max_tokens"] = rule.max_tokens
        if request.stop:
            body["stop"] = list(request.stop)
        if self.server.dialect == "vllm":  # which would otherwise apply the model's own sampling defaults
            body |= {"top_k": rule.top_k, "repetition_penalty": 1.0, "return_token_ids": True}
            if request.choices:
                body["structured_outputs"] = {"choice": list(request.choices)}
        elif rule.top_k:
            raise ValueError("top_k needs a vLLM server, with dialect: vllm")
        return body

    def _chat(self, request: Request) -> dict[str, Any]:
        body = self._common(request) | {"messages": encodable(request.prompt)}
        if self.server.dialect == "vllm" or (request.choices and self.server.dialect == "openai"):
            body |= {"logprobs": True, "top_logprobs": 8 if request.choices else 0}
        if request.choices and self.server.dialect == "openai":
            label = {"label": {"type": "string", "enum": list(request.choices)}}
            schema = {"type": "object", "properties": label, "required": ["label"], "additionalProperties": False}
            body["response_format"] = {
                "type": "json_schema",
                "json_schema": {"name": "choice", "strict": True, "schema": schema},
            }
        return body

    def _continuation(self, request: Request) -> dict[str, Any]:
        return self._common(request) | {"prompt": encode(self.tokenizer, request), "logprobs": 0}

    @cached_property
    def tokenizer(self) -> Any:  # type: ignore[override]
        return Checkpoint(path=self.server.tokenizer or self.server.model).tokenizer()


@contextmanager
def _openai_variables_hidden() -> Iterator[None]:
    """Keep a new client from reading OpenAI's keys, ids and headers, which it would send to any server."""
    hidden = {name: os.environ.pop(name) for name in list(os.environ) if name.startswith("OPENAI_")}
    try:
        yield
    finally:
        os.environ.update(hidden)


def _without_key(text: str, key: str) -> str:
    """Blank the key wherever it stands, with any of its characters escaped for JSON, a URL or HTML."""

    def spellings(character: str) -> str:
        code = ord(character)
        in_json = rf"\\{{0,7}}(?:{re.escape(character)}|\\u{code:04x})"
        return rf"(?:{in_json}|%(?:25)?{code:02x}|&#{code};|&#x{code:x};)"

    return re.sub("".join(map(spellings, key)), "[key]", text, flags=re.IGNORECASE)


def _completion(reply: Any, request: Request) -> Completion:
    choice, usage = reply["choices"][0], reply.get("usage") or {}
    scores = choice.get("logprobs") or {}
    tokens = scores.get("content") or []
    text = _text(choice["message"]) if "message" in choice else "" + choice["text"]
    odds = {}
    if request.choices:
        start = 0
        if text.startswith("{") and text.rstrip().endswith("}") and (label := json.loads(text).get("label")):
            start, text = text.rindex(label), label
        odds = choice_odds(_alternatives(tokens, start), request.choices)
    # vLLM names the stop string that ended a reply. Other servers do not tell a stop string from the end.
    stopped = isinstance(choice["stop_reason"], str) if "stop_reason" in choice else bool(request.stop)
    finish: Any = {"length": "length", "stop": "stop" if stopped else "end"}[choice["finish_reason"]]
    logprobs = scores.get("token_logprobs") or [token["logprob"] for token in tokens]
    counts = int(usage.get("prompt_tokens", 0)), int(usage.get("completion_tokens", 0))
    return Completion(encodable(text), choice.get("token_ids") or [], logprobs, finish, *counts, odds)


def _text(message: dict[str, Any]) -> str:
    if reasoning := message.get("reasoning") or message.get("reasoning_content"):
        return f"<think>{reasoning}" + (f"</think>{message['content']}" if message["content"] else "")
    return "" + message["content"]  # which fails for a reply with no text


def _alternatives(tokens: list[dict[str, Any]], start: int) -> list[tuple[str, float]]:
    """Return what could have stood in place of the token that holds the character at `start`."""
    for token in tokens:
        start -= len(token["token"])
        if start < 0:
            return [(other["token"], other["logprob"]) for other in token.get("top_logprobs") or []]
    return []
