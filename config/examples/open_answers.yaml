# The model writes its answer. facts_open needs no dataset hub; nq_open and trivia_qa do.
models:
  - name: smollm2-1.7b
    id: HuggingFaceTB/SmolLM2-1.7B-Instruct
    revision: 31b70e2e869a7173562077fd711b654946d38674
datasets:
  - {name: nq_open, source: nq_open, questions: 200}
