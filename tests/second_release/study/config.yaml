models:
  - {name: tiny, id: model, layers: [1, 2]}
datasets:
  - {name: sums, source: sums.jsonl}
probe: {folds: 3, pca: 8}
bootstrap: {resamples: 40}
monitor: {false_alarm_rate: 0.4}
causal: {questions: 2}
