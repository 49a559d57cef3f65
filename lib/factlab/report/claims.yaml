# A test reads "metric: left > right" or "metric: left = right", on the first test set of the claim's table.
# A side is a method, a difference of methods, or 0. "method@ending" takes the test set whose name ends so, and
# "table.metric" another table. "limit" says what the tests leave out, and "needs" what would let them run.
# "published" is the paper's own effect, in its own units.
C1:
  says: Vanilla RAG beats direct reasoning, and CheckRLM beats both, on every set.
  published: mean score 21.8, 31.6, 45.4
  table: checkrlm
  every_set: true
  tests:
  - 'f1: rag > direct'
  - 'f1: checkrlm > rag'
C2:
  says: CheckRLM beats every multi-step baseline on every set.
  published: F1 +2.0 over Search-o1 on 2WikiMQA
  table: checkrlm
  tests:
  - 'f1: checkrlm > react'
  - 'f1: checkrlm > flare'
  - 'f1: checkrlm > rat'
  - 'f1: checkrlm > search_o1'
  - 'f1: checkrlm > self_rag_imitation'
  every_set: true
  limit: Self-RAG is a prompted imitation, and the world's model is no better than chance as its critic.
C3:
  says: Checking during reasoning beats checking afterwards.
  published: F1 +13.2 on 2WikiMQA
  table: checkrlm
  tests:
  - 'f1: checkrlm > post_check'
C4:
  says: The gain over vanilla RAG is larger on multi-hop questions than on one-hop ones.
  published: F1 +27.0 against +8.6
  table: checkrlm
  tests:
  - 'f1: checkrlm - rag > checkrlm@1hop|simpleqa - rag@1hop|simpleqa'
C5:
  says: DPO improves the checker.
  published: F1 +5.7 on 2WikiMQA
  table: checkrlm
  tests:
  - 'f1: checkrlm_dpo > checkrlm'
  limit: The smaller gain out of domain is not tested.
C6:
  says: Both kinds of preference pair together beat either alone.
  published: F1 71.2 with both on 2WikiMQA
  table: checkrlm
  tests:
  - 'f1: checkrlm_dpo > checkrlm_dpo_recognition'
  - 'f1: checkrlm_dpo > checkrlm_dpo_correction'
C7:
  says: Weakening either prompt lowers F1.
  published: F1 -0.8 and -5.4 on 2WikiMQA
  table: checkrlm
  tests:
  - 'f1: checkrlm > checkrlm_bare_recognise'
  - 'f1: checkrlm > checkrlm_bare_correct'
  needs: Needs a full run with a checker that follows instructions. One that was trained on its prompts does not read
    them.
C8:
  says: Adding a digest of the passages does not help.
  published: F1 lower by 2.4 at most
  table: checkrlm
  tests:
  - 'f1: checkrlm > checkrlm_summary'
  limit: The world's model was never taught on paragraphs with a digest, which inflates the harm.
C9:
  says: CheckRLM uses fewer tokens and less time than vanilla RAG and Search-o1.
  published: 1,364 tokens against 1,684 and 2,009
  table: checkrlm
  tests:
  - 'generated_tokens: rag > checkrlm'
  - 'generated_tokens: search_o1 > checkrlm'
  - 'checkrlm_times.seconds: rag > checkrlm'
  - 'checkrlm_times.seconds: search_o1 > checkrlm'
  limit: We count the checker's tokens too.
C10:
  says: Fixes come early in the chain.
  published: checks 1 and 2 hold 74% of fixes
  table: checkrlm_hops
  tests:
  - 'early: checkrlm > 0'
  limit: The effect is the share of fixes in a chain's first half, minus that in its second. The world's chains have two
    steps.
C11:
  says: Dense retrieval usually beats BM25, and both beat the baselines.
  published: higher in most cells of Table 10
  table: checkrlm
  tests:
  - 'f1: checkrlm_dense > checkrlm'
  - 'f1: checkrlm > rag'
  - 'f1: checkrlm_dense > rag'
  needs: Needs a pretrained encoder and real text, as in a full run of small.
C12:
  says: Checkers of every size help, but not in order of size.
  published: 37.8, 40.5, 39.8, 45.4
  needs: Needs checkers from 8B to 70B.
L1:
  says: From the base model, KLCF raises precision and recall together.
  published: FActScore 46.8 to 61.2
  table: klcf
  tests:
  - 'precision: klcf > base'
  - 'recall: klcf > base'
L2:
  says: A reward for precision alone costs coverage or helpfulness.
  published: LongWiki recall 0.503 to 0.472
  table: klcf
  tests:
  - 'recall: sft > sft_grpo_factscore'
  limit: Helpfulness is not tested.
L3:
  says: Truthfulness alone gives the best precision and the worst recall of any mix.
  published: FActScore 69.6; LongWiki recall 0.369
  table: klcf
  tests:
  - 'precision: truth_only > klcf'
  - 'precision: truth_only > checklist_only'
  - 'precision: truth_only > equal_weights'
  - 'precision: truth_only > more_recall'
  - 'precision: truth_only > no_recall'
  - 'recall: klcf > truth_only'
  - 'recall: checklist_only > truth_only'
  - 'recall: equal_weights > truth_only'
  - 'recall: more_recall > truth_only'
  - 'recall: no_recall > truth_only'
  limit: The win rate is not tested.
L4:
  says: The checklist alone raises recall but not precision.
  published: recall 0.614 to 0.729; precision 0.685 to 0.672
  table: klcf
  tests:
  - 'recall: checklist_only > base'
  - 'precision: checklist_only = base'
L5:
  says: Mixing checklist and truthfulness beats either alone on F1@K.
  published: LongWiki F1 0.568 against 0.508 and 0.422
  table: klcf
  tests:
  - 'f1: klcf > checklist_only'
  - 'f1: klcf > truth_only'
L6:
  says: Factual precision rises with the weight of truthfulness.
  published: FActScore 48.8, 61.2, 69.6
  table: klcf
  tests:
  - 'precision: klcf > checklist_only'
  - 'precision: truth_only > klcf'
  limit: Tested at weights 0, 1/2 and 1, without FActScore's brevity penalty or the win rate.
L7:
  says: Online training beats DPO with the same reward.
  published: LongFact F1 0.692 against 0.530
  table: klcf
  tests:
  - 'f1: sft_klcf > sft_dpo_klc'
L8:
  says: KLCF beats a FActScore reward with a claim count.
  published: LongFact F1 0.692 against 0.685
  table: klcf
  tests:
  - 'f1: sft_klcf > sft_claim_count'
L9:
  says: Starting from the base model gives higher precision than starting from the SFT one.
  published: FActScore 61.2 against 55.7
  table: klcf
  tests:
  - 'precision: klcf > sft_klcf'
L10:
  says: CoVe and P(True) both lower recall.
  published: recall 0.614 to 0.380 and 0.232
  table: klcf
  tests:
  - 'recall: base > cove'
  - 'recall: base > p_true'
  limit: The world's base model has a P(True) little better than chance, so there that reward is close to noise.
L11:
  says: KLCF's reward makes no retrieval, and is faster than the FActScore and VeriScore rewards.
  published: 3.5 to 5.4 times as fast
  table: reward_times
  tests:
  - 'seconds: factscore > klcf'
  - 'seconds: veriscore > klcf'
  limit: The effect is in seconds for each answer, and depends on what this profile's judges and search cost.
L12:
  says: The gains hold at other model sizes, and without a thinking block.
  published: FActScore 61.1 to 65.0
  table: klcf
  tests:
  - 'precision: plain_klcf > plain_base'
  limit: Other model sizes are not tested.
L13:
  says: Over training the thinking gets shorter and the answer longer.
  published: curves only
  table: klcf
  tests:
  - 'thinking_words: base > klcf'
  - 'answer_words: klcf > base'
  limit: The world's model thinks in one fixed sentence, so there only the answer's length can move.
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
