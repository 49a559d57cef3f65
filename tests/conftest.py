import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from factlab import KnowledgeBase, Passage, Run, load_judges


@pytest.fixture(scope="session")
def smoke(tmp_path_factory):
    """One store for the whole session, so that the base model is trained once."""
    return Run("smoke", out=tmp_path_factory.mktemp("smoke"))


@pytest.fixture(scope="session")
def tiny_model(smoke):
    return smoke.base_model


@pytest.fixture
def fresh(smoke, tiny_model, tmp_path):
    """Makes runs with results of their own, on the session's store."""
    return lambda overrides=None, **options: Run(
        "smoke", overrides, out=tmp_path / "run", store=smoke.store.root, **options
    )


@pytest.fixture
def warns(caplog):
    @contextmanager
    def check(pattern):
        caplog.clear()
        yield caplog
        assert re.search(pattern, caplog.text)

    return check


@pytest.fixture
def judges():
    return load_judges("world")


@pytest.fixture(scope="session")
def kb(tmp_path_factory):
    passages = [
        Passage("1", "Ala Borden", "Ala Borden was born in Loxport. Ala Borden worked as a baker."),
        Passage("2", "Ala Borden", "Ala Borden played the harp. Ala Borden studied under Iso Kelby."),
        Passage("3", "Iso Kelby", "Iso Kelby comes from Rudford."),
        Passage("4", "Silent River", "Silent River was directed by Ala Borden."),
    ]
    return KnowledgeBase.build(passages, tmp_path_factory.mktemp("kb"))


class Loopback(ThreadingHTTPServer):
    """An OpenAI-compatible server. `reply` maps a request to a text, or to a status and a raw body."""

    daemon_threads = True
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url, self.requests, self.keys = f"http://127.0.0.1:{self.server_port}/v1", [], []
        self.reply = lambda request: "hello"

    def handle_error(self, request, client_address):
        """A client that has timed out is gone by the time that a stalled reply is written."""


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        self.server.keys.append(self.headers["Authorization"])
        reply = self.server.reply(request)
        if isinstance(reply, str):
            choice = {"message": {"role": "assistant", "content": reply}, "finish_reason": "stop"}
            reply = 200, json.dumps({"choices": [choice], "usage": {"prompt_tokens": 7, "completion_tokens": 2}})
        self.send_response(reply[0])
        self.send_header("Content-Type", "application/json")
        self.send_header("Retry-After-Ms", "1")
        self.end_headers()
        self.wfile.write(reply[1].encode())

    def log_message(self, *args):
        pass


@pytest.fixture
def server():
    with Loopback() as loopback:
        threading.Thread(target=loopback.serve_forever, args=(0.01,), daemon=True).start()
        yield loopback
        loopback.shutdown()
