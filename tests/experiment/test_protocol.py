"""A paper's own protocol: folds from a column, a validation file, and `copies: ignore`."""

import hashlib
import io
import json
import re
from random import Random

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import f1_score
from sklearn.model_selection import PredefinedSplit, cross_validate
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

import lithier as package
from lithier.config.plan import make_plan
from lithier.datasets import folds
from lithier.datasets.catalogue import CATALOGUE
from lithier.errors import LithierError

KNN = {"name": "sklearn.neighbors.KNeighborsClassifier"}
NEIGHBOURS = [1, 5, 15, 41]
TUNED_KNN = KNN | {"tune": {"n_neighbors": NEIGHBOURS}}
BAYES = {
    "name": "sklearn.pipeline.Pipeline",
    "steps": ["sklearn.feature_extraction.text.CountVectorizer", "sklearn.naive_bayes.MultinomialNB"],
}
FEATURES = ["x", "y", "z"]


def texts(n_rows=120, seed=0, classes="abc"):
    """Texts whose words tell the class only in part, so that each split has its own score."""
    random = Random(seed)
    labels = [classes[row % len(classes)] for row in range(n_rows)]
    letters = [[label * 3 + "defgh", "abcdefgh"][random.random() < 0.5] for label in labels]
    cells = [" ".join("".join(random.choices(own, k=2)) for _ in range(9)) for own in letters]
    return pd.DataFrame({"text": cells, "label": labels})


def table(n_rows=120, seed=0, classes="abc"):
    codes = np.arange(n_rows) % len(classes)
    values = np.random.default_rng(seed).normal(codes[:, None] * 0.7, size=(n_rows, 3)).round(4)
    return pd.DataFrame(values, columns=FEATURES).assign(kind=[classes[code] for code in codes])


def spread(values, n_rows=120):
    return Random(1).sample(list(values) * (n_rows // len(values)), n_rows)


@pytest.fixture
def save(write):
    return lambda name, frame: write(name, frame.to_csv(index=False))


def study(dataset, classifier="svm", **others):
    report = {"figure_formats": "svg"}
    return json.dumps({"dataset": dataset, "classifier": classifier, "report": report, **others})


def runs_of(dataset, classifier="svm", overrides=(), **others):
    config = {"dataset": dataset, "classifier": classifier, **others}
    return package.run(config, jobs=1, overrides=overrides).runs


def report_of(result):
    return (result.out / "report.md").read_text().replace("\\", "")


def exported(lithier, result):
    return pd.read_csv(io.StringIO(lithier("export", result.out).stdout))


def scaled_knn(n_neighbors=5):
    return make_pipeline(MinMaxScaler(), KNeighborsClassifier(n_neighbors))


def test_a_corpus_agrees_with_predefined_split(save):
    numbers = spread([-1, *range(1, 12)])
    frame = texts()
    path = save("a.csv", frame.assign(category=numbers)[["category", "text", "label"]])
    runs = runs_of({"path": path, "fold": "category"}, BAYES)
    model = make_pipeline(CountVectorizer(), MultinomialNB())
    expected = cross_validate(model, frame["text"], frame["label"], cv=PredefinedSplit(numbers))
    assert runs["accuracy"].tolist() == pytest.approx(expected["test_score"], abs=1e-9)
    assert runs["accuracy"].nunique() > 2 and runs["fold"].tolist() == list(range(11))
    assert set(runs["split"]) == {"given_folds"} and "dataset.fold" not in runs


@pytest.mark.parametrize("column", ["cv", "fold_id", "text", "class"])
def test_a_table_agrees_with_predefined_split_whatever_the_column_is_called(save, column):
    numbers = spread([-1, *range(1, 12)])
    frame = table()
    written = [f"{number}.0" if row % 2 else number for row, number in enumerate(numbers)]
    runs = runs_of({"path": save("a.csv", frame.assign(**{column: written})), "fold": column}, KNN)
    expected = cross_validate(scaled_knn(), frame[FEATURES], frame["kind"], cv=PredefinedSplit(numbers))
    assert runs["accuracy"].tolist() == pytest.approx(expected["test_score"], abs=1e-9)
    assert set(runs["attributes"]) == {3}


def test_joined_files_keep_their_folds_where_rows_have_no_label(run, save, lithier):
    first = texts(12).assign(cv=["cv10", "cv2", "cv1"] * 2 + ["-1"] * 6)
    first.loc[0, "label"] = ""
    save("a.csv", first)
    second = texts(3, seed=1).assign(CV=["cv1", "cv10", "cv2"])
    save("b.csv", second[["CV", "label", "text"]])
    result = run(study({"path": [["a.csv", "b.csv"]], "fold": "cv"}))
    tested = exported(lithier, result).groupby("fold")["id"].agg(list).tolist()
    assert tested == [[2, 5, 12], [1, 4, 14], [3, 13]]
    assert "**Split:** the 3 folds of the column cv." in report_of(result)


@pytest.mark.parametrize("name", ["a.jsonl", "a.xlsx", "a.parquet"])
def test_other_formats_give_their_folds(tmp_path, name):
    frame = table().assign(cv=[0.0] * 20 + [1.0] * 100)
    frame.loc[0, "kind"] = None
    path = tmp_path / name
    if name == "a.jsonl":
        frame.to_json(path, orient="records", lines=True)
    elif name == "a.xlsx":
        frame.to_excel(path, index=False)
    else:
        pytest.importorskip("pyarrow")
        frame.to_parquet(path)
    with pytest.warns(match="have no label"):
        assert runs_of({"path": path, "fold": "cv"})["n_test"].tolist() == [19, 100]


def best_on(validation, training):
    scores = []
    for n_neighbors in NEIGHBOURS:
        model = scaled_knn(n_neighbors).fit(training[FEATURES], training["kind"])
        scores.append(f1_score(validation["kind"], model.predict(validation[FEATURES]), average="macro"))
    return NEIGHBOURS[np.argmax(scores)]


def assert_tuned_by_hand(run, training, validation, test):
    best = best_on(validation, training)
    model = scaled_knn(best).fit(training[FEATURES], training["kind"])
    assert run["tuned.classifier.n_neighbors"] == best
    assert run["accuracy"] == pytest.approx(model.score(test[FEATURES], test["kind"]), abs=1e-9)
    assert (run["n_train"], run["n_test"]) == (len(training), len(test))


def test_words_for_parts_are_one_split_with_a_validation_part(run, save):
    frame = table(180).assign(part=spread(["Train", "train", "TRAIN", "dev", "Test", "Val"], 180))
    save("a.csv", frame)
    result = run(study({"path": "a.csv", "fold": "part"}, TUNED_KNN))
    [only] = result.table().to_dict("records")
    parts = frame["part"].str.lower()
    validation = frame[parts.isin(["dev", "val"])]
    assert_tuned_by_hand(only, frame[parts == "train"], validation, frame[parts == "test"])
    assert only["split"] == "fixed"
    assert "**Tuning:** on the validation part of the column part" in report_of(result)


def test_one_fold_beside_rows_that_always_train_is_a_fixed_split(save):
    runs = runs_of({"path": save("a.csv", table().assign(cv=spread([-1, -1, 0]))), "fold": "cv"})
    assert runs[["split", "n_train", "n_test"]].to_numpy().tolist() == [["fixed", 80, 40]]


def test_sampling_cuts_the_training_part_and_leaves_the_folds(save):
    keys = {"path": save("a.csv", table().assign(cv=[0] * 30 + [1] * 30 + [2] * 60)), "fold": "cv"}

    def sizes(classifier="svm", **more):
        return runs_of(keys | more, classifier, repeats=2)[["n_train", "n_test"]].to_numpy().tolist()

    assert sizes(per_class=5) == [[15, 30], [15, 30], [15, 60]] * 2
    assert sizes(train_size=12) == [[12, 30], [12, 30], [12, 60]] * 2
    assert sizes(classes=2) == [[60, 20], [60, 20], [40, 40]] * 2
    assert sizes({"name": "svm", "tune": {"C": [1, 2]}}) == [[90, 30], [90, 30], [60, 60]] * 2


def test_several_labels_with_parts_and_with_a_validation_file(save):
    frame = texts(60).assign(
        label=["a;b", "b", "c;a"] * 20, part=["train"] * 30 + ["dev"] * 12 + ["test"] * 18
    )
    frame.loc[31, "label"] = "b;new"
    tuned = {"name": "svm", "tune": {"C": [0.1, 10]}}
    columns = ["n_train", "n_test", "n_classes", "micro_f1", "tuned.classifier.C"]
    files = {part: save(f"{part}.csv", rows[["text", "label"]]) for part, rows in frame.groupby("part")}
    one_file = {"path": save("a.csv", frame), "fold": "part"}
    three_files = {"path": files["train"], "test": files["test"], "validation": files["dev"]}
    with pytest.warns(match="validation labels 'new' are not in training"):
        runs = runs_of([keys | {"label_separator": ";"} for keys in (one_file, three_files)], tuned)
    first, second = runs[columns].to_numpy().tolist()
    assert first == second and first[:3] == [30, 18, 3]


@pytest.mark.parametrize(
    ("cells", "keys", "message"),
    [
        ([0, 1, "", 1], {}, "a.csv, line 4: the `fold` column 'cv' has no value"),
        ([3, "3.0"], {}, "has only the value '3'"),
        (range(120), {}, "has 120 values in 120 rows"),
        (["train", "test", "unsup"], {}, "names parts, and also has 'unsup'"),
        (["train", "dev"], {}, "none is `test`"),
        (["test", "dev"], {}, "none is `train`"),
        ([0, 1], {"fold": "cw"}, "has no column 'cw'"),
        ([0, 1], {"fold": 5}, "write `folds: 5`"),
        ([0, 1], {"folds": 5}, "not both `folds` and `fold`"),
        ([0, 1], {"train_share": 0.5}, "not both `train_share` and `fold`"),
        ([0, 1], {"test": "a.csv"}, "not both `fold` and `test`"),
        ([0, 1], {"protocol": "yacob2012"}, "not both `fold` and `protocol`"),
        ([0, 1], {"group": "CV"}, "cannot be under `group` too"),
        ([0, 1], {"text": [["text", "cv"]]}, "cannot be under `text` too"),
        ([0, 1], {"path": "a.svm"}, "is an svmlight file, which has no named column"),
        ([0, 1], {"path": "folder"}, "is a folder of texts, which has no named column"),
        ([0, 1], {"path": "absent.csv"}, "absent.csv does not exist"),
        ([0, 1], {"path": [["a.csv", "plain.csv"]]}, "plain.csv has no column 'cv'"),
        ([0, 1], {"path": "unlabelled.csv"}, "no row with 'test' in 'cv' has a label"),
        (["train", "dev", "test"], {"validation": "a.csv"}, "names a validation part too"),
        ([0, 1], {"validation": "absent.csv"}, "absent.csv does not exist"),
        ([0, 1], {"validation": "others.csv"}, "others.csv: none of the labels"),
        ([0, 1], {"validation": "lists.csv"}, "the validation rows have several labels"),
        ([0, 1], {"validation": "parts"}, "holds several parts"),
        ([0, 1], {"copies": "apart"}, "'together' or 'ignore'"),
    ],
)
def test_bad_input_gets_one_message(run, save, write, cells, keys, message):
    save("a.csv", texts().assign(cv=list(cells) * (120 // len(cells))))
    save("plain.csv", texts())
    save("others.csv", texts(classes="xy"))
    save("lists.csv", texts(4).assign(label="['a', 'b']"))
    write("unlabelled.csv", "text,label,cv\nred,a,train\nblue,b,train\ngreen,,test\n")
    write("a.svm", "1 1:1\n2 2:1\n")
    for name in "folder/a/1.txt", "parts/train/a/1.txt", "parts/test/a/1.txt":
        write(name, "words")
    result = run(study({"path": "a.csv", "fold": "cv"} | keys), fails=True)
    assert message in result.stderr and result.stderr.count("Error") == 1


def test_planning_reads_the_column_once_and_sees_a_change(save, monkeypatch):
    opened = []
    read_values = folds._read_values
    monkeypatch.setattr(folds, "_read_values", lambda *given: opened.append(given) or read_values(*given))
    path = save("a.csv", table().assign(cv=spread(range(4))))
    config = {"dataset": {"path": path, "fold": "cv", "train_size": [10, 20, 30]}, "classifier": "svm"}
    assert len(make_plan(config, ["seed=1"]).cells) == 12 and len(opened) == 1
    save("a.csv", table().assign(cv=spread(range(12))))
    assert len(make_plan(config).cells) == 36
    with pytest.raises(LithierError, match="past the limit of 100,000 cells"):
        make_plan(config | {"repeats": 9000})


def test_ways_to_split_replace_each_other_and_an_absent_file_is_left_out(run, save):
    keys = {"path": save("a.csv", texts().assign(cv=spread(range(4)))), "text": "text", "label": "label"}
    assert len(runs_of(keys | {"fold": "cv"}, overrides=["dataset.folds=3"])) == 3
    assert len(runs_of(keys | {"folds": 3}, overrides=["dataset.fold=cv"])) == 4
    save("table.csv", table().assign(cv=spread(range(4))))
    given = run(study({"path": "table.csv", "fold": "cv"})).table()
    drawn = run(study({"path": "table.csv", "fold": "cv"}), "--set", "dataset.folds=3").table()
    assert len(drawn) == 3 and drawn[["attributes", "n_classes"]].equals(
        given[["attributes", "n_classes"]][:3]
    )
    result = run(study({"path": ["a.csv", "absent.csv"], "fold": "cv", "optional": True}))
    assert len(result.table()) == 4 and "absent is absent, and left out" in result.stderr


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_tuning_on_a_validation_file_is_the_loop_by_hand(save, seed):
    frame = table().assign(cv=spread(range(4)))
    validation = table(45, seed)
    keys = {"path": save("a.csv", frame), "fold": "cv", "validation": save("dev.csv", validation)}
    for run in runs_of(keys, TUNED_KNN).to_dict("records"):
        is_test = frame["cv"] == run["fold"]
        assert_tuned_by_hand(run, frame[~is_test], validation, frame[is_test])


@pytest.mark.parametrize("features", ["bag_of_words", "words"])
def test_the_validation_file_decides_for_texts(save, features):
    """One neighbour is right on copies of training texts. All neighbours say `a`, the commonest class."""
    training = texts(classes="aabc")
    tuned = KNN | {"tune": {"n_neighbors": [1, 120]}}
    keys = {"path": save("a.csv", training), "test": save("test.csv", texts(30, 1))}
    files = [save("one/dev.csv", training[:40]), save("all/dev.csv", training[:40].assign(label="a"))]
    runs = runs_of(keys | {"validation": files}, tuned, features=features)
    assert runs["tuned.classifier.n_neighbors"].tolist() == [1, 120]
    assert runs["dataset"].tolist() == ["a_validation=one/dev.csv", "a_validation=all/dev.csv"]
    assert "dataset.validation" not in runs


def test_the_validation_file_decides_for_svmlight_files(write):
    path = write("a.svm", "".join(f"{1 if row < 30 else 2} 1:{row + 1}\n" for row in range(40)))
    files = [write("near.svm", "2 1:38 7:1\n"), write("all.svm", "1 0:1 1:38\n")]
    keys = {"path": path, "test": path, "validation": files}
    runs = runs_of(keys, KNN | {"tune": {"n_neighbors": [1, 40]}})
    assert runs["tuned.classifier.n_neighbors"].tolist() == [1, 40] and set(runs["attributes"]) == {1}


@pytest.mark.parametrize("way", [{}, {"folds": 3, "classes": 2}, {"per_class": 9}, {"test": "test.csv"}])
@pytest.mark.parametrize("make", [texts, table])
def test_a_validation_file_changes_nothing_that_is_not_tuned(run, save, lithier, make, way):
    """It has a class of its own, copies of training rows, and ids that repeat those of training."""
    frame = make()
    save("a.csv", frame.reset_index(names="id"))
    save("test.csv", make(30, 2).reset_index(names="id").eval("id = id + 120"))
    save("dev.csv", pd.concat([make(40, 1, "abcd"), frame[:50]]).reset_index(names="id"))
    keys = {"path": "a.csv", **way} | ({"noise_columns": 2} if make is table else {})
    without = run(study(keys), out="without")
    result = run(study(keys | {"validation": "dev.csv"}))
    assert result.table().equals(without.table())
    assert exported(lithier, result).equals(exported(lithier, without))
    assert "the 90 validation rows are unused" in result.stderr and "**Tuning" not in report_of(result)


def test_the_validation_file_counts_by_its_content_and_is_never_overwritten(run, save, tmp_path):
    frame = table(600)
    save("a.csv", frame[:500])
    save("test.csv", frame[500:])
    path = save("dev.csv", pd.concat([table(20, 1), frame[498:501]]))
    keys = {"path": "a.csv", "test": "test.csv"}
    result = run(study(keys | {"validation": str(path)}, TUNED_KNN))
    manifest = (result.out / "manifest.json").read_text()
    assert hashlib.sha256(path.read_bytes()).hexdigest() in manifest
    assert str(tmp_path) not in manifest + report_of(result)
    assert "**Tuning:** on the validation file dev.csv" in report_of(result)

    def n_cached():
        return len(list((tmp_path / "lithier-cache" / "cells").glob("*/*")))

    moved = path.rename(tmp_path / "moved.csv")
    run(study(keys | {"validation": moved.name}, TUNED_KNN))
    assert n_cached() == 1
    save("moved.csv", table(20, 2))
    run(study(keys | {"validation": moved.name}, TUNED_KNN))
    assert n_cached() == 2
    save("out/runs.csv", table(20, 2))
    before = (result.out / "runs.csv").read_bytes()
    run(study(keys | {"validation": "out/runs.csv"}, TUNED_KNN), fails=True)
    assert (result.out / "runs.csv").read_bytes() == before


def test_a_validation_table_has_the_types_of_training(run, save):
    save("a.csv", table())
    save("dev.csv", table(30).assign(x="big"))
    result = run(study({"path": "a.csv", "validation": "dev.csv"}, TUNED_KNN), fails=True)
    assert "dev.csv: 'x' cannot be numeric" in result.stderr


def test_a_joined_file_and_a_validation_file_do_not_share_a_cached_cell(save):
    first = save("a.csv", texts())
    second = save("b.csv", texts(30, 1))
    tuned = {"name": "svm", "tune": {"C": [1, 2]}}
    assert runs_of({"path": [[first, second]]}, tuned)["instances"][0] == 150
    assert runs_of({"path": first, "validation": second}, tuned)["instances"][0] == 120


def test_the_report_counts_the_copies_that_cross(run, save, figures_in):
    frame = texts(60).assign(cv=[0] * 20 + [1] * 40)
    frame.loc[[20, 21], "text"] = frame["text"][0]
    save("a.csv", frame)
    save("dev.csv", pd.concat([texts(7, 1), frame[["text", "label"]][18:21]]))
    tuned = {"name": "svm", "tune": {"C": [1, 2]}}
    result = run(study({"path": "a.csv", "fold": "cv", "validation": "dev.csv"}, tuned))
    assert result.table()["n_test_copies"].tolist() == [1, 2]
    [copies] = re.findall(r"\*\*Copies.*", report_of(result))
    assert "given split" in copies
    assert figures_in(copies) == [2, 40, 3, 10]  # of the test rows, and then of the validation rows


def thrice_at_random():
    frame = texts(80, classes="x").assign(label=Random(5).choices("abcd", k=80))
    return pd.concat([frame] * 3, ignore_index=True)


def test_copies_can_be_ignored_in_a_sweep_and_in_tuning(run, save):
    save("a.csv", thrice_at_random())
    keys = {"path": "a.csv", "folds": 4, "copies": ["together", "ignore"]}
    result = run(study(keys, KNN | {"tune": {"n_neighbors": [30, 1]}}))
    together, ignore = (rows for _, rows in result.table().groupby("dataset.copies", sort=False))
    assert together["accuracy"].mean() < 0.45 and not together["n_test_copies"].any()
    assert ignore["accuracy"].mean() > 0.85 and set(ignore["tuned.classifier.n_neighbors"]) == {1}
    assert "kept together (a_copies=together); ignored (a_copies=ignore)." in report_of(result)
    assert "**Split:** stratified 4-fold cross-validation." in report_of(result)


def test_a_named_group_holds_where_copies_are_ignored(run, save, lithier):
    frame = thrice_at_random().assign(author=np.arange(240) // 10)
    save("a.csv", frame)
    result = run(study({"path": "a.csv", "folds": 3, "group": "author"}), "--set", "dataset.copies=ignore")
    rows = exported(lithier, result)
    assert set(rows.groupby((rows["id"] - 1) // 10)["fold"].nunique()) == {1}
    is_test = frame.index.isin(rows["id"][rows["fold"] == 0] - 1)
    n_copies = frame["text"][is_test].isin(frame["text"][~is_test]).sum()
    assert result.table()["n_test_copies"][0] == n_copies > 0
    assert "24 groups by author in a.csv" in report_of(result)


def test_the_papers_sets_ignore_copies_unless_the_config_says_otherwise():
    ignoring = [name for name, entry in CATALOGUE.items() if entry.copies == "ignore"]
    assert len(ignoring) == 9 and all(CATALOGUE[name].is_from_paper for name in ignoring)
    assert runs_of("breast_cancer")["n_test_copies"][0] > 0
    assert runs_of("breast_cancer", overrides=["dataset.copies=together"])["n_test_copies"][0] == 0


def test_the_opening_is_brief_with_many_data_sets(run, save, figures_in):
    names = [save(f"set{number}.csv", table(30)).name for number in range(40)]
    variants = {"other": {"dataset.folds": 2}, "same": {"classifier.C": 2}}
    data = [{"path": names}, {"name": "iris", "train_share": 0.5}]
    result = run(study(data, variants=variants, only=[{"variant": "base"}, {"dataset": "iris"}]))
    [split] = re.findall(r"\*\*Split.*", report_of(result))
    assert re.findall(r"\b(?:set\d+|iris|other|same)\b", split) == ["set0", "set1", "set2", "iris", "other"]
    assert "trains on" in split
    assert figures_in(split) == [70, 37, 50, 2]  # a share, the sets not named, a share, and the folds
