# A first real result, with no account and no GPU. Every key: docs/config.md.
models:
  - name: smollm2-1.7b
    id: HuggingFaceTB/SmolLM2-1.7B-Instruct # a hub id or a folder
    revision: 31b70e2e869a7173562077fd711b654946d38674
    layers: auto # or a list, counted from 1
    dtype: auto # float32 on a CPU, the checkpoint's on a GPU
datasets:
  - name: facts
    source: facts # a built-in name, a file, a folder or a hub id
    questions: 300 # or all
    sample: stratified # or first
probe: {folds: 5, pca: 256, C: auto, seed: 42}
bootstrap: {resamples: 2000}
