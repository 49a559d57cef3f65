"""Every command of the `gpu` and `paper` profiles runs to its tables, on stand-ins for models, data and servers."""

import pandas as pd
import pytest
from tests.rehearsal.commands import GPU, PAPER, SERVERS
from tests.rehearsal.stage import KEY, Stage

from factlab.archive import open_results

pytestmark = pytest.mark.slow
POLICIES = {"base", "knowrl", "klcf", "recrit", "combined", "checkrlm", "combined_checked"}


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    with Stage(tmp_path_factory.mktemp("rehearsal")) as stage:
        yield stage


@pytest.mark.parametrize("command", [*PAPER, GPU], ids=lambda command: command.name)
def test_a_command_runs_to_its_tables(command, stage):
    out = stage.folder / "runs" / command.name
    stage.perform(command, out)
    assert {key for key, server in stage.servers.items() if server.requests} == {SERVERS[n] for n in command.servers}
    assert all(KEY not in str(server.keys) for (_, port), server in stage.servers.items() if port)

    profile, tables, summary = command.profile, open_results(out).tables, pd.read_csv(out / "summary.csv")
    assert not summary[summary.metric.isin(["failed", "unscored", "win_unscored"])].value.any()
    for section in command.sections:
        method = profile.registered[section]
        expected = set(method.ablations) - left_out(profile)
        assert expected <= set(tables[method.name].method) and expected <= set(summary.method)
        CHECKS[section](profile, tables)


def left_out(profile):
    """Return the ablations that a profile's settings do not call for."""
    settings, names = profile.checkrlm, {"recrit_2options"}
    is_served = hasattr(settings.checker, "url")
    if not settings.dense:
        names |= {"checkrlm_dense"}
    if not is_served or not settings.dpo_checker:
        names |= {"checkrlm_before_dpo"}
    if is_served and not settings.dpo_checker:
        names |= {"checkrlm_dpo", "checkrlm_dpo_recognition", "checkrlm_dpo_correction"}
    return names


def has_signal(log):
    """Tell whether each seed's training had a group whose rewards differ."""
    return log.seed.nunique() == 3 and (log.groupby("seed").tied.min() < 1).all()


def check_checkrlm(profile, tables):
    scores = tables["checkrlm"].groupby("method")
    assert tables["checkrlm"].dataset.nunique() == len(profile.benchmarks.multi_hop)
    assert scores.seed.nunique()["checkrlm"] == 3 and scores.edits.sum()["checkrlm"] > 0
    if hasattr(profile.checkrlm.checker, "url"):  # whose script repairs every error
        assert scores.em.mean()["direct"] < scores.em.mean()["checkrlm"] == 1


def check_klcf(profile, tables):
    scores, log = tables["klcf"], tables["klcf_training"].query("method == 'klcf'")
    assert has_signal(log) and log.recall.max() > 0 and log.truth.between(0, 1, "neither").any()
    assert 0 < scores.precision.mean() < 1
    assert scores.query("method == 'plain_klcf'").model.iloc[0] == profile.klcf.plain_model.name
    if profile.name == "paper":
        assert log.general.max() > 0 and scores.query("method == 'klcf'").win_rate.notna().all()
        assert scores.query("method == 'sft_klcf'").model.iloc[0] == profile.klcf.distilled.name


def check_knowrl(profile, tables):
    log = tables["knowrl_training"].query("method == 'knowrl'")
    assert has_signal(log) and log.fact.max() > 0
    assert tables["knowrl_skills"].dataset.nunique() == len(profile.benchmarks.skills)


def check_recrit(profile, tables):
    assert has_signal(tables["recrit_training"].query("method == 'recrit'"))
    assert 0 < tables["recrit"].critic.mean() < 1


def check_head_to_head(profile, tables):
    filled = tables["all"].groupby("method")[["correct", "precision", "em"]].count()
    assert set(filled.index) == POLICIES and filled.all(axis=None)


CHECKS = {
    "checkrlm": check_checkrlm,
    "klcf": check_klcf,
    "knowrl": check_knowrl,
    "recrit": check_recrit,
    "combined": check_head_to_head,
}
