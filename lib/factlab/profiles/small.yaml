# Pretrained models on real benchmarks, with local judges. Sized for two CPU cores; with a GPU, raise the counts.
model: HuggingFaceTB/SmolLM2-135M-Instruct

benchmarks:
  corpus: [2wiki, 2wiki-train, hotpotqa, musique, 2wiki-ircot, hotpotqa-ircot, 2wiki-corpus]
  multi_hop: [2wiki-ircot, hotpotqa-ircot]
  one_hop_train: 2wiki-train
  one_hop_test: 2wiki

search:
  max_words: 60
  title_boost: 2

judges:
  extractor: {kind: local}
  verifier: {kind: nli}
  grader: {kind: local}

agreement:
  slow_rows: 300
