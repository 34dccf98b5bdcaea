# The generator reasons first, and is also read where its reasoning ends.
models:
  - name: smollm2-1.7b
    id: HuggingFaceTB/SmolLM2-1.7B-Instruct
    revision: 31b70e2e869a7173562077fd711b654946d38674
datasets:
  - {name: gsm8k, source: gsm8k, questions: 40}
prompts:
  generator: {reasoning_tokens: 256}
variants:
  - {name: reasoning_end, readout: reasoning_end}
