# yaml-language-server: $schema=lithier.schema.json
title: The auto and conditional selectors beside the four of Yacob et al.
description: >
  Each method selects inside the training folds, at its defaults, and a random forest is scored on what it keeps.
  Each set is used as it is, and again with 100 shuffled copies of its columns added, which tell nothing of the
  class. The MONK sets, CorrAL and Madelon are made up, so their true features are known; the other seven are
  real. The Zhou, Hwang and Mohammadi selectors, and MDL as the discretiser, are reconstructions.

dataset:
  - {name: [iris, thyroid, diabetes, breast_cancer, wine, monk1, monk2, monk3], folds: 5}
  - {name: [corral, madelon, sonar, ionosphere], folds: 5, optional: true}
selection: [none, zhou, hwang, mohammadi, mhcc, auto, conditional, {name: conditional, smallest: true, as: smallest}]
classifier: {name: random_forest, trees: 60}
repeats: 2

variants:
  with_noise: {dataset.noise_columns: 100}

tables:
  accuracy:
    title: Accuracy
    note: The method "none" keeps all columns, and "smallest" is "conditional" without the redundant ones.
    metrics: accuracy
    <<: &by_set {rows: dataset, columns: selection}
  accuracy_with_noise:
    {title: "Accuracy, with 100 shuffled columns", where: {variant: with_noise}, metrics: accuracy, <<: *by_set}
  features_kept: {title: The number of columns kept, metrics: n_features, <<: *by_set}
  noise_kept:
    {title: "Shuffled columns let in, of 100", where: {variant: with_noise}, metrics: noise_kept, <<: *by_set}
  recovery:
    title: True features found
    note: >
      The share of the true features that is kept (recovered), and the number of other columns that are
      (spurious). Fifteen of Madelon's 20 are combinations of the other five, so a smallest set should lack some.
    rows: [variant, dataset, metric]
    columns: selection
    metrics: [recovered, spurious]
  stability:
    title: Stability
    note: The mean Jaccard overlap of the sets kept on two splits. Keeping all or none every time also scores 1.
    rows: [variant, dataset]
    columns: selection
    metrics: stability
