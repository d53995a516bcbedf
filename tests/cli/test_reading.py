"""Labels and columns as people's tools write them, through the commands."""

import csv
import io
import json

import numpy as np
import pandas as pd
import pytest

from lithier import TextClassifier

FAULTS = ["roof", "lift", "bins"]
SETS = [(0,), (1,), (2,), (0, 2), (1, 2)] * 4


def text_of(faults, number=0):
    return " ".join(f"{FAULTS[fault]} {FAULTS[fault]}ish" for fault in faults) + " flat" + "ab"[number % 2]


def as_csv(header, rows):
    csv.writer(text := io.StringIO()).writerows([header.split(","), *rows])
    return text.getvalue()


def one_hot(faults):
    return [int(fault in faults) for fault in range(len(FAULTS))]


def coded(header, spelling="{}"):
    """Twelve texts of the classes 1, 2 and 3, with the code in each further column."""
    rows = [[text_of([n % 3], n), *[spelling.format(n % 3 + 1)] * header.count(",")] for n in range(12)]
    return as_csv(header, rows)


@pytest.fixture
def train(lithier, write, tmp_path):
    """Train on files of these contents. The result gains `model`, and its `classes` if it was written."""

    def call(*contents, flags=(), suffix="csv"):
        files = [write(f"part{number}.{suffix}", content) for number, content in enumerate(contents)]
        result = lithier("train", *files, "--model", tmp_path / "model", *flags)
        result.model, result.files = tmp_path / "model", files
        if not result.exit_code:
            result.classes = sorted(json.loads(lithier("inspect", result.model, "--json").stdout)["classes"])
        return result

    return call


@pytest.fixture
def evaluate(lithier):
    return lambda *arguments: json.loads(lithier("evaluate", *arguments, "--json").stdout)


def test_lists_of_0_and_1_are_labels_by_position(train, evaluate):
    lines = [json.dumps({"text": text_of(faults), "label": one_hot(faults)}) for faults in SETS]
    trained = train("\n".join(lines), suffix="jsonl")
    assert trained.classes == ["0", "1", "2"]
    assert evaluate(trained.model, *trained.files)["micro_f1"] == 1


@pytest.mark.parametrize("row", [list, np.array])
def test_a_series_of_lists_of_0_and_1_is_a_matrix(row):
    texts, y = list(map(text_of, SETS)), pd.Series([row(one_hot(faults)) for faults in SETS])
    assert TextClassifier().fit(texts, y).predict(texts).tolist() == list(map(one_hot, SETS))


@pytest.mark.parametrize(
    ("spell", "classes"),
    [
        (list, [31, 42, 53]),
        (np.array, [31, 42, 53]),
        (np.array, FAULTS),
        (lambda labels: list(np.array(labels)), FAULTS),
        (tuple, FAULTS),
        (tuple, [31, 42, 53]),
        (set, FAULTS),
        (list, ["it's", 'a "b"', "c\\d, e"]),
    ],
)
def test_lists_as_python_prints_them_are_several_labels(train, spell, classes):
    rows = [[text_of(faults), spell([classes[fault] for fault in faults])] for faults in SETS]
    assert train(as_csv("text,label", rows)).classes == sorted(map(str, classes))


@pytest.mark.parametrize("labels", [["[0, 5]", "[5, 10]", "[10, 20]"], ["(1)", "(0, 5]", "[red]"]])
def test_ranges_and_words_in_brackets_are_single_labels(train, labels):
    rows = [[text_of([n % 3]), labels[n % 3]] for n in range(9)]
    assert train(as_csv("text,label", rows)).classes == sorted(labels)


LABEL_COLUMNS = as_csv(
    "text,roof,lift,bins", [[text_of(each), *one_hot(each)] for each in [*SETS, (), (), ()]]
)
LABEL_FLAGS = [word for name in FAULTS for word in ("--label", name)]


def test_columns_of_0_and_1_are_a_label_each(train, evaluate):
    trained = train(LABEL_COLUMNS + "not looked at yet,,,\n", flags=[*LABEL_FLAGS, "--cv", 2])
    assert trained.classes == sorted(FAULTS) and "1 row(s) have no label" in trained.stderr
    scores = evaluate(trained.model, *trained.files)
    assert (scores["n"], scores["accuracy"]) == (23, 1)  # the rows of zeros count, and get no label


def test_a_config_takes_columns_of_0_and_1(lithier, run, write, tmp_path):
    config = lithier("init", write("a.csv", LABEL_COLUMNS), *LABEL_FLAGS, "--out", tmp_path / "a.yaml")
    assert not config.exit_code and '[["roof", "lift", "bins"]]' in (tmp_path / "a.yaml").read_text()
    result = run("dataset: {path: a.csv, test: a.csv, label: [[roof, lift, bins]]}\nclassifier: wide\n")
    assert result.table()["n_test"].tolist() == [23]


def test_any_other_repeat_of_label_is_refused(train):
    result = train(coded("text,kind,team"), flags=["--label", "kind", "--label", "team"])
    assert result.exit_code and "line 3: the column 'kind' holds '2'" in result.stderr


def test_all_files_have_one_column_of_labels(train):
    both, one = coded("description,code,category"), coded("description,code")
    assert "from 'category' in" in train(both, one).stderr
    assert (
        "('code')" in train(one, both).stdout
        and "('code')" in train(both, one, flags=["--label", "code"]).stdout
    )


def test_a_file_without_names_joins_any_other(train):
    fasttext = "__label__1 roof\n__label__4 door\n"
    for files in [(fasttext, coded("fault,code")), (coded("fault,code"), fasttext)]:
        assert train(*files, suffix="txt").classes == list("1234")


def test_predict_does_not_choose_among_columns_that_could_be_the_text(lithier, train, write):
    model = train(coded("fault,label")).model
    two = write("two.csv", "id,fault_text,description\n1,lift,a flat on the second floor\n")
    assert "no column 'fault', which held" in lithier("predict", model, two).stderr
    assert lithier("predict", model, two, "--text", "fault_text").stdout.splitlines()[1].startswith("1,2,")
    one = write("one.csv", "id,floor,town,report\n" + "1,3,Leeds,lift liftish\n" * 3)
    assert lithier("predict", model, one).stdout.splitlines()[1].startswith("1,2,")


@pytest.mark.parametrize("spellings", [("{}", "{}.0"), ("{}.0", "{}")])
def test_whole_numbers_agree_across_files(train, evaluate, run, spellings):
    first, second = (coded("text,code", spelling) for spelling in spellings)
    both = train(first, second)
    assert both.classes == ["1", "2", "3"]
    assert evaluate(train(first).model, both.files[1])["accuracy"] == 1
    result = run("dataset: {path: part0.csv, test: part1.csv}\nclassifier: svm\n")
    assert result.table()["accuracy"].tolist() == [1]


def test_whole_numbers_agree_between_a_table_and_its_test_file(run, write):
    write("a.csv", "floor,class\n" + "1,4\n2,5\n" * 6), write("b.csv", "floor,class\n" + "1.0,4.0\n2.0,5.0\n")
    result = run("dataset: {path: a.csv, test: b.csv, categorical: [floor]}\nclassifier: random_forest\n")
    assert result.table()["accuracy"].tolist() == [1]


def test_within_a_file_every_spelling_is_a_label(train):
    rows = [[text_of([n % 3]), label] for n, label in enumerate(["2", "2.0", "2.1", "2.10"] * 2)]
    assert train(as_csv("text,label", rows), coded("text,label")).classes == [
        "1",
        "2",
        "2.0",
        "2.1",
        "2.10",
        "3",
    ]


def test_test_labels_of_which_none_is_a_class_are_refused(lithier, train, run, write):
    model, other = train(coded("text,code")).model, write("other.csv", coded("text,code", "0{}"))
    assert "none of the labels, such as '01'" in lithier("evaluate", model, other).stderr
    assert "none of the labels" in run("dataset: {path: part0.csv, test: other.csv}\n", fails=True).stderr


@pytest.mark.parametrize("name", ["label", "code"])
def test_a_model_is_not_scored_against_its_own_answers(lithier, train, evaluate, write, tmp_path, name):
    model, out = train(coded(f"text,{name}")).model, tmp_path / "out.csv"
    half_wrong = write("new.csv", f"text,{name}\nroof,1\nlift,1\n")
    lithier("predict", model, half_wrong, "--keep", "text", "--keep", name, "--out", out)
    assert evaluate(model, out)["accuracy"] == 0.5
    lithier("predict", model, half_wrong, "--keep", "text", "--out", out)
    assert "a model's own answers" in lithier("evaluate", model, out).stderr
    assert evaluate(model, out, "--label", "label")["accuracy"] == 1


def test_training_does_not_choose_between_answers_and_kept_labels(train):
    assert "Choose one with --label" in train(coded("text,input_label,label,score,flag")).stderr
    assert train(coded("text,label,score,flag")).classes == ["1", "2", "3"]


@pytest.mark.parametrize(
    ("name", "head", "line"), [("a.csv", "x,label\n", "{0},{1}\n"), ("a.svm", "", "{1} 1:{0} 2:1\n")]
)
def test_run_refuses_a_quantity_as_the_class(lithier, run, write, name, head, line):
    path = write(name, head + "".join(line.format(n, n % 24 + 0.5) for n in range(1, 73)))
    assert "is continuous" in run(f"dataset: {{path: {name}}}\n", fails=True).stderr
    assert "is continuous" in lithier("init", path, "--out", "-").stderr
    run(f"dataset: {{path: {name}, categorical: [label]}}\nclassifier: svm\n", "--until", "fetch")


def test_run_takes_many_whole_numbers_as_the_codes_of_classes(run, write):
    write("a.svm", "".join(f"{n % 30 * 17} {n % 30 + 1}:1\n" for n in range(90)))
    write("a.csv", "text,label\n" + "".join(f"job{n},{n % 60 * 17}\n" for n in range(90)))
    for name in "a.svm", "a.csv":
        run(f"dataset: {{path: {name}}}\nclassifier: svm\n", "--until", "fetch")
