import json

import pytest

from factlab import Passage, load_profile
from factlab.engines.base import Completion, Engine
from factlab.methods import CheckRLM
from factlab.methods.checkrlm import CheckRLMSettings

PROMPTS = load_profile("world").prompts
ANSWER = "\n\n\\boxed{Loxport}"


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
    assert reasoner.requests[3].prefill == "<think>\nONE\n\ntwo\n\nTHREE\n</think>"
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
    assert reasoner.requests[1].prefill == "<think>\nfixed\n</think>"


@pytest.mark.parametrize("method", ["direct", "rag", "checkrlm"])
def test_every_method_may_answer_after_its_thinking_is_cut_off(method):
    reasoner = Scripted(("on and on",), ANSWER)
    trace = solve(reasoner, Scripted("[]"), method)
    assert (trace.answer, trace.counts["cut_off"]) == ("Loxport", 1)
    assert ("passage 6" in reasoner.requests[0].prompt[0]["content"]) == (method == "rag")
