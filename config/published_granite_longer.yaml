# As published_granite.yaml, on as many more questions as there was time for.
models:
  - name: granite-3.3-2b
    id: ibm-granite/granite-3.3-2b-instruct
    revision: 707f574c62054322f6b5b04b6d075f0a8f05e0f0
    dtype: bfloat16
datasets:
  - name: mmlu
    source: mmlu
    questions: 1600
    sample: first
