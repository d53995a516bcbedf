# A config with the keys that format version 2 added. It must keep running, and keep the columns of runs_v2.csv.
dataset:
  - {name: iris, folds: 2, noise_columns: 2}
  - {name: newsgroups, classes: 3, per_class: 100, train_size: 150, as: news}
features: [words, words_and_characters]
weighting: lib_lif
classifier: [{name: wide, random_state: 0}, {name: svm, tune: {C: [0.001, 1]}}]
tuning: {folds: 2, metric: accuracy}
repeats: 1
claim_repeats: 2
claims:
  characters: {subject: {features: words_and_characters}, against: {features: words}, where: {classifier: wide_0.6}}
