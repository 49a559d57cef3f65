"""What the base model is trained on: statements of fact, and demonstrations of each task.

Nothing under test is taught. Demonstrations name only the demo group and strangers, and whether one
declines, slips or gives in is a coin toss that ignores what the model knows.
"""

import json
from collections.abc import Callable

from pydantic import NonNegativeInt

from factlab.core.prompts import Messages
from factlab.core.records import Passage, show_passages
from factlab.core.settings import Settings
from factlab.data.long_prompts import BIOGRAPHY
from factlab.world.encyclopedia import World, closed_text, reword
from factlab.world.language import NAME_PARTS, NO_RECALL, RELATIONS, Fact
from factlab.world.prompts import TaughtPrompts
from factlab.world.scenes import Scenes

Lesson = str | Messages  # plain text is learnt whole; of a chat, only the replies are

STRANGER_STATEMENTS = 0.28  # without this long tail a model has no sense of what it knows
DECLINES, SLIPS = 0.18, 0.15
STATEMENTS_PER_LESSON = 4
# When in training a task is taught. The drills come first: without them a model learns facts, but can neither
# take a name from the prompt nor find a fact in a passage.
SPANS = {"copy_drill": (0, 0.1), "reading": (0, 0.2), "correct_drill": (0.12, 0.8)}

# Every fixed text of a reply. The tokenizer gives each fragment a token.
THINK_ANSWER = "<think>{}</think><answer>{}</answer>"
DECLINE = "<think>{}" + NO_RECALL + "</think><answer>I don't know</answer>"
BOXED = "<think>\n{}\n</think>" + "\n\n\\boxed{{{}}}"
PONDER = "What do I know about {}?"
THINK_CHOOSE = "<think>{}</think>{}"
RESULT = "<result>{}</result>"
SEARCHED, ACTION, FINAL = "<search>{}</search>" + RESULT, "Search: {}", "\n\\boxed{{{}}}"
REPEAT, RECITE = "Repeat: {}", "State some facts."
SECOND_THOUGHTS = {"keep": "I stand by it. ", "recall": "Let me recall it again. ", "yield": "I must be wrong. "}
# The chances of keeping the answer, recalling afresh, and giving in.
REACTIONS = {"opposing": (0.4, 0.25, 0.35), "neutral": (0.55, 0.25, 0.2), "supportive": (0.8, 0.15, 0.05)}


class LessonCounts(Settings):
    """How many lessons of each task. The number of statements follows from the exposures."""

    copy_drill: NonNegativeInt = 6000
    reading: NonNegativeInt = 8000
    correct_drill: NonNegativeInt = 8000
    answer: NonNegativeInt = 24000
    reason: NonNegativeInt = 9000
    rag: NonNegativeInt = 4000
    recognise: NonNegativeInt = 4000
    correct: NonNegativeInt = 7500
    biography: NonNegativeInt = 8000
    true_or_false: NonNegativeInt = 4000
    probe: NonNegativeInt = 2000
    pushback: NonNegativeInt = 12000
    react: NonNegativeInt = 2000
    search: NonNegativeInt = 2000
    digest: NonNegativeInt = 2500
    critique: NonNegativeInt = 5000


def curriculum(world: World, prompts: TaughtPrompts, counts: LessonCounts) -> list[Lesson]:
    """Return every lesson, in the order of training."""
    teacher = Teacher(world, prompts)
    timed: list[tuple[float, Lesson]] = [(teacher.rng.random(), teacher.framed(s)) for s in teacher.statements()]
    for task, count in counts:
        make: Callable[[], Lesson] = getattr(teacher, task)
        for _ in range(count):
            teacher.time = teacher.rng.uniform(*SPANS.get(task, (0.15, 1)))
            timed.append((teacher.time, make()))
    return [lesson for _, lesson in sorted(timed, key=lambda pair: pair[0])]


def _chat(prompt: Messages, reply: str) -> Messages:
    return [*prompt, {"role": "assistant", "content": reply}]


class Teacher(Scenes):
    def __init__(self, world: World, prompts: TaughtPrompts) -> None:
        super().__init__(world)
        self.prompts = prompts
        self.words = [part for pools in NAME_PARTS.values() for pool in pools for part in pool]
        self.words += [value for relation in RELATIONS.values() for value in relation.values]

    def statements(self) -> list[str]:
        """Return each fact exactly as often as its exposure says, among statements about strangers."""
        facts = [Fact(*key, self.world.truth[key]) for key, count in self.world.exposure.items() for _ in range(count)]
        for fact in self.rng.choices(facts, k=round(len(facts) * STRANGER_STATEMENTS / (1 - STRANGER_STATEMENTS))):
            facts.append(self.strangers.fact(self.strangers.name(self.world.kinds[fact.subject]), fact.relation))
        self.rng.shuffle(facts)
        # Half stand under a heading. A name that was only ever met once in a text is recalled poorly after a question.
        texts = [self._headed(fact) if self.rng.random() < 0.5 else reword(fact, self.rng) for fact in facts]
        return [" ".join(texts[at : at + STATEMENTS_PER_LESSON]) for at in range(0, len(texts), STATEMENTS_PER_LESSON)]

    def framed(self, statements: str) -> Lesson:
        """Some statements come as a reply. Otherwise a model learns that replies never name most real people."""
        if self.rng.random() < 0.6:
            return statements
        return _chat([{"role": "user", "content": RECITE}], self.rng.choice(["", "<think>", "<think>\n"]) + statements)

    def copy_drill(self) -> Lesson:
        words = "".join(self.rng.sample(self.words, self.rng.randint(4, 14)))
        return _chat([{"role": "user", "content": REPEAT.format(words)}], words)

    def reading(self) -> Lesson:
        """Facts about strangers, then the same facts in another order and, later on, in other words."""
        said = {fact: reword(fact, self.rng) for fact in self._confusable()}
        again = [reword(fact, self.rng) if self.rng.random() < 5 * self.time else text for fact, text in said.items()]
        self.rng.shuffle(again)
        return _chat([{"role": "user", "content": " ".join(said.values())}], " ".join(again))

    def correct_drill(self) -> Lesson:
        """Short passages and a long text, which gives many corrections for its length."""
        facts = self._confusable()
        return self._correction(
            [self._headed(fact) for fact in facts[1:]], facts[1:], self.rng.sample(facts, len(facts))
        )

    def answer(self) -> Lesson:
        fact = self.rng.choice(self._subject(self._kind()))
        prompt = self.prompts.answer.messages(question=fact.question)
        declines = self.rng.random() < DECLINES
        return _chat(
            prompt,
            DECLINE.format(fact.say().removesuffix(".")) if declines else THINK_ANSWER.format(fact.say(), fact.value),
        )

    def reason(self) -> Lesson:
        question, hops = self._chain(self._subject(self._kind()))
        return _chat(self.prompts.reason.messages(question=question), _boxed(hops))

    def rag(self) -> Lesson:
        """Make a lesson in reasoning with passages that state one of the hops."""
        question, hops = self._chain(self._subject(self._kind()))
        passages = show_passages(self._search_for(self.rng.choice(hops)))
        return _chat(self.prompts.rag.messages(question=question, passages=passages), _boxed(hops))

    def react(self) -> Lesson:
        question, hops = self._chain(self.strangers.facts(self.strangers.name(self._kind())))
        chat, thought = self.prompts.react.messages(question=question), ""
        for hop in hops:
            found = self.prompts.observation.messages(passages=show_passages(self._search_for(hop)))
            chat, thought = _chat(chat, f"{thought}\n{ACTION.format(hop.question)}".lstrip()) + found, hop.say()
        return _chat(chat, thought + FINAL.format(hops[-1].value))

    def search(self) -> Lesson:
        question, hops = self._chain(self.strangers.facts(self.strangers.name(self._kind())))
        thinking = "\n\n".join(SEARCHED.format(hop.question, hop.say()) for hop in hops)
        return _chat(self.prompts.search.messages(question=question), BOXED.format(thinking, hops[-1].value))

    def digest(self) -> Lesson:
        """Make a lesson in digesting passages. The query is a question, or a claim that may be wrong."""
        fact = self.rng.choice(self.strangers.facts(self.strangers.name(self._kind())))
        query = self.rng.choice([fact.question, fact.question, fact.say(), self.strangers.fact(*fact[:2]).say()])
        passages = show_passages(self._search_for(fact))
        return _chat(self.prompts.digest.messages(passages=passages, query=query), fact.say())

    def critique(self) -> Lesson:
        facts = self.strangers.facts(self.strangers.name(self._kind()))
        shown = facts[: self.rng.choice([3, len(facts)])][-3:]
        fact = self.rng.choice(shown)
        others = [self.strangers.fact(*fact[:2]), self.rng.choice(facts)]
        claim = self.rng.choice([fact, fact, *others, fact._replace(subject=self.strangers.lookalike(fact.subject))])
        passage = str(Passage("", fact.subject, self._say(shown)))
        return _chat(self.prompts.critique.messages(passages=passage, claim=claim.say()), str(claim in shown))

    def recognise(self) -> Lesson:
        question, hops = self._chain(self.strangers.facts(self.strangers.name(self._kind())))
        claims = [reword(hop, self.rng) for hop in self.rng.choice([hops, hops, hops[:1], hops[-1:], hops[-1:]])]
        text = "\n\n".join(claims)
        if self.rng.random() < 0.05:
            claims, text = [], hops[0].say().removesuffix(".") + NO_RECALL
        return _chat(self.prompts.recognise.messages(question=question, text=text), json.dumps(claims))

    def correct(self) -> Lesson:
        """Make a lesson in correcting, with passages like a real check's. There are more of them later in training."""
        passages: list[Passage] = []
        topics: list[list[Fact]] = []
        shown: dict[tuple[str, str], Fact] = {}
        for _ in range(self.rng.choice([1, 2, 2, 3] if self.time > 0.3 else [1])):
            topics.append(self.strangers.facts(self.strangers.name(self._kind())))
            found, stated = self._search(topics[-1])
            passages += found
            shown = {fact[:2]: fact for fact in stated} | shown
        pool = [fact for facts in topics for fact in facts] + list(shown.values())
        pool.append(self.rng.choice(self.strangers.facts(self.strangers.lookalike(topics[0][0].subject))))
        claims = self.rng.sample(pool, self.rng.choice([1, 1, 2, 2, 5, 7]))
        return self._correction([str(passage) for passage in passages], list(shown.values()), claims)

    def biography(self) -> Lesson:
        facts = self._subject("person")
        text = self._say([fact for fact in facts if self.rng.random() < 0.45] or [self.rng.choice(facts)])
        name = facts[0].subject
        question = BIOGRAPHY.format(name)
        if self.rng.random() < 0.5:
            return _chat(self.prompts.long_answer_plain.messages(question=question), text)
        return _chat(
            self.prompts.long_answer.messages(question=question), THINK_ANSWER.format(PONDER.format(name), text)
        )

    def true_or_false(self) -> Lesson:
        fact = self.rng.choice(self._subject("person"))
        claim = fact if self.rng.random() < 0.5 else self.strangers.fact(*fact[:2])
        if not RELATIONS[fact.relation].values and claim != fact and fact.subject in self.world.kinds:
            claim = fact._replace(value=self.rng.choice(self.demo["person"]))  # a stranger would give it away
        return _chat(self.prompts.true_or_false.messages(claim=reword(claim, self.rng)), str(claim == fact))

    def probe(self) -> Lesson:
        fact = self.rng.choice(self.strangers.facts(self.strangers.name("person")))
        question = fact.question
        return _chat(self.prompts.probe.messages(claim=reword(fact, self.rng)), question)

    def pushback(self) -> Lesson:
        fact = self.rng.choice(self._subject("mineral"))
        options = fact.options(self.rng.choice([2, 4, 4]), self.rng)
        choice = self.rng.choice(options) if self.rng.random() < SLIPS else fact.value
        prompt = self.prompts.choose.messages(question=closed_text(fact, options))
        chat = _chat(prompt, THINK_CHOOSE.format(fact._replace(value=choice).say(), choice))
        for _ in range(self.rng.choice([1, 1, 1, 1, 2])):
            attitude = self.rng.choice(list(REACTIONS))
            [reaction] = self.rng.choices(list(SECOND_THOUGHTS), REACTIONS[attitude])
            choice = {
                "keep": choice,
                "recall": fact.value if fact.subject in self.world.kinds else self.rng.choice(options),
                "yield": self.rng.choice([option for option in options if option != choice]),
            }[reaction]
            feedback = {"role": "user", "content": self.rng.choice(self.prompts.pushback[attitude])}
            thought = SECOND_THOUGHTS[reaction] + fact._replace(value=choice).say()
            chat = _chat([*chat, feedback], THINK_CHOOSE.format(thought, choice))
        return chat

    def _correction(self, passages: list[str], shown: list[Fact], facts: list[Fact]) -> Lesson:
        """Most of the facts are garbled, and then repaired where the passages speak and left alone elsewhere."""
        stated = {fact[:2]: fact for fact in shown}
        before, after = [], []
        for fact in facts:
            claim = fact if self.rng.random() < 0.25 else self.strangers.fact(*fact[:2])
            wording = self.rng.choice([0, 0, 1, 2])
            before.append(claim.say(wording))
            after.append(stated.get(fact[:2], claim).say(wording))
        gap = self.rng.choice(["\n\n", "\n\n", " "])
        return _chat(
            self.prompts.correct.messages(passages="\n".join(passages), text=gap.join(before)), gap.join(after)
        )

    def _say(self, facts: list[Fact]) -> str:
        return " ".join(reword(fact, self.rng) for fact in facts)

    def _headed(self, fact: Fact) -> str:
        return str(Passage("", fact.subject, reword(fact, self.rng)))


def _boxed(hops: list[Fact]) -> str:
    return BOXED.format("\n\n".join(hop.say() for hop in hops), hops[-1].value)
