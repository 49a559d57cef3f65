import csv
import json

import pytest
import turbohtml

from factlab.cli import main

VERIFIER = '''
from factlab.core.failures import Unscored
from factlab.core.sentences import split_sentences
from factlab.core.words import content_words


def verify(check):
    """Supported if one sentence has all of the claim's words, and refuted if it lacks only a number."""
    with open(__file__ + ".calls", "a") as calls:
        calls.write(".")
    if "breaks" in check.claim:
        return Unscored("it broke")
    wanted = content_words(check.claim.partition("\\n")[0])
    sentences = [each.strip() for passage in check.evidence for each in split_sentences(passage)]
    nearest = max(sentences, key=lambda each: len(wanted & content_words(each)), default="")
    lacking = wanted - content_words(nearest)
    label = "supported" if not lacking else "refuted" if all(map(str.isdigit, lacking)) else "unknown"
    return label, float(not lacking), nearest
'''


class Desk:
    """A folder to work in, with a quick verifier, and the audit's two files as their readers see them."""

    def __init__(self, folder):
        self.folder, self.out = folder, folder / "out"
        self.verifier = folder / f"verifier_{folder.name}.py"
        self.verifier.write_text(VERIFIER)
        self.settings = {"judges.verifier": {"kind": "custom", "function": f"{self.verifier}:verify"}}

    def write(self, name, content):
        (path := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else "\n".join(map(json.dumps, content)), "utf-8")
        return path

    def audit(self, *arguments):
        setting = f"judges.verifier={json.dumps(self.settings['judges.verifier'])}"
        main(["audit", "--out", str(self.out), "--set", setting, *map(str, arguments)])

    @property
    def calls(self):
        log = self.verifier.with_suffix(".py.calls")
        return len(log.read_text()) if log.exists() else 0

    @property
    def rows(self):
        with (self.out / "claims.csv").open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    @property
    def page(self):
        return turbohtml.parse((self.out / "report.html").read_bytes())

    def texts(self, selector):
        return [" ".join(node.text.split()) for node in self.page.select(selector)]


@pytest.fixture
def desk(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    return Desk(tmp_path)
