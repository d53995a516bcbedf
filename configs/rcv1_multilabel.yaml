# yaml-language-server: $schema=lithier.schema.json
title: RCV1 with all the topics of each story
description: >
  Du et al. give a story one topic, but most have several. Here all of them are predicted. The whole corpus is
  split as Lewis et al. split it, with 23,149 stories for training; a sample is split at random.

dataset: {name: rcv1, multilabel: true}
weighting: [{name: tfidf, sublinear_tf: true}, lib_lif]
classifier:
  - wide
  - {name: sklearn.multiclass.OneVsRestClassifier, estimator: {name: sklearn.svm.LinearSVC, tol: 0.1}, as: LinearSVC}
repeats: 3

tables:
  scores:
    title: Scores
    note: >
      F1 is the mean over the topics, and accuracy the share of stories whose topics are exactly right. LinearSVC
      gives each topic whose margin is above 0. wide gives the best topic and any above -0.1, a rule that was chosen
      on a part of this corpus, so the precisions at k are the fairer comparison.
    rows: [weighting, metric]
    columns: classifier
    metrics: [micro_f1, f1, precision_at_1, precision_at_3, precision_at_5, accuracy]
