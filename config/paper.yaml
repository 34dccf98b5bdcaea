# The paper's settings. The model is gated: ask for access on the hub, then `hf auth login`.
models:
  - name: llama-3.1-8b
    id: meta-llama/Llama-3.1-8B-Instruct
    revision: 0e9e39f249a16976918f6564b8830bc894c89659
    layers: [8, 12, 16, 20, 24, 28, 32]
datasets:
  - name: mmlu
    source: mmlu
    questions: 2500
    sample: first
# The paper reads the state at the start of the model's turn, so the run may choose no prefill.
prompts:
  generator: {prefill: ""}
  verifier: {prefill: ""}
probe: {folds: 5, pca: 256, C: auto, seed: 42}
bootstrap: {resamples: 2000}
