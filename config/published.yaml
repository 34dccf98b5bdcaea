# The published study: an open model on the first 1,000 of the paper's 2,500 questions.
# A pilot on 900 of those 2,500 came first, and shaped the ladder and the causal test.
models:
  - name: smollm3-3b
    id: HuggingFaceTB/SmolLM3-3B
    revision: fcdab600285a1a9288ed2b08a38e2499bb9cca79
    dtype: bfloat16
datasets:
  - name: mmlu
    source: mmlu
    questions: 1000
    sample: first
# The prefills that this study was run with.
prompts:
  generator: {prefill: "Answer:"}
  verifier: {prefill: ""}
  reworded_verifier: {prefill: "My answer is:"}
probe: {folds: 5, pca: 256, C: auto, seed: 42, repeats: 3}
