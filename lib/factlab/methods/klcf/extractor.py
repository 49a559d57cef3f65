"""Training the extractor of short facts, on the atomic facts that people wrote for FActScore's biographies.

python -m factlab.methods.klcf.extractor DATA OUT
"""

import argparse
import json
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from factlab.core.prompts import Messages
from factlab.engines.models import Checkpoint
from factlab.judges.facts import BASE_MODEL, prompt_for
from factlab.judges.grounding import adds_no_word, stands_alone
from factlab.judges.labels import read_labels
from factlab.training.export import require_empty, save_small
from factlab.training.settings import SftSettings

TRAINING = SftSettings(steps=350, batch=8, learning_rate=1.5e-3, lora_rank=4)
TUNING_PEOPLE = 9  # of the `fit` part, who are kept out of training

_SYSTEMS = ("ChatGPT", "InstructGPT", "PerplexityAI")
_PRONOUN = re.compile(r"\b(?:[Hh]e|[Ss]he)\b")


class Annotated(NamedTuple):
    """A sentence of a person's biography, and its atomic facts."""

    person: str
    sentence: str
    facts: list[str]


def training_people(data: Path | str) -> list[str]:
    """Return the people of FActScore's `fit` part, less the first few, on whom the extractor's checks are tuned."""
    people = dict.fromkeys(labels.person for labels in read_labels(data, "factscore", "fit")["human"])
    return list(people)[TUNING_PEOPLE:]


def annotated_sentences(data: Path | str, people: Sequence[str]) -> list[Annotated]:
    """Read the sentences about these people from `factscore/` in the data folder."""
    files = [Path(data) / "factscore" / f"{system}.jsonl" for system in _SYSTEMS]
    return [
        Annotated(biography["topic"], sentence["text"], [fact["text"] for fact in sentence["human-atomic-facts"]])
        for file in files
        for biography in map(json.loads, file.read_bytes().splitlines())
        if biography["topic"] in people
        for sentence in biography["annotations"] or ()
        if sentence["human-atomic-facts"]
    ]


def examples(sentences: Sequence[Annotated]) -> list[tuple[Messages, str]]:
    """Make a prompt and a reply, with a fact on each line, of each sentence whose facts stand alone.

    Two in three sentences get the name for "he" or "she", as most statements have it. A fact with a word from
    outside its sentence is left out, so that the model learns to copy.
    """
    made = []
    for position, (person, sentence, facts) in enumerate(sentences):
        name = person.partition(" (")[0]
        if not _mention(name, sentence) and (position % 3 or _mention(name, " ".join(facts))):
            sentence = _PRONOUN.sub(name, sentence, count=1)
        if mention := _mention(name, sentence):
            facts = [_calling(mention, name, fact) for fact in facts]
        facts = [fact for fact in facts if adds_no_word(fact, sentence)]
        if facts and all(stands_alone(fact, sentence) for fact in facts):
            made.append((prompt_for(sentence), "\n".join(facts)))
    return made


def _mention(name: str, text: str) -> str:
    """Return what the text first calls the person, such as the surname, or the name with a middle name."""
    part = "|".join(map(re.escape, name.split()))
    found = re.search(rf"\b(?:{part})(?:(?: [A-Z][\w.]*)* (?:{part}))*(?!\w)", text)
    return found[0] if found else ""


def _calling(mention: str, name: str, fact: str) -> str:
    """Make a fact call the person what its sentence does."""
    if other := _mention(name, fact):
        return fact if set(other.split()) <= set(mention.split()) else fact.replace(other, mention)
    return re.sub(r"^(?:His|Her)\b", f"{mention}'s", _PRONOUN.sub(mention, fact, count=1))


def train_extractor(
    taught: list[tuple[Messages, str]],
    out: Path | str,
    model: str = BASE_MODEL,
    settings: SftSettings = TRAINING,
    seed: int = 0,
) -> None:
    """Train a LoRA adapter on the examples, and save it at half precision in `out`, a new or empty folder."""
    from factlab.training.sft import train_sft

    out = Path(out)
    if not settings.lora_rank:
        raise ValueError("the extractor is a LoRA adapter; set lora_rank")
    require_empty(out)
    with tempfile.TemporaryDirectory() as scratch:
        trained = Path(scratch)
        train_sft(Checkpoint(path=model), taught, settings, seed, trained)
        save_small(trained, out)


def main() -> None:
    parser = argparse.ArgumentParser(description="Train the extractor of short facts on FActScore's atomic facts.")
    parser.add_argument("data", type=Path, help="the folder that holds factscore/")
    parser.add_argument("out", type=Path, help="a new folder for the adapter")
    parser.add_argument("--model", default=BASE_MODEL, help="the base model, as a Hub id or a folder")
    given = parser.parse_args()
    train_extractor(examples(annotated_sentences(given.data, training_people(given.data))), given.out, given.model)


if __name__ == "__main__":
    main()
