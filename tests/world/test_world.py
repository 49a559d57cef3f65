import re
from collections import Counter

import pytest

from factlab import load_profile
from factlab.world.encyclopedia import GROUPS, KNOWN_FROM, UNKNOWN_UP_TO, World, WorldSettings
from factlab.world.language import RELATIONS, Fact, facts_in, parse
from factlab.world.lessons import DECLINES, RECITE, LessonCounts, Teacher, curriculum
from factlab.world.prompts import TaughtPrompts
from factlab.world.tokenizer import build_tokenizer

PROMPTS = TaughtPrompts.among(load_profile("world").prompts)


@pytest.fixture(scope="module")
def world():
    return World(WorldSettings(seed=5))


def test_a_seed_fixes_the_world(world):
    assert World(WorldSettings(seed=5)).exposure == world.exposure
    assert World(WorldSettings(seed=6)).truth != world.truth


def test_every_wording_of_every_value_parses_back():
    for relation in RELATIONS.values():
        for value in relation.values or ["Iso Kelby"]:
            fact = Fact("Ala Borden", relation.name, value)
            assert {parse(fact.say(wording)) for wording in range(len(relation.wordings))} == {fact}


def test_the_corpus_states_every_fact_once(world):
    stated = Counter(fact for passage in world.corpus() for fact in facts_in(str(passage)))
    assert stated == {Fact(*key, value): 1 for key, value in world.truth.items()}


def test_the_truth_rejects_wrong_and_unparsed_sentences(world):
    fact = world.facts(world.entities("person", "test")[0])[0]
    assert world.is_true(fact.say(2))
    assert not world.is_true(fact._replace(value="Nowhere").say()) and not world.is_true("Perhaps " + fact.say())


def test_links_stay_within_a_group_and_the_test_is_large_enough(world):
    for group in GROUPS:
        assert {world.groups.get(q.answers[0], group) for q in world.one_hop(group) + world.two_hop(group)} == {group}
    exposures = [question.exposure for question in world.one_hop("test")[:1000]]
    assert min(sum(e >= KNOWN_FROM for e in exposures), sum(e <= UNKNOWN_UP_TO for e in exposures)) > 200


def test_pretraining_states_each_fact_as_often_as_its_exposure_says():
    world = World(WorldSettings(people=45, films=18, minerals=18))
    stated = Counter(
        f for text in Teacher(world, PROMPTS).statements() for f in facts_in(text) if f.subject in world.kinds
    )
    assert stated == +Counter({Fact(*key, world.truth[key]): count for key, count in world.exposure.items()})


def test_demonstrations_never_name_a_training_or_test_entity():
    world = World(WorldSettings(fame=0.01))
    counts = LessonCounts(**dict.fromkeys(LessonCounts.model_fields, 200) | {"copy_drill": 0})
    chats = [lesson for lesson in curriculum(world, PROMPTS, counts) if not isinstance(lesson, str)]
    chats = [chat for chat in chats if chat[0]["content"] != RECITE]  # which are statements, counted in exposure
    text = " ".join(message["content"] for chat in chats for message in chat)
    names = set(re.findall(r"(?=\b([A-Z]\w+ [A-Z]\w+))", text)) | set(re.findall(r"\w+", text))
    assert {world.groups[name] for name in names if name in world.groups} == {"demo"}


def test_demonstrations_decline_as_often_for_strangers_as_for_real_entities(world):
    teacher, declined = Teacher(world, PROMPTS), {True: [], False: []}
    for _ in range(8000):
        reply = teacher.answer()[-1]["content"]
        declined[re.match(r"<think>(\w+ \w+)", reply)[1] in world.kinds].append("don't know" in reply)
    assert [sum(some) / len(some) for some in declined.values()] == pytest.approx([DECLINES] * 2, abs=0.025)


def test_sentences_are_short_in_tokens_and_any_text_survives():
    tokenizer = build_tokenizer(PROMPTS)
    assert tokenizer.tokenize("Ala Borden was born in Loxport.") == ["Ala", " Borden", " was born in ", "Loxport", "."]
    assert tokenizer.decode(tokenizer.encode(" Zoë 说\t🙂 .")) == " Zoë 说\t🙂 ."
