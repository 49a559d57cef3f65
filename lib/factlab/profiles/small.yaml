# A pretrained model on real benchmarks, with local judges. Sized for two CPU cores; with a GPU, raise the counts.
model: HuggingFaceTB/SmolLM2-360M-Instruct

benchmarks:
  corpus: [2wiki, 2wiki-train, hotpotqa, musique, 2wiki-ircot, hotpotqa-ircot, 2wiki-corpus]
  multi_hop: [2wiki]
  one_hop_train: 2wiki-train
  one_hop_test: 2wiki

search:
  max_words: 60

judges:
  extractor: {kind: local}
  verifier: {kind: nli}
  grader: {kind: local}

agreement:
  slow_rows: 300

checkrlm:
  questions: 50
  loop:
    max_checks: 4
    evidence_words: 400
    reasoning: {max_tokens: 96}
    answer_tokens: 24
    checking: {max_tokens: 128}

klcf:
  train_queries: 30
  test_queries: 20
  samples: 3
  timed_answers: 16
  full_answer: 8
  longest_checklist: 8
  truthfulness: {steps: 12, batch: 8, learning_rate: 3.0e-4, lora_rank: 8}
  reward: {thinking: false, longest_answer: 64}
  training: {steps: 5, learning_rate: 2.0e-4, lora_rank: 8, kl: 0.02, questions: 2, rollouts: 8, micro_batches: 2, max_tokens: 64, temperature: 0.7}
  sft: {steps: 10, batch: 4, learning_rate: 2.0e-4, lora_rank: 8}
  dpo: {steps: 10, batch: 2, learning_rate: 1.0e-4, lora_rank: 8}

knowrl:
  questions: 120
  decoding: {max_tokens: 64}
  warm_start: {steps: 24, batch: 6, learning_rate: 1.0e-3, lora_rank: 8}
  training: {steps: 6, learning_rate: 1.0e-4, lora_rank: 8, kl: 0.1, questions: 4, micro_batches: 2, max_tokens: 64}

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
  recognise:
    system: >-
      List the facts that the text states and that bear on the question, each as a sentence that stands alone.
      Add nothing of your own and repeat nothing. Reply with a JSON list of strings.
    user: "Question: {question}\nText: {text}"
    examples:
      - question: When did the director of film Grey Harbour die?
        text: Grey Harbour was directed by Tom Reyl.
        reply: '["Grey Harbour was directed by Tom Reyl."]'
      - question: Who was born first, Ilse Varga or Nils Orla?
        text: "Ilse Varga was born in 1941.\n\nNils Orla was born on 3 May 1902."
        reply: '["Ilse Varga was born in 1941.", "Nils Orla was born on 3 May 1902."]'
      - question: Who is the mother of Anne Senn?
        text: Let me think about this.
        reply: "[]"
      - question: Are Orlau and Senndorf in the same country?
        text: Orlau is in Austria.
        reply: '["Orlau is in Austria."]'
  correct:
    system: >-
      Check the text against the passages. If a fact in it is wrong, change that fact and nothing else. If it is
      right, or the passages do not say, repeat it unchanged. Add nothing, and make no comment.
    user: "Text: {text}\n\nPassages:\n{passages}\n\nWrite the text again with the facts from the passages."
    examples:
      - text: Grey Harbour was directed by John Ford.
        passages: "Grey Sands: Grey Sands is a 1931 western by Lou Marsh.\nGrey Harbour: Grey Harbour is a 1952 British drama film directed by Tom Reyl and starring Ida Crane."
        reply: Grey Harbour was directed by Tom Reyl.
      - text: "Ilse Varga was born in 1950.\n\nNils Orla died in Oslo."
        passages: "Nils Orla: Nils Orla (1902 – 1977) was a Norwegian painter. He died at his home in Bergen.\nIlse Varga: Ilse Varga (born 9 June 1941) is a Hungarian cellist."
        reply: "Ilse Varga was born in 1941.\n\nNils Orla died in Bergen."
      - text: Orlau is in Austria.
        passages: "Orlau: Orlau is a village in Styria, Austria.\nOrlo: Orlo is a town in Poland."
        reply: Orlau is in Austria.
      - text: The father of Anne Senn is Henry Senn.
        passages: "Anne Senn: Anne Senn (1610 – 1668) was a daughter of Count Otto of Aar and his wife Maria.\nHenry Senn: Henry Senn is a Swiss skier."
        reply: The father of Anne Senn is Otto of Aar.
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
    system: Reason in <think> tags, then give only your choice.
    user: "{question}\nOptions: {options}"
