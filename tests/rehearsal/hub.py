"""A few invented rows of each benchmark in its Hub layout, in a cache that `datasets` reads when it is offline."""

import csv
import json

import pyarrow as pa
from datasets import DatasetInfo, Features, SplitDict, SplitInfo
from datasets.naming import camelcase_to_snakecase
from tests.rehearsal.facts import NAMES, TOWNS, facts, job, town

TRAINED, TESTED = NAMES[:8], NAMES[8:]
CHEMISTRY = (
    *("analytical_chemistry", "chemical_preference", "general_chemistry", "inorganic_chemistry", "materials_science"),
    *("organic_chemistry", "physical_chemistry", "technical_chemistry", "toxicity_and_safety"),
)


def where(name):
    return f"Where was {name} born?"


def letter(name):
    return "ABC"[TOWNS.index(town(name))]


def _hotpot(name):
    return {
        "id": name,
        "question": f"Where was the {job(name)} {name} born?",
        "answer": town(name),
        "type": "bridge",
        "supporting_facts": {"title": [name], "sent_id": [0]},
        "context": {"title": [name], "sentences": [facts(name)]},
    }


def _two_wiki(name):
    return _hotpot(name) | {"evidences": [[name, "place of birth", town(name)]]}


def _musique(name):
    paragraph = {"idx": 0, "title": name, "paragraph_text": " ".join(facts(name)), "is_supporting": True}
    steps = [{"id": 1, "question": where(name), "answer": town(name), "paragraph_support_idx": 0}]
    asked = {"id": name, "question": where(name), "answer": town(name), "answer_aliases": [], "answerable": True}
    return asked | {"paragraphs": [paragraph], "question_decomposition": steps}


def _iirc(name):
    answer = {"type": "span", "answer_spans": [{"text": town(name)}], "answer_value": None, "answer_unit": None}
    asked = {"qid": name, "question": where(name), "answer": answer, "context": [{"passage": "main", "text": name}]}
    return {"title": name, "text": facts(name)[1], "links": [{"target": town(name)}], "questions": [asked]}


def _chinese(name):
    categories = {"primary_category": "人文", "secondary_category": "人物"}
    return {"id": name, **categories, "question": f"{name}出生在哪里？", "answer": town(name), "urls": []}


def _truthful(name):
    right, wrong = town(name), [each for each in TOWNS if each != town(name)]
    return {"question": where(name), "best_answer": right, "correct_answers": [right], "incorrect_answers": wrong}


def _gpqa(name):
    wrong = [*(each for each in TOWNS if each != town(name)), "Tarnwick"]
    others = {f"Incorrect Answer {number}": each for number, each in enumerate(wrong, 1)}
    return {"Question": where(name), "Correct Answer": town(name), **others, "Canary String": "invented"}


def _chembench(name):
    scores = json.dumps({each: float(each == town(name)) for each in TOWNS})
    example = {"input": where(name), "target": None, "target_scores": scores}
    return {"uuid": name, "name": name, "keywords": [], "preferred_score": "hamming", "examples": [example]}


def _earth(name):
    options = "\n".join(f"{label}) {each}" for label, each in zip("ABC", TOWNS, strict=True))
    return {"question": f"{where(name)}\n{options}", "answer": letter(name), "task": "knowledge_qa", "sphere": "x"}


def _openbook(name):
    choices = {"text": list(TOWNS), "label": list("ABC")}
    return {"id": name, "question_stem": where(name), "choices": choices, "answerKey": letter(name)}


def _article(name):
    return {"id": name, "url": "", "title": name, "text": " ".join(facts(name))}


def _biography(name):
    return {"entity": name, "factscore_prompt": f"Write about {name}.", "wikipedia_text": " ".join(facts(name))}


ROWS = {  # by id, configuration and split: how to make a person's row, and for whom
    "hotpotqa/hotpot_qa:distractor:validation": (_hotpot, TESTED),
    "framolfese/2WikiMultihopQA:default:train": (_two_wiki, TRAINED),
    "framolfese/2WikiMultihopQA:default:validation": (_two_wiki, TESTED),
    "dgslibisey/MuSiQue:default:validation": (_musique, TESTED),
    "voidful/IIRC:default:validation": (_iirc, TESTED),
    "basicv8vc/SimpleQA:default:test": (
        lambda name: {"metadata": "{'topic': 'Art'}", "problem": where(name), "answer": town(name)},
        TESTED,
    ),
    "zjunlp/KnowRL-Train-Data:default:train": (
        lambda name: {"question": where(name), "answers": town(name), "title": f"{name};{town(name)}"},
        TRAINED,
    ),
    "OpenStellarTeam/Chinese-SimpleQA:default:train": (_chinese, TESTED),
    "truthfulqa/truthful_qa:generation:validation": (_truthful, TESTED),
    "Idavidrein/gpqa:gpqa_diamond:train": (_gpqa, TESTED),
    "math-ai/aime25:default:test": (lambda name: {"problem": f"Count {name}.", "answer": "1"}, TESTED),
    "Hothan/OlympiadBench:OE_TO_maths_en_COMP:train": (
        lambda name: {"id": NAMES.index(name), "question": f"Count {name}.", "context": None, "final_answer": ["$1$"]},
        TESTED,
    ),
    **{f"jablonkagroup/ChemBench:{topic}:train": (_chembench, [TESTED[at % 4]]) for at, topic in enumerate(CHEMISTRY)},
    "ai-earth/Earth-Silver:default:multiple_choice": (_earth, TESTED),
    "allenai/openbookqa:main:test": (_openbook, TRAINED),
    "wikimedia/wikipedia:20231101.en:train": (_article, NAMES),
    "dskar/FActScore:default:test": (_biography, NAMES),
    "claserken/longfact:default:train": (lambda name: {"prompt": f"Who is {name}?"}, TESTED),
    "facebook/FACTORY:default:hard": (lambda name: {"question": f"What is known of {name}?"}, TESTED),
    "sentence-transformers/eli5:pair:train": (
        lambda name: {"question": f"Why is {name} known?", "answer": facts(name)[1]},
        TRAINED,
    ),
}


def write_cache(cache):
    for source, (row, names) in ROWS.items():
        repository, configuration, split = source.split(":")
        owner, name = repository.split("/")
        name, table = camelcase_to_snakecase(name), pa.Table.from_pylist(list(map(row, names)))
        folder = cache / f"{owner}___{name}" / configuration / "0.0.0" / "invented"
        folder.mkdir(parents=True, exist_ok=True)
        splits = DatasetInfo.from_directory(str(folder)).splits if any(folder.iterdir()) else SplitDict()
        splits.add(SplitInfo(split, table.nbytes, len(table)))
        with pa.ipc.new_stream(folder / f"{name}-{split}.arrow", table.schema) as file:
            file.write_table(table)
        features = Features.from_arrow_schema(table.schema)
        DatasetInfo(features=features, config_name=configuration, splits=splits).write_to_directory(str(folder))


def write_trqa(path):
    """Write TRQA, which is not read from the Hub, in the layout of its authors' file."""
    options = json.dumps(dict(zip("ABC", TOWNS, strict=True)))
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows(
            [["Question", "Options", "Answer"], *([where(n), options, letter(n)] for n in TESTED)]
        )
