# yaml-language-server: $schema=lithier.schema.json
title: "Yacob et al. 2012, Tables I to VI: feature selection by MHCC"
description: >
  The paper's own protocol: features are selected on all rows, before cross-validation, which flatters every
  selector; mhcc_extended selects inside each fold. Several parts are reconstructions. The paper's discretiser was
  never published, so MDL stands in for it, and the Zhou, Hwang and Mohammadi selectors follow the paper's account.
paper: Yacob et al. 2012

dataset:
  name: [iris, thyroid, diabetes, breast_cancer, wine, monk1, monk2, monk3]
  protocol: yacob2012
selection: [none, zhou, hwang, mohammadi, mhcc, logistic_regression]
classifier: network

variants:
  printed_sets:
    selection: {name: printed, method: &four [zhou, hwang, mohammadi, mhcc]}
  through_origin:
    selection: [mohammadi, {name: mhcc, origin: true}]

report:
  readings: mhcc_sensitivity
  names:  # as the paper heads them
    {dataset: data set, selection: method, n_classes: classes, none: no selection, logistic_regression: regression,
     zhou: Zhou, hwang: Hwang, mohammadi: Mohammadi, mhcc: MHCC, iris: Iris, thyroid: Thyroid, diabetes: Diabetes,
     breast_cancer: Breast Cancer, wine: Wine, monk1: Monk1, monk2: Monk2, monk3: Monk3}

tables:
  yacob2012_table1:
    mirrors: Table I
    title: MHCC's distances, on Wine
    note: >
      The paper's table has letters for the numbers, and stops after Wine's first four features. The rest of its
      ranking is from Table IV.
    cause: The paper's discretiser was never published, and MDL stands in for it.
    published: &table4 ../data/published/yacob2012_table4.csv
    kind: distances
    where: {dataset: wine, selection: mhcc}
  yacob2012_table2:
    mirrors: Table II
    title: the data sets
    published: ../data/published/yacob2012_table2.csv
    rows: dataset
    columns: quantity
    where: {selection: none}
    metrics: [instances, attributes, n_classes]
  yacob2012_table3:
    mirrors: Table III
    title: the features that Zhou's and Hwang's methods keep
    cause: Both methods, and the discretiser, are our reconstructions.
    published: ../data/published/yacob2012_table3.csv
    kind: features
    where: {selection: [none, zhou, hwang]}
  yacob2012_table4:
    mirrors: Table IV
    title: the features that Mohammadi's method and MHCC keep
    cause: >
      Mohammadi's method and the discretiser are our reconstructions, and the paper does not say where MHCC's curve
      starts.
    published: *table4
    kind: features
    where: {selection: [mohammadi, mhcc]}
  yacob2012_table4_origin:
    mirrors: Table IV
    title: the kept features, if MHCC's curve starts at zero
    note: >
      This is the option origin of mhcc, which adds the point (0, 0) to those that the cubic is fitted to. It is not
      the default: that was fixed first, and none is chosen for landing near a printed number.
    cause: More of MHCC's counts are then as printed, but not those on Monk2 and Monk3, which its claim rests on.
    published: *table4
    kind: features
    where: {variant: through_origin}
  yacob2012_table5:
    mirrors: Table V
    title: the error, from the features that our selectors keep
    published: ../data/published/yacob2012_table5.csv
    note: >
      Except on Iris the network regresses on the class's code, as the paper's did, so the RMSE is in label units
      and is no classification error. A point is 0.01 of it.
    cause: Our selectors keep other features than the paper's, as Tables III and IV show.
    where: {selection: *four}
    rows: dataset
    columns: selection
    metrics: rmse
  yacob2012_table5_printed_sets:
    mirrors: Table V
    title: the error, from the features that the paper prints
    note: >
      No selector of ours takes part here, so this tests the network and its cross-validation alone. A point is 0.01
      of RMSE.
    cause: The cells that differ are Wine's, and MHCC's on Diabetes. WEKA itself gives ours there.
    published: ../data/published/yacob2012_table5.csv
    where: {variant: printed_sets}
    rows: dataset
    columns: selection
    metrics: rmse
  yacob2012_table6:
    mirrors: Table VI
    title: the features that are significant in a logistic regression
    published: ../data/published/yacob2012_table6.csv
    note: By likelihood-ratio tests at 0.05.
    cause: >
      The paper does not name its test. Wine's classes separate perfectly, so no single feature is needed there.
    kind: features
    where: {selection: logistic_regression}

figures:
  yacob2012_figure1:
    mirrors: Figure 1
    title: Wine's ranked features as a hierarchy
    kind: ranking
    where: {dataset: wine, selection: mhcc}
  yacob2012_figure2:
    mirrors: Figure 2
    title: the cut on Monk1
    where: {dataset: monk1}
    cause: &origin The paper does not say where the curve starts. If it starts at zero, the cut is the printed one.
    <<: &cut {kind: cut, published: *table4}
  yacob2012_figure3: {mirrors: Figure 3, title: the cut on Monk2, where: {dataset: monk2}, <<: *cut}
  yacob2012_figure4: {mirrors: Figure 4, title: the cut on Monk3, where: {dataset: monk3}, <<: *cut}
  yacob2012_figure5:
    {mirrors: Figure 5, title: the cut on Diabetes, where: {dataset: diabetes}, cause: *origin, <<: *cut}
  yacob2012_figure6:
    mirrors: Figure 6
    title: the cut on Breast Cancer
    note: The paper counts 9 features here, and lists 8.
    where: {dataset: breast_cancer}
    <<: *cut
  yacob2012_figure7: {mirrors: Figure 7, title: the cut on Wine, where: {dataset: wine}, <<: *cut}

claims:
  true_number:
    text: MHCC keeps as many features as are relevant
    section: V
    metric: n_features
    where: {variant: base, dataset: [monk2, monk3]}
    <<: &finds {kind: finds, subject: {selection: mhcc}, each: dataset, published: *table4}
  true_features:
    text: MHCC keeps the relevant features themselves
    ours: true
    where: {variant: base, dataset: [monk1, monk2, monk3]}
    <<: *finds
