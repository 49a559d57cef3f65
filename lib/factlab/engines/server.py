"""The engine for vLLM and any other OpenAI-compatible server, on the official client."""

import asyncio
import logging
import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import openai

from factlab.engines.base import Completion, Engine, EngineError, Request
from factlab.engines.chat import encode
from factlab.engines.dialects import chat_body, completion_of, continuation_body
from factlab.engines.models import Checkpoint
from factlab.engines.settings import Server

FAILURES_BEFORE_REST, REST_SECONDS = 8, 10  # so that a dead server costs one round of timeouts, not one per request
_LONGEST_PAUSE = 8  # seconds: the client's own limit between attempts
_DISPENSABLE = "temperature", "top_p", "seed", "stop", "logprobs", "top_logprobs", "max_tokens"
_log = logging.getLogger(__name__)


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
        self._last_success = 0.0
        self._refused: set[str] = set()  # the fields that this model does not take

    @property
    def identity(self) -> list[str | None]:
        return self.server.identity

    async def generate(self, request: Request) -> Completion:
        continues = bool(request.prefill) or isinstance(request.prompt[0], int)
        if continues and self.server.dialect != "vllm":
            raise ValueError("continuing a reply needs a vLLM server, with dialect: vllm")
        if continues:
            body = continuation_body(self.server, request, encode(self.tokenizer, request))
        else:
            body = chat_body(self.server, request)
        async with self._room:
            if time.monotonic() < self._rest_until:
                raise EngineError(self._last_cause)
            try:
                completion = completion_of(self.server, request, await self._reply_to(body))
            except (openai.BadRequestError, openai.UnprocessableEntityError) as error:  # this request's own fault
                raise EngineError(self._cause(error)) from None
            except (openai.OpenAIError, TimeoutError, ValueError, LookupError, TypeError, AttributeError) as error:
                self._failures, self._last_cause = self._failures + 1, self._cause(error)
                if self._failures >= FAILURES_BEFORE_REST:
                    self._rest_until = time.monotonic() + REST_SECONDS
                raise EngineError(self._last_cause) from None
        self._failures, self._last_success = 0, time.monotonic()
        return completion

    async def _reply_to(self, body: dict[str, Any]) -> Any:
        """Wait out a rate limit for as long as the server may yet serve, and leave out fields that it refuses."""
        started, pause = time.monotonic(), 0.25
        while True:
            sent = self._accepted(body)
            try:
                return await self._send(sent)
            except openai.RateLimitError as error:
                asked = error.response.headers.get("retry-after", "")
                pause = max(min(2 * pause, _LONGEST_PAUSE), int(asked) if asked.isdecimal() else 0)
                is_late = time.monotonic() + pause > max(started, self._last_success) + self.server.timeout
                if is_late or not self.server.retries or error.code == "insufficient_quota":
                    raise
                await asyncio.sleep(pause)
            except (openai.BadRequestError, openai.UnprocessableEntityError) as error:
                if (name := self._refused_field(error)) not in sent:
                    raise
                if name not in self._refused and name != "max_tokens":
                    _log.warning("%s does not take `%s`, so it runs without.", self.server.model, name)
                self._refused.add(name)

    def _refused_field(self, error: openai.APIStatusError) -> str:
        if error.param in _DISPENSABLE and error.code in ("unsupported_parameter", "unsupported_value"):
            return str(error.param)
        return "response_format" if self.server.dialect == "plain" and "response_format" in error.response.text else ""

    def _accepted(self, body: dict[str, Any]) -> dict[str, Any]:
        if "max_tokens" in self._refused:
            body = body | {"max_completion_tokens": body["max_tokens"]}
        dropped = self._refused | {"top_logprobs"} if "logprobs" in self._refused else self._refused
        return {name: value for name, value in body.items() if name not in dropped}

    async def _send(self, body: dict[str, Any]) -> Any:
        # The client's timeout is for each read, so a reply that trickles in for ever needs a limit of its own.
        async with asyncio.timeout((self.server.timeout + _LONGEST_PAUSE) * (self.server.retries + 1)):
            path = "/chat/completions" if "messages" in body else "/completions"
            return await self._client.post(path, body=body, cast_to=object)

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
