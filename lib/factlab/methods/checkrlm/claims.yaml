# CheckRLM's claims, and the tests of each. factlab/report/ledger.py explains the notation.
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
  - 'f1: checkrlm_dpo > checkrlm_before_dpo/checkrlm'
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
