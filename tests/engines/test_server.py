import json
import math
import os
import threading
import time
from dataclasses import replace
from urllib.parse import quote

import pytest

from factlab.core.identity import digest
from factlab.engines.base import EngineError, Request, Sampling
from factlab.engines.local import LocalEngine
from factlab.engines.models import Checkpoint
from factlab.engines.settings import Server

HELLO = Request([{"role": "user", "content": "What is the capital of France?"}], Sampling(max_tokens=8))
LISTING = Request(HELLO.prompt, HELLO.sampling, schema={"type": "array", "items": {"type": "string"}})


def answer(content, reason="stop", usage=None, **message):
    choice = {"message": {"content": content, **message}, "finish_reason": reason}
    return 200, json.dumps({"choices": [choice], "usage": usage})


def refusal(field, code, status=400):
    return status, json.dumps({"error": {"message": "No.", "param": field, "code": code}})


def ask(server, request=HELLO, count=1, **settings):
    return Server(url=server.url, model="m", **settings).engine().generate_all([request] * count)[0]


def test_a_reply_has_its_text_and_token_counts(server):
    reply = ask(server)
    assert (reply.text, reply.finish, reply.prompt_tokens, reply.completion_tokens) == ("hello", "end", 7, 2)


def test_concurrency_is_bounded(server):
    inside, most, lock = [], [], threading.Lock()

    def slow(request):
        with lock:
            inside.append(1)
            most.append(len(inside))
        time.sleep(0.05)
        inside.pop()
        return "ok"

    server.reply = slow
    ask(server, count=12, concurrency=3)
    assert max(most) == 3


def test_a_failing_server_is_tried_again_a_bounded_number_of_times(server):
    server.reply = lambda request: (503, "{}") if len(server.requests) < 3 else "at last"
    assert ask(server).text == "at last"
    server.requests.clear()
    with pytest.raises(EngineError, match="503"):
        ask(server, retries=1)
    assert len(server.requests) == 2


def test_a_storm_of_429s_loses_no_request(server):
    server.reply = lambda request: (429, "{}") if len(server.requests) <= 100 else "at last"
    replies = Server(url=server.url, model="m").engine().generate_all([HELLO] * 40)
    assert {reply.text for reply in replies} == {"at last"}


@pytest.mark.parametrize(("code", "settings"), [("rate_limit", {"timeout": 1}), ("insufficient_quota", {})])
def test_a_rate_limit_that_does_not_lift_ends_the_wait(server, code, settings):
    server.reply = lambda request: refusal(None, code, 429)
    with pytest.raises(EngineError, match=f"429.*{code}"):
        ask(server, **settings)
    assert len(server.requests) <= 6


@pytest.mark.parametrize(
    ("reason", "content", "used", "expected"),
    [
        ("stop_sequence", "a", 1, ("a", "stop")),
        ("eos", "a", 1, ("a", "end")),
        ("eos_token", "a", None, ("a", "end")),
        (None, "a", 1, ("a", "end")),
        (None, "a", 8, ("a", "length")),
        ("length", None, 8, ("", "length")),
        ("stop", None, None, ("", "end")),
    ],
)
def test_other_servers_endings_and_nulls_are_read(server, reason, content, used, expected):
    server.reply = lambda request: answer(content, reason, {"prompt_tokens": None, "completion_tokens": used})
    reply = ask(server)
    assert (reply.text, reply.finish) == expected


@pytest.mark.parametrize(
    ("reply", "cause"), [(answer("corr", "content_filter"), "content_filter"), (answer(None, refusal="No."), "refused")]
)
def test_a_filtered_or_refused_reply_fails_alone_with_its_cause(server, reply, cause):
    server.reply = lambda request: reply if len(server.requests) <= 10 else "fine"
    engine = Server(url=server.url, model="m").engine()
    for _ in range(10):
        with pytest.raises(EngineError, match=cause):
            engine.generate_all([HELLO])
    assert engine.generate_all([HELLO])[0].text == "fine"


@pytest.mark.parametrize("dialect", ["plain", "openai"])
def test_fields_that_a_reasoning_model_refuses_are_left_out_from_then_on(server, warns, dialect):
    def reasoning_model(request):
        if refused := request.keys() & {"temperature", "top_p", "stop", "max_tokens", "logprobs"}:
            return refusal(
                min(refused), "unsupported_value" if min(refused) == "temperature" else "unsupported_parameter"
            )
        return refusal("top_logprobs", None) if "top_logprobs" in request else "yes. And more"

    server.reply, engine = reasoning_model, Server(url=server.url, model="m", dialect=dialect).engine()
    request = Request(HELLO.prompt, HELLO.sampling, stop=(".",), choices=("yes", "no"))
    with warns("does not take `temperature`") as log:
        replies = engine.generate_all([request] * 4)
    assert {(reply.text, reply.finish) for reply in replies} == {("yes", "stop")}
    assert log.text.count("`temperature`") == 1
    server.requests.clear()
    engine.generate_all([request])
    assert [each["max_completion_tokens"] for each in server.requests] == [8]


def test_a_value_that_is_only_wrong_is_not_left_out(server):
    server.reply = lambda request: refusal("temperature", "decimal_above_max_value")
    with pytest.raises(EngineError, match="above_max"):
        ask(server)


@pytest.mark.parametrize("dialect", ["plain", "vllm", "openai"])
@pytest.mark.parametrize(("written", "reason"), [('["a", "b"]', "stop"), ('["a", "b", "c', "length")])
def test_a_schema_goes_as_the_response_format_and_a_cut_list_is_closed(server, dialect, written, reason):
    wrapped = '{"value":' + written + ("}" if reason == "stop" else "")
    server.reply = lambda request: answer(wrapped if dialect == "openai" else written, reason)
    assert ask(server, LISTING, dialect=dialect).text == '["a", "b"]'
    sent = server.requests[0]["response_format"]["json_schema"]["schema"]
    assert (sent["properties"]["value"] if dialect == "openai" else sent) == LISTING.schema
    assert server.requests[0].get("chat_template_kwargs") == ({"enable_thinking": False} if dialect == "vllm" else None)


def test_a_plain_server_that_takes_no_schema_is_asked_without(server, warns):
    server.reply = lambda request: (400, "response_format is unavailable") if "response_format" in request else "[]"
    with warns("does not take `response_format`"):
        assert ask(server, LISTING).text == "[]"


@pytest.mark.parametrize(
    "body",
    [
        "",
        "<html>Bad gateway</html>",
        '{"error": {"message": "overloaded"}}',
        '{"choices": []}',
        '{"choices": [{"finish_reason": "stop"}]}',
        '{"choices": [{"message": {"content": 4}, "finish_reason": "stop"}]}',
    ],
)
def test_nonsense_with_status_200_is_an_error(server, body):
    server.reply = lambda request: (200, body)
    with pytest.raises(EngineError, match="not a completion"):
        ask(server)


def test_a_stall_times_out(server):
    server.reply = lambda request: time.sleep(1) or "late"
    with pytest.raises(EngineError, match="timed out"):
        ask(server, timeout=0.05, retries=0)


def test_a_key_is_sent_only_if_named_and_is_never_repeated(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
    ask(server)
    server.reply = lambda request: (500, "bad key sk-secret")
    with pytest.raises(EngineError) as failure:
        ask(server, key_variable="OPENAI_API_KEY", retries=0)
    assert server.keys == ["Bearer none", "Bearer sk-secret"]
    assert "secret" not in str(failure.value)


KEY = "sk-a/b+c=secret"
ESCAPED = KEY.replace("/", "\\/")


@pytest.mark.parametrize(
    "echo",
    [
        ESCAPED,
        json.dumps(ESCAPED)[1:-1],
        "".join(f"\\u{ord(character):04X}" for character in KEY),
        quote(KEY, safe=""),
        quote(quote(KEY, safe="")),
        KEY.replace("/", "&#x2F;").replace("+", "&#43;"),
    ],
)
def test_a_key_echoed_with_escapes_is_not_shown(server, monkeypatch, echo):
    monkeypatch.setenv("MY_KEY", KEY)
    server.reply = lambda request: (400, f"no such key as {echo} here")
    with pytest.raises(EngineError, match=r"400 no such key as \[key\] here$"):
        ask(server, key_variable="MY_KEY")


def test_openai_s_own_variables_are_never_sent(server, monkeypatch):
    variables = {"OPENAI_ORG_ID": "org-secret", "OPENAI_PROJECT_ID": "project-secret", "OPENAI_ADMIN_KEY": "secret"}
    variables["OPENAI_CUSTOM_HEADERS"] = "X-Gateway: secret\nAuthorization: Bearer secret"
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    seen, handler = [], server.RequestHandlerClass
    answer = handler.do_POST
    monkeypatch.setattr(handler, "do_POST", lambda self: seen.append(str(self.headers)) or answer(self))
    assert ask(server).text == "hello"
    assert "Bearer none" in seen[0] and "secret" not in seen[0]
    assert variables.items() <= os.environ.items()


def test_an_engine_is_identified_by_its_model_and_not_by_its_limits(server):
    changes = [{}, {"concurrency": 2}, {"model": "other"}]
    usual, limited, other = (digest(Server(**{"url": server.url, "model": "m"} | each).engine()) for each in changes)
    assert usual == limited != other


@pytest.mark.parametrize("settings", [{"url": "http://me:sk-secret@localhost/v1"}, {"key_variable": "sk-secret"}])
def test_a_key_typed_into_the_settings_is_refused_and_not_shown(settings):
    with pytest.raises(ValueError) as failure:
        Server(**{"url": "http://localhost/v1", "model": "m"} | settings)
    assert "secret" not in str(failure.value)


def test_choices_become_a_json_schema_for_openai(server):
    others = [{"token": "yes", "logprob": math.log(0.6)}, {"token": "no", "logprob": math.log(0.2)}]
    tokens = [
        {"token": token, "logprob": 0, "top_logprobs": others * (token == "yes")}
        for token in ('{"label":"', "yes", '"}')
    ]
    choice = {"message": {"content": '{"label":"yes"}'}, "logprobs": {"content": tokens}, "finish_reason": "stop"}
    server.reply = lambda request: (200, json.dumps({"choices": [choice]}))
    reply = ask(server, Request(HELLO.prompt, HELLO.sampling, choices=("yes", "no")), dialect="openai")
    assert (reply.text, reply.odds["yes"]) == ("yes", pytest.approx(0.75))
    assert server.requests[0]["response_format"]["json_schema"]["schema"]["properties"]["label"]["enum"] == [
        "yes",
        "no",
    ]


def test_a_prefill_goes_to_vllm_as_tokens_and_is_refused_elsewhere(server, tiny_model):
    request = Request(HELLO.prompt, HELLO.sampling, prefill="<think>\n", stop=("\n\n",))
    choice = {"text": "So.", "finish_reason": "stop", "stop_reason": "\n\n", "token_ids": [9, 8]}
    server.reply = lambda request: (200, json.dumps({"choices": [choice]}))
    reply = ask(server, request, dialect="vllm", tokenizer=tiny_model.path)
    assert (reply.text, reply.finish, reply.token_ids) == ("So.", "stop", [9, 8])
    assert tiny_model.tokenizer().decode(server.requests[0]["prompt"]).endswith("<|assistant|><think>\n")
    with pytest.raises(ValueError, match="dialect: vllm"):
        ask(server, request)


@pytest.mark.slow
@pytest.mark.skipif(
    "FACTLAB_VLLM_URL" not in os.environ, reason="set FACTLAB_VLLM_URL to a vLLM server of SmolLM2-135M"
)
def test_a_real_vllm_server_agrees_with_the_local_engine():
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    requests = [
        HELLO,
        Request(HELLO.prompt, Sampling(max_tokens=3)),
        Request(HELLO.prompt, Sampling(), stop=(" is",)),
        Request(HELLO.prompt, Sampling(), prefill="The capital of", stop=("Paris",)),
        Request(HELLO.prompt, Sampling(), prefill="The capital of France is"),
        Request(HELLO.prompt, Sampling(), choices=("London", "Paris")),
    ]
    engine = Server(url=os.environ["FACTLAB_VLLM_URL"], model=name, dialect="vllm").engine()
    served = engine.generate_all(requests)
    listing = replace(LISTING, sampling=Sampling(max_tokens=48), schema=LISTING.schema | {"minItems": 1})
    for reply in engine.generate_all([listing, replace(listing, prefill="As a list: ")]):
        assert {type(item) for item in json.loads(reply.text)} == {str}
    local = LocalEngine(Checkpoint(path=name, dtype="float32")).generate_all(requests)
    for request, theirs, ours in zip(requests, served, local, strict=True):
        assert (theirs.text, theirs.finish, theirs.prompt_tokens) == (ours.text, ours.finish, ours.prompt_tokens)
        assert theirs.odds == pytest.approx(ours.odds, abs=0.05)
        if not request.choices:
            assert theirs.token_ids == ours.token_ids
            assert theirs.logprobs == pytest.approx(ours.logprobs, abs=0.25)  # a bf16 logit near 32 moves in 0.25s


def test_half_of_a_surrogate_pair_is_replaced_on_the_way_out_and_back(server):
    server.reply = lambda request: "b\udc00 😀"
    assert ask(server, Request([{"role": "user", "content": "a\ud83d"}], Sampling())).text == "b\ufffd 😀"
    assert server.requests[0]["messages"][0]["content"] == "a\ufffd"
