# yaml-language-server: $schema=lithier.schema.json
title: "Yacob et al. 2012: how much the open choices matter"
description: >
  Each variant changes one thing in MHCC that the paper leaves open: the discretiser, where the curve starts and
  is cut, the polynomial's degree, or the order and signs in which differences accumulate. The protocol is the
  paper's, so features are selected on all rows. No variant is a default, whichever comes nearest to the paper.
report:
  sensitivity: true
  names:
    first_maximum: a cut at the curve's peak
    through_origin: a curve that starts at zero
    quantiles_3: 3 bins of equal counts
    quantiles_5: 5 bins of equal counts
    quantiles_10: 10 bins of equal counts
    widths_3: 3 bins of equal width
    widths_5: 5 bins of equal width
    widths_10: 10 bins of equal width
    tolerance_0.001: a cut at slope 0.001
    tolerance_0.005: a cut at slope 0.005
    tolerance_0.01: a cut at slope 0.01
    tolerance_0.05: a cut at slope 0.05
    degree_1: a straight line
    degree_2: a parabola
    degree_4: a quartic
    by_information: a ranking by information
    absolute_differences: unsigned differences

dataset:
  name: [iris, thyroid, diabetes, breast_cancer, wine, monk1, monk2, monk3]
  protocol: yacob2012
selection: mhcc
classifier: network

variants:
  first_maximum: {selection.cut: maximum}
  through_origin: {selection.origin: true}
  quantiles_3: {selection.discretiser: quantiles, selection.bins: 3}
  quantiles_5: {selection.discretiser: quantiles, selection.bins: 5}
  quantiles_10: {selection.discretiser: quantiles, selection.bins: 10}
  widths_3: {selection.discretiser: widths, selection.bins: 3}
  widths_5: {selection.discretiser: widths, selection.bins: 5}
  widths_10: {selection.discretiser: widths, selection.bins: 10}
  tolerance_0.001: {selection.tolerance: 0.001}
  tolerance_0.005: {selection.tolerance: 0.005}
  tolerance_0.01: {selection.tolerance: 0.01}
  tolerance_0.05: {selection.tolerance: 0.05}
  degree_1: {selection.degree: 1}
  degree_2: {selection.degree: 2}
  degree_4: {selection.degree: 4}
  by_information: {selection.order: information}
  absolute_differences: {selection.differences: absolute}

tables:
  features_kept:
    title: The number of features kept
    note: For Breast Cancer the paper counts 9 and lists 8.
    published: ../data/published/yacob2012_table4.csv
    rows: variant
    columns: dataset
    metrics: n_features
  rmse:
    title: The network's RMSE on the kept features
    note: As in Table V, it is in label units except on Iris.
    published: ../data/published/yacob2012_table5.csv
    rows: variant
    columns: dataset
    metrics: rmse

# As mhcc has them. The MONK sets are categorical, so no discretiser is a reading of them.
claims:
  true_number:
    metric: n_features
    where:
      dataset: [monk2, monk3]
      variant: &curves
        [base, first_maximum, through_origin, tolerance_0.001, tolerance_0.005, tolerance_0.01, tolerance_0.05,
         degree_1, degree_2, degree_4, by_information, absolute_differences]
    <<: &finds {kind: finds, subject: {selection: mhcc}, each: dataset}
  true_features: {where: {dataset: [monk1, monk2, monk3], variant: *curves}, <<: *finds}
