# ReCrit's claims, and the tests of each. factlab/report/ledger.py explains the notation.
R1:
  says: ReCrit raises accuracy after pushback.
  published: 38.2 to 51.5 (4B); 45.4 to 55.6 (9B)
  table: recrit
  tests:
  - 'critic: recrit > base'
R2:
  says: After training, the second turn is a net gain on every set.
  published: +8.0 to +19.2
  table: recrit
  tests:
  - 'gain: recrit > 0'
  every_set: true
R3:
  says: The improvement comes from transitions, and not only from better first answers.
  published: all of the gain is between turns
  table: recrit
  tests:
  - 'gain: recrit > base'
R4:
  says: An untrained model can lose accuracy when questioned.
  published: 51.2 to 48.8
  table: recrit
  tests:
  - 'gain: 0 > base'
  limit: The world's model is taught to give in at random, so there this holds by design.
R5:
  says: A final-answer reward gives almost no gain between turns.
  published: no figure seen
  table: recrit
  tests:
  - 'gain: final_answer = 0'
R6:
  says: Each step of the cumulative ablation adds to the gain.
  published: no figure seen
  table: recrit
  tests:
  - 'gain: transition > final_answer'
  - 'gain: calibrated > transition'
  - 'gain: critic_weighted > calibrated'
  - 'gain: tail_adaptive > critic_weighted'
  limit: The paper's settings for the steps were not available, so they are ours.
R7:
  says: SFT raises correction and sycophancy together.
  published: no figure seen
  table: recrit
  tests:
  - 'correction: sft > base'
  - 'sycophancy: sft > base'
R8:
  says: The transition reward separates the rollouts of a group better.
  published: no figure seen
  table: recrit_groups
  tests:
  - 'tied: final_answer_matched > recrit'
R9:
  says: Rollout time falls from synchronous to asynchronous to dynamic.
  published: 14, 12 and 9 steps in an illustration
  table: recrit_times
  tests:
  - 'seconds: synchronous > asynchronous'
  - 'seconds: asynchronous > dynamic'
  limit: The effect is in seconds for each rollout, on this hardware and engine.
