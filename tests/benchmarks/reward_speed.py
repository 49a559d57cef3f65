"""KnowRL's reward against the same judges called one item at a time; and KLCF's reward against FActScore's."""

import random
from functools import cache

import pandas as pd
from pair_models import loaded_as
from timing import side_by_side

from factlab.judges import pair_model
from factlab.judges.base import Answered, Check
from factlab.methods import KnowRLReward, klcf
from factlab.methods.klcf.experiment import TIMED_TOGETHER
from factlab.methods.knowrl.training import samples, training_questions
from factlab.methods.replies import parse_reply

BASELINE = "the same judges and skips on transformers' own models, one call at a time"


def fact_reward(run, repeats):
    """Batches of 4 groups of 8, from the model that KnowRL starts from. No group is met twice."""
    questions = random.Random(0).sample(training_questions(run), 4 + 4 * repeats)
    groups = list(zip(questions, samples(run, questions, 8), strict=True))
    warm_up, *batches = (groups[at : at + 4] for at in range(0, len(groups), 4))
    reward = KnowRLReward(run.profile.judges.load(None), run.kb, run.profile.knowrl.reward)
    judges = reward.judges.support_only()

    def ours(batch):
        rows = [(question, reply) for question, replies in batch for reply in replies]
        columns = {"question": "text", "answers": "answers", "topic": "topic"}
        reward(
            [reply for _, reply in rows], **{key: [getattr(q, name) for q, _ in rows] for key, name in columns.items()}
        )

    def one_at_a_time(batch):
        """As the authors do: the first supporting passage ends the search, and searches and verdicts are remembered."""
        search = cache(lambda query: run.kb.search([query], reward.settings.passages)[0])
        supports = cache(
            lambda claim, passage: judges.verifier([Check(claim, (str(passage),))])[0].label == "supported"
        )
        for question, replies in batch:
            for reply in map(parse_reply, replies):
                if reply.answer:
                    judges.grader([Answered(question.text, question.answers, reply.answer)])
                for claim in judges.extractor([reply.thinking])[0] if reply.thinking else ():
                    any(supports(claim, passage) for passage in search(f"{question.topic} {claim}"))

    def load_all():
        settings = judges.verifier.settings
        for name in settings.calibration.reranker, settings.model, settings.second_model:
            pair_model.load_pair_model(name).logits([("It is loaded.", "It is warm.")])

    plainly = loaded_as(plain=True)
    load_all(), plainly(load_all)()
    side_by_side(ours, plainly(one_at_a_time), [warm_up])
    return [
        ("", BASELINE, *side_by_side(ours, plainly(one_at_a_time), batches)),
        ("_batching", "our own models, one call at a time", *side_by_side(ours, one_at_a_time, batches)),
    ]


def klcf_reward(run, repeats):
    times = pd.DataFrame(klcf.experiment.time_rewards(run)).groupby("method").seconds.sum() * TIMED_TOGETHER
    return [("", "our FActScore reward", times["klcf"], times["factscore"])]
