"""A request as a server's dialect spells it, and the server's reply as a completion."""

import json
import re
from typing import Any, Literal

from factlab.engines.base import Completion, EngineError, Request, choice_odds, closed_json, encodable
from factlab.engines.chat import asks_for_thinking, with_thinking
from factlab.engines.settings import Server

_FINISHES: dict[str, Literal["end", "stop", "length"]] = {
    "eos": "end",
    "eos_token": "end",
    "end_turn": "end",
    "stop_sequence": "stop",
    "length": "length",
    "max_tokens": "length",
    "model_length": "length",
}
_WRAPPED = re.compile(r'\s*\{\s*"value"\s*:\s*')


def chat_body(server: Server, request: Request) -> dict[str, Any]:
    body = _common(server, request) | {"messages": encodable(request.prompt)}
    if server.dialect == "vllm" or (request.choices and server.dialect == "openai"):
        body |= {"logprobs": True, "top_logprobs": 8 if request.choices else 0}
    if request.choices and server.dialect == "openai":
        body["response_format"] = _format("choice", _object("label", {"type": "string", "enum": list(request.choices)}))
    if server.dialect == "vllm" and (not request.may_think or asks_for_thinking(request.prompt)):
        body["chat_template_kwargs"] = {"enable_thinking": request.may_think}
    return body


def continuation_body(server: Server, request: Request, prompt: list[int]) -> dict[str, Any]:
    return _common(server, request) | {"prompt": prompt, "logprobs": 0}


def _common(server: Server, request: Request) -> dict[str, Any]:
    rule = request.sampling
    body = {"model": server.model, "temperature": rule.temperature, "top_p": rule.top_p, "seed": request.seed}
    body["max_completion_tokens" if server.dialect == "openai" else "max_tokens"] = rule.max_tokens
    if request.stop:
        body["stop"] = list(request.stop)
    if (schema := request.schema) is not None:
        body["response_format"] = _format("reply", _object("value", schema) if _wraps(server, request) else schema)
    if server.dialect == "vllm":  # which would otherwise apply the model's own sampling defaults
        body |= {"top_k": rule.top_k, "repetition_penalty": 1.0, "return_token_ids": True}
        if request.choices:
            body["structured_outputs"] = {"choice": list(request.choices)}
    elif rule.top_k:
        raise ValueError("top_k needs a vLLM server, with dialect: vllm")
    return body


def _wraps(server: Server, request: Request) -> bool:
    """OpenAI takes only an object's schema, so any other becomes an object's one field."""
    return server.dialect == "openai" and request.schema is not None and request.schema.get("type") != "object"


def _object(name: str, schema: dict[str, Any]) -> dict[str, Any]:
    inner = {key: value for key, value in schema.items() if key != "$defs"}
    outer = {"type": "object", "properties": {name: inner}, "required": [name], "additionalProperties": False}
    return outer | {"$defs": schema["$defs"]} if "$defs" in schema else outer


def _format(name: str, schema: dict[str, Any]) -> dict[str, Any]:
    return {"type": "json_schema", "json_schema": {"name": name, "strict": True, "schema": schema}}


def completion_of(server: Server, request: Request, reply: Any) -> Completion:
    choice, usage = reply["choices"][0], reply.get("usage") or {}
    counts = int(usage.get("prompt_tokens") or 0), int(usage.get("completion_tokens") or 0)
    text = _text(choice["message"]) if "message" in choice else "" + (choice["text"] or "")
    finish = _finish(choice, request, counts[1])
    if cuts := [text.index(stop) for stop in request.stop if stop in text]:  # not every model takes stop strings
        text, finish = text[: min(cuts)], "stop"
    if _wraps(server, request) and (opening := _WRAPPED.match(text)):
        text = (
            text[opening.end() :] if finish == "length" else json.dumps(json.loads(text)["value"], ensure_ascii=False)
        )
    if request.schema is not None and finish == "length":
        text = closed_json(text, request.schema)
    scores = choice.get("logprobs") or {}
    tokens = scores.get("content") or []
    odds = {}
    if request.choices:
        start = 0
        if text.startswith("{") and text.rstrip().endswith("}") and (label := json.loads(text).get("label")):
            start, text = text.rindex(label), label
        odds = choice_odds(_alternatives(tokens, start), request.choices)
    logprobs = scores.get("token_logprobs") or [token["logprob"] for token in tokens]
    return Completion(encodable(text), choice.get("token_ids") or [], logprobs, finish, *counts, odds)


def _text(message: dict[str, Any]) -> str:
    if message.get("refusal"):
        raise EngineError("the model refused to reply")
    content = "" + (message.get("content") or "")
    return with_thinking(message.get("reasoning") or message.get("reasoning_content"), content)


def _finish(choice: dict[str, Any], request: Request, tokens: int) -> Literal["end", "stop", "length"]:
    reason = choice.get("finish_reason") or ("length" if tokens >= request.sampling.max_tokens else "stop")
    if reason == "stop":  # vLLM names the stop string that ended a reply. Others do not tell one from the end
        stopped = isinstance(choice["stop_reason"], str) if "stop_reason" in choice else bool(request.stop)
        return "stop" if stopped else "end"
    if reason not in _FINISHES:
        raise EngineError(f"the server broke off the reply, with the reason {reason[:30]!r}")
    return _FINISHES[reason]


def _alternatives(tokens: list[dict[str, Any]], start: int) -> list[tuple[str, float]]:
    """Return what could have stood in place of the token that holds the character at `start`."""
    for token in tokens:
        start -= len(token["token"])
        if start < 0:
            return [(other["token"], other["logprob"]) for other in token.get("top_logprobs") or []]
    return []
