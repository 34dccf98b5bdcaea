# The default study, with the causal test, and with a model of another family as its peer.
models:
  - name: smollm2-1.7b
    id: HuggingFaceTB/SmolLM2-1.7B-Instruct
    revision: 31b70e2e869a7173562077fd711b654946d38674
  - name: olmo-2-1b
    id: allenai/OLMo-2-0425-1B-Instruct
    revision: 48d788eca847d4d7548f375ad03d3c9312f6139e
    dtype: bfloat16
datasets:
  - {name: facts, source: facts, questions: 300}
causal: {questions: 40} # set by running time
