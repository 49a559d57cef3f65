import json
import random
import re
from pathlib import Path

import pytest

from factlab import load_judges
from factlab.core.words import content_words
from factlab.judges.facts import BASE_MODEL, TrainedExtractor, TrainedExtractorSettings
from factlab.judges.grounding import can_be_cut, covers, grounded

STATEMENT = "Ilse Varga was a Kelvaran architect who joined the Tarnwick firm Orla Works in 1964."
FACTS = ["Ilse Varga was Kelvaran.", "Ilse Varga was an architect.", "Ilse Varga joined Orla Works in 1964."]
FIRM = "Orla Works is a Tarnwick firm."


class Scripted(TrainedExtractor):
    """Writes the given lines, and finds all but the `doubted` entailed."""

    def __init__(self, lines, doubted=()):
        super().__init__(TrainedExtractorSettings())
        self.lines, self.doubted, self.asked = lines, doubted, []

    def drafts(self, statements):
        self.asked += statements
        return dict.fromkeys(statements, self.lines)

    def entailment(self, pairs):
        return [0.9 if fact in self.doubted else 1 for _, fact in pairs]


@pytest.mark.parametrize(
    "line",
    [
        "Ilse Varga was a painter.",
        "Ilse Varga joined in 1965.",
        "Ilse Varga joined in -1964.",
        "Ilse Varga did not join Orla Works.",
        "Ilse Orla was an architect.",
        "Ilse Varga joined Orla.",
        "Ilse Varga joined Tarnwick.",
        "Ilse Varga is an architect.",
        "The firm is Orla Works.",
        "It was in 1964.",
        " ",
        FACTS[0],
    ],
)
def test_a_line_that_adds_cuts_a_name_leans_or_repeats_is_dropped(line):
    assert grounded([*FACTS, line], STATEMENT) == FACTS


def test_a_statement_that_the_model_repeats_is_not_cut():
    assert (
        grounded(
            ["The ferry sails from Bergen.", "The ferry sails from Bergen to Oslo."],
            "The ferry sails from Bergen to Oslo.",
        )
        == []
    )


@pytest.mark.parametrize(
    ("statement", "facts"),
    [
        (STATEMENT, FACTS),
        ("Ilse Varga measured -7 degrees.", ["Ilse Varga measured 7 degrees."]),
        ("Ilse Varga wrote C++.", ["Ilse Varga wrote C."]),
        ("Ilse Varga owns 5% of it.", ["Ilse Varga owns 5 of it."]),
        ("So it is.", []),
    ],
)
def test_no_share_of_words_makes_up_for_a_name_or_a_figure(statement, facts):
    assert covers([*facts, statement], statement, 1) and not covers(facts, statement, 0)


def test_coverage_is_a_share_of_the_content_words():
    statement, facts = "However, Varga paints tall green houses.", ["Varga paints houses.", "Varga paints tall houses."]
    assert covers(facts, statement, 0.8) and not covers(facts, statement, 0.81)


@pytest.mark.parametrize(
    "statement",
    [
        "Critics wrongly claimed that Varga built the bridge and the tower.",
        "Varga never went to Lisbon and saw the castle.",
        "Varga didn’t paint and draw.",
        "If Varga wins, Orla leaves and Holt stays.",
        "Varga was born in Oslo or Bergen.",
        "Varga may be a painter and a poet.",
        "Varga paints" + " and paints" * 50 + ".",
    ],
)
def test_a_qualified_or_long_statement_stays_whole(statement):
    extractor = Scripted(["Varga built the bridge.", "Varga saw the castle."])
    assert extractor([statement]) == [[statement]] and not extractor.asked


def test_the_month_of_may_is_no_hedge():
    assert can_be_cut("Varga was born in May 1931.")


def test_the_statement_stays_only_if_its_facts_leave_something_out():
    assert Scripted([*FACTS, FIRM])([STATEMENT]) == [[*FACTS, FIRM]]
    assert Scripted([*FACTS, FIRM], doubted=[FIRM])([STATEMENT]) == [[*FACTS, STATEMENT]]
    assert Scripted([])([STATEMENT]) == [[STATEMENT]]


def test_each_statement_is_cut_once_and_its_facts_keep_its_context():
    extractor = Scripted(["It is long.", "It is red."])
    _, claims = extractor(["Orla built a dam. It is long and red.", "Varga built a bridge. It is long and red."])
    assert extractor.asked.count("It is long and red.") == 1
    assert claims[1:] == [f"It is {word}.\nContext: Varga built a bridge." for word in ("long", "red")]


def test_whatever_the_model_writes_no_name_or_figure_is_added_or_lost():
    rng, pool = random.Random(0), [*STATEMENT.rstrip(".").split(), "Oslo", "1999", "not", "painter"]
    cut = 0
    for _ in range(300):
        lines = [" ".join(rng.choices(pool, k=rng.randint(1, 5))) + "." for _ in range(rng.randint(0, 8))]
        [claims] = Scripted([*rng.sample([*FACTS, FIRM], rng.randint(0, 4)), *lines])([STATEMENT])
        said = content_words(" ".join(claims))
        assert content_words("Ilse Varga Kelvaran Tarnwick Orla Works 1964") <= said <= content_words(STATEMENT)
        cut += STATEMENT not in claims
    assert cut > 30


def test_the_identity_follows_the_adapter_s_weights(tmp_path):
    extractor = TrainedExtractor(TrainedExtractorSettings(model={"path": BASE_MODEL, "adapters": [str(tmp_path)]}))
    identities = set()
    for weights in b"first", b"second":
        (tmp_path / "adapter_model.safetensors").write_bytes(weights)
        identities.add(extractor.identity)
    assert len(identities) == 2


def test_the_shipped_adapter_is_for_the_base_model_and_names_no_folder():
    [folder] = map(Path, TrainedExtractorSettings().checkpoint.adapters)
    assert {file.name for file in folder.iterdir()} == {"adapter_config.json", "adapter_model.safetensors"}
    configuration = (folder / "adapter_config.json").read_text()
    assert json.loads(configuration)["base_model_name_or_path"] == BASE_MODEL and '"/' not in configuration


@pytest.mark.slow
def test_the_real_models_cut_a_biography():
    judges = load_judges("small", {"judges.extractor": {"kind": "trained"}}, cache=False)
    denial = "Critics wrongly claimed that Ilse Varga built the bridge and the tower."
    facts, denied = judges.extract(["Ilse Varga is an architect and a poet. She was born in Bergen in 1931.", denial])
    for word in "architect", "poet", "Bergen", "1931":
        assert any(re.fullmatch(rf"Ilse Varga (is an?|was born in) {word}\.", fact) for fact in facts)
    assert denied == [denial]
