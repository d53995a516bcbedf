# yaml-language-server: $schema=lithier.schema.json
title: "Du et al. 2018, Table 10 and Figure 4: the time to predict"
description: >
  The paper does not say which SVM it timed, so there are two comparisons: with a one-vs-one SVM (libsvm), and with a
  one-vs-rest SVM (svm). In each, the hierarchy and the flat model have the same solver. All four keep each SVM as one
  weight vector, and predict with the same code. A time is for 500 documents: the median of 15, taken in turns.
paper: Du et al. 2018

dataset: {name: rcv1, classes: [10, 15, 20, 25, 30], per_class: 500, train_share: 0.7}
weighting: tfidf
selection: {name: chi2, k: 2000}
classifier:
  - {name: rh, delta: 0.6, dense: true}
  - {name: svm, dense: true}
  - {name: rh, delta: 0.6, solver: libsvm, as: rh_libsvm}
  - libsvm
repeats: 6
timing: {documents: 500, runs: 15}
report:
  names:
    {rh_0.6: hierarchy (one-vs-rest), svm: one-vs-rest SVM, rh_libsvm: hierarchy (one-vs-one), libsvm: one-vs-one SVM,
     n_classes: topics, 10: 10 topics, 15: 15 topics, 20: 20 topics, 25: 25 topics, 30: 30 topics,
     predict_seconds: seconds to predict, fit_seconds: seconds to fit}

tables:
  du2018_table10:
    title: the time that the hierarchy saves, against a one-vs-one SVM
    where: {classifier: [rh_libsvm, libsvm]}
    baseline: libsvm
    <<: &table10
      mirrors: Table 10
      kind: change
      columns: [n_classes, classifier]
      metrics: predict_seconds
      published: &printed ../data/published/du2018_table10.csv
      cause: The paper does not say which SVM it timed, with which program, or on what machine.
  du2018_table10_flat:
    title: the time that the hierarchy saves, against a one-vs-rest SVM
    where: {classifier: [rh_0.6, svm]}
    baseline: svm
    <<: *table10
  costs:
    title: Times and SVM evaluations
    rows: [dataset, metric]
    columns: classifier
    metrics: [fit_seconds, predict_seconds, evaluations]

figures:
  du2018_figure4:
    {mirrors: Figure 4, title: time against topics, x: n_classes, y: predict_seconds, lines: classifier, log: true}
  evaluations:
    {title: SVM evaluations against topics, x: n_classes, y: evaluations, lines: classifier, log: true}

claims:
  faster_than_libsvm:
    text: The hierarchy saves time against a one-vs-one SVM
    <<: [&one_vs_one {subject: {classifier: rh_libsvm}, against: {classifier: libsvm}},
         &times {section: 5.2.4, metric: predict_seconds, relative: true, published: *printed},
         &as_claimed {by: 10%, each: n_classes, where: {n_classes: [15, 20, 25, 30]}}]
  faster_than_flat:
    text: The hierarchy saves time against a one-vs-rest SVM
    <<: [&one_vs_rest {subject: {classifier: rh_0.6}, against: {classifier: svm}}, *times, *as_claimed]
  grows_on_libsvm:
    text: Its lead in time over a one-vs-one SVM grows from 10 to 30 topics
    <<: [*one_vs_one, *times, &grows {kind: grows, over: n_classes}]
  grows_on_flat:
    text: Its lead in time over a one-vs-rest SVM grows from 10 to 30 topics
    <<: [*one_vs_rest, *times, *grows]
