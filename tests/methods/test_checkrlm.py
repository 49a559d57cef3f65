import json
from dataclasses import replace
from pathlib import Path

import pytest
from transformers import LlamaConfig

from factlab import KnowledgeBase, Passage, Run, load_judges, load_profile, read_corpus
from factlab.core.paths import bundled
from factlab.engines.base import Completion, Engine
from factlab.engines.loop import wait
from factlab.methods import CheckRLM
from factlab.methods.checkrlm import CheckRLMSettings, starting_checker
from factlab.methods.checkrlm.defaults import default_prompts, is_small, model_of
from factlab.methods.checkrlm.preferences import pairs_of

PROMPTS = load_profile("world").prompts
ANSWER = "Loxport}"


class Scripted(Engine):
    """Replies in order, and honours stop strings. A tuple is a text that was cut off."""

    def __init__(self, *replies):
        self.replies, self.requests = iter(replies), []

    async def generate(self, request):
        self.requests.append(request)
        text = next(self.replies)
        if isinstance(text, tuple):
            return Completion(text[0], [], [], "length", 10, request.sampling.max_tokens)
        stop = next((stop for stop in request.stop if stop in text), None)
        return Completion(text.partition(stop)[0] if stop else text, [], [], "stop" if stop else "end", 10, 1)


class Shelf:
    """The query "135" finds the passages d1, d3 and d5."""

    def __init__(self):
        self.queries = []

    def search(self, queries, k):
        self.queries += queries
        return [[Passage(f"d{n}", "", f"passage {n}") for n in query] for query in queries]


def solve(reasoner, checker, method="checkrlm", **settings):
    return CheckRLM(reasoner, checker, Shelf(), PROMPTS, CheckRLMSettings(**settings)).answer(["167"], method)[0]


def test_three_units_with_two_none_and_one_claims():
    reasoner = Scripted("one\n\n", "two\n\n", "three\n</think>\n\n", ANSWER)
    checker = Scripted('["123", "345"]', "ONE\n", "[]", '["8"]', "THREE")
    trace = solve(reasoner, checker)
    counts = [trace.counts[name] for name in ("reasoner_calls", "recognition_calls", "correction_calls", "retrievals")]
    assert counts == [4, 3, 2, 4]
    assert trace.steps[0].passages == ["d1", "d2", "d3", "d4", "d5", "d6", "d7"]
    assert reasoner.requests[1].prefill == "<think>\nONE\n\n"
    assert reasoner.requests[3].prefill == "<think>\nONE\n\ntwo\n\nTHREE\n</think>\n\n\\boxed{"
    assert trace.answer == "Loxport"
    assert "passage" not in json.dumps([request.prompt for request in reasoner.requests])
    assert "ONE" not in json.dumps(checker.requests[3].prompt)  # the checker never sees earlier units


def test_the_cap_closes_the_thinking():
    trace = solve(Scripted(*["more\n\n"] * 10, ANSWER), Scripted(*['["1"]', "more"] * 10))
    assert (len(trace.steps), trace.counts["checker_calls"], trace.counts["reasoner_calls"]) == (10, 20, 11)
    assert (trace.counts["capped"], trace.counts["retrievals"]) == (1, 2)


def test_past_the_cap_it_may_go_on_unchecked():
    trace = solve(Scripted("a\n\n", "b\n\nc\n</think>", ANSWER), Scripted("[]"), max_checks=1, on_cap="continue")
    assert trace.thinking == "a\n\nb\n\nc"


@pytest.mark.parametrize(("listing", "failures"), [("[]", 0), ('[""]', 0), ("none", 1)])
def test_a_unit_without_claims_stands(listing, failures):
    trace = solve(Scripted("one</think>", ANSWER), Scripted(listing))
    assert (trace.thinking, trace.counts["correction_calls"], trace.counts["parse_failures"]) == ("one", 0, failures)


@pytest.mark.parametrize("edit", [" \n", ("cut off",), "<think>hm</think>fixed"])
def test_a_bad_correction_is_rejected(edit):
    trace = solve(Scripted("one</think>", ANSWER), Scripted('["1"]', edit))
    assert (trace.thinking, trace.counts["rejections"]) == ("one", 1)


def test_overflowing_evidence_loses_its_lowest_ranks():
    trace = solve(Scripted("one</think>", ANSWER), Scripted('["234"]', "one"), evidence_words=8)
    assert trace.steps[0].passages == ["d2", "d3", "d1", "d6"]


def test_the_post_check_corrects_the_whole_block_once_even_with_no_claims():
    reasoner = Scripted("one\n\ntwo\n</think>", ANSWER)
    trace = solve(reasoner, Scripted("[]", "fixed"), "post_check")
    assert (trace.steps[0].original, trace.steps[0].passages) == ("one\n\ntwo", ["d1", "d6", "d7"])
    assert reasoner.requests[1].prefill == "<think>\nfixed\n</think>\n\n\\boxed{"


@pytest.mark.parametrize("method", ["direct", "rag", "checkrlm"])
def test_every_method_may_answer_after_its_thinking_is_cut_off(method):
    reasoner = Scripted(("on and on",), ANSWER)
    trace = solve(reasoner, Scripted("[]"), method)
    assert (trace.answer, trace.counts["cut_off"]) == ("Loxport", 1)
    assert ("passage 6" in reasoner.requests[0].prompt[0]["content"]) == (method == "rag")


@pytest.mark.parametrize(
    ("ending", "answer"),
    [("Bath}. So \\boxed{Leeds}", "Bath"), ("Bath\nwhich is", "Bath"), ("\\frac{1}{2}}", "\\frac{1}{2}"), ("}", "")],
)
def test_the_answer_is_what_fills_the_box_that_was_opened(ending, answer):
    assert solve(Scripted("one</think>", ending), None, "direct").answer == answer


def test_only_a_claim_list_is_held_to_a_schema():
    checker = Scripted('["1"]', "one")
    solve(Scripted("one</think>", ANSWER), checker)
    assert [request.schema for request in checker.requests] == [{"type": "array", "items": {"type": "string"}}, None]


class Almanac:
    def search(self, queries, k):
        return [[Passage("a", "", "Ala Borden was born in Loxport. Ala Borden worked as a baker.")] for _ in queries]


@pytest.mark.parametrize(
    ("edit", "town", "rejections"), [("Loxport", "Loxport", 0), ("Wexmere", "Dunford", 1), ("Dunford", "Dunford", 0)]
)
def test_the_gate_corrects_only_the_unsupported_and_keeps_only_a_supported_edit(edit, town, rejections):
    paragraph = "Who is she? Ala Borden was born in {}. Ala Borden worked as a baker."
    reasoner = Scripted(paragraph.format("Dunford") + "</think>", ANSWER)
    checker = Scripted(f"Ala Borden was born in {edit}.")
    solver = CheckRLM(reasoner, checker, Almanac(), PROMPTS, judges=load_judges("world"))
    [trace] = solver.answer(["Where?"], "checkrlm_gated")
    assert (trace.thinking, trace.counts["rejections"]) == (paragraph.format(town), rejections)
    [asked] = checker.requests
    assert asked.prompt[-1]["content"].endswith("\nAla Borden was born in Dunford.")


def test_the_gate_works_with_a_verifier_on_a_server(server):
    server.reply = lambda request: "refuted" if "Dunford" in request["messages"][-1]["content"] else "supported"
    verifier = {"kind": "llm", "model": {"url": server.url, "model": "m"}}
    reasoner, edit = Scripted("Ala Borden was born in Dunford.</think>", ANSWER), "Ala Borden was born in Loxport."
    judges = load_judges("world", {"judges.verifier": verifier}, cache=False)
    [trace] = CheckRLM(reasoner, Scripted(edit), Almanac(), PROMPTS, judges=judges).answer(["Where?"], "checkrlm_gated")
    assert trace.thinking == edit and len(server.requests) == 2


def test_a_trace_prints_as_plain_text():
    trace = solve(Scripted("one \x1b[2J</think>", ANSWER), Scripted('["1"]', "ONE"), k=1)
    lines = [" ".join(line.split()) for line in str(trace).splitlines()]
    assert lines[:4] == ["Question: 167", "Step 1: one [2J", "claim: 1", "evidence: passage 1"]
    assert lines[-2:] == ["corrected: ONE", "Answer: Loxport"]


def test_a_small_model_gets_examples_and_the_shipped_checker_its_own_prompts(tiny_model, tmp_path):
    LlamaConfig().save_pretrained(tmp_path)  # of 7 billion weights
    small, paper = (load_profile(name).prompts for name in ("small", "paper"))
    large, shipped = model_of(str(tmp_path)), model_of("shipped")
    assert is_small(tiny_model) and not is_small(large) and not is_small(Scripted())
    assert (default_prompts(large, large), default_prompts(tiny_model, shipped)) == (paper, small)
    mixed = default_prompts(large, shipped)
    assert (mixed.reason, mixed.correct) == (paper.reason, small.correct)


def test_settings_name_the_shipped_checker_and_do_not_train_it_again(tmp_path):
    run = Run("small", {"checkrlm.questions": 3}, out=tmp_path)
    assert run.profile.model_dump(mode="json")["checkrlm"]["checker"] == "shipped"
    [adapter] = starting_checker(run.changed({"seed": 2})).adapters
    assert Path(adapter, "adapter_model.safetensors").is_file()


@pytest.mark.slow
@pytest.mark.parametrize("method", ["checkrlm", "checkrlm_gated"])
def test_the_defaults_repair_both_hops_of_the_example(method, tmp_path):
    kb = KnowledgeBase.build(read_corpus(bundled() / "data/examples/docs"), tmp_path)
    solver = CheckRLM("HuggingFaceTB/SmolLM2-360M-Instruct", kb=kb)
    question = ["Where was the teacher of Ilse Varga born?"]
    assert solver.answer(question, method)[0].answer == "Bath" != solver.answer(question, "direct")[0].answer


def test_react_searches_until_it_answers():
    reasoner = Scripted("First.\nSearch: 2\nignored", "So.\n\\boxed{Loxport}")
    trace = solve(reasoner, None, "react")
    assert (trace.answer, trace.steps[0].passages) == ("Loxport", ["d2"])
    assert [turn["content"] for turn in reasoner.requests[1].prompt[1:]] == [
        "First.\nSearch: 2",
        "Passages:\npassage 2",
    ]


def test_search_o1_puts_a_digest_in_the_chain_and_not_the_passages():
    reasoner = Scripted("<search>3</search>made up", "It is three.", "\n</think>", ANSWER)
    assert solve(reasoner, None, "search_o1").thinking == "<search>3</search><result>It is three.</result>"
    assert "passage 3" in reasoner.requests[1].prompt[0]["content"]


def test_rat_revises_each_prefix_of_its_draft():
    trace = solve(Scripted("a\n\nb</think>", "A", "A\n\nB", ANSWER), None, "rat")
    assert ([step.original for step in trace.steps], trace.thinking) == (["a", "A\n\nb"], "A\n\nB")


class Unsure(Scripted):
    """Each character is a token, and it is unsure of the digit 9."""

    async def generate(self, request):
        said = await super().generate(request)
        odds = {"True": float("passage 6" in str(request.prompt))} if request.choices else {}
        return replace(
            said, token_ids=list(said.text.encode()), logprobs=[-5.0 * (c == "9") for c in said.text], odds=odds
        )

    def decode(self, tokens):
        return bytes(tokens).decode()


def test_flare_searches_only_when_unsure_and_without_the_unsure_tokens():
    reasoner = Unsure("12\n\n", "39\n\n", "34</think>", ANSWER)
    trace = solve(reasoner, None, "flare")
    assert ([step.claims for step in trace.steps], trace.thinking) == ([["3"]], "12\n\n34")


def test_the_self_rag_imitation_keeps_the_supported_continuation():
    reasoner = Unsure("one</think>", "True", "six</think>", "True", "seven</think>", "True", ANSWER)
    assert solve(reasoner, None, "self_rag_imitation").thinking == "six"


def test_the_summary_ablation_adds_a_digest():
    assert (
        solve(Scripted("one</think>", ANSWER), Scripted('["1"]', "ONE", "More."), summary=True).thinking == "ONE More."
    )


def test_preference_pairs_put_only_the_best_correction_in_the_chain():
    reasoner, checker = Scripted("one\n\n", "two</think>"), Scripted('["1"]', '["1"]', "one", "ONE", "[]", "none")

    async def last_is_best(candidates):
        return (1, 0) if candidates.task == "correction" else None

    inquiry = CheckRLM(reasoner, checker, Shelf(), PROMPTS).inquiry("167")
    pairs = wait(pairs_of(inquiry, last_is_best, ((0.5, 1), (1, 1))))
    assert [(task, *pair) for task, _, *pair in pairs] == [("correction", "ONE", "one")]
    assert reasoner.requests[1].prefill == "<think>\nONE\n\n" and checker.requests[0].seed != checker.requests[1].seed


def test_it_is_usable_with_a_folder_and_a_corpus(tiny_model, kb):
    [trace] = CheckRLM(tiny_model.path, kb=kb, prompts=PROMPTS).answer(["Where was Ala Borden born?"])
    assert trace.counts["reasoner_calls"] >= 2 and trace.steps
