"""Scorers and functions as metrics, against scikit-learn on the same folds."""

import io

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, PredefinedSplit, cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, label_binarize

import lithier
from lithier.config.plan import make_plan
from lithier.errors import LithierError
from lithier.statistics.curves import mean_areas

LOGISTIC = {"name": "sklearn.linear_model.LogisticRegression", "as": "logistic"}
BAYES = {"name": "sklearn.naive_bayes.GaussianNB", "as": "bayes"}


def cost(y_true, y_pred, missed=1):
    """A user's own metric, which knows the classes by their names."""
    return np.mean(np.where(y_true == "ill", missed, 1) * (y_true != y_pred))


@pytest.fixture
def table(write):
    """Write a table with four given folds. Return its keys, rows, classes and folds."""

    def save(names=("ill", "well"), n_rows=240):
        X, codes = make_classification(
            n_rows, 6, n_informative=4, n_classes=len(names), flip_y=0.2, random_state=0
        )
        X, y, folds = X.round(4), np.array(names)[codes], np.arange(n_rows) % 4
        path = write("table.csv", pd.DataFrame(X).add_prefix("x").assign(y=y, part=folds).to_csv(index=False))
        return {"path": path, "target": "y", "fold": "part"}, X, y, folds

    return save


def oracle(estimator, X, y, folds, scoring):
    pipeline = make_pipeline(MinMaxScaler(), estimator)
    return cross_validate(pipeline, X, y, cv=PredefinedSplit(folds), scoring=scoring)["test_score"]


def runs(dataset, metric, classifier=LOGISTIC, **keys):
    return lithier.run({"dataset": dataset, "classifier": classifier, "metrics": metric, **keys}, jobs=1).runs


@pytest.mark.parametrize(
    ("classifier", "estimator"), [(LOGISTIC, LogisticRegression()), (BAYES, GaussianNB())]
)
@pytest.mark.parametrize(
    ("names", "scorers"),
    [
        ((0, 1), ["roc_auc", "average_precision", "neg_log_loss", "neg_brier_score", "jaccard"]),
        ((1, 5), ["roc_auc", "average_precision", "neg_mean_absolute_error"]),
        (("ill", "well"), ["roc_auc", "balanced_accuracy", "f1_weighted"]),
        (
            (2, 10, 11),
            ["roc_auc_ovo", "roc_auc_ovr", "top_k_accuracy", "neg_mean_absolute_error"],
        ),
    ],
)
def test_a_scorer_agrees_with_cross_validate(table, classifier, estimator, names, scorers):
    dataset, X, y, folds = table(names)
    found = runs(dataset, scorers, classifier)
    for name in scorers:
        assert found[name].tolist() == pytest.approx(oracle(estimator, X, y, folds, name), abs=1e-9), name


@pytest.mark.parametrize("name", ["roc_auc", "average_precision"])
def test_an_area_of_many_classes_is_the_mean_of_each_against_the_rest(table, name):
    dataset, X, y, folds = table(("a", "b", "c"))

    def by_margins(estimator, X, y):
        function = getattr(metrics, f"{name}_score")
        return function(label_binarize(y, classes=list("abc")), estimator.decision_function(X))

    expected = oracle(LogisticRegression(), X, y, folds, by_margins)
    assert runs(dataset, name)[name].tolist() == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("name", ["average_precision", "sklearn.metrics.average_precision_score"])
@pytest.mark.parametrize("positive", [None, "ill"])
def test_the_positive_class_is_the_last_unless_it_is_named(table, name, positive):
    dataset, X, y, folds = table()
    expected = oracle(LogisticRegression(), X, y == (positive or "well"), folds, "average_precision")
    found = runs(dataset, {"name": name, "pos_label": positive, "as": "ap"})
    assert found["ap"].tolist() == pytest.approx(expected, abs=1e-9)


def test_a_function_gets_its_keys_and_a_loss_is_better_lower(table, tmp_path):
    dataset, X, y, folds = table()
    config = {
        "dataset": dataset,
        "classifier": [LOGISTIC, {"name": "sklearn.dummy.DummyClassifier", "as": "dummy"}],
        "metrics": {"name": f"{__name__}.cost", "as": "cost", "missed": 5, "better": "lower"},
        "tables": {"t": {"columns": "classifier", "metrics": ["cost", "sklearn.metrics.zero_one_loss"]}},
        "claims": {
            "c": {"subject": {"classifier": "logistic"}, "against": {"classifier": "dummy"}, "metric": "cost"}
        },
    }
    study = lithier.run(config, tmp_path / "out", jobs=1)
    costs = study.runs.pivot(index="fold", columns="classifier", values="cost")
    expected = oracle(LogisticRegression(), X, y, folds, metrics.make_scorer(cost, missed=5))
    assert costs["logistic"].tolist() == pytest.approx(expected)
    assert study.verdicts["effect"].item() == pytest.approx((costs["dummy"] - costs["logistic"]).mean())
    shown = pd.read_csv(tmp_path / "out/tables/t.csv")
    assert shown.loc[shown["best"], "classifier"].tolist() == ["logistic"] * 2


@pytest.mark.parametrize("repeats", [1, 3])
def test_given_folds_get_the_corrected_t_and_count_once_however_repeated(table, repeats):
    claim = {"subject": {"classifier": "logistic"}, "against": {"classifier": "bayes"}, "metric": "roc_auc"}
    config = {"dataset": table()[0], "classifier": [LOGISTIC, BAYES], "claims": {"c": claim}}
    study = lithier.run(config | {"repeats": repeats}, jobs=1)
    scores = study.runs.pivot_table("roc_auc", "fold", "classifier")
    leads = scores["logistic"] - scores["bayes"]
    t = leads.mean() / np.sqrt((1 / 4 + 1 / 3) * leads.var())
    verdict = study.verdicts.iloc[0]
    assert (verdict["test"], verdict["df"]) == ("corrected_t", 3)
    assert verdict["p"] == pytest.approx(2 * stats.t.sf(abs(t), 3))


def delong_error(is_positive, first, second):
    """The standard error of a difference of two AUCs (DeLong et al. 1988)."""
    wins = [np.sign(scores[is_positive][:, None] - scores[~is_positive]) / 2 for scores in (first, second)]
    lead = wins[0] - wins[1]
    return np.sqrt(sum(lead.mean(axis).var(ddof=1) / lead.shape[1 - axis] for axis in (0, 1)))


def test_on_one_split_the_auc_is_bootstrapped_and_its_scores_are_exported(table, cli, tmp_path):
    dataset = table(n_rows=1000)[0] | {"fold": None}
    claim = {"subject": {"classifier": "logistic"}, "against": {"classifier": "bayes"}, "metric": "roc_auc"}
    config = {"dataset": dataset, "classifier": [LOGISTIC, BAYES], "claims": {"c": claim}}
    lithier.run(config, jobs=1)
    study = lithier.run(config, tmp_path / "out", jobs=1)  # from the cache
    exported = pd.read_csv(io.StringIO(cli("export out").stdout))
    logistic, bayes = (rows for _, rows in exported.groupby("classifier", sort=False))
    is_well = (logistic["truth"] == "well").to_numpy()
    scores = logistic["score:well"].to_numpy(), bayes["probability:well"].to_numpy()
    assert study.runs["roc_auc"].tolist() == pytest.approx(
        [metrics.roc_auc_score(is_well, each) for each in scores]
    )
    assert bayes["score:well"].isna().all()
    verdict = study.verdicts.iloc[0]
    assert verdict["test"] == "bootstrap_of_one_split"
    assert verdict["se"] == pytest.approx(delong_error(is_well, *scores), rel=0.15)
    assert "bootstrap" in (tmp_path / "out/tables/scores.md").read_text("utf-8")


def test_tuning_goes_by_any_metric(table, write):
    dataset, X, y, folds = table()
    rows = pd.read_csv(dataset["path"]).drop(columns="part")
    parts = {"path": folds < 2, "validation": folds == 2, "test": folds == 3}
    files = {key: write(f"{key}.csv", rows[chosen].to_csv(index=False)) for key, chosen in parts.items()}
    grid = [0.001, 1, 1000]
    tuning = {"metric": "sklearn.metrics.log_loss"}
    declared = {"name": "sklearn.metrics.log_loss", "needs": "probabilities"}
    found = runs(files | {"target": "y"}, declared, LOGISTIC | {"tune": {"C": grid}}, tuning=tuning)
    search = GridSearchCV(
        make_pipeline(MinMaxScaler(), LogisticRegression()),
        {"logisticregression__C": grid},
        scoring="neg_log_loss",
        cv=PredefinedSplit(np.where(folds == 2, 0, -1)[folds < 3]),
    ).fit(X[folds < 3], y[folds < 3])
    assert found["tuned.classifier.C"].item() == search.best_params_["logisticregression__C"] != grid[0]


def test_several_labels_per_text(corpus, write, cli, tmp_path):
    rows = pd.read_csv(corpus(per_class=20))
    rows["label"] += np.where(np.arange(len(rows)) % 4 == 0, ";urgent", "")
    dataset = {"path": write("sets.csv", rows.to_csv(index=False)), "label_separator": ";"}
    config = {"dataset": dataset, "classifier": "svm", "metrics": ["roc_auc", "f1_samples"]}
    found = lithier.run(config, tmp_path / "out", jobs=1).runs.iloc[0]
    exported = pd.read_csv(io.StringIO(cli("export out").stdout), keep_default_na=False)
    truth = exported["truth"].str.get_dummies(";")
    predicted = exported["label"].str.get_dummies(";").reindex(columns=truth.columns, fill_value=0)
    assert found["roc_auc"] == pytest.approx(metrics.roc_auc_score(truth, exported.filter(like="score:")))
    assert found["f1_samples"] == pytest.approx(metrics.f1_score(truth, predicted, average="samples"))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"metrics": "neg_log_loss"}, "neg_log_loss needs probabilities, and svm gives none"),
        (
            {"tables": {"t": {"metrics": "roc_auc"}}},
            "roc_auc needs scores, and OutputCodeClassifier gives none",
        ),
        ({"figures": {"f": {"x": "classifier", "y": "roc_auk"}}}, "Did you mean 'roc_auc'"),
        ({"metrics": {"name": "roc_auc", "as": "f1"}}, "the name 'f1' is taken"),
        ({"metrics": {"name": "roc_auc", "average": "micro"}}, "takes only"),
        ({"metrics": "sklearn.metrics.fbeta_score"}, "beta"),
        ({"metrics": "sklearn.svm.LinearSVC"}, "not a function"),
        ({"metrics": {"name": "sklearn.metrics.roc_auc_score", "pos_label": "a"}}, "no argument `pos_label`"),
        ({"tuning": {"metric": "depth"}}, "cannot go by depth"),
    ],
)
def test_a_metric_that_cannot_be_had_is_refused_before_the_run(keys, message):
    with pytest.raises(LithierError, match=message):
        make_plan({"dataset": "iris", "classifier": ["svm", WITHOUT_SCORES], **keys})


WITHOUT_SCORES = {"name": "sklearn.multiclass.OutputCodeClassifier", "estimator": "sklearn.svm.LinearSVC"}


def test_a_classifier_without_scores_may_run_where_nothing_asks_for_them():
    tables = {"t": {"metrics": "roc_auc", "where": {"classifier": "svm"}}}
    found = runs("iris", [], ["svm", WITHOUT_SCORES], tables=tables)
    assert found["roc_auc"].notna().tolist() == [True, False]


def test_a_function_that_fails_names_its_metric():
    with pytest.raises(LithierError, match="f1_score failed"):
        runs("iris", "sklearn.metrics.f1_score")


def rare_table(table, write, names, n_rare):
    """The table in which the first class has only so many rows, all in the first three folds."""
    dataset, X, y, folds = table(names)
    kept = np.union1d(
        np.flatnonzero(y != names[0]),
        [np.flatnonzero((y == names[0]) & (folds == i % 3))[i] for i in range(n_rare)],
    )
    write("table.csv", pd.read_csv(dataset["path"]).iloc[kept].to_csv(index=False))
    return dataset, X[kept], y[kept], folds[kept]


def test_a_class_that_a_test_part_lacks_fails_no_cell(table, write):
    dataset, X, y, folds = rare_table(table, write, ("a", "b", "c"), 3)
    with pytest.warns(match="roc_auc_ovo is undefined in some test parts"):
        found = runs(dataset, ["neg_log_loss", "sklearn.metrics.log_loss", "roc_auc_ovr", "roc_auc_ovo"])
    scorer = metrics.make_scorer(metrics.log_loss, response_method="predict_proba", labels=["a", "b", "c"])
    expected = oracle(LogisticRegression(), X, y, folds, scorer)
    assert (
        (-found["neg_log_loss"]).tolist()
        == found["sklearn.metrics.log_loss"].tolist()
        == pytest.approx(expected)
    )
    assert found["roc_auc_ovr"].notna().all() and found["roc_auc_ovo"].isna().tolist() == [False] * 3 + [True]


def test_a_split_without_a_positive_row_counts_neither_in_a_mean_nor_in_tuning(table, write, tmp_path):
    dataset = rare_table(table, write, ("yes", "no"), 3)[0]
    config = {"dataset": dataset, "classifier": LOGISTIC, "metrics": "average_precision"}
    with pytest.warns(match="undefined in some test parts"):
        found = lithier.run(config, tmp_path / "out", jobs=1).runs
    assert found["average_precision"].isna().tolist() == [False] * 3 + [True]
    assert "the positive class is yes" in (tmp_path / "out/report.md").read_text("utf-8")
    # Three positive rows fill three of five inner folds. The first penalty leaves no weight to rank by.
    tuned = {"name": "sklearn.svm.LinearSVC", "penalty": "l1", "tune": {"C": [1e-6, 100]}}
    dataset = rare_table(table, write, ("yes", "no"), 4)[0] | {"fold": None}
    found = runs(dataset, [], tuned, tuning={"metric": "average_precision", "folds": 5}, repeats=3)
    assert (found["tuned.classifier.C"] == 100).any()


def test_a_resample_without_the_rare_class_does_not_cost_the_test(table, write):
    dataset = rare_table(table, write, ("a", "b", "c"), 9)[0] | {"fold": None}
    claim = {
        "subject": {"classifier": "logistic"},
        "against": {"classifier": "bayes"},
        "metric": "roc_auc_ovo",
    }
    study = lithier.run({"dataset": dataset, "classifier": [LOGISTIC, BAYES], "claims": {"c": claim}}, jobs=1)
    assert study.verdicts["test"].item() == "bootstrap_of_one_split" and study.verdicts["se"].item() > 0


def test_the_areas_under_any_weights_are_those_of_scikit_learn():
    random = np.random.default_rng(0)
    is_member, scores, weights = (
        random.random((50, 3)) < 0.3,
        random.integers(6, size=(50, 3)),
        random.random((50, 4)),
    )
    areas = mean_areas(is_member, scores, weights)
    for found, function in zip(areas, (metrics.roc_auc_score, metrics.average_precision_score), strict=True):
        assert found == pytest.approx([function(is_member, scores, sample_weight=each) for each in weights.T])


def endless_loss(y_true, y_pred):
    return np.inf


def test_an_infinite_loss_fails_its_cell_and_is_not_left_out_of_a_mean():
    with pytest.raises(LithierError, match="is infinite"):
        runs("iris", f"{__name__}.endless_loss")


def share_of_the_right(y_true, y_pred):
    """Precision as a user might write it, which has no value where nothing is predicted positive."""
    return np.mean(y_true[y_pred == "yes"] == "yes") if (y_pred == "yes").any() else np.nan


def test_a_candidate_without_a_score_loses_in_tuning(table):
    tuned = {
        "name": "sklearn.dummy.DummyClassifier",
        "strategy": "constant",
        "tune": {"constant": ["no", "yes"]},
    }
    found = runs(table(("no", "yes"))[0], [], tuned, tuning={"metric": f"{__name__}.share_of_the_right"})
    assert set(found["tuned.classifier.constant"]) == {"yes"}
