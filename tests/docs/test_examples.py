"""Every command and code block of the README and the docs runs: on `smoke`, and in the slow tests as written."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from factlab import KnowledgeBase, Run, load_profile, read_corpus
from factlab.cli import main
from factlab.config.overrides import read_mapping
from factlab.core.paths import home

PAGES = [home() / "README.md", *sorted(home().glob("docs/*.md")), Path(__file__).with_name("first_release.txt")]
BOTH_WAYS = pytest.mark.parametrize(
    "quick", [True, pytest.param(False, marks=pytest.mark.slow)], ids=["smoke", "as written"]
)
MODELS = r"HuggingFaceTB/[\w-]+|Qwen/Qwen3-8B"
NOT_RUN_HERE = {
    r"run_all.sh test|run_all.sh lab": "these tests are the one, and test_pages.py starts the other",
    r"run_all.sh bench": "the benchmarks need an idle machine and the benchmarks' files",
    r"conda |CONDA_PREFIX": "it needs conda",
    r"run_all.sh (publish|figures)": "they write to the checkout, so other tests run them on copies",
    r"--profile (paper|gpu)": "they need GPUs, so tests/rehearsal runs them on stand-ins",
}
NOT_AS_WRITTEN = r"--profile small(?! --set)|--data"  # the benchmarks' files are not at hand


def blocks(page, language):
    """Return each code block, with the name under which the text before it says to save it."""
    pattern = rf"(?:Save \w+ as `([\w.]+)`:\n\n)?```{language}\n(.*?)```"
    return re.findall(pattern, page.read_text(), re.DOTALL)


def commands():
    found = {}
    for page in PAGES:
        lines = [line for _, block in blocks(page, "sh") for line in block.replace("\\\n", "").splitlines()]
        for line in [*lines, *re.findall(r"`(\./run_all\.sh[^`]*)`", page.read_text())]:
            found |= dict.fromkeys(" ".join(part.split()) for part in line.partition("  #")[0].split(" && "))
    return [line for line in found if not any(re.search(pattern, line) for pattern in NOT_RUN_HERE)]


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    """The files that the docs speak of."""
    folder, examples = tmp_path_factory.mktemp("files"), home() / "data" / "examples"
    shutil.copytree(examples, folder, dirs_exist_ok=True)
    documents = [json.dumps({"title": each.title, "text": each.text}) for each in read_corpus(examples / "docs")]
    (folder / "docs.jsonl").write_text("\n".join(documents))
    KnowledgeBase.build(read_corpus(folder / "docs"), folder / "kb")
    (folder / "notebooks").symlink_to(home() / "notebooks")
    (folder / "benchmarks").mkdir()
    (folder / "data").mkdir()
    (folder / "data" / "examples").symlink_to(examples)
    for page in PAGES:
        for name, code in blocks(page, "(?:python|json)"):
            if name:
                (folder / name).write_text(code)
    (folder / "mine.yaml").write_text(blocks(home() / "docs" / "running.md", "yaml")[0][1])
    return folder


@pytest.fixture
def at_work(written, smoke, tiny_model, tmp_path_factory, monkeypatch, quick):
    """Work in a folder of those files, where each default run has a store that the tests share."""
    monkeypatch.chdir(written)
    monkeypatch.setattr("factlab.run.home", lambda: written)
    monkeypatch.setenv("XDG_CACHE_HOME", str(written / ".cache"))
    run = Run("smoke" if quick else "world")
    if not run.out.exists():
        run.record({"earlier": run.scores("base", "set", [{"id": 1, "correct": 1}])})
        if quick:
            run.store.root.symlink_to(smoke.store.root)
    return run


@BOTH_WAYS
@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name)
def test_python_examples(page, quick, at_work, tiny_model):
    names = {"__name__": "__main__"}
    for _, code in blocks(page, "python"):
        if quick:
            code = re.sub(MODELS, tiny_model.path, re.sub(r'(?<=["/])(small|world)"', 'smoke"', code))
            code = code.replace("[-1, 0, 1]", "[0, 1]").replace("kb=kb)", "kb=kb, **SMOKE)")
            names["SMOKE"] = {
                "prompts": at_work.profile.prompts,
                "settings": at_work.profile.checkrlm.loop.changed(k=1),
            }
        if "list_results" in code:
            knowrl_results(at_work)
        exec(code.replace("Qwen/Qwen3-8B", "HuggingFaceTB/SmolLM2-360M-Instruct"), names)  # 8B needs a GPU
        if trainer := names.pop("trainer", None):
            logged = trainer.state.log_history[0]
            assert logged["reward"] == pytest.approx(logged["terms/total"], abs=1e-5)


def knowrl_results(run):
    from factlab.methods import knowrl

    run.record({"knowrl": knowrl.evaluate(run, {"base": run.base_model})})


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "yaml")], ids=lambda page: page.name)
def test_profiles(page, tmp_path):
    for _, text in blocks(page, "yaml"):
        (tmp_path / "mine.yaml").write_text(
            text if "extends" in read_mapping(text, page.name) else f"extends: small\n{text}"
        )
        assert load_profile(tmp_path / "mine.yaml").model_dump(exclude="name") != load_profile("small").model_dump(
            exclude="name"
        )


def on_smoke(line):
    """Turn a command to the smoke profile. If it names no notebook it runs one, since test_notebooks.py runs all."""
    if "own.questions" in line:
        return "./run_all.sh 11"  # on the world's own files, since its model reads no others
    line = re.sub(r"--profile \S+|-p profile \S+", "", line).replace("runs/world ", "runs/smoke ").replace("-1,", "")
    if line.startswith("./run_all.sh") and not re.search(r" \d\d\b|audit|results|compare|--version", line):
        line += " 01"
    return line


@BOTH_WAYS
@pytest.mark.parametrize("line", commands())
def test_commands(line, quick, at_work, capsys):
    if not quick and re.search(NOT_AS_WRITTEN, line):
        pytest.skip("it needs the benchmarks' files")
    out = str(at_work.out)
    line = (
        re.sub(r"--data \S+", "--data benchmarks", line)
        .replace(r"NAME\|FILE", "smoke")
        .replace("DIR DIR", f"{out} {out}")
    )
    line = line.replace("--out DIR", "--out elsewhere").replace("--store DIR", "--store shared")
    program, *arguments = shlex.split(on_smoke(line + " ") if quick else line)
    if program == "papermill":
        arguments += ["-p", "out", out, *(["-p", "profile", "smoke"] if quick else [])]
        subprocess.run([sys.executable, "-m", "papermill", *arguments], check=True, capture_output=True)
        return
    assert program == "./run_all.sh"
    if arguments[:1] in (["results"], ["compare"]):
        knowrl_results(at_work)
    elif quick:
        arguments += ["--profile", "smoke"]
    try:
        main(arguments)
    except SystemExit as ending:
        assert ending.code == 0
    assert capsys.readouterr().out
    if arguments[:1] == ["audit"] and "--out" in arguments:
        report = Path(arguments[arguments.index("--out") + 1])
        verdicts = set(pd.read_csv(report / "claims.csv").verdict)
        assert "unreadable" in verdicts if quick else {"supported", "refuted"} <= verdicts
        assert "<mark class=" in (report / "report.html").read_text("utf-8")
    if "--sweep" in line:
        assert pd.read_csv(at_work.out / "sweep.csv")["knowrl.reward.refusal"].nunique() >= 2
        assert (at_work.out / "figures" / "sweep.png").exists()
    if "declining.py" in line:
        assert "declining" in set(pd.read_csv(at_work.out / "summary.csv").paper)
        assert (at_work.out / "figures" / "declining.png").exists()
        assert "| declining |" in (at_work.out / "figures" / "tables" / "declining.md").read_text()
