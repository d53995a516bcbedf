# yaml-language-server: $schema=lithier.schema.json
title: "Du et al. 2018, Tables 3 and 4: term weights"
description: TF*IDF against the Least Information weights, with eight classifiers, on 10 topics of RCV1.
paper: Du et al. 2018
report:
  readings: rcv1_sensitivity
  names:
    {tfidf: TF*IDF, lib: LIB, lif: LIF, lib_lif: LIB*LIF, f1: F1,
     rh_0.4: RH (δ = 0.4), rh_0.6: RH (δ = 0.6), rh_0.8: RH (δ = 0.8), rh_1.0: RH (δ = 1),
     svm: SVM, naive_bayes: naive Bayes, bayes_net: Bayes net, random_forest: random forest}

dataset: {name: rcv1, classes: 10, per_class: 500, train_share: 0.7}
weighting: [tfidf, lib, lif, lib_lif]
selection: {name: chi2, k: 2000}
classifier:
  - {name: rh, delta: [0.4, 0.6, 0.8, 1.0]}
  - svm
  - naive_bayes
  - bayes_net
  - random_forest
repeats: 5  # the forests and Bayes nets are slow, and in no claim
claim_repeats: 50

tables:
  du2018_table3:
    mirrors: Table 3
    title: term weights and classifiers
    note: RH is the relaxed hierarchy.
    cause: >
      Nearly all large gaps are in the last three columns, whose settings the paper does not give. The forest has 100
      trees; with the 10 of early WEKA it comes much nearer, as the study rcv1_sensitivity shows. Nothing
      that we tried explains the paper's naive Bayes under LIB.
    published: ../data/published/du2018_table3.csv
    rows: [weighting, metric]
    columns: classifier
  du2018_table4:
    mirrors: Table 4
    title: each weighting against TF*IDF
    note: As in the paper, it follows from the four RH columns of Table 3. The verdicts rest on ten times the repeats.
    cause: >
      The paper does not say whether it scales its rows, and we do. On unscaled rows LIF and LIB*LIF do gain, as the
      study rcv1_sensitivity shows.
    claim_repeats: false
    published: ../data/published/du2018_table4.csv
    kind: ttest
    where: &hierarchies {classifier: [rh_0.4, rh_0.6, rh_0.8, rh_1.0]}
    rows: metric
    columns: weighting
    baseline: tfidf
    pairs: classifier

figures:
  f1_by_delta: {title: F1 against δ, lines: weighting}

claims:
  higher_precision:
    text: The hierarchy has higher precision than the SVM
    metric: precision
    <<: &against_the_svm
      section: 5.2.4
      subject: {classifier: rh_0.6}
      against: {classifier: svm}
      where: {weighting: tfidf}
      published: &table3 ../data/published/du2018_table3.csv
  higher_recall: {text: The hierarchy has higher recall than the SVM, metric: recall, <<: *against_the_svm}
  higher_f1: {text: The hierarchy has a higher F1 than the SVM, ours: true, <<: *against_the_svm}
  lib:
    text: LIB beats TF*IDF
    subject: {weighting: lib}
    <<: &against_tfidf {section: 5.2.2, against: {weighting: tfidf}, where: *hierarchies, published: *table3}
  lif: {text: LIF beats TF*IDF, subject: {weighting: lif}, <<: *against_tfidf}
  lib_lif: {text: LIB*LIF beats TF*IDF, subject: {weighting: lib_lif}, <<: *against_tfidf}
