# yaml-language-server: $schema=lithier.schema.json
title: "Yacob et al. 2012: how much the open choices matter"
description: >
  Each variant changes one thing in MHCC that the paper leaves open: the discretiser, the slope that counts as
  level, the polynomial's degree, or the order and signs in which differences accumulate. The protocol is the
  paper's, so features are selected on all rows. No variant is a default, whichever comes nearest to the paper.
paper: yacob2012

dataset:
  name: [iris, thyroid, diabetes, breast_cancer, wine, monk1, monk2, monk3]
  protocol: yacob2012
selection: mhcc
classifier: network

variants:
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
  printed: {selection: {name: printed, method: mhcc}}

tables:
  features_kept:
    title: The number of features kept
    note: >
      The row "printed" is the paper's own sets, from its Table IV, and no selector of ours. For Breast Cancer
      the paper counts 9 and lists 8.
    rows: variant
    columns: dataset
    metrics: n_features
  rmse:
    title: The network's RMSE on the kept features
    note: As in Table V, it is in label units except on Iris.
    rows: variant
    columns: dataset
    metrics: rmse
