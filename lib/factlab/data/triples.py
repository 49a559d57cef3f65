"""One-hop questions, made from the Wikidata triples that 2WikiMultihopQA gives as evidence."""

from collections import defaultdict

from factlab.data.readers import Rows
from factlab.data.records import Question

# For each relation: how to ask for it, and how to state it.
WORDINGS = {
    "director": ("Who directed the film {}?", "The film {} was directed by {}."),
    "country of citizenship": ("What is the nationality of {}?", "The nationality of {} is {}."),
    "date of birth": ("When was {} born?", "{} was born on {}."),
    "date of death": ("When did {} die?", "{} died on {}."),
    "place of birth": ("Where was {} born?", "{} was born in {}."),
    "place of death": ("Where did {} die?", "{} died in {}."),
    "country": ("In which country is {}?", "{} is in {}."),
    "country of origin": ("What is the country of origin of {}?", "The origin of {} is {}."),
    "publication date": ("When was {} released?", "{} was released in {}."),
    "inception": ("When was {} founded?", "{} was founded in {}."),
    "father": ("Who is the father of {}?", "The father of {} is {}."),
    "mother": ("Who is the mother of {}?", "The mother of {} is {}."),
    "spouse": ("Who is the spouse of {}?", "{} was married to {}."),
    "performer": ("Who performed {}?", "{} was performed by {}."),
    "composer": ("Who composed the music of {}?", "The music of {} was composed by {}."),
}


def one_hop_questions(rows: Rows) -> list[Question]:
    values: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    ids: dict[tuple[str, str], str] = {}
    for _, row in rows:
        for index, (subject, relation, value) in enumerate(row["evidences"]):
            if relation in WORDINGS:
                values[subject, relation][value] = None
                ids.setdefault((subject, relation), f"{row.get('_id') or row['id']}/{index}")
    return [
        Question(
            ids[subject, relation],
            WORDINGS[relation][0].format(subject),
            tuple(answers),
            subject,
            reasoning=WORDINGS[relation][1].format(subject, next(iter(answers))),
        )
        for (subject, relation), answers in values.items()
    ]
