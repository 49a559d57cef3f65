# Each test reads "metric: method > other" or "metric: method = other", and is paired over a table's first test set.
# "limit" says which part of the claim the tests leave out.
C1:
  says: Vanilla RAG beats direct reasoning, and CheckRLM beats both, on every set.
  table: checkrlm
  every_set: true
  tests: ["f1: rag > direct", "f1: checkrlm > rag"]
C3:
  says: Checking during reasoning beats checking afterwards.
  table: checkrlm
  tests: ["f1: checkrlm > post_check"]
K1:
  says: Penalising refusal collapses it, and brings the errors back.
  table: knowrl
  tests: ["refusal: knowrl > refusal_penalised", "incorrect: refusal_penalised > knowrl"]
K2:
  says: KnowRL cuts the rate of incorrect answers.
  table: knowrl
  tests: ["incorrect: base > knowrl"]
K5:
  says: The full reward gives fewer errors than format and correctness alone.
  table: knowrl
  tests: ["incorrect: no_fact_term > knowrl"]
L1:
  says: From the base model, KLCF raises precision and recall together.
  table: klcf
  tests: ["precision: klcf > base", "recall: klcf > base"]
L2:
  says: A reward for precision alone costs coverage or helpfulness.
  table: klcf
  tests: ["recall: sft > sft_grpo_factscore"]
  limit: Helpfulness is not tested.
L3:
  says: Truthfulness alone gives the best precision and the worst recall of any mix.
  table: klcf
  tests:
    - "precision: truth_only > klcf"
    - "precision: truth_only > checklist_only"
    - "precision: truth_only > equal_weights"
    - "precision: truth_only > more_recall"
    - "precision: truth_only > no_recall"
    - "recall: klcf > truth_only"
    - "recall: checklist_only > truth_only"
    - "recall: equal_weights > truth_only"
    - "recall: more_recall > truth_only"
    - "recall: no_recall > truth_only"
  limit: The win rate is not tested.
L4:
  says: The checklist alone raises recall but not precision.
  table: klcf
  tests: ["recall: checklist_only > base", "precision: checklist_only = base"]
L5:
  says: Mixing checklist and truthfulness beats either alone on F1@K.
  table: klcf
  tests: ["f1: klcf > checklist_only", "f1: klcf > truth_only"]
L6:
  says: Factual precision rises with the weight of truthfulness.
  table: klcf
  tests: ["precision: klcf > checklist_only", "precision: truth_only > klcf"]
  limit: Tested at weights 0, 1/2 and 1, without FActScore's brevity penalty or the win rate.
L7:
  says: Online training beats DPO with the same reward.
  table: klcf
  tests: ["f1: sft_klcf > sft_dpo_klc"]
L8:
  says: KLCF beats a FActScore reward with a claim count.
  table: klcf
  tests: ["f1: sft_klcf > sft_claim_count"]
L9:
  says: Starting from the base model gives higher precision than starting from the SFT one.
  table: klcf
  tests: ["precision: klcf > sft_klcf"]
L10:
  says: CoVe and P(True) both lower recall.
  table: klcf
  tests: ["recall: base > cove", "recall: base > p_true"]
  limit: The world's base model has a P(True) little better than chance, so there that reward is close to noise.
L11:
  says: KLCF's reward makes no retrieval, and is faster than the FActScore and VeriScore rewards.
  table: reward_times
  tests: ["seconds: factscore > klcf", "seconds: veriscore > klcf"]
  limit: The effect is in seconds for each answer, and depends on what this profile's judges and search cost.
L12:
  says: The gains hold at other model sizes, and without a thinking block.
  table: klcf
  tests: ["precision: plain_klcf > plain_base"]
  limit: Other model sizes are not tested.
L13:
  says: Over training the thinking gets shorter and the answer longer.
  table: klcf
  tests: ["thinking_words: base > klcf", "answer_words: klcf > base"]
  limit: The world's model thinks in one fixed sentence, so there only the answer's length can move.
