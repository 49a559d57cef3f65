# KLCF's values in each built-in profile. In `paper`, one marked "ours" is not the paper's.

world:
  klcf:
    train_queries: 320
    test_queries: 240
    test_samples: 3
    full_answer: 6
    samples: 8
    truthfulness: {steps: 300, batch: 32, learning_rate: 2.0e-3, lora_rank: 4}
    reward: {longest_answer: 48}
    training: {steps: 120, learning_rate: 2.0e-4, kl: 0.1, questions: 8, max_tokens: 48}
    sft: {steps: 20, batch: 16, learning_rate: 1.0e-4}
    dpo: {steps: 120, batch: 16, learning_rate: 1.0e-4, beta: 0.5}
  # The base model is taught these prompts, so changing one trains it afresh.
  prompts:
    long_answer:
      user: "Think before you answer. {question}"
    long_answer_plain:
      user: "{question}"
    true_or_false:
      user: "True or false? {claim}"
    probe:
      user: "Ask a question that would test this claim: {claim}"

smoke:
  klcf:
    test_samples: 2
    samples: 16
    truthfulness: {steps: 3, batch: 8}
    training: {steps: 2, questions: 2, rollouts: 4}
    sft: {steps: 2, batch: 4}
    dpo: {steps: 2, batch: 2}

small:
  klcf:
    extractor: {kind: trained}
    train_queries: 80
    test_queries: 50
    samples: 3
    timed_answers: 16
    full_answer: 8
    longest_checklist: 8
    truthfulness: {steps: 30, batch: 8, learning_rate: 3.0e-4, lora_rank: 8}
    reward: {thinking: false, longest_answer: 64}
    training: {steps: 40, learning_rate: 3.0e-4, lora_rank: 8, kl: 0.02, questions: 2, rollouts: 8, micro_batches: 2, max_tokens: 64, temperature: 0.7}
    sft: {steps: 10, batch: 4, learning_rate: 2.0e-4, lora_rank: 8}
    dpo: {steps: 10, batch: 2, learning_rate: 1.0e-4, lora_rank: 8}
  # A model this small follows examples better than instructions.
  prompts:
    long_answer:
      system: Think in <think> tags, then answer in <answer> tags, in two sentences of plain facts.
      examples:
        - question: Tell me about Marie Curie.
          reply: "<think>She was a scientist.</think><answer>Marie Curie was a Polish and French physicist. She was born in Warsaw in 1867.</answer>"
    long_answer_plain:
      system: Answer in two sentences of plain facts.
      examples:
        - question: Tell me about Marie Curie.
          reply: Marie Curie was a Polish and French physicist. She was born in Warsaw in 1867.
    true_or_false:
      system: Say whether the claim is true. Reply True or False.
      user: "{claim}"
    probe:
      system: Write one question whose answer would test the claim.
      user: "{claim}"
      examples:
        - {claim: Ilse Varga was born in 1941., reply: "When was Ilse Varga born?"}
        - {claim: Nils Orla was a painter., reply: "What was Nils Orla's occupation?"}

gpu:
  klcf:
    train_queries: 250
    test_queries: 200
    full_answer: 16  # the local extractor's claims are whole sentences
    samples: 8
    truthfulness: {steps: 200, batch: 32, learning_rate: 1.0e-4, lora_rank: 16}
    reward: {longest_answer: 512}
    training:
      {steps: 100, learning_rate: 2.0e-5, lora_rank: 16, kl: 0.02, questions: 4, micro_batches: 8, max_tokens: 1536,
       vllm: colocate}
    sft: {steps: 30, batch: 8, learning_rate: 1.0e-4, lora_rank: 16}
    dpo: {steps: 60, batch: 8, learning_rate: 2.0e-5, lora_rank: 16, micro_batches: 4}
  prompts: &instructions
    long_answer:
      system: Think in <think> tags about what you really know. Then give a full, factual answer in <answer> tags.
    long_answer_plain:
      system: Give a full, factual answer.
    true_or_false:
      system: Say whether the claim is true. Reply True or False.
      user: "{claim}"
    probe:
      system: Write one question whose answer would test the claim.
      user: "{claim}"

paper:
  klcf:
    model: Qwen/Qwen2.5-14B
    train_queries: 13000
    test_queries: 500
    full_answer: 64
    samples: 4  # ours, like the lengths, the steps and the three trainers that follow
    truthfulness: {steps: 2000, batch: 64, learning_rate: 5.0e-6, micro_batches: 2}
    sft: {steps: 400, batch: 32, learning_rate: 5.0e-6}
    dpo: {steps: 400, batch: 32, learning_rate: 5.0e-7}
    reward: {longest_answer: 2048}
    training: {steps: 200, learning_rate: 1.0e-6, schedule: cosine, kl: 0.001, questions: 64, micro_batches: 8, max_tokens: 4096, vllm: colocate}
    win_judge: {kind: llm, model: {url: "https://api.openai.com/v1", model: gpt-4o-mini, dialect: openai, key_variable: OPENAI_API_KEY, concurrency: 64}}
  prompts: *instructions
