models:
  - {name: tiny, id: model, layers: [1, 2]}
datasets:
  - {name: sums, source: sums.jsonl}
probe: {folds: 3, pca: 8}
bootstrap: {resamples: 40}
