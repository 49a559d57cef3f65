import pytest
import torch
from peft import LoraConfig, get_peft_model
from tests.architectures import tiny

from factlab.training.merging import merged, rounded


@pytest.mark.filterwarnings("ignore:fan_in_fan_out")
@pytest.mark.parametrize("name", ["llama", "gpt2"])
@torch.no_grad()
def test_a_merged_policy_gives_the_same_logits_and_comes_back_untouched(name):
    lora = LoraConfig(r=2, target_modules="all-linear", init_lora_weights=False)
    model, ids = get_peft_model(tiny(name, hidden_size=256, initializer_range=0.05), lora), torch.tensor([[5, 9, 2]])
    weights, logits, calls = {key: each.clone() for key, each in model.state_dict().items()}, model(ids).logits, []
    for key, module in model.named_modules():
        if key.endswith("lora_A.default"):
            module.register_forward_hook(lambda *_: calls.append(1))
    with pytest.raises(KeyboardInterrupt), merged(model):
        torch.testing.assert_close(model(ids).logits, logits, atol=1e-4, rtol=1e-4)
        while_merged = len(calls)
        raise KeyboardInterrupt
    assert torch.equal(model(ids).logits, logits) and len(calls) - while_merged > while_merged
    torch.testing.assert_close(model.state_dict(), weights, atol=0, rtol=0)


@pytest.mark.parametrize("weight", [1.0, -0.375])
@pytest.mark.parametrize("update", [0, 2e-4, -2e-4])
def test_an_update_too_small_for_bfloat16_is_kept_on_average(weight, update):
    exact = torch.full((512, 512), weight + update)
    assert (exact.bfloat16() == weight).all()
    change = rounded(exact, torch.bfloat16).double() - weight
    assert change.mean().item() == pytest.approx(update, rel=0.05) and change.abs().max() <= 2**-7
