# yaml-language-server: $schema=lithier.schema.json
title: "Du et al. 2018, Tables 5 to 9: term selection"
description: Information gain against Least Information Gain, under each weighting, on 10 topics of RCV1.
paper: Du et al. 2018
report:
  readings: rcv1_sensitivity
  names:
    {tfidf: TF*IDF, lib: LIB, lif: LIF, lib_lif: LIB*LIF, ig: IG, lig: LIG, f1: F1,
     rh_0.4: RH (δ = 0.4), rh_0.6: RH (δ = 0.6), rh_0.8: RH (δ = 0.8), rh_1.0: RH (δ = 1),
     svm: SVM, naive_bayes: naive Bayes, bayes_net: Bayes net, random_forest: random forest}

dataset: {name: rcv1, classes: 10, per_class: 500, train_share: 0.7}
weighting: [tfidf, lib, lif, lib_lif]
selection: {name: [ig, lig], k: 2000}
classifier:
  - {name: rh, delta: [0.4, 0.6, 0.8, 1.0]}
  - svm
  - naive_bayes
  - bayes_net
  - random_forest
repeats: 5  # the forests and Bayes nets are slow, and in no claim
claim_repeats: 50

tables:
  du2018_table5:
    mirrors: Table 5
    title: IG and LIG with TF*IDF
    <<: &as_table3
      note: RH is the relaxed hierarchy.
      cause: The largest gaps are in naive Bayes and the forest, whose settings the paper does not give.
    published: ../data/published/du2018_table5.csv
    where: {weighting: tfidf}
    rows: [selection, metric]
    columns: classifier
  du2018_table6:
    mirrors: Table 6
    title: IG and LIG with LIB
    <<: *as_table3
    published: ../data/published/du2018_table6.csv
    where: {weighting: lib}
    rows: [selection, metric]
    columns: classifier
  du2018_table7:
    mirrors: Table 7
    title: IG and LIG with LIF
    <<: *as_table3
    published: ../data/published/du2018_table7.csv
    where: {weighting: lif}
    rows: [selection, metric]
    columns: classifier
  du2018_table8:
    mirrors: Table 8
    title: IG and LIG with LIB*LIF
    <<: *as_table3
    published: ../data/published/du2018_table8.csv
    where: {weighting: lib_lif}
    rows: [selection, metric]
    columns: classifier
  du2018_table9:
    mirrors: Table 9
    title: LIG against IG
    note: >
      As in the paper, it follows from the four RH columns of Tables 5 to 8. The verdict rests on ten times the repeats.
    cause: >
      No reading that we tried gives LIG the printed gain. The four pairs of this test share their splits, so chance
      in those splits can look significant where the verdict finds nothing.
    claim_repeats: false
    published: ../data/published/du2018_table9.csv
    kind: ttest
    where: &hierarchies {classifier: [rh_0.4, rh_0.6, rh_0.8, rh_1.0]}
    rows: metric
    columns: [weighting, selection]
    baseline: ig
    pairs: classifier

claims:
  lig:
    text: LIG beats IG
    section: 5.2.3
    subject: {selection: lig}
    against: {selection: ig}
    # The paper says that LIG does not work so well with LIB, so that is no claim of its.
    where: {<<: *hierarchies, weighting: [tfidf, lif, lib_lif]}
    each: weighting
    published:
      - ../data/published/du2018_table5.csv
      - ../data/published/du2018_table7.csv
      - ../data/published/du2018_table8.csv
