# A config as the first release read it. It must keep running, and keep the columns of runs_v1.csv.
title: Stored
dataset:
  - {name: iris, folds: 2}
  - {name: newsgroups, classes: 3, per_class: 100, train_share: 0.6, as: news}
weighting: {name: lib_lif, norm: l2}
classifier: [{name: rh, delta: [0.6, 1]}, naive_bayes]
repeats: 1
seed: 3
variants: {stiff: {classifier.C: 4}}
only: [{variant: base}, {dataset: news}]
tables:
  scores: {rows: [dataset, metric], columns: classifier}
  tests: {kind: ttest, rows: dataset, columns: classifier, baseline: naive_bayes}
figures:
  by_delta: {x: classifier.delta, y: f1, lines: dataset}
claims:
  relaxing: {subject: {classifier: rh_0.6}, against: {classifier: rh_1.0}, each: dataset}
