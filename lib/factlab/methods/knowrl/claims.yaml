# KnowRL's claims, and the tests of each. factlab/report/ledger.py explains the notation.
K1:
  says: Penalising refusal collapses it, and brings the errors back.
  published: refusals 40.7 to 8.7; errors 57.7 to 78.7
  table: knowrl
  tests:
  - 'refusal: knowrl > refusal_penalised'
  - 'incorrect: refusal_penalised > knowrl'
K2:
  says: KnowRL cuts the rate of incorrect answers.
  published: errors 78.0 to 57.7
  table: knowrl
  tests:
  - 'incorrect: base > knowrl'
K3:
  says: Reasoning outside the reward is preserved.
  published: GPQA -4.0; AIME +3.3
  table: knowrl_skills
  tests:
  - 'correct: knowrl = base'
  every_set: true
K4:
  says: Format and fact terms alone do not reduce errors, but give the best reasoning.
  published: errors 80.7 against 74.0 for format alone
  table: knowrl
  tests:
  - 'incorrect: format_and_fact > format_only'
  - 'knowrl_skills.correct: format_and_fact > knowrl'
  - 'knowrl_skills.correct: format_and_fact > format_only'
K5:
  says: The full reward gives fewer errors than format and correctness alone.
  published: errors 57.7 against 60.7
  table: knowrl
  tests:
  - 'incorrect: no_fact_term > knowrl'
K6:
  says: SFT and DPO raise the rate of incorrect answers.
  published: errors +5.3 and +10.0
  table: knowrl
  tests:
  - 'incorrect: sft > base'
  - 'incorrect: dpo > base'
  limit: Gold traces stand in for a teacher model's.
K7:
  says: KnowRL makes fewer errors than TruthRL and FactTune-FS.
  published: errors 57.7 against 61.0 and 59.7
  table: knowrl
  tests:
  - 'incorrect: truthrl > knowrl'
  - 'incorrect: facttune_fs > knowrl'
K8:
  says: Training in English transfers to Chinese.
  published: errors 68.3 to 58.3
  table: knowrl
  tests:
  - 'incorrect: base@chinese-simpleqa > knowrl@chinese-simpleqa'
  needs: Needs a model that knows Chinese, and chinese-simpleqa among the tests.
K9:
  says: DAPO, BNPO and Dr.GRPO also cut the rate of incorrect answers.
  published: errors -16 to -19
  table: knowrl
  tests:
  - 'incorrect: base > dapo'
  - 'incorrect: base > bnpo'
  - 'incorrect: base > dr_grpo'
K10:
  says: Replies get much shorter in training, and the gain levels off.
  published: level from about step 200
  table: knowrl_steps
  tests:
  - 'incorrect: 0% > 50%'
  - 'incorrect: 50% = 100%'
  limit: 'Length is not tested: the world''s model always thinks in one sentence.'
K11:
  says: The effect survives sampling, and a change of judge.
  published: five-run mean 62.5 to 48.3
  table: knowrl
  tests:
  - 'incorrect: base@sampled > knowrl@sampled'
  limit: A change of judge is not tested.
