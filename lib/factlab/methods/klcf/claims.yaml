# KLCF's claims, and the tests of each. factlab/report/ledger.py explains the notation.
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
