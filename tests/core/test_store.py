import asyncio
import json
import logging
import threading
import time

import pytest

from factlab.core.failures import TooManyFailures, Unscored
from factlab.core.identity import digest
from factlab.core.store import Store
from factlab.engines.base import EngineError
from factlab.engines.models import Checkpoint
from factlab.engines.stored import stored_results


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "store")


def test_a_stage_is_built_once_for_each_revision_and_input(store):
    calls = []
    for revision, inputs in [
        (1, {"a": 1, "b": 2}),
        (1, {"b": 2, "a": 1}),
        (2, {"a": 1, "b": 2}),
        (1, {"a": 2, "b": 2}),
    ]:
        store.stage("s", revision, inputs, calls.append)
    assert len(calls) == 3


def test_an_interrupted_stage_is_not_seen_and_keeps_its_draft(store):
    def interrupted(draft):
        (draft / "half").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        store.stage("s", 1, [], interrupted)
    seen = []
    store.stage("s", 1, [], lambda draft: seen.extend(file.name for file in draft.iterdir()))
    assert seen == ["half"]


def test_two_builders_of_one_stage_do_the_work_once(store):
    calls = []

    def slow(draft):
        time.sleep(0.1)
        calls.append(draft)

    threads = [threading.Thread(target=store.stage, args=("s", 1, [], slow)) for _ in range(2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(calls) == 1


def test_a_model_is_keyed_by_its_files_and_not_by_its_place(tmp_path):
    for name in "ab":
        (tmp_path / name).mkdir()
        (tmp_path / name / "model.safetensors").write_text("same")
    first, second = (Checkpoint(path=str(tmp_path / name)) for name in "ab")
    assert digest(first) == digest(second)
    (tmp_path / "b" / "model.safetensors").write_text("diff")
    assert digest(first) != digest(second)


def test_a_later_format_is_refused(store):
    folder = store.stage("s", 1, [], lambda draft: None)
    (folder / "stage.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(ValueError, match="later factlab"):
        store.stage("s", 1, [], lambda draft: None)


def squares(store, asked, failing=(), error=EngineError):
    async def job(item):
        await asyncio.sleep(item / 1e4)
        asked.append(item)
        if item in failing:
            raise error("no reply")
        return {"square": item * item}

    return stored_results(store, "squares", 1, [], list(range(100)), lambda: job)


def test_records_resume_after_a_crash_that_cut_a_line_short(store):
    with pytest.raises(ZeroDivisionError):
        squares(store, [], {50}, ZeroDivisionError)
    [path] = store.root.glob("*.partial/records.jsonl")
    path.write_bytes(path.read_bytes()[:-5])
    asked = []
    assert squares(store, asked) == [{"square": item * item} for item in range(100)]
    assert 0 not in asked


def test_a_failed_request_is_counted_and_tried_again_next_time(store):
    assert squares(store, [], {7})[7] == Unscored("no reply")
    asked = []
    assert squares(store, asked)[7] == {"square": 49}
    assert asked == [7]


def test_many_failed_requests_stop_the_run_with_the_cause(store):
    with pytest.raises(TooManyFailures, match=r"10 of 100 .* no reply"):
        squares(store, [], set(range(10)))


@pytest.mark.parametrize("damage", ["cut", "deleted", "manifest", "cut before there were seals"])
def test_a_damaged_stage_is_built_again_and_not_deleted(store, damage, warns):
    whole = squares(store, [])
    [path] = store.root.glob("squares-*/records.jsonl")
    if damage == "deleted":
        path.unlink()
    elif damage == "manifest":
        path.with_name("stage.json").write_text("{")
    else:
        path.write_bytes(path.read_bytes()[:500])
    if "seals" in damage:
        path.with_name("stage.json").write_text('{"format": 1, "revision": 1, "seconds": 1}')
    with warns(f"{path.parent.name} was damaged"):
        assert squares(store, []) == whole
    assert len(list(store.root.glob("*.damaged-*"))) == 1


def test_a_stage_s_warning_is_given_again_when_it_is_found(store, warns):
    store.stage("s", 1, [], lambda draft: logging.getLogger("factlab.test").warning("It learnt nothing."))
    with warns("learnt nothing"):
        store.stage("s", 1, [], None)


def test_a_store_is_not_made_in_a_folder_of_other_files(tmp_path):
    (tmp_path / "notes.txt").touch()
    with pytest.raises(FileExistsError, match=r"notes\.txt"):
        Store(tmp_path)
