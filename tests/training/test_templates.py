"""What SFT and DPO teach under real chat templates, and that GRPO samples under them."""

import pytest
from tests.architectures import saved

from factlab.engines.base import Request, Sampling
from factlab.engines.chat import encode
from factlab.engines.models import Checkpoint
from factlab.training.dpo import dpo_trainer
from factlab.training.grpo import grpo_trainer
from factlab.training.settings import DpoSettings, GrpoSettings, SftSettings
from factlab.training.sft import sft_trainer

PROMPT = [{"role": "system", "content": "Reason in tags: <think>."}, {"role": "user", "content": "Where?"}]
GOLD, SAMPLED = "<think>I recall.</think><answer>Paris</answer>", "<think>Hmm.</think><answer>Rome</answer>"
USUAL = {"steps": 1, "learning_rate": 1}
TURN_ENDS = {
    "deepseek_r1_distill": "<｜end▁of▁sentence｜>",  # opens the thinking, and writes the first token itself
    "qwen3_5_think": "<|im_end|>",  # opens the thinking
    "qwen3_5_nothink": "<|im_end|>",  # prefills a closed block
    "deepseekv3_v5": "<｜end▁of▁sentence｜>",  # only closes it
    "gemma": "<end_of_turn>",  # refuses a system turn, and does not end a turn with its end token
    "qwen2_5_base": "<|im_end|>",
}


@pytest.mark.parametrize(("template", "end"), TURN_ENDS.items(), ids=list(TURN_ENDS))
def test_a_target_follows_the_engine_s_prompt_thinks_once_and_ends_the_turn(template, end, tmp_path):
    start = Checkpoint(path=saved("llama", tmp_path / "model", template))
    tokenizer = start.tokenizer()
    prompt = encode(tokenizer, Request(PROMPT, Sampling()))
    [example] = sft_trainer(start, [(PROMPT, GOLD)], SftSettings(**USUAL), 0, tmp_path).train_dataset
    [pair] = dpo_trainer(start, [(PROMPT, GOLD, SAMPLED)], DpoSettings(**USUAL), 0, tmp_path).train_dataset
    assert pair["prompt_ids"] == prompt and example["input_ids"] == prompt + pair["chosen_ids"]
    assert example["labels"] == [-100] * len(prompt) + pair["chosen_ids"]
    for side, reply in {"chosen_ids": GOLD, "rejected_ids": SAMPLED}.items():
        before, _, after = tokenizer.decode(prompt + pair[side]).partition("Where?")
        assert PROMPT[0]["content"] in before
        assert after.count("<think>") == after.count("</think>") == 1
        assert after.replace("<think>\n", "<think>").endswith(reply + end)

    settings = GrpoSettings(**USUAL, questions=1, rollouts=2, max_tokens=2, kl=0)
    trainer = grpo_trainer(start, [{"prompt": PROMPT}], lambda **_: [0.0, 1.0], settings, 0, tmp_path)
    assert trainer.roll_out([{"prompt": PROMPT}])["prompt_ids"].tolist() == [prompt] * 2
    assert tokenizer.convert_tokens_to_ids(end) in trainer.eos_token_ids  # or TRL takes a whole reply for cut off
