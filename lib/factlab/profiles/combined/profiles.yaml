# The combined recipe's values in each built-in profile. In `paper`, one marked "ours" is not the paper's.

world:
  combined:
    shares: {knowrl: 8, klcf: 3, recrit: 3, checkrlm: 2}
    training: {steps: 400, learning_rate: 2.0e-4, kl: 0.1, questions: 32, max_tokens: 48}

smoke:
  combined:
    training: {steps: 2, questions: 6, rollouts: 4}

small:
  combined:
    shares: {knowrl: 1, klcf: 1, recrit: 1, checkrlm: 1}
    training: {steps: 60, learning_rate: 3.0e-4, lora_rank: 8, kl: 0.04, questions: 4, max_tokens: 64, temperature: 0.7}

gpu:
  combined:
    shares: {knowrl: 1, klcf: 1, recrit: 1, checkrlm: 1}
    training:
      {steps: 200, learning_rate: 2.0e-5, lora_rank: 16, kl: 0.02, questions: 8, micro_batches: 32, max_tokens: 2048,
       vllm: colocate}

paper:
  combined:  # ours
    shares: {knowrl: 1, klcf: 1, recrit: 1, checkrlm: 1}
    training: {steps: 300, learning_rate: 1.0e-5, lora_rank: 128, kl: 0.01, questions: 24, micro_batches: 24, max_tokens: 2048, vllm: colocate}
