# The published study. Its questions are MMLU's test CSVs (Hendrycks et al., 2021),
# one file a subject, in mmlu/test under the working directory. Every other key has its default.
models:
  - name: smollm2-1.7b
    id: HuggingFaceTB/SmolLM2-1.7B-Instruct
    revision: 31b70e2e869a7173562077fd711b654946d38674
datasets:
  - name: mmlu
    source: mmlu/test
    questions: 1000
    sample: stratified
