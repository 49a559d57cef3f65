"""What a reader may ask of the world: its entities, its forms of question and statement, and a check of one's own."""

import pandas as pd

from factlab.core.records import Question
from factlab.core.settings import nearest
from factlab.core.words import normalise
from factlab.data.long_prompts import biography
from factlab.world.encyclopedia import GROUPS, World
from factlab.world.language import OPTIONS, RELATIONS


def entities(world: World) -> pd.DataFrame:
    """List every entity, with its group and how often pretraining mentions it."""
    rows = {name: (kind, world.groups[name], world.mentions(name)) for name, kind in world.kinds.items()}
    return pd.DataFrame.from_dict(rows, orient="index", columns=["kind", "group", "mentions"])


def forms() -> pd.DataFrame:
    """List each relation's question, and the ways of stating its answer."""
    rows = {
        (relation.kind, name): (
            relation.question.format("X"),
            " ".join(f"X {wording} Y." for wording in relation.wordings),
            relation.values[0] if relation.values else "a person",
        )
        for name, relation in RELATIONS.items()
    }
    index = pd.MultiIndex.from_tuples(rows, names=["X is a", "relation"])
    return pd.DataFrame(rows.values(), index, ["question", "statements", "Y, for example"])


def read_question(world: World, text: str) -> Question:
    """Return the world's question with this text, and its answer. One about a mineral gets four options."""
    questions = [
        question
        for group in GROUPS
        for some in (world.one_hop(group), world.two_hop(group), world.closed(group, 4))
        for question in some
    ]
    questions += [biography(name) for name, kind in world.kinds.items() if kind == "person"]
    known = {normalise(question.text.partition(OPTIONS)[0]): question for question in questions}
    if (asked := normalise(text.partition(OPTIONS)[0])) not in known:
        raise ValueError(
            f"{text!r} is unreadable to the world's model, which knows only the entities and the forms of question "
            f"that the start page lists. The nearest is {known[nearest(asked, known)].text.partition(OPTIONS)[0]!r}"
        )
    return known[asked]
