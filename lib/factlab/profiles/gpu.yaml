# The papers' benchmarks on one GPU of 24 GB, with local judges. It needs no key, and nothing gated.

# Apache-2.0, and a plain architecture that vLLM serves with adapters. It thinks in <think> tags untaught and reads
# Chinese. KLCF holds three copies of it at once (in training, in vLLM, and as the truthfulness model), which rules out 4B.
model: Qwen/Qwen3-1.7B

benchmarks:
  # The multi-hop sets' own paragraphs, and Wikipedia's articles on the other sets' entities.
  corpus: [2wiki-ircot, hotpotqa-ircot, musique, 2wiki-train, wikipedia]
  entities_of: [2wiki-ircot, hotpotqa-ircot, musique, 2wiki-train, knowrl-train, simpleqa, factscore, longfact]
  multi_hop: [2wiki-ircot, hotpotqa-ircot, musique, simpleqa]
  one_hop_train: knowrl-train
  one_hop_test: simpleqa
  one_hop_others: [chinese-simpleqa, truthfulqa]
  skills: [olympiadbench, aime]  # GPQA is gated
  long_form_train: factscore  # half of its people, whom the corpus covers as it does not cover ELI5
  long_form_test: [factscore, longfact]
  closed_train: openbookqa
  closed_test: [chembench, earthse]  # TRQA comes only from a data folder

search: {max_words: 120, title_boost: 2}

judges:
  extractor: {kind: local}
  verifier: {kind: nli}
  grader: {kind: local}
