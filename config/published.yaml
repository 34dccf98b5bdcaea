# The published study: the paper's questions, with an open model that errs on as many of them.
# A pilot on 900 of these questions came first, and shaped the ladder and the causal test.
models:
  - name: smollm3-3b
    id: HuggingFaceTB/SmolLM3-3B
    revision: fcdab600285a1a9288ed2b08a38e2499bb9cca79
    dtype: bfloat16
datasets:
  - name: mmlu
    source: mmlu
    questions: 2500
    sample: first
# The prefills that `roleprobe check` proposes for this model.
prompts:
  generator: {prefill: "Answer:"}
  reworded_verifier: {prefill: "My answer is:"}
probe: {folds: 5, pca: 256, C: auto, seed: 42, repeats: 3}
causal:
  questions: 100
  # Of four that were tried, this leaves the most probability on a letter. No gold answer was used.
  continuation: "\nOn reflection:\nAnswer:"
