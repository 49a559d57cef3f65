import json
import random
from dataclasses import replace
from itertools import islice, product

import pytest

from factlab import KnowledgeBase, Passage, load_profile
from factlab.core.identity import digest
from factlab.core.words import words
from factlab.data.triples import RELATIONS, facts_in
from factlab.engines.base import Completion, EngineError
from factlab.engines.loop import wait
from factlab.judges.llm import LlmRanker, LlmSettings
from factlab.methods.checkrlm.checking import edit_size, is_usable, swaps_within_a_passage
from factlab.methods.checkrlm.clauses import ClauseClaims, clauses_in
from factlab.methods.checkrlm.evaluation import hop_fate
from factlab.methods.checkrlm.lessons import CheckerLessons
from factlab.methods.checkrlm.preferences import Candidates, judges_ranker
from factlab.methods.checkrlm.repairs import Repair, article_repairs
from factlab.methods.checkrlm.trace import Step, Trace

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
MANUAL = [
    Passage("pump", "Pump", "Clean the filter every 30 days. The seal is made of rubber, and the housing of steel."),
    Passage(
        "returns", "Returns", "- Send parcels to the depot in Ostend.\n- A refund takes 14 days; ask for a receipt."
    ),
    Passage("leave", "Leave", "Staff get 25 days a year. Requests go to the team's manager, who answers by email."),
]
SYLLABLES = ["dor", "fen", "gal", "lin", "mar", "ros", "vik"]
PEOPLES = ["British", "French", "Italian"]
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


def lessons_from(passages, folder, held_out=(), count=400):
    kb = KnowledgeBase.build(passages, folder)
    return list(islice(CheckerLessons(kb, load_profile("small").prompts, held_out, 0), count))


def encyclopedia():
    """Enough articles for their patterns to teach, each with three facts."""
    names = ["".join(parts) for parts in product(["Ba", "Ke", "Lo", "Mi", "Su", "Ta", "Vo"], SYLLABLES, SYLLABLES)]
    films = [
        Passage(name, name, f"{name} is a {1900 + at % 90} {PEOPLES[at % 3]} film directed by Ida {names[at - 1]}.")
        for at, name in enumerate(names)
    ]
    return [*ARTICLES, *films]


@pytest.mark.parametrize("corpus", [ARTICLES, [*MANUAL, ARTICLES[2]], encyclopedia()], ids=["few", "manual", "many"])
def test_lessons_repair_from_their_passages_and_leave_out_the_test(corpus, tmp_path):
    lessons = lessons_from(corpus, tmp_path, {"Red Hill"})
    assert "Red Hill" not in json.dumps(lessons) and "Reyl" not in json.dumps(lessons)
    repairs = [
        (*prompt[-1]["content"].split("\n\nText: "), reply)
        for prompt, reply in lessons
        if "Passages" in prompt[-1]["content"]
    ]
    changed = [(passages, set(words(reply)) - set(words(text))) for passages, text, reply in repairs if text != reply]
    assert 0.15 < len(changed) / len(repairs) < 0.7
    assert all(new <= set(words(passages)) for passages, new in changed)
    assert all(isinstance(json.loads(reply), list) for _, reply in lessons[7::8])
    for relation in RELATIONS.values():
        unseen = max(relation.wordings()[-1].replace("{v}", "{s}").split("{s}"), key=len)
        assert unseen not in json.dumps(lessons)


def test_the_lessons_of_an_encyclopedia_stay_those_behind_the_shipped_checker(tmp_path):
    assert digest(lessons_from(encyclopedia(), tmp_path)) == "c6af2461e0ba3eab"


def test_a_small_corpus_cannot_be_learnt_by_heart(tmp_path):
    shown = {prompt[-1]["content"].split("\n\nText: ")[0] for prompt, _ in lessons_from(MANUAL, tmp_path)[::8]}
    assert len(shown) > 40


def test_one_file_can_be_held_out_passage_by_passage(tmp_path):
    handbook = [replace(passage, title="Handbook") for passage in MANUAL]
    assert "Ostend" in json.dumps(lessons_from(handbook, tmp_path / "all"))
    assert "Ostend" not in json.dumps(lessons_from(handbook, tmp_path / "some", {"returns"}))


@pytest.mark.parametrize(
    ("corpus", "cause"),
    [(ARTICLES[2:3], "bears on a test question"), ([ARTICLES[2], Passage("", "Note", "It is so.")], "fewer than 5")],
)
def test_a_corpus_that_can_teach_nothing_is_refused_at_once(corpus, cause, tmp_path):
    kb = KnowledgeBase.build(corpus, tmp_path)
    with pytest.raises(ValueError, match=f"nothing to learn from.*{cause}.*warm_start to null"):
        CheckerLessons(kb, load_profile("small").prompts, {"Red Hill"}, 0)


def test_a_clause_is_cut_around_each_value():
    passage = Passage("", "Wren (bicycle)", "The Wren folds in 20 seconds, and **Marta Quenby** drew it (twice).")
    assert [(" ".join(before), value, " ".join(after)) for _, before, value, after in clauses_in(passage)] == [
        ("The Wren folds in", "20", "seconds"),
        ("The Wren folds in 20", "seconds", ""),
        ("", "Marta Quenby", "drew it"),
    ]


def test_a_claim_may_skip_the_value_that_stands_before_its_own():
    passage = Passage("", "Ilse Varga", "Ilse Varga was born in Graz in 1941.")
    claims, year = ClauseClaims([passage], random.Random(0)), list(clauses_in(passage))[-1]
    wordings = {claims.restated(year)[1] for _ in range(100)}
    assert {"Ilse Varga was born in 1941.", "Ilse Varga was born in Graz in 1941."} <= wordings


def test_lists_of_claims_teach_how_to_escape_a_quotation_mark(tmp_path):
    lists = [reply for _, reply in lessons_from(MANUAL, tmp_path)[7::8]]
    assert any('"' in claim for reply in lists for claim in json.loads(reply))


def test_any_scraps_of_text_give_lessons_or_the_plain_error(tmp_path):
    vocabulary = "{s} {} 7 1,000 3.5 Ida Crane the of is was born valve . , ; ( ) - | It its Łódź 東京 \n\n"
    scraps = vocabulary.split(" ")
    taught = 0
    for seed in range(25):
        rng = random.Random(seed)
        texts = ["a " + " ".join(rng.choices(scraps, k=rng.randint(1, 40))) for _ in range(rng.randint(1, 4))]
        corpus = [Passage(str(at), rng.choice(["", "{v}", "Ida"]), text) for at, text in enumerate(texts)]
        try:
            taught += len(lessons_from(corpus, tmp_path / str(seed), count=40)) == 40
        except ValueError as error:
            assert "nothing to learn from" in str(error)
    assert taught > 5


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
