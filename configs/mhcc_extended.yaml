# yaml-language-server: $schema=lithier.schema.json
title: MHCC and its rivals, selected inside each fold
description: >
  The comparison that Yacob et al. lack. Discretisation and selection see the training folds alone, the paper's
  network is scored as a classifier, and all features and two of scikit-learn's selectors stand beside the four
  methods. The Zhou, Hwang and Mohammadi selectors, and MDL as the discretiser, are reconstructions.
paper: yacob2012

dataset:
  - {name: &eight [iris, thyroid, diabetes, breast_cancer, wine, monk1, monk2, monk3], folds: 5}
  - {name: [corral, madelon, sonar, ionosphere], folds: 5, optional: true}
selection: [none, zhou, hwang, mohammadi, mhcc, mutual_information, forest_importance]
# The cap keeps Madelon's 500 inputs affordable, and binds on none of the paper's eight sets.
classifier: {name: network, max_hidden: 16}
repeats: 5
# Madelon is in no claim, and takes as long as all the other sets together, so it gets one repeat.
only: [{dataset: *eight}, {dataset: [corral, sonar, ionosphere]}, {repeat: 0}]

tables:
  accuracy: {title: Accuracy, rows: dataset, columns: selection, metrics: accuracy}
  features_kept: {title: The number of features kept, rows: dataset, columns: selection, metrics: n_features}
  recovery:
    title: Recovery of the true features
    note: >
      The share of the true features that is kept (recovered), the number of others that are (spurious), and the
      share of folds with exactly the true set (exact).
    rows: [dataset, metric]
    columns: selection
    metrics: [recovered, spurious, exact]

claims:
  as_low:
    text: MHCC's error is as low as its rivals', on average over the paper's eight sets
    against: {selection: [zhou, hwang, mohammadi]}
    published: yacob2012_table5
    <<: &no_worse {kind: no_worse, subject: {selection: mhcc}, metric: error, where: {dataset: *eight}}
  all_features:
    text: MHCC does no worse than all features, on average over the paper's eight sets
    against: {selection: none}
    <<: *no_worse
