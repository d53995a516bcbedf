# yaml-language-server: $schema=lithier.schema.json
title: "Du et al. 2018, Table 10 and Figure 4: the time to predict"
description: >
  The paper does not say which SVM it timed, so both are here: libsvm's one-vs-one (libsvm), and a flat linear
  one-vs-rest SVM (svm). A time is for 500 documents, warmed up, as the median of three. rcv1_libsvm and
  rcv1_delta set the hierarchy's accuracy against the same two.
paper: du2018

dataset: {name: rcv1, classes: [10, 15, 20, 25, 30], per_class: 500, train_share: 0.7}
weighting: tfidf
selection: {name: chi2, k: 2000}
classifier:
  - {name: rh, delta: 0.6}
  - libsvm
  - svm
repeats: 1
timing: {documents: 500, runs: 3}

tables:
  du2018_table10:
    title: "Table 10: the time that the hierarchy saves"
    note: The paper's one column stands beside both baselines.
    kind: change
    rows: n_classes
    columns: classifier
    baseline: [libsvm, svm]
    metrics: predict_seconds
  costs:
    title: Times and SVM evaluations
    rows: [dataset, metric]
    columns: classifier
    metrics: [fit_seconds, predict_seconds, evaluations]

figures:
  du2018_figure4:
    {title: "Figure 4: time against classes", x: n_classes, y: predict_seconds, lines: classifier, log: true}
  evaluations:
    {title: SVM evaluations against classes, x: n_classes, y: evaluations, lines: classifier, log: true}

claims:
  faster_than_libsvm:
    text: The hierarchy predicts faster than a one-vs-one SVM
    against: {classifier: libsvm}
    <<: &time_saved
      subject: {classifier: rh_0.6}
      metric: predict_seconds
      relative: true
      over: n_classes
      published: du2018_table10
  faster_than_flat:
    text: The hierarchy predicts faster than a flat linear SVM
    against: {classifier: svm}
    <<: *time_saved
  grows_on_libsvm:
    text: Its lead over a one-vs-one SVM grows with the classes
    kind: grows
    against: {classifier: libsvm}
    <<: *time_saved
  grows_on_flat:
    text: Its lead over a flat linear SVM grows with the classes
    kind: grows
    against: {classifier: svm}
    <<: *time_saved
