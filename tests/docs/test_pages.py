"""The README's numbers are those of the records, and the docs' links lead somewhere."""

import json
import os
import posixpath
import re
import subprocess
import sys
import time
from functools import reduce
from http.client import HTTPConnection
from types import SimpleNamespace

import nbformat
import pandas as pd
import pytest

from factlab import load_profile
from factlab.core.paths import home


def test_the_readme_s_table_is_that_of_the_published_summary():
    summary = pd.read_csv(home() / "data" / "results" / "summary.csv")
    rows = re.findall(
        r"\| ([\d.]+)(%?) \| ([\d.]+)%? \|[^\n]*<!-- (\S+) (\S+) (\S+) (\S+) (\S+) -->",
        (home() / "README.md").read_text(),
    )
    assert len(rows) >= 8
    for before, percent, after, paper, dataset, metric, *methods in rows:
        own = summary[(summary.paper == paper) & (summary.dataset == dataset) & (summary.metric == metric)]
        values = own.set_index("method").value[methods]
        assert [before, after] == [f"{100 * value:.0f}" if percent else f"{value:.2f}" for value in values]


PAGES = [home() / "README.md", home() / "CHANGELOG.md", *home().glob("docs/*.md"), *home().glob("notebooks/*.ipynb")]


def prose(page):
    if page.suffix == ".md":
        return page.read_text()
    return "\n".join(cell.source for cell in nbformat.read(page, as_version=4).cells if cell.cell_type == "markdown")


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """JupyterLab as `./run_all.sh lab` starts it. Gives a function that fetches a path."""
    private = tmp_path_factory.mktemp("lab")
    environment = os.environ | {"FACTLAB_ENV": sys.prefix, "JUPYTER_RUNTIME_DIR": str(private)}
    command = [home() / "run_all.sh", "lab", "--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0"]
    with subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL) as process:
        while not any(private.glob("jpserver-*-open.html")):
            assert process.poll() is None
            time.sleep(0.1)
        server = json.loads(next(private.glob("jpserver-*.json")).read_text())
        headers = {"Authorization": f"token {server['token']}"}

        def fetch(path):
            connection = HTTPConnection("127.0.0.1", server["port"], timeout=60)
            connection.request("GET", path, headers=headers)
            reply = connection.getresponse()
            return SimpleNamespace(status=reply.status, headers=reply.headers, body=reply.read())

        yield fetch
        process.terminate()


def test_lab_opens_on_the_start_page(lab):
    assert "/lab/tree/notebooks/00_start.ipynb" in lab("/").headers["location"]
    assert json.loads(lab("/api/contents/notebooks/00_start.ipynb").body)["type"] == "notebook"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_works_under_lab_s_root(lab, page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        target = posixpath.normpath(posixpath.join(page.parent.relative_to(home()).as_posix(), path or page.name))
        found = lab(f"/api/contents/{target}")
        assert found.status == 200, link
        if anchor:
            headings = re.findall(r"^#+ (.*)", json.loads(found.body)["content"], re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings], link


def test_every_setting_that_a_notebook_offers_exists():
    tables = [prose(page).partition("Settings worth changing")[2] for page in PAGES if page.suffix == ".ipynb"]
    keys = [key for table in tables for row in re.findall(r"^\| (`.*?) \|", table, re.M) for key in row.split(", ")]
    assert len(keys) > 25
    for key in keys:
        reduce(getattr, key.strip("`").split("."), load_profile("small"))
