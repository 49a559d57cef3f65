# What a plan would otherwise ask the Hub about the built-in profiles' models and data.
# Each model has the entries of its config.json that decide its size; the rest take their defaults.

models:
  HuggingFaceTB/SmolLM2-135M-Instruct:
    {model_type: llama, num_hidden_layers: 30, hidden_size: 576, intermediate_size: 1536, num_attention_heads: 9,
     num_key_value_heads: 3, vocab_size: 49152, tie_word_embeddings: true, dtype: bfloat16}
  HuggingFaceTB/SmolLM2-360M-Instruct:
    {model_type: llama, num_hidden_layers: 32, hidden_size: 960, intermediate_size: 2560, num_attention_heads: 15,
     num_key_value_heads: 5, vocab_size: 49152, tie_word_embeddings: true, dtype: bfloat16}

  Qwen/Qwen3-1.7B: &qwen3_1_7b
    {model_type: qwen3, num_hidden_layers: 28, hidden_size: 2048, intermediate_size: 6144, head_dim: 128,
     num_attention_heads: 16, num_key_value_heads: 8, vocab_size: 151936, tie_word_embeddings: true, dtype: bfloat16}
  Skywork/Skywork-Reward-V2-Qwen3-1.7B: *qwen3_1_7b
  Qwen/Qwen3-4B-Instruct-2507:
    {model_type: qwen3, num_hidden_layers: 36, hidden_size: 2560, intermediate_size: 9728, head_dim: 128,
     num_attention_heads: 32, num_key_value_heads: 8, vocab_size: 151936, tie_word_embeddings: true, dtype: bfloat16}

  Qwen/Qwen3-8B:
    {model_type: qwen3, num_hidden_layers: 36, hidden_size: 4096, intermediate_size: 12288, head_dim: 128,
     num_attention_heads: 32, num_key_value_heads: 8, vocab_size: 151936, dtype: bfloat16}
  Qwen/Qwen2.5-7B: &qwen_7b
    {model_type: qwen2, num_hidden_layers: 28, hidden_size: 3584, intermediate_size: 18944, num_attention_heads: 28,
     num_key_value_heads: 4, vocab_size: 152064, dtype: bfloat16}
  Qwen/Qwen2.5-14B: &qwen_14b
    {model_type: qwen2, num_hidden_layers: 48, hidden_size: 5120, intermediate_size: 13824, num_attention_heads: 40,
     num_key_value_heads: 8, vocab_size: 152064, dtype: bfloat16}
  Qwen/Qwen2.5-32B: &qwen_32b
    {model_type: qwen2, num_hidden_layers: 64, hidden_size: 5120, intermediate_size: 27648, num_attention_heads: 40,
     num_key_value_heads: 8, vocab_size: 152064, dtype: bfloat16}
  Qwen/Qwen2.5-1.5B-Instruct:
    {model_type: qwen2, num_hidden_layers: 28, hidden_size: 1536, intermediate_size: 8960, num_attention_heads: 12,
     num_key_value_heads: 2, vocab_size: 151936, tie_word_embeddings: true, dtype: bfloat16}
  Qwen/Qwen2.5-14B-Instruct: *qwen_14b
  Qwen/Qwen2.5-32B-Instruct: *qwen_32b
  Qwen/QwQ-32B: *qwen_32b
  deepseek-ai/DeepSeek-R1-Distill-Qwen-7B: *qwen_7b
  Skywork/Skywork-OR1-7B-Preview: *qwen_7b
  deepseek-ai/DeepSeek-R1-Distill-Qwen-14B: *qwen_14b
  Qwen/Qwen3.5-4B:  # its text model, like the next
    {model_type: qwen3_5_text, num_hidden_layers: 32, hidden_size: 2560, intermediate_size: 9216, head_dim: 256,
     num_attention_heads: 16, num_key_value_heads: 4, vocab_size: 248320, tie_word_embeddings: true, dtype: bfloat16}
  Qwen/Qwen3.5-9B:
    {model_type: qwen3_5_text, num_hidden_layers: 32, hidden_size: 4096, intermediate_size: 12288, head_dim: 256,
     num_attention_heads: 16, num_key_value_heads: 4, vocab_size: 248320, dtype: bfloat16}
  meta-llama/Llama-3.3-70B-Instruct:
    {model_type: llama, num_hidden_layers: 80, hidden_size: 8192, intermediate_size: 28672, num_attention_heads: 64,
     num_key_value_heads: 8, vocab_size: 128256, dtype: bfloat16}

  MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli:
    {model_type: deberta-v2, num_hidden_layers: 12, hidden_size: 768, intermediate_size: 3072, num_attention_heads: 12,
     vocab_size: 128100, dtype: float16}
  MoritzLaurer/DeBERTa-v3-large-mnli-fever-anli-ling-wanli:
    {model_type: deberta-v2, num_hidden_layers: 24, hidden_size: 1024, intermediate_size: 4096, num_attention_heads: 16,
     vocab_size: 128100, dtype: float16}
  cross-encoder/ms-marco-MiniLM-L6-v2: &minilm
    {model_type: bert, num_hidden_layers: 6, hidden_size: 384, intermediate_size: 1536, num_attention_heads: 12}
  sentence-transformers/all-MiniLM-L6-v2: *minilm
  BAAI/bge-large-en-v1.5:
    {model_type: bert, num_hidden_layers: 24, hidden_size: 1024, intermediate_size: 4096, num_attention_heads: 16}
  sentence-transformers/gtr-t5-large:
    {model_type: t5, num_layers: 24, d_model: 1024, d_ff: 4096, num_heads: 16, dtype: float16}

# Models and benchmarks whose terms must be accepted on the Hub first.
gated: [meta-llama/Llama-3.3-70B-Instruct, gpqa]

# Benchmarks of over a gigabyte: the bytes to download, and the words in them.
corpora:
  wikipedia: {bytes: 11.6e+9, words: 3.0e+9}
