# yaml-language-server: $schema=lithier.schema.json
title: "Du et al. 2018: how much the open choices matter"
description: >
  Each variant changes one thing that the paper leaves open. The effects behind the claims on accuracy are measured
  again under each: those of the hierarchy at 30 topics, and those of weights and selection at 10 topics and δ = 0.6.
  The verdicts are the main study's to give; this one tests whether a choice shifts an effect.

dataset: {name: rcv1, classes: [10, 30], per_class: 500, train_share: 0.7}
weighting: [tfidf, lib, lif, lib_lif]
selection: {name: [chi2, ig, lig], k: 2000}
classifier:
  - {name: rh, delta: [0.4, 0.6, 0.8, 1.0]}
  - svm
repeats: 10
report: {sensitivity: true}

variants:
  terms_500: {selection.k: 500}
  terms_8000: {selection.k: 8000}
  unscaled_rows: {weighting.norm: none}
  absent_weights: {weighting.absent: true}
  shifted_lib_lif: {weighting.shifted: true}
  shared_both: {classifier.shared: both}
  single_topic: {dataset.single_topic: true}

only:
  - &on_30 {dataset: rcv1_30, weighting: tfidf, selection: chi2}
  - &on_10 {dataset: rcv1_10, classifier: rh_0.6}

tables:
  hierarchy: {title: F1 at 30 topics, where: *on_30, rows: variant, columns: classifier}
  weighting: {title: "F1 at 10 topics, δ = 0.6", where: *on_10, rows: [variant, selection], columns: weighting}
  nodes: {title: Nodes at 30 topics, where: *on_30, rows: variant, columns: classifier, metrics: nodes}

claims:
  relaxing:
    text: Relaxing (δ = 0.6) beats δ = 1
    against: {classifier: rh_1.0}
    <<: &of_hierarchy {subject: {classifier: rh_0.6}, where: *on_30}
  best_delta:
    text: δ = 0.6 is best
    against: {classifier: [rh_0.4, rh_0.8, rh_1.0]}
    <<: *of_hierarchy
  as_accurate:
    text: The hierarchy is as accurate as a flat SVM
    kind: no_worse
    against: {classifier: svm}
    <<: *of_hierarchy
  lib:
    text: LIB beats TF*IDF
    subject: {weighting: lib}
    <<: &against_tfidf {against: {weighting: tfidf}, where: {<<: *on_10, selection: chi2}}
  lif:
    text: LIF beats TF*IDF
    subject: {weighting: lif}
    <<: *against_tfidf
  lib_lif:
    text: LIB*LIF beats TF*IDF
    subject: {weighting: lib_lif}
    <<: *against_tfidf
  lig:
    text: LIG beats IG
    subject: {selection: lig}
    against: {selection: ig}
    where: {<<: *on_10, weighting: [tfidf, lif, lib_lif]}
    each: weighting
