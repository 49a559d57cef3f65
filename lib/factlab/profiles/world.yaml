# The built-in world, and a model of about a million parameters trained on it. No download, key or GPU.
# Settings were tuned on world seed 0.
world:
  seed: 1

launch: {side_by_side: 4}

judges:
  extractor: {kind: exact}
  verifier: {kind: exact}
  grader: {kind: exact}

own:
  changes: {knowrl.training: {steps: 60, lora_rank: 8, learning_rate: 2.0e-3, keep_every: 0}, checkrlm.questions: 300}
