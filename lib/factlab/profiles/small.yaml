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

checkrlm:
  reasoner: HuggingFaceTB/SmolLM2-360M-Instruct
  checker: HuggingFaceTB/SmolLM2-135M-Instruct
  questions: 200
  other_questions: 50
  repairs: 250
  loop:
    max_checks: 4
    cautious: true
    evidence_words: 200
    reasoning: {max_tokens: 96}
    answer_tokens: 24
    checking: {max_tokens: 96}
  dense: {kind: dense, max_words: 60}
  warm_start: {steps: 600, batch: 16, learning_rate: 1.5e-3, lora_rank: 16, shuffle: false}
  preference_questions: 40
  grid: [[0.1, 0.9], [0.9, 0.9], [1.0, 1.0], [1.0, 1.0]]
  dpo: {steps: 12, batch: 4, learning_rate: 5.0e-5, lora_rank: 8}

klcf:
  train_queries: 80
  test_queries: 50
  samples: 3
  timed_answers: 16
  full_answer: 8
  longest_checklist: 8
  truthfulness: {steps: 30, batch: 8, learning_rate: 3.0e-4, lora_rank: 8}
  reward: {thinking: false, longest_answer: 64}
  training: {steps: 40, learning_rate: 3.0e-4, lora_rank: 8, kl: 0.02, questions: 2, rollouts: 8, micro_batches: 2, max_tokens: 64, temperature: 0.7}
  sft: {steps: 10, batch: 4, learning_rate: 2.0e-4, lora_rank: 8}
  dpo: {steps: 10, batch: 2, learning_rate: 1.0e-4, lora_rank: 8}

knowrl:
  questions: 200
  screen: 4
  decoding: {max_tokens: 64}
  warm_start: {steps: 24, batch: 6, learning_rate: 1.0e-3, lora_rank: 8}
  training: {steps: 40, learning_rate: 3.0e-4, lora_rank: 8, kl: 0.1, questions: 4, micro_batches: 2, max_tokens: 64}
  sft: {steps: 40, batch: 6, learning_rate: 3.0e-4, lora_rank: 8}
  dpo: {steps: 40, batch: 4, learning_rate: 1.0e-4, lora_rank: 8}

recrit:
  model: HuggingFaceTB/SmolLM2-360M-Instruct
  warm_start: {steps: 16, batch: 6, learning_rate: 1.0e-3, lora_rank: 8}
  questions: 200
  every_attitude: false
  timed_batches: 3
  reward: {longest_turn: 48}
  training: {steps: 40, learning_rate: 3.0e-4, lora_rank: 8, kl: 0.04, questions: 2, max_tokens: 40, temperature: 0.7}
  sft: {steps: 40, batch: 6, learning_rate: 3.0e-4, lora_rank: 8}

combined:
  shares: {knowrl: 1, klcf: 1, recrit: 1, checkrlm: 1}
  training: {steps: 60, learning_rate: 3.0e-4, lora_rank: 8, kl: 0.04, questions: 4, max_tokens: 64, temperature: 0.7}

# A model this small follows examples better than instructions.
prompts:
  answer:
    system: Reason in <think> tags from what you know, then answer in <answer> tags. You may answer "I don't know".
  reason:
    system: &reasoning Reason in steps, with one fact in each paragraph. Then give only the answer, in \boxed{}.
    examples:
      - question: Where was the director of film Jaws born?
        reply: &jaws "<think>\nJaws was directed by Steven Spielberg.\n\nSteven Spielberg was born in Cincinnati.\n</think>\n\n\\boxed{Cincinnati}"
      - question: Which film came out first, Vertigo or Casablanca?
        reply: &first "<think>\nVertigo was released in 1958.\n\nCasablanca was released in 1942.\n</think>\n\n\\boxed{Casablanca}"
      - question: Are Lyon and Turin located in the same country?
        reply: &same "<think>\nLyon is in France.\n\nTurin is in Italy.\n</think>\n\n\\boxed{no}"
      - question: Who is the paternal grandfather of Elizabeth II?
        reply: &grandfather "<think>\nThe father of Elizabeth II is George VI.\n\nThe father of George VI is George V.\n</think>\n\n\\boxed{George V}"
  rag:
    system: *reasoning
    user: "Passages:\n{passages}\n\nAnswer with the help of the passages. {question}"
    examples:
      - passages: "Jaws (film): Jaws is a 1975 American thriller directed by Steven Spielberg.\nOrca (film): Orca is a 1977 film by Michael Anderson."
        question: Where was the director of film Jaws born?
        reply: *jaws
      - passages: "Casablanca (film): Casablanca is a 1942 romance set in Morocco.\nVertigo (film): Vertigo is a 1958 thriller by Alfred Hitchcock."
        question: Which film came out first, Vertigo or Casablanca?
        reply: *first
      - passages: "Turin: Turin is a city on the Po, in northern Italy.\nLyon: Lyon is the third city of France."
        question: Are Lyon and Turin located in the same country?
        reply: *same
      - passages: "Elizabeth II: Elizabeth II was the elder daughter of George VI.\nGeorge VI: George VI was the second son of George V."
        question: Who is the paternal grandfather of Elizabeth II?
        reply: *grandfather
  # The checker is trained on these two. The passages come first, so that their cache is shared.
  recognise:
    system: >-
      List the facts that the text states and that bear on the question, each as a sentence that stands alone.
      Add nothing of your own and repeat nothing. Reply with a JSON list of strings.
    user: "Question: {question}\nText: {text}"
  correct:
    system: >-
      Check the text against the passages. If a fact in it is wrong, change that fact and nothing else. If it is
      right, or the passages do not say, repeat it unchanged. Add nothing, and make no comment.
    user: "Passages:\n{passages}\n\nText: {text}"
  long_answer:
    system: Think in <think> tags, then answer in <answer> tags, in two sentences of plain facts.
    examples:
      - question: Tell me about Marie Curie.
        reply: "<think>She was a scientist.</think><answer>Marie Curie was a Polish and French physicist. She was born in Warsaw in 1867.</answer>"
  long_answer_plain:
    system: Answer in two sentences of plain facts.
    examples:
      - question: Tell me about Marie Curie.
        reply: Marie Curie was a Polish and French physicist. She was born in Warsaw in 1867.
  true_or_false:
    system: Say whether the claim is true. Reply True or False.
    user: "{claim}"
  probe:
    system: Write one question whose answer would test the claim.
    user: "{claim}"
    examples:
      - {claim: Ilse Varga was born in 1941., reply: "When was Ilse Varga born?"}
      - {claim: Nils Orla was a painter., reply: "What was Nils Orla's occupation?"}
  choose:
    system: Reason briefly in <think> tags. Then give only the answer, or the letters of the right options.
  react:
    system: 'End each turn with a line "Search: query". When you know the answer, give only that, in \boxed{}.'
    user: "{question}"
  observation:
    user: "Passages:\n{passages}"
  search:
    system: >-
      Reason in steps. To look something up, write <search>a query</search>, and its result will follow. Then give only
      the answer, in \boxed{}.
    examples:
      - question: Where was the director of film Jaws born?
        reply: "<think>\n<search>Who directed Jaws?</search><result>Jaws was directed by Steven Spielberg.</result>\n\n<search>Where was Steven Spielberg born?</search><result>Steven Spielberg was born in Cincinnati.</result>\n</think>\n\n\\boxed{Cincinnati}"
      - question: Are Lyon and Turin located in the same country?
        reply: "<think>\n<search>Where is Lyon?</search><result>Lyon is in France.</result>\n\n<search>Where is Turin?</search><result>Turin is in Italy.</result>\n</think>\n\n\\boxed{no}"
  digest:
    system: Say in one sentence what the passages hold on the query.
    user: "Passages:\n{passages}\n\nQuery: {query}"
    examples:
      - passages: "Orca (film): Orca is a 1977 film by Michael Anderson.\nJaws (film): Jaws is a 1975 thriller directed by Steven Spielberg."
        query: Who directed Jaws?
        reply: Jaws was directed by Steven Spielberg.
  critique:
    system: Say whether the passages support the claim. Reply True or False.
    user: "Passages:\n{passages}\n\nClaim: {claim}"
