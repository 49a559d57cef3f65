import pytest
from tests.architectures import TEMPLATES, byte_tokenizer, tiny

from factlab.engines.base import Request, Sampling
from factlab.engines.chat import (
    after_thinking,
    between_turns,
    encode,
    encode_example,
    end_tokens,
    opens_thinking,
    render,
    turn_end,
)
from factlab.methods.replies import parse_reply

PLAIN = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Where?"}]
ASKING = [{"role": "system", "content": "Reason in <think> tags."}, {"role": "user", "content": "Where?"}]
REPLY = "<think>\nIt is Paris.</think><answer>Paris</answer>"
OPENING = ["qwen3_5_think", "deepseek_r1_distill"]
CLOSING = ["qwen3_5_nothink", "deepseekv3_v5"]
TURN_ENDS = {"qwen2_5_base": "<|im_end|>", "gemma": "<end_of_turn>", "gemma3": "<end_of_turn>", "phi3_5": "<|end|>"}


def reply_so_far(tokenizer, tokens):
    return tokenizer.decode(tokens, skip_special_tokens=True).partition("Where?")[2].split("assistant")[-1].lstrip()


@pytest.mark.parametrize("template", TEMPLATES)
def test_a_system_turn_reaches_the_model_whatever_the_template(template):
    text = render(byte_tokenizer(template), PLAIN)
    assert text.count("Be brief.") == 1 and text.index("Be brief.") < text.index("Where?")


def test_a_chat_that_a_template_refuses_gets_its_cause():
    with pytest.raises(ValueError, match="refuses this chat: Conversation roles must alternate"):
        render(byte_tokenizer("gemma"), [*PLAIN, PLAIN[1]])


@pytest.mark.parametrize("template", TEMPLATES)
def test_a_target_has_one_block_of_thinking_and_ends_its_turn(template):
    tokenizer = byte_tokenizer(template)
    prompt, target = encode_example(tokenizer, ASKING, REPLY)
    assert prompt == encode(tokenizer, Request(ASKING, Sampling()))
    assert reply_so_far(tokenizer, prompt + target).removeprefix("model\n") == REPLY
    assert parse_reply(tokenizer.decode(target[:-1])).well_formed
    assert tokenizer.decode(target[-1:]) == TURN_ENDS.get(template, tokenizer.eos_token)
    assert target[-1] == between_turns(tokenizer, "Sure?")[0]


@pytest.mark.parametrize("template", OPENING)
def test_a_target_with_no_thinking_closes_the_block_that_the_template_opened(template):
    tokenizer = byte_tokenizer(template)
    prompt, target = encode_example(tokenizer, PLAIN, "Paris")
    assert opens_thinking(tokenizer, prompt)
    assert reply_so_far(tokenizer, prompt + target) == "<think>\n\n</think>\n\nParis"
    assert tokenizer.decode(encode_example(tokenizer, PLAIN, "So.</think>Paris")[1][:-1]) == "So.</think>Paris"


@pytest.mark.parametrize("template", [*OPENING, *CLOSING, "qwen3", "qwen2_5"])
def test_a_reply_of_fixed_form_is_learnt_in_the_context_that_it_is_asked_for(template):
    tokenizer = byte_tokenizer(template)
    prompt, target = encode_example(tokenizer, PLAIN, "True")
    asked = encode(tokenizer, Request(PLAIN, Sampling(), choices=("True", "False")))
    assert tokenizer.decode(prompt + target[:-1]) == tokenizer.decode(asked) + "True"


@pytest.mark.parametrize("template", CLOSING)
def test_a_closed_block_is_opened_only_for_a_chat_that_asks_for_thinking(template):
    tokenizer = byte_tokenizer(template)
    assert render(tokenizer, PLAIN) == tokenizer.apply_chat_template(PLAIN, add_generation_prompt=True, tokenize=False)
    assert reply_so_far(tokenizer, encode(tokenizer, Request(ASKING, Sampling()))) == "<think>\n"
    assert opens_thinking(tokenizer, between_turns(tokenizer, "Sure?"))


@pytest.mark.parametrize("template", [*OPENING, *CLOSING, "qwen3", "smollm3"])
def test_a_prefill_takes_the_place_of_the_template_s_block(template):
    tokenizer = byte_tokenizer(template)
    assert (
        reply_so_far(tokenizer, encode(tokenizer, Request(PLAIN, Sampling(), prefill="<think>\nSo"))) == "<think>\nSo"
    )


@pytest.mark.parametrize("template", [*OPENING, *CLOSING, "qwen3", "smollm3"])
@pytest.mark.parametrize("form", [{"thinking": False}, {"choices": ("a", "b")}, {"schema": {"type": "array"}}])
def test_thinking_is_skipped_on_request_and_for_a_reply_of_fixed_form(template, form):
    tokenizer = byte_tokenizer(template)
    assert reply_so_far(tokenizer, encode(tokenizer, Request(ASKING, Sampling(), **form))).rstrip().endswith("</think>")


def test_a_base_model_ends_at_its_template_s_token_too():
    tokenizer = byte_tokenizer("qwen2_5_base")
    model = tiny("qwen2", eos_token_id=tokenizer.eos_token_id)
    assert set(tokenizer.convert_ids_to_tokens(end_tokens(model, tokenizer))) == {"<|im_end|>", "<|endoftext|>"}
    tokenizer.chat_template = None
    assert turn_end(tokenizer) == tokenizer.eos_token_id


def test_thinking_tags_that_are_control_tokens_stay_tags():
    tokenizer = byte_tokenizer()
    tokenizer.add_special_tokens({"extra_special_tokens": ["<think>", "</think>"]})
    assert tokenizer.decode(encode_example(tokenizer, ASKING, REPLY)[1][:-1]) == REPLY


@pytest.mark.parametrize(
    ("reply", "rest"), [("<think>a</think>b", "b"), ("a</think>b", "b"), ("<think>a", ""), ("b", "b")]
)
def test_thinking_is_stripped(reply, rest):
    assert after_thinking(reply) == rest
