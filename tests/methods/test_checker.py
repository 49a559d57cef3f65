import json
from itertools import islice

import pytest

from factlab import KnowledgeBase, Passage, load_profile
from factlab.data.repairs import Repair, article_repairs
from factlab.data.triples import RELATIONS, facts_in
from factlab.engines.base import Completion, EngineError
from factlab.engines.loop import wait
from factlab.experiments.checkrlm import hop_fate
from factlab.judges.llm import LlmRanker, LlmSettings
from factlab.methods.checker_lessons import CheckerLessons
from factlab.methods.checker_preferences import Candidates, judges_ranker
from factlab.methods.checking import edit_size, is_usable, swaps_within_a_passage
from factlab.methods.reasoning import Step, Trace

ARTICLES = [
    Passage(
        "1",
        "Ilse Varga (cellist)",
        "Ilse Varga (9 June 1941 – May 2, 2001) was a Hungarian actor. Born in Graz, she taught.",
    ),
    Passage("2", "Grey Sands", "Grey Sands is a 1931 British film directed by Lou H. Marsh and starring Ida Crane."),
    Passage("3", "Red Hill", "Red Hill is a 1950 French film directed by Tom Reyl."),
    Passage("4", "Nils Orla", "Nils Orla (born 3 May 1902) is a Norwegian painter, and the son of Otto Orla."),
]
CLAIM = "Grey Sands was directed by Tom Reyl."


@pytest.mark.parametrize(
    ("edit", "usable"),
    [
        (CLAIM, True),
        ("Grey Sands was directed by Lou Henry de la Marsh the Younger.", True),
        (CLAIM + " This is correct.", False),
        ("The passages do not say.", False),
        (CLAIM[:-1] + ", and" * 20, False),
    ],
)
def test_a_rambling_correction_is_not_used(edit, usable):
    assert is_usable(CLAIM, Completion(edit, [], [], "end", 0, 0)) == usable


def test_caution_doubts_only_a_swap_between_two_values_of_one_passage():
    evidence = ["Ilse Varga was born in Graz, Austria.", "Tom Reyl was born in Bath."]
    doubts = [
        swaps_within_a_passage(f"She is from {town}.", "She is from Austria.", evidence)
        for town in ("Graz", "Bath", "Austria")
    ]
    assert doubts == [True, False, False]


def test_edit_size_counts_words():
    assert [edit_size(CLAIM, text) for text in (CLAIM, CLAIM.replace("Tom Reyl", "Lou H. Marsh"))] == [0, 3]


def test_facts_are_found_in_an_article():
    assert {fact[1:] for fact in facts_in(ARTICLES[0])} == {
        ("date of birth", "9 June 1941"),
        ("date of death", "May 2, 2001"),
        ("country of citizenship", "Hungarian"),
        ("place of birth", "Graz"),
    }
    assert ("Grey Sands", "director", "Lou H. Marsh") in facts_in(ARTICLES[1])


@pytest.mark.parametrize(
    ("text", "relation", "value"),
    [
        ("He was the son of Otto I the Red, Duke of Orla, and died young.", "father", "Otto I the Red, Duke of Orla"),
        ("She was a daughter of Otto Orla, a baker.", "father", "Otto Orla"),
        ("He was born in St. Anne, Ohio, in 1902.", "place of birth", "St. Anne, Ohio"),
        ("Born in Graz, Orla studied law.", "place of birth", "Graz"),
    ],
)
def test_a_name_is_taken_whole(text, relation, value):
    assert ("Nils Orla", relation, value) in facts_in(Passage("", "Nils Orla", text))


def test_a_repair_may_keep_a_word_that_the_wrong_value_shares_with_the_claim():
    claim = Repair("swapped", "Nils", "Nils is a child of Hugh of Bath.", "Otto", "Hugh of Bath")
    assert claim.is_met_by("Nils is a child of Otto.") and not claim.is_met_by("Nils is a child of Otto of Bath.")


def test_lessons_repair_from_their_passages_and_leave_out_the_test(tmp_path):
    kb = KnowledgeBase.build(ARTICLES, tmp_path)
    lessons = list(islice(CheckerLessons(kb, load_profile("small").prompts, {"Red Hill"}, 0), 800))
    assert "Red Hill" not in json.dumps(lessons) and "Reyl" not in json.dumps(lessons)
    repairs = [
        (*prompt[-1]["content"].split("\n\nText: "), reply)
        for prompt, reply in lessons
        if "Passages" in prompt[-1]["content"]
    ]
    changed = [(passages, set(reply.split()) - set(text.split())) for passages, text, reply in repairs if text != reply]
    assert 0.15 < len(changed) / len(repairs) < 0.7
    assert all(word.strip(".,()") in passages for passages, new in changed for word in new)
    for relation in RELATIONS.values():
        unseen = max(relation.wordings()[-1].replace("{v}", "{s}").split("{s}"), key=len)
        assert unseen not in json.dumps(lessons)


def test_the_checker_s_test_has_each_kind_of_claim():
    hops = [
        ("Grey Sands", "director", "Lou H. Marsh"),
        ("Red Hill", "director", "Tom Reyl"),
        ("Red Hill", "composer", "Unstated"),
    ]
    claims = article_repairs(hops, ARTICLES)
    assert [claim.kind for claim in claims] == [
        "right",
        "swapped",
        "right-new-wording",
        "swapped-new-wording",
        "negated",
    ] * 2
    assert claims[1].is_met_by(claims[0].text) and not any(
        claim.is_met_by(claim.text) for claim in claims if claim.error
    )
    films = [(f"Film {number}", "director", f"Name{number}") for number in range(40)]
    articles = [Passage("", film, f"It was directed by {name}.") for film, _, name in films]
    assert not any(" was directed by " in claim.text for claim in article_repairs(films, articles))
    date = Repair("swapped", "Ilse Varga", "", "9 June 1941", "9 May 1950")
    assert date.is_met_by("Born June 9, 1941.") and not date.is_met_by("Born 9 June 1941 or 1950.")


def test_judges_prefer_the_least_edit_that_is_supported(judges):
    unit, right = "Ala Borden was born in Rudford.", "Ala Borden was born in Loxport."
    replies = [unit, f"{right} Ala Borden played the harp.", right, "Ala Borden comes from Loxport."]
    evidence = [f"{right} Ala Borden played the harp."]
    assert wait(judges_ranker(judges)(Candidates("correction", [], unit, evidence, replies))) == (2, 3)
    assert wait(judges_ranker(judges)(Candidates("recognition", [], unit, [], ["[]", json.dumps([unit]), "no"]))) == (
        1,
        2,
    )


@pytest.mark.parametrize(
    ("reply", "ranks"), [('{"best": 1, "worst": 0}', (1, 0)), ("{}", None), ('{"best": 7, "worst": 0}', None)]
)
def test_an_annotator_ranks(server, reply, ranks):
    server.reply = lambda request: reply
    assert wait(LlmRanker(LlmSettings(model={"url": server.url, "model": "m"})).rank([], ["a", "b"])) == ranks


def test_an_annotator_that_fails_gives_no_pair(server):
    server.reply = lambda request: (500, "{}")
    with pytest.raises(EngineError):
        wait(LlmRanker(LlmSettings(model={"url": server.url, "model": "m", "retries": 0})).rank([], ["a", "b"]))


def test_the_fate_of_a_hop():
    steps = [
        Step("Hmm.", "Hmm."),
        Step(CLAIM, "Grey Sands was directed by Lou Marsh."),
        Step("Lou Marsh died in Bath.", "Lou Marsh died in Oslo."),
    ]
    hops = [
        ("Grey Sands", "", "Lou Marsh"),
        ("Lou Marsh", "", "Bath"),
        ("Lou Marsh", "", "Rome"),
        ("Ida Crane", "", "Oslo"),
    ]
    assert [hop_fate(hop, steps) for hop in hops] == [("fixed", 2), ("damaged", 3), ("missed", 3), ("not reached", 0)]


def test_a_trace_shows_its_edit_and_keeps_text_as_text():
    html = Trace(
        "<script>?", 0, [Step("in Bath <b>", "in Oslo <b>", ["$x$"], ["1"], ["<img>"])], answer="<i>"
    )._repr_html_()
    assert ">Bath</del>" in html and ">Oslo</ins>" in html
    assert not any(raw in html for raw in ("<script", "<img", "<i>", "$x$")) and html.count("<b>") == 1
