# KnowRL's values in each built-in profile. In `paper`, one marked "ours" is not the paper's.

world:
  knowrl:
    questions: 1000
    decoding: {max_tokens: 24}
    training: {steps: 400, learning_rate: 2.0e-4, kl: 0.1, questions: 16, max_tokens: 16, keep_every: 50}
    sft: {steps: 400, batch: 16, learning_rate: 1.0e-4}
    dpo: {steps: 400, batch: 16, learning_rate: 1.0e-4, beta: 0.5}
    skill_tokens: 56
  # The base model is taught these prompts, so changing one trains it afresh.
  prompts:
    answer:
      user: "Think, then answer or say that you don't know. {question}"

smoke:
  knowrl:
    questions: 30
    training: {steps: 4, questions: 4, rollouts: 4, keep_every: 2}
    sft: {steps: 2, batch: 4}
    dpo: {steps: 2, batch: 32}

small:
  knowrl:
    questions: 200
    screen: 4
    decoding: {max_tokens: 64}
    warm_start: {steps: 24, batch: 6, learning_rate: 1.0e-3, lora_rank: 8}
    training: {steps: 40, learning_rate: 3.0e-4, lora_rank: 8, kl: 0.1, questions: 4, micro_batches: 2, max_tokens: 64}
    sft: {steps: 40, batch: 6, learning_rate: 3.0e-4, lora_rank: 8}
    dpo: {steps: 40, batch: 4, learning_rate: 1.0e-4, lora_rank: 8}
    skill_tokens: 120
  prompts:
    answer:
      system: Reason in <think> tags from what you know, then answer in <answer> tags. You may answer "I don't know".

gpu:
  knowrl:
    questions: 300
    screen: 4
    decoding: {max_tokens: 2048}
    reward: {own_articles: true}
    training:
      {steps: 150, learning_rate: 2.0e-5, lora_rank: 16, kl: 0.02, questions: 8, micro_batches: 16, max_tokens: 1024,
       keep_every: 50, vllm: colocate}
    sft: {steps: 100, batch: 16, learning_rate: 1.0e-4, lora_rank: 16}
    dpo: {steps: 100, batch: 8, learning_rate: 2.0e-5, lora_rank: 16, micro_batches: 4}
    skill_tokens: 8192
  prompts: &instructions
    answer:
      system: >-
        Reason step by step in <think> tags, and test each step against what you really know. Then give a short answer in
        <answer> tags. If you cannot be sure, answer "I don't know".

paper:
  knowrl:
    questions: 300
    decoding: {max_tokens: 4096}  # ours
    search: {kind: dense, encoder: sentence-transformers/gtr-t5-large, max_words: 180}  # about 256 of RoBERTa's tokens
    reward: {own_articles: true}
    training:
      {steps: 150, learning_rate: 1.0e-5, schedule: cosine, lora_rank: 128, kl: 0.001, questions: 8, rollouts: 10,
       micro_batches: 4, max_tokens: 1024, keep_every: 25, vllm: colocate}
    sft: {steps: 150, batch: 16, learning_rate: 1.0e-5, lora_rank: 128}  # ours, like the next
    dpo: {steps: 150, batch: 16, learning_rate: 5.0e-6, lora_rank: 128, micro_batches: 4}
    skill_tokens: 16896
  prompts: *instructions
