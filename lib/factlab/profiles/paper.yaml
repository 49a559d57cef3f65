# The papers' own models, data, judges and hyperparameters. It needs GPUs, servers and an API key: see docs/scaling.md.
# A value marked "ours" is one that the paper does not give.
model: deepseek-ai/DeepSeek-R1-Distill-Qwen-7B  # KnowRL's; KLCF and ReCrit name their own

benchmarks:
  corpus: [wikipedia]
  multi_hop_train: "framolfese/2WikiMultihopQA::train[:3000]"  # since 2wiki-train has fewer than the 2,500 needed
  multi_hop: [2wiki-ircot, hotpotqa-ircot, musique, iirc, simpleqa]
  one_hop_train: knowrl-train
  one_hop_test: simpleqa
  one_hop_others: [chinese-simpleqa, truthfulqa]
  skills: [gpqa, aime, olympiadbench]
  long_form_train: eli5
  long_form_test: [factscore, longfact, factory]
  closed_train: openbookqa  # ours
  closed_test: [chembench, trqa, earthse]

launch: {accelerate: fsdp}  # over all of the GPUs, since three of the methods train every weight

search: {max_words: 180, title_boost: 1.5}

judges:
  extractor: &gpt
    kind: llm
    model: {url: "https://api.openai.com/v1", model: gpt-4o-mini, dialect: openai, key_variable: OPENAI_API_KEY, concurrency: 64}
  verifier: *gpt
  grader: *gpt
