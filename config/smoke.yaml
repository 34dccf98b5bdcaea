# Tests the plumbing. A model this small is at chance, and gives no finding.
models:
  - name: smollm2-135m
    id: HuggingFaceTB/SmolLM2-135M-Instruct
    revision: 12fd25f77366fa6b3b4b768ec3050bf629380bac
    layers: [15, 30]
datasets:
  - name: facts
    source: facts
    questions: 48
probe: {folds: 3}
bootstrap: {resamples: 200}
