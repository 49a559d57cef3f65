"""A stand-in for a vLLM server, with the interface of TRL's client. It samples from the weights that it is sent."""

import torch
import transformers
from peft import PeftModel
from trl.generation import vllm_generation

from factlab.core.hardware import loading_real_weights


class StandIn:
    def __init__(self, path, max_rank=None, named=None):
        """It takes adapters up to `max_rank`, or without that only whole weights. It gives its model as `named`."""
        self.path, self.max_rank, self.named, self.calls = path, max_rank, named or path, []
        self.policy = self.base()

    def install(self, assign=setattr):
        assign(vllm_generation, "VLLMClient", lambda **_: self)
        assign(vllm_generation, "is_vllm_available", lambda min_version="0": min_version <= "0.32.0")
        return self

    def base(self, **options):
        """Load the checkpoint's own architecture, as vLLM does."""
        config = transformers.AutoConfig.from_pretrained(self.path)
        with loading_real_weights():
            source = None if options else self.path
            return getattr(transformers, config.architectures[0]).from_pretrained(source, config=config, **options)

    def get_server_info(self):
        return {
            "model_config": {"model": self.named, "served_model_name": self.named},
            "lora_config": self.max_rank and {"max_lora_rank": self.max_rank, "max_loras": 2},
            "parallel_config": {"data_parallel_size": 1},
        }

    def load_lora_adapter(self, name, folder):
        self.policy = PeftModel.from_pretrained(self.base(), folder)

    def update_named_params(self, metadata, weights):
        self.policy = self.base(state_dict={name: weight.detach().clone() for name, weight in weights})

    @torch.no_grad()
    def generate(self, prompts, max_tokens, **_):
        """Draw each token with a seed that follows from the row and its prompt."""
        self.calls.append(len(prompts))
        replies, logprobs = [[] for _ in prompts], [[] for _ in prompts]
        for row, prompt in enumerate(prompts):
            generator = torch.Generator().manual_seed(row + sum(prompt))
            for _ in range(min(max_tokens, 6 - row % 3)):
                scores = self.policy(input_ids=torch.tensor([prompt + replies[row]])).logits[0, -1].log_softmax(-1)
                replies[row].append(int(torch.multinomial(scores[:256].exp(), 1, generator=generator)))
                logprobs[row].append([float(scores[replies[row][-1]])])
        return {"prompt_ids": prompts, "completion_ids": replies, "logprobs": logprobs}

    def ignore(self, *_, **__):
        pass

    init_communicator = unload_lora_adapter = reset_prefix_cache = reset_encoder_cache = ignore
