# yaml-language-server: $schema=lithier.schema.json
title: "Yacob et al. 2012: how much the open choices matter to the error"
description: >
  The claims of mhcc_extended, measured again under other readings of MHCC, and with a random forest in place of the
  paper's network. The verdicts are that config's to give, and it counts these readings.
report:
  sensitivity: true
  names:
    first_maximum: a cut at the curve's peak
    through_origin: a curve that starts at zero
    quantiles_5: 5 bins of equal counts
    forest: a forest as the classifier

dataset:
  - {name: &eight [iris, thyroid, diabetes, breast_cancer, wine, monk1, monk2, monk3], folds: 5}
  - name: &more
      [anneal, audiology, autos, balance_scale, car, cmc, colic, credit_a, cylinder_bands, dermatology, ecoli,
       haberman, heart_c, heart_statlog, hepatitis, hypothyroid, kr_vs_kp, lymph, page_blocks, primary_tumor,
       sick, spambase, tae, tic_tac_toe, vehicle, zoo]
    folds: 5
    optional: true
selection: [none, zhou, hwang, mohammadi, mhcc]
classifier: {name: network, max_hidden: 16}
repeats: 5
only: [{dataset: *eight}, {repeat: 0}]

variants:
  first_maximum: {selection.cut: maximum}
  through_origin: {selection.origin: true}
  quantiles_5: {selection.discretiser: quantiles, selection.bins: 5}
  forest: {classifier: {name: random_forest, trees: 40}}

tables:
  accuracy: {title: MHCC's accuracy, where: {selection: mhcc}, rows: dataset, columns: variant, metrics: accuracy}

# As mhcc_extended has them.
claims:
  as_low:
    against: {selection: [zhou, hwang, mohammadi]}
    <<: &on_eight {kind: no_worse, subject: {selection: mhcc}, metric: error, where: {dataset: *eight}}
  as_low_as_zhou: {against: {selection: zhou}, <<: &across {<<: *on_eight, where: {dataset: *more}, over: dataset}}
  as_low_as_hwang: {against: {selection: hwang}, <<: *across}
  as_low_as_mohammadi: {against: {selection: mohammadi}, <<: *across}
  all_features: {against: {selection: none}, <<: *on_eight}
  all_features_across: {against: {selection: none}, <<: *across}
