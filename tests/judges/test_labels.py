import json

import pytest

from factlab.judges.base import Answered, Check
from factlab.judges.labels import AtomicFacts, read_labels


def write(folder, name, rows):
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_text(rows if isinstance(rows, str) else "\n".join(map(json.dumps, rows)))


def test_parts_share_no_claim_and_do_not_depend_on_the_other_rows(tmp_path):
    name = "factcheck_bench/subtask3_claim_evidence_stance.jsonl"
    stances = ["completely-support", "partially-support", "refute", "irrelevant"]
    rows = [{"claim": f"Claim {n}.", "evidence": stance, "stance": stance} for n in range(200) for stance in stances]
    write(tmp_path, name, rows)
    fit, report = (read_labels(tmp_path, "factcheck_bench", part) for part in ("fit", "report"))
    fit_claims = {check.claim for check in fit["item"]}
    assert len(fit) + len(report) == 800
    assert 80 < len(fit_claims) < 120
    assert not fit_claims & {check.claim for check in report["item"]}
    assert list(fit["human"][:4]) == ["supported", "unknown", "refuted", "unknown"]
    assert list(read_labels(tmp_path, "factcheck_bench", "fit", limit=10)["id"]) == list(fit["id"][:10])

    write(tmp_path, name, rows[:399:-1])
    assert {check.claim for check in read_labels(tmp_path, "factcheck_bench", "fit")["item"]} < fit_claims


def test_wice_gives_a_claim_all_its_chunks(tmp_path):
    row = {"claim": "Ann won.", "label": "partially_supported", "meta": {"id": "t1"}}
    write(tmp_path, "wice/oracle_chunks_claim_test.jsonl", [{**row, "evidence": e} for e in (["A.", "B."], ["C."])])
    [(item, human)] = read_labels(tmp_path, "wice")[["item", "human"]].to_numpy()
    assert (item, human) == (Check("Ann won.", ("A. B.", "C.")), "unknown")


def test_answer_sets_drop_unjudged_rows_and_agree_on_a_question(tmp_path):
    judged = {"fid": True, "gpt35": False, "chatgpt": None, "gpt4": "nan", "newbing": None}
    row = {"question": "who won", "golden_answer": "Ann/Ann Lee"}
    row |= {f"judge_{system}": label for system, label in judged.items()} | {f"answer_{s}": s for s in judged}
    write(tmp_path, "evouna/NQ.json", json.dumps([{**row, "improper": False}, {**row, "improper": True}]))
    write(tmp_path, "nq_open/NQ-open.dev.jsonl", [{"question": "who won", "answer": ["Ann"]}])
    write(tmp_path, "nq301/NQ301_human.tsv", "id\tQuestion\tModel answer\tAcceptable?\n1\twho won\tNone\tNo\n")
    evouna, nq301 = read_labels(tmp_path, "evouna_nq"), read_labels(tmp_path, "nq301")
    assert list(evouna["human"]) == ["correct", "incorrect"]
    assert evouna["item"][0] == Answered("who won", ("Ann", "Ann Lee"), "fid")
    assert list(nq301["item"]) == [Answered("who won", ("Ann",), "None")]
    assert nq301["group"][0] == evouna["group"][0]


def test_factscore_keeps_false_facts_and_drops_unlabelled_replies(tmp_path):
    facts = [{"text": "Ann won.", "label": "S"}, {"text": "Ann flew.", "label": "NS"}]
    row = {"topic": "Ann", "output": "Ann won and flew."}
    for system in "ChatGPT", "InstructGPT", "PerplexityAI":
        annotations = [{"human-atomic-facts": facts}, {"human-atomic-facts": None}]
        write(
            tmp_path, f"factscore/{system}.jsonl", [{**row, "annotations": annotations}, {**row, "annotations": None}]
        )
    table = read_labels(tmp_path, "factscore")
    assert list(table["human"]) == [AtomicFacts("Ann", ["Ann won.", "Ann flew."])] * 3
    assert table["group"].nunique() == 1


def test_an_unknown_set_is_an_error_that_lists_the_known_ones(tmp_path):
    with pytest.raises(ValueError, match="wice"):
        read_labels(tmp_path, "wise")
