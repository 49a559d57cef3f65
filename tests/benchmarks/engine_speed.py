"""CheckRLM's loop and ReCrit's two turns: on our engine, and in lock-step batches on `generate()`."""

import asyncio
from collections import defaultdict

import torch
from timing import side_by_side

from factlab.data.tasks import main_set
from factlab.engines.base import Completion, Engine, Request
from factlab.engines.chat import encode, end_tokens
from factlab.engines.local import LocalEngine
from factlab.engines.loop import settle, wait
from factlab.methods import CheckRLM, recrit
from factlab.methods.checkrlm import starting_checker
from factlab.methods.recrit.experiment import reward_of
from factlab.methods.recrit.turns import roll_out

BATCH = 20


class LockStep(Engine):
    """Whatever is waiting goes to `generate()` as one padded batch for each kind of request."""

    def __init__(self, model, tokenizer):
        self.model, self.tokenizer, self.ends, self.waiting = model, tokenizer, end_tokens(model, tokenizer), []

    async def generate(self, request):
        self.waiting.append((request, result := asyncio.get_running_loop().create_future()))
        if len(self.waiting) == 1:
            await settle(self.waiting)
            kinds, self.waiting, taken = defaultdict(list), [], self.waiting
            for pair in taken:
                kinds[pair[0].stop, pair[0].sampling.temperature].append(pair)
            for pairs in kinds.values():
                self.run(pairs)
        return await result

    @torch.inference_mode()
    def run(self, pairs):
        prompts, first = [encode(self.tokenizer, request) for request, _ in pairs], pairs[0][0]
        inputs = self.tokenizer.pad({"input_ids": prompts}, padding_side="left", return_tensors="pt").to(
            self.model.device
        )
        sampled = {"do_sample": True, "top_k": 0, "temperature": t} if (t := first.sampling.temperature) else {}
        stopping = {"stop_strings": list(first.stop), "tokenizer": self.tokenizer} if first.stop else {}
        limit = max(request.sampling.max_tokens for request, _ in pairs)
        output = self.model.generate(**inputs, max_new_tokens=limit, **sampled, **stopping)
        for (request, result), prompt, row in zip(
            pairs, prompts, output[:, inputs.input_ids.shape[1] :].tolist(), strict=True
        ):
            row = row[: request.sampling.max_tokens]
            end = next((at for at, token in enumerate(row) if token in self.ends), len(row))
            text, finish = self.tokenizer.decode(row[:end]), "end" if end < len(row) else "length"
            if stop := next((stop for stop in request.stop if stop in text), None):
                text, finish = text.partition(stop)[0], "stop"
            tokens = row[: end + (finish == "end")]
            result.set_result(Completion(text, tokens, [], finish, len(prompt), len(tokens)))


def checkrlm(run, repeats, size=2 * BATCH):
    experiment, questions = run.profile.checkrlm, main_set(run.tasks.multi_hop())[::-1]
    models = [(each.load(), each.tokenizer()) for each in (experiment.reasoner, starting_checker(run))]
    answers = defaultdict(list)

    def solve(name, engines, batches):
        solver = CheckRLM(*engines, run.kb, run.profile.prompts, experiment.loop)
        answers[name] += [trace.answer for batch in batches for trace in solver.answer(batch)]

    times = side_by_side(
        lambda some: solve("ours", [LocalEngine(*pair, frozen=True) for pair in models], [some]),
        lambda some: solve("theirs", [LockStep(*pair) for pair in models], [some[:BATCH], some[BATCH:]]),
        [questions[at * size :][:size] for at in range(repeats)],
    )
    same = sum(ours == theirs for ours, theirs in zip(*answers.values(), strict=True))
    print(f"checkrlm: {same} of {len(answers['ours'])} answers are the same, in bf16")
    return [("", f"lock-step batches of {BATCH} on generate()", *times)]


def recrit_rollout(run, repeats):
    return [
        _rollouts(run, repeats, "", run.base_model, 4),
        _rollouts(run, repeats, "_360m", recrit.starting_model(run), 2),
    ]


def _rollouts(run, repeats, suffix, checkpoint, questions):
    model, tokenizer, rows = checkpoint.load(), checkpoint.tokenizer(), recrit.training_rows(run)
    sampling, reward = run.profile.recrit.training.sampling, reward_of(run, "recrit")

    def roll(engine, schedule, some):
        prompts = [encode(tokenizer, Request(row["prompt"], sampling)) for row in some for _ in range(8)]
        requests = [Request(prompt, sampling, seed) for seed, prompt in enumerate(prompts)]
        wait(
            roll_out(engine, tokenizer, requests, [reward.rollouts.feedback(each.seed) for each in requests], schedule)
        )

    times = side_by_side(
        lambda some: roll(LocalEngine(model, tokenizer, frozen=True), reward.settings.schedule, some),
        lambda some: roll(LockStep(model, tokenizer), "synchronous", some),
        [rows[at * questions :][:questions] for at in range(repeats)],
    )
    return suffix, "synchronous turns on generate()", *times
