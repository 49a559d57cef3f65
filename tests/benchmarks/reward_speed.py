"""KnowRL's reward against the same judges called one item at a time; and KLCF's reward against FActScore's."""

import random
from functools import cache, partial
from statistics import median

import pandas as pd
from timing import seconds, side_by_side

from factlab.judges.base import Answered, Check
from factlab.judges.nli import NliVerifier
from factlab.judges.pair_model import load_pair_model
from factlab.methods import KnowRLReward, klcf
from factlab.methods.klcf.experiment import TIMED_TOGETHER
from factlab.methods.knowrl.training import samples, training_questions
from factlab.methods.replies import parse_reply

BASELINE = "the same judges, one rollout, claim and passage at a time"


def fact_reward(run, repeats):
    """Batches of 4 and of 16 groups of 8, from the model that KnowRL starts from. No group is met twice."""
    questions = random.Random(0).sample(training_questions(run), 4 + 4 * repeats + 16)
    groups = list(zip(questions, samples(run, questions, 8), strict=True))
    warm_up, *small = (groups[at : at + 4] for at in range(0, len(groups) - 16, 4))
    return [
        _against_one_at_a_time(run, "", warm_up, small),
        _against_one_at_a_time(run, "_16_groups", [], [groups[-16:]]),
    ]


def _against_one_at_a_time(run, suffix, warm_up, batches):
    reward = KnowRLReward(run.profile.judges.load(None), run.kb, run.profile.knowrl.reward)
    judges, claims = reward.judges, []

    def ours(batch):
        rows = [(question, reply) for question, replies in batch for reply in replies]
        columns = {"question": "text", "answers": "answers", "topic": "topic"}
        reward(
            [reply for _, reply in rows], **{key: [getattr(q, name) for q, _ in rows] for key, name in columns.items()}
        )

    def one_at_a_time(batch):
        """As the authors do: the first supporting passage ends the search, and searches and verdicts are remembered."""
        search = cache(lambda query: run.kb.search([query], reward.settings.passages)[0])
        supports = cache(lambda claim, passage: verifier([Check(claim, (str(passage),))])[0].label == "supported")
        claims.append([])
        for question, replies in batch:
            for reply in map(parse_reply, replies):
                if reply.answer:
                    judges.grader([Answered(question.text, question.answers, reply.answer)])
                for claim in judges.extractor([reply.thinking])[0] if reply.thinking else ():
                    claims[-1].append(claim)
                    any(supports(claim, passage) for passage in search(f"{question.topic} {claim}"))

    verifier = NliVerifier(run.profile.judges.verifier.model_copy(update={"skip": "nothing"}))
    load_pair_model(verifier.settings.second_model).inference([("It is loaded.", "It is warm.")])
    side_by_side(ours, one_at_a_time, [warm_up])
    times = side_by_side(ours, one_at_a_time, batches)
    total, distinct = (sum(len(kind(some)) for some in claims[1:]) for kind in (list, set))
    verifier = judges.support_only().verifier
    lean = median(seconds(partial(one_at_a_time, batch)) for batch in batches)
    print(f"fact_reward{suffix}: {1 - distinct / total:.0%} of {total} claims repeat another in their batch")
    print(f"fact_reward{suffix}: the baseline takes {lean:.1f} s if it also skips the pairs that we do")
    return suffix, BASELINE, *times


def klcf_reward(run, repeats):
    times = pd.DataFrame(klcf.experiment.time_rewards(run)).groupby("method").seconds.sum() * TIMED_TOGETHER
    return [("", "our FActScore reward", times["klcf"], times["factscore"])]
