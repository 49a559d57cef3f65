# CheckRLM's values in each built-in profile. In `paper`, one marked "ours" is not the paper's.

world:
  checkrlm:
    questions: 600
    loop:
      reasoning: {max_tokens: 48}
      answer_tokens: 8
      checking: {max_tokens: 48}
    preference_questions: 1000
    grid: [[0.5, 1], [1, 1], [1, 1], [1.5, 1], [1.5, 1], [1.5, 1]]  # on the paper's grid, its samples are nearly all alike
    dpo: {steps: 60, batch: 16, learning_rate: 5.0e-5, beta: 0.1}
  # The base model is taught these prompts, so changing one trains it afresh.
  prompts:
    reason:
      user: "Reason step by step, then box the answer. {question}"
    rag:
      user: "Passages:\n{passages}\nUse them to reason step by step, then box the answer. {question}"
    recognise:
      user: "List the claims in the text, as JSON.\nQuestion: {question}\nText: {text}"
    correct:
      user: "Passages:\n{passages}\nRepeat this text, changing only what they refute:\n{text}"
    react:
      user: "Search as often as you need, then box the answer. {question}"
    observation:
      user: "Passages:\n{passages}"
    search:
      user: "Reason with searches in tags, then box the answer. {question}"
    digest:
      user: "Passages:\n{passages}\nWhat do they say on this? {query}"
    critique:
      user: "Passages:\n{passages}\nTrue or false: they support this. {claim}"

smoke:
  checkrlm: {questions: 12, repairs: 12, preference_questions: 12, dpo: {steps: 2, batch: 2}}

small:
  checkrlm:
    reasoner: HuggingFaceTB/SmolLM2-360M-Instruct
    checker: shipped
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
    warm_start: {steps: 600, batch: 16, learning_rate: 1.5e-3, lora_rank: 16, shuffle: false}  # for another small checker
    preference_questions: 40
    grid: [[0.1, 0.9], [0.9, 0.9], [1.0, 1.0], [1.0, 1.0]]
    dpo: {steps: 12, batch: 4, learning_rate: 5.0e-5, lora_rank: 8}
  # A model this small follows examples better than instructions. Each step names what it asks, or the model skips it.
  prompts:
    reason:
      system: &reasoning Reason in steps, with one fact in each paragraph. Then give only the answer, in \boxed{}.
      examples:
        - question: Which film came out first, Vertigo or Casablanca?
          reply: &first "<think>\nVertigo was released in 1958.\n\nCasablanca was released in 1942.\n</think>\n\n\\boxed{Casablanca}"
        - question: Are Lyon and Turin located in the same country?
          reply: &same "<think>\nLyon is in France.\n\nTurin is in Italy.\n</think>\n\n\\boxed{no}"
        - question: Who is the paternal grandfather of Elizabeth II?
          reply: &grandfather "<think>\nThe father of Elizabeth II is George VI.\n\nThe father of George VI is George V.\n</think>\n\n\\boxed{George V}"
        - question: When did the husband of Marie Curie die?
          reply: &curie "<think>\nThe husband of Marie Curie was Pierre Curie.\n\nPierre Curie died in 1906.\n</think>\n\n\\boxed{1906}"
        - question: Where was Greta Garbo born?
          reply: &garbo "<think>\nThe birthplace of Greta Garbo is Stockholm.\n</think>\n\n\\boxed{Stockholm}"
        - question: Where was the director of film Jaws born?
          reply: &jaws "<think>\nThe director of Jaws was Steven Spielberg.\n\nThe birthplace of Steven Spielberg is Cincinnati.\n</think>\n\n\\boxed{Cincinnati}"
    rag:
      system: *reasoning
      user: "Passages:\n{passages}\n\nAnswer with the help of the passages. {question}"
      examples:
        - passages: "Casablanca (film): Casablanca is a 1942 romance set in Morocco.\nVertigo (film): Vertigo is a 1958 thriller by Alfred Hitchcock."
          question: Which film came out first, Vertigo or Casablanca?
          reply: *first
        - passages: "Turin: Turin is a city on the Po, in northern Italy.\nLyon: Lyon is the third city of France."
          question: Are Lyon and Turin located in the same country?
          reply: *same
        - passages: "Elizabeth II: Elizabeth II was the elder daughter of George VI.\nGeorge VI: George VI was the second son of George V."
          question: Who is the paternal grandfather of Elizabeth II?
          reply: *grandfather
        - passages: "Marie Curie: Marie Curie married Pierre Curie in 1895.\nPierre Curie: Pierre Curie (1859-1906) was a French physicist."
          question: When did the husband of Marie Curie die?
          reply: *curie
        - passages: "Greta Garbo: Greta Garbo was an actress, born in Stockholm in 1905.\nNinotchka: Ninotchka is a 1939 comedy with Greta Garbo."
          question: Where was Greta Garbo born?
          reply: *garbo
        - passages: "Jaws (film): Jaws is a 1975 American thriller directed by Steven Spielberg.\nOrca (film): Orca is a 1977 film by Michael Anderson."
          question: Where was the director of film Jaws born?
          reply: *jaws
    # The shipped checker is trained on these two. The passages come first, so that their cache is shared.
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

gpu:
  checkrlm:
    questions: 200
    # Apache-2.0. It follows the checker's instructions without thinking, and fits on the card beside the reasoner.
    checker: Qwen/Qwen3-4B-Instruct-2507
    loop:
      reasoning: {max_tokens: 3072, temperature: 0.6, top_p: 0.95, top_k: 20}  # as the model's makers advise
      answer_tokens: 256
      checking: {max_tokens: 1024}
      evidence_words: 1500
    preference_questions: 500
    dpo: {steps: 120, batch: 8, learning_rate: 2.0e-5, lora_rank: 16, micro_batches: 8, trl: {max_length: 4096}}
  prompts: &instructions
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

paper:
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
    annotator: {kind: llm, model: {url: "https://api.openai.com/v1", model: gpt-4o-mini, dialect: openai, key_variable: OPENAI_API_KEY, concurrency: 64}}
    dpo_checker: Qwen/Qwen2.5-14B-Instruct
    dpo: {steps: 664, batch: 8, learning_rate: 5.0e-7, beta: 0.1, nll_weight: 0, trl: {max_length: 8192}}
  prompts: *instructions
