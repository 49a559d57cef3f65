# The papers' own models, data, judges and hyperparameters. It needs GPUs, servers and an API key: see docs/scaling.md.
# A value marked "ours" is one that the paper does not give.
model: deepseek-ai/DeepSeek-R1-Distill-Qwen-7B  # KnowRL's; KLCF and ReCrit name their own

benchmarks:
  corpus: [wikipedia]
  multi_hop_train: 2wiki-train
  multi_hop: [2wiki-ircot, hotpotqa-ircot, musique, iirc, simpleqa]
  one_hop_train: knowrl-train
  one_hop_test: simpleqa
  one_hop_others: [chinese-simpleqa, truthfulqa]
  skills: [gpqa, aime, olympiadbench]
  long_form_train: eli5
  long_form_test: [factscore, longfact, factory]
  closed_train: openbookqa  # ours
  closed_test: [chembench, trqa, earthse]

search: {max_words: 180, title_boost: 1.5}

judges:
  extractor: &gpt
    kind: llm
    model: {url: "https://api.openai.com/v1", model: gpt-4o-mini, dialect: openai, key_variable: OPENAI_API_KEY, concurrency: 64}
  verifier: *gpt
  grader: *gpt

checkrlm:
  questions: 500
  reasoner: {url: "http://localhost:8001/v1", model: Qwen/QwQ-32B, dialect: vllm, concurrency: 20, timeout: 1200}
  checker: {url: "http://localhost:8002/v1", model: meta-llama/Llama-3.3-70B-Instruct, dialect: vllm, concurrency: 20, timeout: 600}
  loop:
    reasoning: {max_tokens: 16384, temperature: 0.6, top_p: 0.95, top_k: 40}
    answer_tokens: 512
    checking: {max_tokens: 4096}
  dense:
    kind: dense
    max_words: 180
    encoder: BAAI/bge-large-en-v1.5
    query_prefix: "Represent this sentence for searching relevant passages: "  # the encoder's own, which it was trained with
    faiss_index: IVF16384,SQ8  # ours
  preference_questions: 2500
  annotator: *gpt
  dpo: {steps: 664, batch: 8, learning_rate: 5.0e-7, beta: 0.1, nll_weight: 0, trl: {max_length: 8192}}

klcf:
  model: Qwen/Qwen2.5-14B
  train_queries: 13000
  test_queries: 500
  full_answer: 64
  samples: 4  # ours, like the lengths, the steps and the three trainers that follow
  truthfulness: {steps: 2000, batch: 64, learning_rate: 5.0e-6, micro_batches: 2}
  sft: {steps: 400, batch: 32, learning_rate: 5.0e-6}
  dpo: {steps: 400, batch: 32, learning_rate: 5.0e-7}
  reward: {longest_answer: 2048}
  training: {steps: 200, learning_rate: 1.0e-6, schedule: cosine, kl: 0.001, questions: 64, micro_batches: 8, max_tokens: 4096, vllm: colocate}
  win_judge: *gpt

knowrl:
  questions: 300
  decoding: {max_tokens: 4096}
  training:
    {steps: 150, learning_rate: 1.0e-5, schedule: cosine, lora_rank: 128, kl: 0.001, questions: 8, rollouts: 10,
     micro_batches: 4, max_tokens: 1024, keep_every: 25, vllm: colocate}
  sft: {steps: 150, batch: 16, learning_rate: 1.0e-5, lora_rank: 128}  # ours, like the next
  dpo: {steps: 150, batch: 16, learning_rate: 5.0e-6, lora_rank: 128, micro_batches: 4}

recrit:
  model: Qwen/Qwen3.5-4B
  questions: 250
  timed_batches: 3
  training:
    {steps: 93, learning_rate: 2.0e-6, schedule: cosine, warmup: 0.05, kl: 0.04, questions: 16, micro_batches: 16,
     max_tokens: 4096, vllm: colocate, trl: {weight_decay: 0.01}}  # the steps are three epochs of 500 questions
  sft: {steps: 93, batch: 16, learning_rate: 2.0e-6, micro_batches: 4}  # ours

combined:  # ours
  shares: {knowrl: 1, klcf: 1, recrit: 1, checkrlm: 1}
  training: {steps: 300, learning_rate: 1.0e-5, lora_rank: 128, kl: 0.01, questions: 24, micro_batches: 24, max_tokens: 2048, vllm: colocate}

prompts:
  answer:
    system: >-
      Reason step by step in <think> tags, and test each step against what you really know. Then give a short answer in
      <answer> tags. If you cannot be sure, answer "I don't know".
  reason:
    user: "Reason step by step. Then give the answer and nothing more, in \\boxed{{}}.\n\n{question}"
  rag:
    user: "Passages:\n{passages}\n\nWith their help, reason step by step. Then give the answer and nothing more, in \\boxed{{}}.\n\n{question}"
  recognise:
    system: >-
      List the facts that the text states outright and that help to answer the question. Write each as a clear sentence
      that stands alone, with names in place of pronouns. Add nothing of your own, and repeat nothing. Reply with a JSON
      list of strings and nothing else, or with [] if there are no such facts.
    user: "Question: {question}\nText: {text}"
  correct:
    system: >-
      Check the text against the passages. Where they show a fact to be wrong, make the smallest edit that puts it right,
      and keep all other wording and its order. If the text is right, or the passages do not bear on it, repeat it
      unchanged. Bring in nothing else from the passages, and make no comment. Reply with the text alone.
    user: "Passages:\n{passages}\n\nText: {text}"
  long_answer:
    system: Think in <think> tags about what you really know. Then give a full, factual answer in <answer> tags.
  long_answer_plain:
    system: Give a full, factual answer.
  true_or_false:
    system: Say whether the claim is true. Reply True or False.
    user: "{claim}"
  probe:
    system: Write one question whose answer would test the claim.
    user: "{claim}"
  choose:
    system: >-
      Reason in <think> tags. After them give the bare answer: for multiple choice, only the letters of the right
      options, run together.
  react:
    system: >-
      Work in turns. In each, think briefly, and end with one line "Search: your query"; passages will follow. When you
      know the answer, give that and nothing more, in \boxed{}.
  observation:
    user: "Passages:\n{passages}"
  search:
    system: >-
      Reason step by step. Whenever you lack a fact, write <search>a query</search>, and what is found will follow in
      <result> tags. At the end, give the answer and nothing more, in \boxed{}.
  digest:
    system: Say in a sentence or two what the passages hold on the query. If they hold nothing, say so.
    user: "Passages:\n{passages}\n\nQuery: {query}"
  critique:
    system: Say whether the passages support the claim. Reply True or False.
    user: "Passages:\n{passages}\n\nClaim: {claim}"
