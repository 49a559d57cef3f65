# KLCF's values in each built-in profile. In `paper`, one marked "ours" is not the paper's.

world:
  klcf:
    train_queries: 320
    test_queries: 240
    test_samples: 3
    full_answer: 6
    samples: 8
    truthfulness: {steps: 300, batch: 32, learning_rate: 2.0e-3, lora_rank: 4}
    reward: {longest_answer: 48}
    training: {steps: 120, learning_rate: 2.0e-4, kl: 0.1, questions: 8, max_tokens: 48}
    sft: {steps: 20, batch: 16, learning_rate: 1.0e-4}
    dpo: {steps: 120, batch: 16, learning_rate: 1.0e-4, beta: 0.5}
  # The base model is taught these prompts, so changing one trains it afresh.
  prompts:
    long_answer:
      user: "Think before you answer. {question}"
    long_answer_plain:
      user: "{question}"
    true_or_false:
      user: "True or false? {claim}"
    probe:
      user: "Ask a question that would test this claim: {claim}"

smoke:
  klcf:
    test_samples: 2
    samples: 16
    truthfulness: {steps: 3, batch: 8}
    training: {steps: 2, questions: 2, rollouts: 4}
    sft: {steps: 2, batch: 4}
    dpo: {steps: 2, batch: 2}

small:
  klcf:
    extractor: {kind: trained}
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
  # A model this small follows examples better than instructions.
  prompts:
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

gpu:
  klcf:
    plain_model: Qwen/Qwen2.5-1.5B-Instruct  # Apache-2.0, of a like size, and unlike the profile's it never thinks
    train_queries: 250
    test_queries: 200
    full_answer: 16  # the local extractor's claims are whole sentences
    samples: 8
    truthfulness: {steps: 200, batch: 32, learning_rate: 1.0e-4, lora_rank: 16}
    reward: {longest_answer: 512}
    training:
      {steps: 100, learning_rate: 2.0e-5, lora_rank: 16, kl: 0.02, questions: 4, micro_batches: 8, max_tokens: 1536,
       vllm: colocate}
    sft: {steps: 30, batch: 8, learning_rate: 1.0e-4, lora_rank: 16}
    dpo: {steps: 60, batch: 8, learning_rate: 2.0e-5, lora_rank: 16, micro_batches: 4}
  prompts: &instructions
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

paper:
  klcf:
    model: Qwen/Qwen2.5-14B
    distilled: deepseek-ai/DeepSeek-R1-Distill-Qwen-14B
    plain_model: Qwen/Qwen2.5-14B-Instruct
    verifier: {model: {url: "http://localhost:8003/v1", model: Qwen/Qwen2.5-72B-Instruct, dialect: vllm, concurrency: 100}}
    train_queries: 13000
    test_queries: 500
    full_answer: 64
    samples: 4  # ours, like the lengths, the steps and the three trainers that follow
    truthfulness: {steps: 2000, batch: 64, learning_rate: 5.0e-6, micro_batches: 2}
    sft: {steps: 400, batch: 32, learning_rate: 5.0e-6}
    dpo: {steps: 400, batch: 32, learning_rate: 5.0e-7, micro_batches: 2}
    reward: {longest_answer: 2048, preference_model: Skywork/Skywork-Reward-V2-Qwen3-1.7B}  # its size is ours
    training:
      {steps: 200, learning_rate: 1.0e-6, schedule: cosine, kl: 0.001, questions: 64, micro_batches: 32, max_tokens: 4096,
       vllm: colocate,  # in four parts and a small share, since the first GPU also holds the reward's two models
       trl: {vllm_tensor_parallel_size: 4, vllm_gpu_memory_utilization: 0.16}}
    win_judge: {kind: llm, model: {url: "https://api.openai.com/v1", model: gpt-4o-mini, dialect: openai, key_variable: OPENAI_API_KEY, concurrency: 64}}  # ours
  prompts:
    <<: *instructions
    long_answer_few_shot:  # ours
      system: Think in <think> tags about what you really know. Then give a full, factual answer in <answer> tags.
      examples:
        - question: Why does ice float on water?
          reply: >-
            <think>Floating depends on density. I know the densities of ice and water, and that hydrogen bonds explain
            the difference.</think><answer>Ice floats because it is less dense than liquid water. Ice has a density of
            about 0.92 grams per cubic centimetre, against about 1.00 for water. A water molecule can form hydrogen bonds
            with four neighbours. In the liquid those bonds keep breaking and forming, so the molecules pack closely. In
            ice they hold the molecules in an open hexagonal lattice. Water therefore expands by about 9 percent when it
            freezes. This is why about nine tenths of an iceberg lies below the surface, and why lakes freeze from the
            top down.</answer>
        - question: Tell me about Marie Curie.
          reply: >-
            <think>I am sure of her birth, her work on radioactivity, her prizes and her death. I will leave out what I
            only half recall.</think><answer>Marie Curie was a Polish and French physicist and chemist. She was born in
            Warsaw on 7 November 1867, and moved to Paris in 1891. She married Pierre Curie in 1895. In 1898 they
            announced the discovery of polonium and radium. She shared the 1903 Nobel Prize in Physics with him and Henri
            Becquerel, and won the 1911 Nobel Prize in Chemistry alone. In the First World War she organised mobile X-ray
            units. She died of aplastic anaemia on 4 July 1934.</answer>
        - question: What is the Suez Canal, and why does it matter?
          reply: >-
            <think>I should say where it is, how it came to be built, and what it does for
            shipping.</think><answer>The Suez Canal is an artificial waterway in Egypt that joins the Mediterranean Sea to
            the Red Sea. It runs about 193 kilometres from Port Said to Suez, and has no locks. A company led by Ferdinand
            de Lesseps began to build it in 1859, and it opened in November 1869. It lets ships travel between Europe and
            Asia without going round Africa. Egypt nationalised it in 1956, which led to the Suez Crisis. It was closed
            from 1967 to 1975. In March 2021 the container ship Ever Given blocked it for six days.</answer>
