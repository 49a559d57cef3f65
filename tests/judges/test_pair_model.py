import copy

import pytest
import torch
from transformers import DebertaV2Config, DebertaV2ForSequenceClassification

from factlab.engines import int8
from factlab.judges.deberta import RelativeAttention, streamline
from factlab.judges.nli import BASE_MODEL, entailment_odds
from factlab.judges.pair_model import PairModel

V3 = {"relative_attention": True, "share_att_key": True, "pos_att_type": ["p2c", "c2p"], "norm_rel_ebd": "layer_norm"}
needs_int8 = pytest.mark.skipif(not int8.has_int8(), reason="needs an x86 CPU")


def deberta(**changes):
    sizes = {"vocab_size": 50, "hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4}
    positions = {"position_buckets": 8, "max_position_embeddings": 40, "position_biased_input": False}
    options = {"intermediate_size": 32, "pooler_hidden_size": 32, "initializer_range": 0.3}
    return DebertaV2ForSequenceClassification(DebertaV2Config(**sizes | positions | options | V3 | changes)).eval()


@pytest.mark.parametrize("length", [1, 2, 7, 40])
def test_the_rearranged_attention_gives_deberta_s_own_logits(length):
    torch.manual_seed(length)
    plain = deberta()
    streamline(ours := copy.deepcopy(plain))
    assert sum(isinstance(part, RelativeAttention) for part in ours.modules()) == 2
    tokens, mask = torch.randint(50, (3, length)), torch.arange(length) < torch.tensor([[length], [1], [length * 0.6]])
    with torch.inference_mode():
        torch.testing.assert_close(*(model(tokens, mask.long()).logits for model in (ours, plain)), atol=1e-4, rtol=0)


@pytest.mark.parametrize("change", [{"share_att_key": False}, {"pos_att_type": ["c2p"]}, {"position_buckets": -1}])
def test_another_form_of_deberta_keeps_its_attention(change):
    streamline(model := deberta(**change))
    assert not any(isinstance(part, RelativeAttention) for part in model.modules())


def layer_with_outliers():
    torch.manual_seed(0)
    model, inputs = torch.nn.Sequential(torch.nn.Linear(256, 256)), torch.randn(2, 9, 256)
    inputs[..., 5] *= 300
    model[0].weight.data[:, 5] /= 300
    model[0].weight.data[::4, 9] *= 300
    inputs[..., 9] /= 300
    inputs[0, 0] = 0
    return model, inputs


@needs_int8
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_integers_give_a_layer_s_outputs_in_spite_of_huge_inputs_and_weights(dtype):
    model, inputs = (each.to(dtype) for each in layer_with_outliers())
    expected, given = model(inputs).detach(), inputs.clone()
    int8.quantise(model, lambda: model(inputs))
    assert isinstance(model[0], int8.Int8Linear) and torch.equal(inputs, given)
    torch.testing.assert_close(model(inputs), expected, atol=0.04, rtol=0)


@needs_int8
def test_a_model_that_integers_would_spoil_keeps_its_layers():
    model, inputs = layer_with_outliers()
    int8.quantise(model, lambda: 1000 * model(inputs))
    assert type(model[0]) is torch.nn.Linear


@pytest.mark.slow
def test_the_real_model_reads_as_it_does_in_plain_fp32():
    premise = "The Wren, a folding bicycle, has been made in Utrecht since 1987. It weighs eleven kilograms."
    claims = ["The Wren folds.", "The Wren is made in Ghent.", "The Wren is cheap.", "It is under 20 kilograms."]
    models = PairModel(BASE_MODEL), PairModel(BASE_MODEL, torch.float32, plain=True)
    ours, plain = (entailment_odds(model.inference([(premise, claim) for claim in claims])) for model in models)
    assert ours == pytest.approx(plain, abs=0.4)
