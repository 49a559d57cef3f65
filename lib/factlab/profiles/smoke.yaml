# Every notebook in a few minutes, for tests. Its numbers mean nothing.
extends: world
world: {people: 27, films: 9, minerals: 9, fame: 60}
lessons:
  copy_drill: 0
  reading: 0
  correct_drill: 0
  answer: 800
  reason: 400
  rag: 20
  recognise: 200
  correct: 20
  biography: 1500
  true_or_false: 50
  probe: 20
  pushback: 500
  react: 20
  search: 20
  digest: 20
  critique: 20
pretraining: {layers: 2, width: 64, learning_rate: 1.0e-2, tokens_per_step: 512}
checkrlm: {questions: 12, repairs: 12, preference_questions: 12, dpo: {steps: 2, batch: 2}}
klcf:
  test_samples: 2
  samples: 16
  truthfulness: {steps: 3, batch: 8}
  training: {steps: 2, questions: 2, rollouts: 4}
  sft: {steps: 2, batch: 4}
  dpo: {steps: 2, batch: 2}
knowrl:
  questions: 30
  training: {steps: 4, questions: 4, rollouts: 4, keep_every: 2}
  sft: {steps: 2, batch: 4}
  dpo: {steps: 2, batch: 32}
recrit:
  samples: 2
  timed_batches: 2
  training: {steps: 2, questions: 2, rollouts: 4}
  sft: {steps: 2, batch: 4}
combined:
  training: {steps: 2, questions: 6, rollouts: 4}
own:
  changes: {knowrl.training: {steps: 2}, checkrlm.questions: 12}
