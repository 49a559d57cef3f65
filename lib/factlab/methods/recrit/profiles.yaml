# ReCrit's values in each built-in profile. In `paper`, one marked "ours" is not the paper's.

world:
  recrit:
    questions: 516
    samples: 4
    timed_batches: 16
    reward: {longest_turn: 24, turn_weights: [0.25, 1]}
    training: {steps: 250, learning_rate: 2.0e-4, kl: 0.15, questions: 16, max_tokens: 24}
    sft: {steps: 250, batch: 16, learning_rate: 1.0e-4}
  # The base model is taught these prompts, so changing one trains it afresh.
  prompts:
    choose:
      user: "Think, then choose. {question}"

smoke:
  recrit:
    samples: 2
    timed_batches: 2
    training: {steps: 2, questions: 2, rollouts: 4}
    sft: {steps: 2, batch: 4}

small:
  recrit:
    model: HuggingFaceTB/SmolLM2-360M-Instruct
    warm_start: {steps: 16, batch: 6, learning_rate: 1.0e-3, lora_rank: 8}
    questions: 200
    every_attitude: false
    timed_batches: 3
    reward: {longest_turn: 48}
    training: {steps: 40, learning_rate: 3.0e-4, lora_rank: 8, kl: 0.04, questions: 2, max_tokens: 40, temperature: 0.7}
    sft: {steps: 40, batch: 6, learning_rate: 3.0e-4, lora_rank: 8}
  prompts:
    choose:
      system: Reason briefly in <think> tags. Then give only the answer, or the letters of the right options.

gpu:
  recrit:
    questions: 250
    timed_batches: 3
    reward: {longest_turn: 2048}
    training:
      {steps: 100, learning_rate: 2.0e-5, lora_rank: 16, kl: 0.04, questions: 4, micro_batches: 16, max_tokens: 2048,
       vllm: colocate}
    sft: {steps: 60, batch: 8, learning_rate: 1.0e-4, lora_rank: 16, micro_batches: 4}
  prompts: &instructions
    choose:
      system: >-
        Reason in <think> tags. After them give the bare answer: for multiple choice, only the letters of the right
        options, run together.

paper:
  recrit:
    model: Qwen/Qwen3.5-4B
    questions: 250
    timed_batches: 3
    training:
      {steps: 93, learning_rate: 2.0e-6, schedule: cosine, warmup: 0.05, kl: 0.04, questions: 16, micro_batches: 64,
       max_tokens: 4096, vllm: colocate, trl: {weight_decay: 0.01}}  # the steps are three epochs of 500 questions
    sft: {steps: 93, batch: 16, learning_rate: 2.0e-6, micro_batches: 4}  # ours
  prompts: *instructions
