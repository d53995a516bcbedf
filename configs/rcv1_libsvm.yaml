# yaml-language-server: $schema=lithier.schema.json
title: "Du et al. 2018: the hierarchy's accuracy beside a one-vs-one SVM"
description: >
  The paper says that the hierarchy is faster than an SVM and keeps its accuracy, so both must hold against one and
  the same SVM. This is the accuracy of the one that rcv1_timing times as libsvm. It is fitted from a precomputed
  kernel, which gives the same model sooner and takes about 1.5 GB a worker at 30 topics.
paper: du2018

dataset: {name: rcv1, classes: [10, 15, 20, 25, 30], per_class: 500, train_share: 0.7}
weighting: tfidf
selection: {name: chi2, k: 2000}
classifier:
  - {name: rh, delta: 0.6}
  - {name: libsvm, precomputed: true}
repeats: 5

tables:
  libsvm: {title: F1 beside a one-vs-one SVM, rows: dataset, columns: classifier}

claims:
  as_accurate_as_libsvm:
    text: The hierarchy is as accurate as a one-vs-one SVM, on average over 10 to 30 topics
    kind: no_worse
    subject: {classifier: rh_0.6}
    against: {classifier: libsvm}
