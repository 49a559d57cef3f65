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

# For a user's own files: sized to finish in a quarter of an hour on two cores, and tuned on the example's training half.
own:
  changes:
    judges.verifier: {kind: nli, second_model: null}
    checkrlm.questions: 150
    checkrlm.warm_start: {steps: 100}
    checkrlm.loop: {k: 2, max_checks: 2, cautious: false, evidence_words: 120, reasoning: {max_tokens: 56}, answer_tokens: 16, checking: {max_tokens: 72}}
    knowrl.questions: 150
    knowrl.screen: 0
    knowrl.lessons: own
    knowrl.decoding: {max_tokens: 56}
    knowrl.reward: {refusal: 0.5, passages: 2}
    knowrl.warm_start: {steps: 16, batch: 12, learning_rate: 5.0e-4}
    knowrl.training: {steps: 12, learning_rate: 1.5e-4, loss: dr_grpo, kl: 0.05, questions: 8, rollouts: 4, micro_batches: 1, max_tokens: 40, temperature: 0.7}
    prompts.answer.examples:
      - {question: "In what year was Vertigo released?", reply: "<think>Vertigo was released in 1958.</think><answer>1958</answer>"}
      - {question: "Who founded Dunmarrow Mills?", reply: &declined "<think>I do not recall this.</think><answer>I don't know</answer>"}
      - {question: "Who was the father of Elizabeth II?", reply: "<think>The father of Elizabeth II was George VI.</think><answer>George VI</answer>"}
      - {question: "Where was Edda Lorrimer born?", reply: *declined}
    prompts.reason.examples:
      - question: Where was the director of the film Jaws born?
        reply: "<think>\nJaws was directed by Steven Spielberg.\n\nSteven Spielberg was born in Cincinnati.\n</think>\n\n\\boxed{Cincinnati}"
      - question: In what year was Vertigo released?
        reply: &year "<think>\nVertigo was released in 1958.\n</think>\n\n\\boxed{1958}"
      - question: Which river flows through Turin?
        reply: &river "<think>\nThe river that flows through Turin is the Po.\n</think>\n\n\\boxed{Po}"
      - question: Who was the father of Elizabeth II?
        reply: "<think>\nThe father of Elizabeth II was George VI.\n</think>\n\n\\boxed{George VI}"
    prompts.rag.examples:
      - passages: "Rope (film): Rope is a 1948 film.\nVertigo (film): Vertigo is a 1958 thriller by Alfred Hitchcock."
        question: In what year was Vertigo released?
        reply: *year
      - passages: "Turin: Turin is a city on the Po, in northern Italy.\nLyon: Lyon is on the Rhône."
        question: Which river flows through Turin?
        reply: *river
