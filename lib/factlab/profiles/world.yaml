# The built-in world, and a model of about a million parameters trained on it. No download, key or GPU.
# Settings were tuned on world seed 0.
world:
  seed: 1

launch: {side_by_side: 4}

judges:
  extractor: {kind: exact}
  verifier: {kind: exact}
  grader: {kind: exact}

checkrlm:
  questions: 600
  loop:
    reasoning: {max_tokens: 48}
    answer_tokens: 8
    checking: {max_tokens: 48}
  preference_questions: 1000
  grid: [[0.5, 1], [1, 1], [1, 1], [1.5, 1], [1.5, 1], [1.5, 1]]  # on the paper's grid, its samples are nearly all alike
  dpo: {steps: 60, batch: 16, learning_rate: 5.0e-5, beta: 0.1}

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

knowrl:
  questions: 1000
  decoding: {max_tokens: 24}
  training: {steps: 400, learning_rate: 2.0e-4, kl: 0.1, questions: 16, max_tokens: 16, keep_every: 50}
  sft: {steps: 400, batch: 16, learning_rate: 1.0e-4}
  dpo: {steps: 400, batch: 16, learning_rate: 1.0e-4, beta: 0.5}

recrit:
  questions: 516
  samples: 4
  timed_batches: 16
  reward: {longest_turn: 24, turn_weights: [0.25, 1]}
  training: {steps: 250, learning_rate: 2.0e-4, kl: 0.15, questions: 16, max_tokens: 24}
  sft: {steps: 250, batch: 16, learning_rate: 1.0e-4}

combined:
  shares: {knowrl: 8, klcf: 3, recrit: 3, checkrlm: 2}
  training: {steps: 400, learning_rate: 2.0e-4, kl: 0.1, questions: 32, max_tokens: 48}

own:
  changes: {knowrl.training: {steps: 60, lora_rank: 8, learning_rate: 2.0e-3, keep_every: 0}, checkrlm.questions: 300}

# The base model is taught these prompts, so changing one trains it afresh.
prompts:
  answer:
    user: "Think, then answer or say that you don't know. {question}"
  reason:
    user: "Reason step by step, then box the answer. {question}"
  rag:
    user: "Passages:\n{passages}\nUse them to reason step by step, then box the answer. {question}"
  recognise:
    user: "List the claims in the text, as JSON.\nQuestion: {question}\nText: {text}"
  correct:
    user: "Passages:\n{passages}\nRepeat this text, changing only what they refute:\n{text}"
  long_answer:
    user: "Think before you answer. {question}"
  long_answer_plain:
    user: "{question}"
  true_or_false:
    user: "True or false? {claim}"
  probe:
    user: "Ask a question that would test this claim: {claim}"
  choose:
    user: "Think, then choose. {question}"
  react:
    user: "Search as often as you need, then box the answer. {question}"
  observation:
    user: "Passages:\n{passages}"
  search:
    user: "Reason with searches in tags, then box the answer. {question}"
  digest:
    user: "Passages:\n{passages}\nWhat do they say on this? {query}"
  critique:
    user: "Passages:\n{passages}\nTrue or false: they support this. {claim}"
