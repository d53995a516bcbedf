title: Baselines and bigrams
paper: Wang and Manning 2012
description: >
  Table 2 of "Baselines and Bigrams: Simple, Good Sentiment and Topic Classification" (ACL 2012), and its claim
  that naive Bayes beats the SVM on short texts. The folds are drawn here, and the words are lithier's.

dataset:
  name: [rt_polarity, mpqa, customer_reviews, subjectivity]
  folds: 10
  copies: ignore   # plain folds, as in the paper
weighting: {name: sklearn.preprocessing.Binarizer, as: presence}
systems:
  mnb_uni: {classifier: &mnb {name: sklearn.naive_bayes.MultinomialNB, as: mnb, alpha: 1}}
  mnb_bi: {classifier: *mnb, features.ngrams: 2}
  svm_uni: {classifier: &svm {name: svm, C: 0.1}}
  svm_bi: {classifier: *svm, features.ngrams: 2}
  nbsvm_uni: {classifier: &nbsvm {name: methods.NBSVM, as: nbsvm}}
  nbsvm_bi: {classifier: *nbsvm, features.ngrams: 2}
repeats: 3

variants:
  copies_together: {dataset.copies: together}

report:
  decimals: 3
  names:
    mnb: MNB
    svm: SVM
    mnb_uni: MNB-uni
    mnb_bi: MNB-bi
    svm_uni: SVM-uni
    svm_bi: SVM-bi
    nbsvm_uni: NBSVM-uni
    nbsvm_bi: NBSVM-bi
    rt_polarity: RT-s
    mpqa: MPQA
    customer_reviews: CR
    subjectivity: Subj
    copies_together: copies kept on one side

tables:
  table2:
    mirrors: Table 2
    title: Accuracy on snippets
    rows: system
    columns: dataset
    metrics: accuracy
    published: wang2012_table2.csv

figures:
  accuracy: {title: Accuracy by data set, x: dataset, lines: system, y: accuracy}

claims:
  snippets:
    text: MNB beats the SVM on snippets
    section: "4.2"
    subject: {classifier: mnb}
    against: {classifier: svm}
    where: {dataset: [rt_polarity, customer_reviews, subjectivity]}
    each: dataset
    metric: accuracy
    published: wang2012_table2.csv
  exception:
    text: MPQA is the exception, where the SVM is ahead
    section: "4.2"
    subject: {classifier: svm}
    against: {classifier: mnb}
    where: {dataset: mpqa}
    metric: accuracy
    published: wang2012_table2.csv
