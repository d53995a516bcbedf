# A config with the keys that format version 3 added. It must keep running, and keep the columns of runs_v3.csv.
dataset:
  - {name: iris, folds: 2}
  - {name: newsgroups, classes: 3, per_class: 60, as: news}
features: {name: bag_of_words, ngrams: [1, 2]}
weighting: {name: sklearn.feature_extraction.text.TfidfTransformer, norm: null, rescale: l2}
classifier: [svm, naive_bayes]
tables:
  sizes: {rows: [dataset, metric], columns: features, metrics: [n_classes, n_features]}
claims:
  errs_less:
    {subject: {classifier: svm}, against: {classifier: naive_bayes}, metric: error, relative: true, margin: 5%}
