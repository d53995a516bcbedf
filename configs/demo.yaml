# yaml-language-server: $schema=lithier.schema.json
title: "Demo: the tables of Du et al. 2018, on newsgroups"
description: >
  The whole pipeline on embedded data, offline. This is not RCV1, so none of the paper's numbers are shown,
  and two repeats are too few to judge a claim by.

dataset: {name: newsgroups, classes: 10, per_class: 300, train_share: 0.7}
weighting: [tfidf, lib, lif, lib_lif]
selection: {name: [chi2, ig, lig], k: 2000}
classifier:
  - {name: rh, delta: [0.4, 0.6, 0.8, 1.0]}
  - svm
  - naive_bayes
  - bayes_net
  - random_forest
repeats: 2

variants:
  timed: {dataset.classes: [4, 6, 8, 10]}
timing: {where: {variant: timed}}
only:
  - {variant: base}
  - {variant: timed, weighting: tfidf, selection: chi2, classifier: [rh_0.6, svm], repeat: 0}

tables:
  demo_table2:
    title: Precision, recall and F1 by δ
    where: {weighting: tfidf, selection: chi2, <<: &hierarchies {classifier: [rh_0.4, rh_0.6, rh_0.8, rh_1.0]}}
    rows: [dataset, n_classes, metric]
    columns: classifier
  demo_table3:
    title: Term weights and classifiers
    where: {selection: chi2}
    rows: [weighting, metric]
    columns: classifier
  demo_table4:
    title: Each weighting against TF*IDF
    kind: ttest
    where: {selection: chi2, <<: *hierarchies}
    rows: metric
    columns: weighting
    baseline: tfidf
    pairs: classifier
  demo_table5:
    title: "IG and LIG with TF*IDF"
    where: {weighting: tfidf, selection: [ig, lig]}
    rows: [weighting, selection, metric]
    columns: classifier
  demo_table6:
    title: "IG and LIG with LIB"
    where: {weighting: lib, selection: [ig, lig]}
    rows: [weighting, selection, metric]
    columns: classifier
  demo_table7:
    title: "IG and LIG with LIF"
    where: {weighting: lif, selection: [ig, lig]}
    rows: [weighting, selection, metric]
    columns: classifier
  demo_table8:
    title: "IG and LIG with LIB*LIF"
    where: {weighting: lib_lif, selection: [ig, lig]}
    rows: [weighting, selection, metric]
    columns: classifier
  demo_table9:
    title: LIG against IG
    kind: ttest
    where: {selection: [ig, lig], <<: *hierarchies}
    rows: [weighting, metric]
    columns: selection
    baseline: ig
    pairs: classifier
  demo_table10:
    title: The time that the hierarchy saves
    kind: change
    where: {variant: timed}
    rows: n_classes
    columns: classifier
    baseline: svm
    metrics: predict_seconds
  demo_shape:
    title: The shape of the hierarchies
    where: {selection: chi2, <<: *hierarchies}
    rows: [weighting, metric]
    columns: classifier
    metrics: [nodes, depth, largest_leaf, evaluations]

figures:
  demo_f1_by_delta: {title: F1 against δ, where: {selection: chi2}, lines: weighting}
  demo_figure4:
    {title: Time against classes, where: {variant: timed}, x: n_classes, y: predict_seconds, lines: classifier}
  demo_hierarchy:
    title: The hierarchy learned at δ = 0.6, in the first repeat
    kind: hierarchy
    where: {weighting: tfidf, selection: chi2, classifier: rh_0.6}

claims:
  relaxing:
    text: Relaxing (δ = 0.6) beats δ = 1
    subject: {classifier: rh_0.6}
    against: {classifier: rh_1.0}
    where: {variant: base}
