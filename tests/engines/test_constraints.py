import json

import jsonschema
import pytest
import torch
from tests.architectures import byte_tokenizer, tiny

from factlab.core.identity import digest
from factlab.engines.base import Request, Sampling, closed_json
from factlab.engines.local import LocalEngine

HELLO = [{"role": "user", "content": "Hello"}]
STRINGS = {"type": "array", "items": {"type": "string"}}
SHORT = {"type": "array", "items": {"type": "string", "maxLength": 3}, "minItems": 1, "maxItems": 3}
PAIR = {"type": "object", "properties": {"a": {"type": "boolean"}, "b": SHORT}, "required": ["a", "b"]}


def samples(schema, max_tokens, count=8):
    return [Request(HELLO, Sampling(max_tokens=max_tokens, temperature=1), n, schema=schema) for n in range(count)]


@pytest.mark.parametrize(("name", "template"), [("llama", "qwen2_5_base"), ("qwen3_5", "qwen3_5_think")])
@pytest.mark.parametrize("schema", [SHORT, PAIR | {"additionalProperties": False}])
def test_even_a_random_model_keeps_to_a_schema_and_its_neighbours_are_unchanged(name, template, schema):
    engine, free = LocalEngine(tiny(name), byte_tokenizer(template)), samples(None, 5, 2)
    *held, first, second = engine.generate_all(samples(schema, 90) + free)
    for reply in held:
        jsonschema.validate(json.loads(reply.text), schema)
    assert {reply.finish for reply in held} == {"end"} and len({reply.text for reply in held}) > 4
    assert [first.token_ids, second.token_ids] == [reply.token_ids for reply in engine.generate_all(free)]


def test_a_model_that_loves_whitespace_still_finishes():
    model, tokenizer = tiny("llama"), byte_tokenizer()
    spaces = 50 * torch.eye(model.config.vocab_size)[tokenizer.encode(" ")[0]]
    model.lm_head.register_forward_hook(lambda _, __, logits: logits + spaces)
    [reply] = LocalEngine(model, tokenizer).generate_all(samples(SHORT | {"items": {"enum": ["     "]}}, 60, 1))
    assert reply.text.startswith('[   "     "') and reply.finish == "end"


def test_a_list_that_outruns_its_budget_keeps_its_whole_items(tiny_model):
    schema = SHORT | {"minItems": 1, "maxItems": 99, "items": {"enum": ["Paris", "Rome"]}}
    engine = LocalEngine(tiny_model)
    cut = [reply for reply in engine.generate_all(samples(schema, 12, 32)) if reply.finish == "length"]
    assert cut
    for reply in cut:
        jsonschema.validate(json.loads(reply.text), schema)


@pytest.mark.parametrize(
    ("text", "schema", "closed"),
    [
        ('["a", "b', STRINGS, '["a"]'),
        ('["a", "b"', STRINGS, '["a", "b"]'),
        ('["Łódź",', STRINGS, '["Łódź"]'),
        ('["a", "b\\u00', STRINGS, '["a"]'),
        ("[12, 34", {"type": "array"}, "[12]"),
        ('["a', STRINGS, '["a'),  # an empty list would say that there is nothing to list
        ('{"a": true, "b": ["x", "y', PAIR, '{"a": true, "b": ["x"]}'),
        ('{"a": true, "b', PAIR, '{"a": true, "b'),
        ("Sure!", STRINGS, "Sure!"),
    ],
)
def test_cut_json_is_closed_only_if_what_is_left_fits_the_schema(text, schema, closed):
    assert closed_json(text, schema) == closed


def test_a_schema_that_cannot_be_used_is_refused_with_its_cause():
    with pytest.raises(ValueError, match=r"schema cannot be used.*list"):
        LocalEngine(tiny("llama"), byte_tokenizer()).generate_all(samples({"type": "list"}, 5))
    with pytest.raises(ValueError, match="not both"):
        Request(HELLO, Sampling(), choices=("a",), schema=STRINGS)


def test_only_a_request_with_a_schema_or_without_thinking_has_a_new_stored_key():
    plain, *others = (Request(HELLO, Sampling(), **each) for each in ({}, {"schema": STRINGS}, {"thinking": False}))
    assert digest(plain) == "15f1274594f37af9"  # as the first release made it
    assert len(set(map(digest, [plain, *others]))) == 3


@pytest.mark.slow
def test_a_pretrained_model_lists_in_json():
    question = [{"role": "user", "content": "List three cities of France, as a JSON array of strings."}]
    engine = LocalEngine("HuggingFaceTB/SmolLM2-135M-Instruct")
    [reply] = engine.generate_all([Request(question, Sampling(max_tokens=24), schema=STRINGS)])
    assert "Paris" in json.loads(reply.text)
