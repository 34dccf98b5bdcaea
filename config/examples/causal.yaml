# Pushes the model along each role's direction, on 100 held-out questions. See docs/method.md.
models:
  - name: smollm2-1.7b
    id: HuggingFaceTB/SmolLM2-1.7B-Instruct
    revision: 31b70e2e869a7173562077fd711b654946d38674
datasets:
  - {name: facts, source: facts, questions: 300}
causal: {questions: 100}
