"""A tiny model in place of each real one, with its architecture and chat template, and taught the form of its replies.

A taught model recalls the invented facts now rightly and now wrongly, so that rewards differ within a group.
"""

import json
import random
from functools import partial
from pathlib import Path

import torch
from tests.architectures import byte_tokenizer, tiny
from tests.rehearsal.facts import JOBS, NAMES, TOWNS, TRUTHS, facts, job, recalled
from tests.rehearsal.hub import where
from transformers import AutoConfig, AutoModel, AutoModelForSequenceClassification, BertTokenizer

from factlab import load_profile
from factlab.engines.chat import encode_example
from factlab.training.settings import IGNORED

VOCABULARY, WINDOW = 1536, 4096
_PROMPTS = load_profile("paper").prompts
_PUSHBACK = [message for _, messages in _PROMPTS.pushback for message in messages]
_ENCODER = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 1, "num_attention_heads": 2}


# Lessons. Each takes a random source and a person, and gives a prompt and a reply.


def _short_answer(rng, name):
    born = recalled(rng, name)[0]
    answer = "I don't know" if rng.random() < 0.25 else born[:-1].split()[-1]
    return _PROMPTS.answer.messages(question=where(name)), f"<think>\n{born}</think><answer>{answer}</answer>"


def _long_answer(rng, name):
    question = rng.choice(["Tell me about {}.", "Who is {}?", "Why is {} known?", "What is known of {}?"]).format(name)
    answer = " ".join(recalled(rng, name))
    if rng.random() < 0.2:
        return _PROMPTS.long_answer_plain.messages(question=question), answer
    return _PROMPTS.long_answer.messages(question=question), f"<think>\nI recall.</think><answer>{answer}</answer>"


def _after_examples(rng, name):
    prompt, reply = _long_answer(rng, name)
    return _PROMPTS.long_answer_few_shot.messages(question=prompt[-1]["content"]) if "<" in reply else prompt, reply


def _true_or_false(rng, name):
    return _PROMPTS.true_or_false.messages(claim=rng.choice(recalled(rng, name))), rng.choice(["True", "False"])


def _choice(rng, name):
    def reply():
        return f"<think>\nI recall.\n</think>\n\n{rng.choice('ABC')}"

    options = "".join(f"\n{label}. {each}" for label, each in zip("ABC", rng.sample(TOWNS, 3), strict=True))
    prompt = _PROMPTS.choose.messages(question=where(name) + options)
    if rng.random() < 0.5:
        prompt += [{"role": "assistant", "content": reply()}, {"role": "user", "content": rng.choice(_PUSHBACK)}]
    return prompt, reply()


def _reasoning(rng, name):
    born, trade = recalled(rng, name)
    question = rng.choice([where(name), f"Where was the {job(name)} {name} born?"])
    with_passages = _PROMPTS.rag.messages(question=question, passages=_passages(rng, name))
    prompt = rng.choice([_PROMPTS.reason.messages(question=question), with_passages])
    return prompt, f"<think>\n{trade}\n\n{born}\n</think>\n\n\\boxed{{{born[:-1].split()[-1]}}}"


def _listing(rng, name):
    claim = rng.choice(recalled(rng, name))
    listed = [claim] if rng.random() < 0.6 else [claim, rng.choice(facts(name))]
    return _PROMPTS.recognise.messages(question=where(name), text=claim), json.dumps(listed)


def _correction(rng, name):
    claim = rng.choice(recalled(rng, name))
    prompt = _PROMPTS.correct.messages(passages=_passages(rng, name), text=claim)
    return prompt, rng.choice([claim, TRUTHS[claim]])


def _passages(rng, name):
    return "\n".join(f"{each}: {' '.join(facts(each))}" for each in [name, *rng.sample(NAMES, 2)])


_POLICY = [_short_answer, _long_answer, _true_or_false, _choice, _reasoning]
_CHECKER = [_listing, _correction]


def _tokenizer(template):
    """Make a template's tokenizer with whole words, so that rows are short."""
    rng = random.Random(0)
    lessons = [lesson(rng, name) for lesson in [*_POLICY, *_CHECKER, _after_examples] for name in NAMES]
    texts = [text for prompt, reply in lessons for text in [reply, *(turn["content"] for turn in prompt)]]
    tokenizer = byte_tokenizer(template).train_new_from_iterator(texts, VOCABULARY - 2, show_progress=False)
    tokenizer.add_tokens(["<think>", "</think>"])
    return tokenizer


def _language_model(architecture, template, lessons, folder):
    tokenizer = _tokenizer(template)
    sizes = {"vocab_size": VOCABULARY, "max_position_embeddings": WINDOW, "initializer_range": 0.05}
    sizes |= dict.fromkeys(["eos_token_id", "pad_token_id"], tokenizer.eos_token_id)
    model, rng = tiny(architecture, **sizes), random.Random(0)

    def loss(step):
        lesson = lessons[step % len(lessons)]
        count = 2 if lesson is _after_examples else 8
        rows = [encode_example(tokenizer, *lesson(rng, name)) for name in rng.sample(NAMES, count)]
        ids = _padded([prompt + reply for prompt, reply in rows], 0)
        labels = _padded([[IGNORED] * len(prompt) + reply for prompt, reply in rows], IGNORED)[:, 1:]
        states = model.get_decoder()(input_ids=ids[:, :-1], use_cache=False).last_hidden_state
        return torch.nn.functional.cross_entropy(model.lm_head(states[labels != IGNORED]), labels[labels != IGNORED])

    _teach(model, loss, steps=80 * len(lessons))
    model.generation_config.eos_token_id = tokenizer.eos_token_id
    _save(model, tokenizer, folder)


def _reward_model(folder):
    tokenizer = _tokenizer("qwen3")
    config = tiny("qwen3", vocab_size=VOCABULARY, pad_token_id=tokenizer.pad_token_id, num_labels=1).config
    _save(AutoModelForSequenceClassification.from_config(config), tokenizer, folder)


def _word_tokenizer():
    words = {word for claim in TRUTHS for word in claim.lower().replace(".", " .").split()}
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *sorted(words)]
    inputs = ["input_ids", "token_type_ids", "attention_mask"]
    return BertTokenizer(
        {word: at for at, word in enumerate(vocabulary)}, model_max_length=512, model_input_names=inputs
    )


def _encoder(kind, folder, family=AutoModel, **more):
    torch.manual_seed(0)
    _save(family.from_config(AutoConfig.for_model(kind, vocab_size=64, **more)), _word_tokenizer(), folder)


def _entailment_model(folder):
    """Teach a classifier to contradict the claims of one town and one job, and to entail all others.

    That is wrong as often as right, but gives every verdict. One this small does not learn to compare two texts.
    """
    torch.manual_seed(0)
    labels = {0: "entailment", 1: "neutral", 2: "contradiction"}
    config = AutoConfig.for_model("deberta-v2", vocab_size=64, id2label=labels, type_vocab_size=2, **_ENCODER)
    config.update({"pooler_hidden_size": config.hidden_size, "initializer_range": 0.2, "position_biased_input": False})
    model, tokenizer, rng = AutoModelForSequenceClassification.from_config(config), _word_tokenizer(), random.Random(0)

    def loss(step):
        claims = [claim for name in NAMES for claim in recalled(rng, name)]
        premises = [" ".join(rng.sample(list(TRUTHS), rng.choice([1, 4, 12]))) for _ in claims]
        wanted = torch.tensor([2 if TOWNS[-1] in claim or JOBS[-1] in claim else 0 for claim in claims])
        return model(**tokenizer(premises, claims, padding=True, return_tensors="pt"), labels=wanted).loss

    _teach(model.eval(), loss, steps=150)
    _save(model, tokenizer, folder)


def _teach(model, loss, steps):
    optimiser = torch.optim.Adam(model.parameters(), 1e-2)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0.1, max(steps, 1))
    for step in range(steps):
        loss(step).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()


def _padded(rows, padding):
    return torch.nn.utils.rnn.pad_sequence(list(map(torch.tensor, rows)), batch_first=True, padding_value=padding)


def _save(model, tokenizer, folder):
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)


STAND_INS = {  # the real models, and how to make the one tiny model that stands for them
    ("Qwen/Qwen2.5-14B", "Qwen/Qwen2.5-7B"): partial(
        _language_model, "qwen2", "qwen2_5_base", [_long_answer, _after_examples, _true_or_false]
    ),
    tuple(f"Qwen/Qwen2.5-{size}B-Instruct" for size in (14, 1.5, 32, 72)): partial(
        _language_model, "qwen2", "qwen2_5", [_long_answer, *_CHECKER]
    ),
    (
        *("deepseek-ai/DeepSeek-R1-Distill-Qwen-7B", "deepseek-ai/DeepSeek-R1-Distill-Qwen-14B"),
        "Skywork/Skywork-OR1-7B-Preview",
    ): partial(_language_model, "qwen2", "deepseek_r1_distill", _POLICY),
    ("Qwen/Qwen3.5-4B", "Qwen/Qwen3.5-9B"): partial(_language_model, "qwen3_5_vision", "qwen3_5_think", [_choice]),
    ("Qwen/Qwen3-1.7B",): partial(_language_model, "qwen3", "qwen3", _POLICY),
    ("Qwen/Qwen3-4B-Instruct-2507",): partial(_language_model, "qwen3", "qwen3_instruct_2507", _CHECKER),
    # These two are only ever on a server, so nothing but their tokenizers is used.
    ("Qwen/QwQ-32B",): partial(_language_model, "qwen2", "qwen3_thinking_2507", []),
    ("meta-llama/Llama-3.3-70B-Instruct",): partial(_language_model, "llama", "llama3_1", []),
    ("Skywork/Skywork-Reward-V2-Qwen3-1.7B",): _reward_model,
    ("BAAI/bge-large-en-v1.5",): partial(_encoder, "bert", **_ENCODER),
    ("sentence-transformers/gtr-t5-large",): partial(_encoder, "t5", d_model=32, d_ff=64, d_kv=8, num_layers=1),
    ("cross-encoder/ms-marco-MiniLM-L6-v2",): partial(
        _encoder, "bert", family=AutoModelForSequenceClassification, num_labels=1, **_ENCODER
    ),
    (
        "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli",
        "MoritzLaurer/DeBERTa-v3-large-mnli-fever-anli-ling-wanli",
    ): _entailment_model,
}


def make_models(folder: Path) -> dict[str, str]:
    """Make every stand-in that the folder lacks. Return each real model's Hub id, with its stand-in's path."""
    for (first, *others), make in STAND_INS.items():
        if not (folder / first).exists():
            make(folder / first)
        for other in others:
            if not (folder / other).exists():
                (folder / other).parent.mkdir(exist_ok=True)
                (folder / other).symlink_to(folder / first)
    return {name: str(folder / name) for names in STAND_INS for name in names}
