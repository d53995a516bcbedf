# yaml-language-server: $schema=lithier.schema.json
title: Do the claims of Du et al. travel to other corpora?
description: >
  The paper's claims on relaxing, LIB, LIF and LIG, asked of seven other corpora with their own fixed splits.
  The settings are the paper's: single words, and the 2,000 best by chi-square. That is few for a thousand
  classes, so these scores are not the best that lithier reaches. Weights and selection are tried with the flat
  SVM, because the paper's hierarchy collapses on some of the sets. The measure is accuracy: three of the sets have
  only a few test texts a class, and the bootstrap is not calibrated for a macro F1 of so few.

dataset: {name: [newsgroups20, reuters52, banking77, clinc150, naics, onet, icd10cm], optional: true}
weighting: [tfidf, lib, lif]
selection: {name: [chi2, ig, lig], k: 2000}
classifier:
  - {name: rh, delta: [0.6, 1.0], max_nodes: 4000}  # room for a leaf for each of icd10cm's 1,892 classes
  - svm
only:
  - &classifiers {weighting: tfidf, selection: chi2}
  - &weightings {selection: chi2, classifier: svm}
  - &selections {weighting: tfidf, classifier: svm}

tables:
  relaxing_across_sets:
    {title: "Relaxing, across the sets", kind: ranks, where: *classifiers, columns: classifier, metrics: accuracy}
  weighting_across_sets:
    {title: "Weights, across the sets", kind: ranks, where: *weightings, columns: weighting, metrics: accuracy}
  selection_across_sets:
    {title: "Selection, across the sets", kind: ranks, where: *selections, columns: selection, metrics: accuracy}
  shape:
    title: The shape of the hierarchies
    note: A hierarchy of one node has collapsed, and is the flat SVM.
    where: *classifiers
    rows: [dataset, metric]
    columns: classifier
    metrics: [accuracy, nodes, largest_leaf]

figures:
  weighting_ranks:
    {title: The ranks of the weights, kind: critical_difference, where: *weightings, x: weighting, y: accuracy}
  selection_ranks:
    {title: The ranks of the selectors, kind: critical_difference, where: *selections, x: selection, y: accuracy}

claims:
  relaxing:
    text: Relaxing (δ = 0.6) beats δ = 1
    subject: {classifier: rh_0.6}
    against: {classifier: rh_1.0}
    where: *classifiers
    <<: &on_each {metric: accuracy, each: dataset}
  lib:
    text: LIB beats TF*IDF
    subject: {weighting: lib}
    against: {weighting: tfidf}
    where: *weightings
    <<: *on_each
  lif:
    text: LIF beats TF*IDF
    subject: {weighting: lif}
    against: {weighting: tfidf}
    where: *weightings
    <<: *on_each
  lig:
    text: LIG beats IG
    subject: {selection: lig}
    against: {selection: ig}
    where: *selections
    <<: *on_each
