"""KnowRL's reward against the same judges called one item at a time; and KLCF's reward against FActScore's."""

from functools import cache

from timing import side_by_side

from factlab.experiments import klcf, knowrl_training
from factlab.judges.base import Attempt, Check
from factlab.methods import KnowRLReward
from factlab.methods.replies import parse_reply


def fact_reward(run, repeats):
    """Batches of 4 and of 16 questions. The rollouts are those of the model that KnowRL starts from."""
    sizes, questions = {"": 4, "_16_groups": 16}, knowrl_training.training_questions(run)
    asked = (questions * 3)[: 1 + max(sizes.values()) * repeats]
    warm_up, *groups = zip(asked, knowrl_training.samples(run, asked, 8), strict=True)
    reward, seen = KnowRLReward(run.profile.judges.load(None), run.kb, run.profile.knowrl.reward), []

    def ours(batch):
        rows = [(question, reply) for question, replies in batch for reply in replies]
        columns = {"question": "text", "answers": "answers", "topic": "topic"}
        reward(
            [reply for _, reply in rows], **{key: [getattr(q, name) for q, _ in rows] for key, name in columns.items()}
        )

    def one_at_a_time(batch):
        """As the authors do: the first supporting passage ends the search, and searches and verdicts are remembered."""
        judges = reward.judges
        search = cache(lambda query: run.kb.search([query], reward.settings.passages)[0])
        supports = cache(
            lambda claim, passage: judges.verifier([Check(claim, (str(passage),))])[0].label == "supported"
        )
        claims = []
        for question, replies in batch:
            for reply in map(parse_reply, replies):
                if reply.answer:
                    judges.grader([Attempt(question.text, question.answers, reply.answer)])
                for claim in judges.extractor([reply.thinking])[0] if reply.thinking else ():
                    claims.append(claim)
                    any(supports(claim, passage) for passage in search(f"{question.topic} {claim}"))
        seen.append((len(claims), len(set(claims))))

    side_by_side(ours, one_at_a_time, [[warm_up]])
    rows = [
        (
            suffix,
            "the same judges, one rollout, claim and passage at a time",
            *side_by_side(ours, one_at_a_time, batches),
        )
        for suffix, size in sizes.items()
        for batches in [[groups[at * size :][:size] for at in range(repeats if size < 16 else 1)]]
    ]
    total, distinct = map(sum, zip(*seen, strict=True))
    print(f"fact_reward: {1 - distinct / total:.0%} of {total} claims repeat another in their batch")
    return rows


def klcf_reward(run, repeats):
    times = klcf.time_rewards(run)
    ours, theirs = (
        sum(row["seconds"] for row in times if row["method"] == name) * klcf.TIMED_TOGETHER
        for name in ("klcf", "factscore")
    )
    return [("", "our FActScore reward", ours, theirs)]
