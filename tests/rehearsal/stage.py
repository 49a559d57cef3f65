"""A folder in which a documented command runs through the command line, on stand-ins alone."""

import os
import subprocess
import sys
import threading
from contextlib import ExitStack
from functools import partial

from tests.conftest import Loopback
from tests.rehearsal import hub, models
from tests.rehearsal.commands import changes, key_of
from tests.rehearsal.servers import serve

KEY = "a-key-for-the-loopback-server"


class Stage(ExitStack):
    """Its commands share one store, as they do in the docs. `servers` are by model and documented port."""

    def __init__(self, folder):
        super().__init__()
        self.folder, self.servers = folder, {}
        self.stand_ins = models.make_models(folder / "models")
        hub.write_cache(folder / "hub" / "datasets")
        hub.write_trqa(folder / "trqa.csv")

    def perform(self, command, out):
        for server in self.servers.values():
            server.requests.clear()
        arguments = [*command.arguments, *changes(command, self.stand_ins, self._address_of)]
        arguments += ["--out", out, "--store", self.folder / "store"]
        environment = {name: value for name, value in os.environ.items() if not name.startswith(("HF_", "OPENAI_"))}
        environment |= {"HF_HOME": str(self.folder / "hub"), "HF_HUB_OFFLINE": "1", "DATASETS_VERBOSITY": "error"}
        environment |= {"FACTLAB_DEVICE": "cpu", "OMP_NUM_THREADS": "1"}
        environment |= {"OPENAI_API_KEY": KEY} if "OpenAI" in command.servers else {}
        program = [sys.executable, "-c", "from factlab.cli import main; main()"]
        ended = subprocess.run([*program, *arguments], cwd=self.folder, env=environment, capture_output=True, text=True)
        assert ended.returncode == 0, ended.stderr[-3000:]

    def _address_of(self, url, model):
        if (key := key_of(url, model)) not in self.servers:
            server = self.servers[key] = self.enter_context(Loopback())
            server.reply = partial(serve, model, self.stand_ins.get(model))
            threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
            self.callback(server.shutdown)
        return self.servers[key].url
