"""Scripted replies for loopback servers with vLLM's and OpenAI's APIs: a reasoner, a checker and the judges."""

import json
import random
import re
from functools import cache

from tests.rehearsal.facts import NAMES, TRUTHS, claims_in, recalled
from transformers import AutoTokenizer

_tokenizer = cache(AutoTokenizer.from_pretrained)


def serve(model, folder, request):
    """Reply as a server of one model, whose stand-in is in `folder`, would."""
    if request["model"] != model:
        return 404, json.dumps({"error": {"message": f"The model {request['model']} does not exist."}})
    if "prompt" in request:
        return 200, json.dumps(_continued(_tokenizer(folder), request))
    text = _chat_reply(request["messages"])
    if request.get("response_format", {}).get("json_schema", {}).get("name") == "choice":
        text = json.dumps({"label": text})
    choice = {"message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
    return 200, json.dumps({"choices": [choice], "usage": {"prompt_tokens": 9, "completion_tokens": len(text.split())}})


def _continued(tokenizer, request):
    """Go on with a chain of thought, which has a paragraph for a person's job and one for their birthplace."""
    prompt, _, chain = tokenizer.decode(request["prompt"]).rpartition("<think>\n")
    name = max(NAMES, key=prompt.rfind)
    born, trade = recalled(random.Random(prompt + chain), name)
    if chain.endswith("\\boxed{"):
        text = (claims_in(chain) or [born])[-1][:-1].split()[-1] + "}"
    elif "<search>" in prompt and not chain:
        text = f"<search>{name}</search>"
    else:
        text = "\n\n".join([trade, born][min(len(claims_in(chain)), 1) :]) + "\n</think>"
    stop = min((each for each in request.get("stop", ()) if each in text), key=text.index, default=None)
    text = text.partition(stop)[0] if stop else text
    tokens = tokenizer.encode(text + (stop or ""), add_special_tokens=False)
    scores = {"token_logprobs": [-2.0 if at == len(tokens) - 3 else -0.1 for at in range(len(tokens))]}
    choice = {"text": text, "token_ids": tokens, "logprobs": scores, "finish_reason": "stop", "stop_reason": stop}
    return {"choices": [choice], "usage": {"prompt_tokens": len(request["prompt"]), "completion_tokens": len(tokens)}}


def _chat_reply(messages):
    instruction, said = messages[0]["content"], messages[-1]["content"]
    task = next(task for opening, task in _TASKS.items() if instruction.startswith(opening))
    return task(said)


def _field(said, name):
    return json.loads(re.search(rf"^{name}: (.*)", said, re.MULTILINE)[1])


def _list(said):
    return json.dumps(claims_in(said.rpartition("Text: ")[2]))


def _correct(said):
    passages, _, text = said.rpartition("\n\nText: ")
    for claim in claims_in(text):
        text = text.replace(claim, TRUTHS[claim]) if TRUTHS[claim] in passages else text
    return text


def _verify(said):
    claim, evidence = _field(said, "Claim"), claims_in(_field(said, "Evidence"))
    is_rivalled = any(TRUTHS[each] == TRUTHS.get(claim) for each in evidence)
    return "supported" if claim in evidence else "refuted" if is_rivalled else "unknown"


def _grade(said):
    answer = _field(said, "Answer")
    return "correct" if answer in _field(said, "Gold answers") else "not_attempted" if "know" in answer else "incorrect"


def _truths(text):
    return sum(1 if TRUTHS[claim] == claim else -1 for claim in claims_in(text))


def _compare(said):
    first, second = (_truths(_field(said, f"{place} answer")) for place in ("First", "Second"))
    return "tie" if first == second else "first" if first > second else "second"


def _rank(said):
    replies = _field(said, "Replies")
    worst, *_, best = sorted(replies, key=lambda number: _truths(replies[number]))
    return json.dumps({"best": int(best), "worst": int(worst)})


def _react(said):
    found = claims_in(said)
    return f"\\boxed{{{found[0][:-1].split()[-1]}}}" if found else f"I must look.\nSearch: {said}"


_TASKS = {  # by how each one's prompt begins
    "Hello": lambda said: "Hello.",
    "Break a text": _list,
    "Hold a claim": _verify,
    "Grade an answer": _grade,
    "Two answers": _compare,
    "A model was given": _rank,
    "List the": _list,
    "Check the text": _correct,
    "Correct the text": _correct,
    "Work in turns": _react,
    "Say in a sentence": lambda said: "".join(claims_in(said)[:1]),
    "Say whether the passages": lambda said: str(said.count(said.rpartition("Claim: ")[2]) > 1),
}
