"""A run that could not finish stops before it has written anything."""

import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import yaml
from tests.architectures import saved
from tests.planning.peaks import EXAMPLE_FILES
from transformers import AutoConfig

from factlab import runner
from factlab.cli import main
from factlab.planning.hardware import GB, Hardware

LIGHT = {"judges.verifier": {"kind": "custom", "function": "builtins:str"}, "judges.grader": {"kind": "rules"}}


@pytest.fixture
def arguments(tmp_path):
    """Makes the command line of KnowRL on the example files, with a tiny model."""

    def make(**changes):
        settings = {"extends": "small", "model": saved("llama", tmp_path / "model"), **EXAMPLE_FILES, **LIGHT}
        (tmp_path / "mine.yaml").write_text(yaml.safe_dump(settings | changes, sort_keys=False))
        return ["08", "--profile", str(tmp_path / "mine.yaml"), "--out", str(tmp_path / "run")]

    yield make
    assert not (tmp_path / "run").exists()


@pytest.fixture(autouse=True)
def stops_at_the_first_notebook(monkeypatch):
    monkeypatch.setattr(runner, "_work_through", lambda *_: sys.exit("started"))


def assert_starts(command):
    with pytest.raises(SystemExit, match=r"^started$"):
        main(command)


def test_a_run_that_cannot_fit_is_refused_unless_the_user_insists(arguments, tmp_path, monkeypatch):
    monkeypatch.setattr(Hardware, "here", lambda: Hardware("cpu", 8 * GB, is_here=True))
    command = arguments()
    assert_starts(command)
    wide = {"hidden_size": 4096, "intermediate_size": 16384, "num_hidden_layers": 32}
    AutoConfig.from_pretrained(tmp_path / "model", **wide).save_pretrained(tmp_path / "model")
    with pytest.raises(SystemExit, match=r"(?s)does not fit.*KnowRL: GRPO needs.*`model`.*launch.check_memory=false"):
        main(command)
    assert_starts([*command, "--set", "launch.check_memory=false"])


def test_a_key_and_late_files_are_named_together(arguments, monkeypatch, server):
    monkeypatch.delenv("MY_KEY", raising=False)
    grader = {"kind": "llm", "model": {"url": server.url, "model": "m", "key_variable": "MY_KEY"}}
    with pytest.raises(SystemExit, match=r"(?s)MY_KEY.*no file gone.csv.*trqa is not on the Hub"):
        main(arguments(**{"judges.grader": grader, "benchmarks.skills": ["gone.csv", "trqa"]}))


def test_data_that_only_another_method_reads_may_be_absent(arguments):
    assert_starts(arguments(**{"benchmarks.closed_test": ["trqa"]}))


class GatedHub(BaseHTTPRequestHandler):
    """Answers as the Hub does to someone who has not accepted a repository's terms."""

    def do_GET(self):
        self.send_response(401)
        self.send_header("X-Error-Code", "GatedRepo")
        self.send_header("Content-Length", "0")
        self.end_headers()

    do_HEAD = do_POST = do_GET

    def log_message(self, *args):
        pass


@pytest.mark.slow
def test_a_gated_model_and_gated_data_are_named_together(arguments, tmp_path):
    command = arguments(model="meta-llama/Llama-3.3-70B-Instruct", **{"benchmarks.skills": ["gpqa"]})
    with ThreadingHTTPServer(("127.0.0.1", 0), GatedHub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        variables = {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HOME": str(tmp_path / "hub")}
        program = [sys.executable, "-c", "from factlab.cli import main; main()"]
        finished = subprocess.run([*program, *command], env=os.environ | variables, capture_output=True, text=True)
        hub.shutdown()
    data, model = finished.stderr.partition("error: ")[2].split("\nthe model ")
    assert data.startswith("the data gpqa") and "gated" in data
    assert "accept its terms at https://huggingface.co/meta-llama/Llama-3.3-70B-Instruct" in model
