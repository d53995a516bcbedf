# yaml-language-server: $schema=lithier.schema.json
title: "Du et al. 2018: how much the open choices matter"
description: >
  Each variant is another reading of what the paper leaves open, under which the claims of rcv1_delta, rcv1_weighting
  and rcv1_selection are measured again, with fewer repeats. The verdicts are those configs' to give, and they count
  these readings. The variant weka is WEKA as a whole: its SMO at every node and as the flat SVM, on rows that are not
  scaled, and its forest of 100 trees. Its early releases had 10 trees, which weka_10_trees tries; no claim
  rests on a forest.

dataset: {name: rcv1, classes: [10, 15, 20, 25, 30], per_class: 500, train_share: 0.7}
weighting: [tfidf, lib, lif, lib_lif]
selection: {name: [chi2, ig, lig], k: 2000}
classifier:
  - {name: rh, delta: [0.4, 0.6, 0.8, 1.0]}
  - svm
  - naive_bayes
  - bayes_net
  - random_forest
repeats: 20
report:
  sensitivity: true
  names:
    weka: WEKA's defaults
    weka_10_trees: early WEKA's 10 trees
    C_0.3: a softer SVM (C = 0.3)
    terms_500: 500 terms
    terms_8000: 8,000 terms
    unscaled_rows: unscaled rows
    absent_weights: weights for absent terms
    shifted_lib_lif: (LIB + 1)(LIF + 1)
    shared_both: shared classes trained on both sides
    single_topic: single-topic stories only

variants:
  weka: {classifier.solver: smo, weighting.norm: none}
  weka_10_trees: {classifier: {name: random_forest, trees: 10}, weighting.norm: none}
  C_0.3: {classifier.C: 0.3}
  terms_500: {selection.k: 500}
  terms_8000: {selection.k: 8000}
  unscaled_rows: {weighting.norm: none}
  absent_weights: {weighting.absent: true}
  shifted_lib_lif: {weighting.shifted: true}
  shared_both: {classifier.shared: both}
  single_topic: {dataset.single_topic: true}

only:
  - {<<: &by_delta {weighting: tfidf, selection: chi2}, classifier: &svms [rh_0.4, rh_0.6, rh_0.8, rh_1.0, svm],
     repeat: &fifteen [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14]}
  - {<<: &on_10 {dataset: rcv1_10}, selection: chi2, classifier: *svms}
  - &by_selection
    {<<: *on_10, weighting: [tfidf, lif, lib_lif], selection: [ig, lig],
     classifier: &rh [rh_0.4, rh_0.6, rh_0.8, rh_1.0]}
  - {<<: *on_10, selection: chi2, variant: [weka, weka_10_trees], repeat: &five [0, 1, 2, 3, 4]}

tables:
  du2018_table3_weka:
    title: Table 3 with WEKA's defaults
    published: ../data/published/du2018_table3.csv
    where: {<<: *on_10, selection: chi2, variant: weka, repeat: *five}
    rows: [weighting, metric]
    columns: classifier
  du2018_table3_forests:
    title: Table 3's forest on unscaled rows, with 100 trees and with 10
    published: ../data/published/du2018_table3.csv
    where: {classifier: random_forest, repeat: *five}
    rows: [weighting, variant]
    columns: classifier
  hierarchy:
    {title: F1 at 30 topics, where: {dataset: rcv1_30}, rows: variant, columns: classifier}
  weighting:
    title: "F1 at 10 topics, δ = 0.6"
    where: {<<: *on_10, classifier: rh_0.6}
    rows: [variant, selection]
    columns: weighting
  nodes: {title: Nodes at 30 topics, where: {dataset: rcv1_30}, rows: variant, columns: classifier, metrics: nodes}

# As the three configs have them. A claim that differs gets no readings, and its report says so.
claims:
  relaxing:
    {subject: {classifier: rh_0.6}, against: {classifier: rh_1.0}, each: dataset, where: *by_delta}
  best_delta:
    subject: {classifier: rh_0.6}
    against: {classifier: [rh_0.4, rh_0.8, rh_1.0]}
    each: dataset
    mostly: true
    where: *by_delta
  taller:
    subject: {classifier: rh_0.4}
    against: {classifier: [rh_0.6, rh_0.8, rh_1.0]}
    metric: depth
    direction: higher
    where: &on_every_set {<<: *by_delta, repeat: *fifteen}
  as_accurate:
    kind: no_worse
    where: *on_every_set
    <<: &against_the_svm {subject: {classifier: rh_0.6}, against: {classifier: svm}}
  higher_precision: {metric: precision, <<: *against_the_svm, where: &as_table3 {<<: [*by_delta, *on_10]}}
  higher_recall: {metric: recall, <<: *against_the_svm, where: *as_table3}
  higher_f1: {<<: *against_the_svm, where: *as_table3}
  lib:
    subject: {weighting: lib}
    <<: &against_tfidf {against: {weighting: tfidf}, where: {<<: *on_10, selection: chi2, classifier: *rh}}
  lif: {subject: {weighting: lif}, <<: *against_tfidf}
  lib_lif: {subject: {weighting: lib_lif}, <<: *against_tfidf}
  lig: {subject: {selection: lig}, against: {selection: ig}, each: weighting, where: *by_selection}
