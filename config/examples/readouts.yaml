# Other places to read the residual stream. They share the forward passes.
models:
  - name: smollm2-1.7b
    id: HuggingFaceTB/SmolLM2-1.7B-Instruct
    revision: 31b70e2e869a7173562077fd711b654946d38674
datasets:
  - {name: facts, source: facts, questions: 300}
variants:
  - {name: answer_token, readout: answer_token}
  - {name: answer_mean, readout: answer_mean}
