# yaml-language-server: $schema=lithier.schema.json
title: "Du et al. 2018, Table 2: the relaxation δ"
description: >
  The relaxed hierarchy at four values of δ on 10 to 30 topics of RCV1, with a flat SVM for comparison.
  The paper does not name its topics, so each repeat draws them from a pool of 30.
paper: Du et al. 2018
report:
  readings: rcv1_sensitivity
  names:
    {rcv1_10: 10 topics, rcv1_15: 15 topics, rcv1_20: 20 topics, rcv1_25: 25 topics, rcv1_30: 30 topics,
     rh_0.4: δ = 0.4, rh_0.6: δ = 0.6, rh_0.8: δ = 0.8, rh_1.0: δ = 1, svm: SVM, dataset: data set, f1: F1,
     depth: levels}
  not_mirrored:
    Table 1: It lists the algorithm that builds the hierarchy, which every RCV1 config runs.
    Figure 1: It sketches how 2-means divides a node, and has no data.
    Figure 2: It sketches how δ widens the overlap of two children, and has no data.

dataset: {name: rcv1, classes: [10, 15, 20, 25, 30], per_class: 500, train_share: 0.7}
weighting: tfidf
selection: {name: chi2, k: 2000}
classifier:
  - {name: rh, delta: [0.4, 0.6, 0.8, 1.0]}
  - svm
repeats: 10
claim_repeats: 30

tables:
  du2018_table2:
    mirrors: Table 2
    title: precision, recall and F1 by δ
    cause: >
      The paper does not name its topics, and its own Table 3 prints some 6 points more than this one for 10 topics.
    published: ../data/published/du2018_table2.csv
    where: {classifier: [rh_0.4, rh_0.6, rh_0.8, rh_1.0]}
    rows: [dataset, metric]
    columns: classifier
  flat_svm:
    title: F1 beside a flat SVM
    rows: dataset
    columns: classifier
  shape:
    title: The shape of the hierarchies
    note: A hierarchy that collapsed has few nodes and a large leaf. Evaluations are the SVMs that a document meets.
    rows: [dataset, metric]
    columns: classifier
    metrics: [nodes, depth, largest_leaf, evaluations]

figures:
  f1_by_delta: {title: F1 against δ, lines: dataset}
  hierarchy:
    mirrors: Figure 3
    title: a hierarchy, as learned on 10 topics at δ = 0.6
    note: The paper's is an example of made-up classes. This one is from the first repeat.
    kind: hierarchy
    where: {n_classes: 10, classifier: rh_0.6}

claims:
  relaxing:
    text: Relaxing (δ = 0.6) beats δ = 1
    section: 5.2.1
    subject: {classifier: rh_0.6}
    against: {classifier: rh_1.0}
    each: dataset
    published: ../data/published/du2018_table2.csv
  best_delta:
    text: δ = 0.6 is best on most of the five sets
    section: 5.2.1
    subject: {classifier: rh_0.6}
    against: {classifier: [rh_0.4, rh_0.8, rh_1.0]}
    each: dataset
    mostly: true
    published: ../data/published/du2018_table2.csv
  taller:
    text: A smaller δ (0.4) makes the hierarchy taller
    section: 5.2.1
    subject: {classifier: rh_0.4}
    against: {classifier: [rh_0.6, rh_0.8, rh_1.0]}
    metric: depth
    direction: higher
  as_accurate:
    text: The hierarchy is as accurate as a one-vs-rest SVM
    ours: true
    kind: no_worse
    subject: {classifier: rh_0.6}
    against: {classifier: svm}
