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
own:
  changes: {knowrl.training: {steps: 2}, checkrlm.questions: 12}
