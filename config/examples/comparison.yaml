# Two models on two datasets, with transfer across the datasets.
models:
  - name: smollm2-1.7b
    id: HuggingFaceTB/SmolLM2-1.7B-Instruct
    revision: 31b70e2e869a7173562077fd711b654946d38674
  - name: smollm2-360m
    id: HuggingFaceTB/SmolLM2-360M-Instruct
    revision: a10cc1512eabd3dde888204e902eca88bddb4951
datasets:
  - {name: facts, source: facts, questions: 300}
  - {name: mmlu, source: mmlu, questions: 300}
monitor: {false_alarm_rate: 0.05}
