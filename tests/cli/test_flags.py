"""What each flag changes. Only the command line and the names that `lithier` exports are used."""

import csv
import io
import json
import threading
from random import Random

import jsonschema
import numpy as np
import openpyxl
import pandas as pd
import pytest
import yaml

from lithier import ConditionalSelector, TextClassifier, __version__

# Twelve rows of texts and labels, which are also predictions for `compare` and a table for `select`.
HEADER = ["id", "text", "truth", "label"]
ROWS = [
    [f"r{letter}", f"{word} thé {letter}", label, label]
    for letter, (word, label) in zip("abcdefghijkl", [("oak", "forêt"), ("tax", "impôt")] * 6, strict=True)
]


def as_csv(rows):
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()


@pytest.fixture
def output(lithier):
    """The standard output of a command that must succeed."""

    def call(*arguments, input=None):
        result = lithier(*arguments, input=input)
        assert result.exit_code == 0, result.output
        return result.stdout

    return call


@pytest.fixture
def model(tmp_path):
    TextClassifier().fit([row[1] for row in ROWS], [row[3] for row in ROWS]).save(tmp_path / "model")
    return tmp_path / "model"


@pytest.fixture(params=["train", "predict", "evaluate", "select", "compare", "init"])
def count_rows(request, lithier, output, model, tmp_path):
    """How many rows a command reads from a file; None if it refuses the file."""

    def count(path, *flags, text=None, label=None):
        if text:
            named = {"predict": ["--text", text], "select": ["--target", label], "compare": []}
            flags += (*named.get(request.param, ["--text", text, "--label", label]),)
        config = tmp_path / "study.yaml"
        arguments = {
            "train": [path, "--model", tmp_path / "trained"],
            "predict": [model, path, "--format", "jsonl"],
            "evaluate": [model, path, "--json"],
            "select": [path, "--method", "mhcc", "--no-check", "--json"],
            "compare": [path, path, "--json"],
            "init": [path, "--out", config, "--force"],
        }
        result = lithier(request.param, *arguments[request.param], *flags)
        if result.exit_code:
            return None
        if request.param == "predict":
            return len(result.stdout.splitlines())
        if request.param == "train":
            return int(next(word for word in result.stdout.split() if word.isdigit()))
        if request.param == "init":
            output("run", config, "--until", "vectorize", "--out", tmp_path / "out", "--jobs", 1)
            return pd.read_csv(tmp_path / "out/vectorize.csv")["instances"][0]
        key = {"evaluate": "n", "select": "rows", "compare": "documents"}[request.param]
        return json.loads(result.stdout)[key]

    count.command = request.param
    return count


def test_sheet_chooses_the_sheet(count_rows, tmp_path):
    book = openpyxl.Workbook()
    for sheet, rows in (book.active, ROWS[:10]), (book.create_sheet("later"), ROWS):
        for row in HEADER, *rows:
            sheet.append(row)
    book.save(path := tmp_path / "book.xlsx")
    assert count_rows(path) is None
    assert count_rows(path, "--sheet", "Sheet") == 10
    assert count_rows(path, "--sheet", "later") == 12
    assert count_rows(path, "--sheet", "absent") is None


def test_input_format_overrules_the_name(count_rows, write):
    path = write("rows.jsonl", as_csv([HEADER, *ROWS]))
    assert count_rows(path) is None
    assert count_rows(path, "--input-format", "csv") == 12


def test_encoding_overrules_detection(count_rows, write):
    path = write("rows.csv", as_csv([HEADER, *ROWS]).encode("cp500"))  # EBCDIC, which has no ASCII commas
    assert count_rows(path, "--encoding", "cp500") == 12
    assert count_rows(path, "--encoding", "utf-8") is None


def test_no_header_makes_the_first_row_data(count_rows, write):
    path = write("rows.csv", as_csv([HEADER, *ROWS]))
    assert count_rows(path) == 12
    expected = None if count_rows.command == "compare" else 13  # it finds its columns by their names alone
    assert count_rows(path, "--no-header", text="column2", label="column4") == expected


@pytest.mark.parametrize("count_rows", ["train", "predict", "evaluate", "select", "init"], indirect=True)
def test_header_makes_the_first_row_names(count_rows, write):
    path = write("rows.csv", as_csv([f"{row[1]} and so on and so forth", row[3]] for row in ROWS))
    names = {"text": "oak thé a and so on and so forth", "label": "forêt"}
    assert count_rows(path, **names) is None
    assert count_rows(path, "--header", **names) == 11


@pytest.fixture(scope="module")
def many_classes(tmp_path_factory):
    """Texts in enough classes to be grouped, and with enough words in common to be confused."""
    random = Random(0)
    rows = [
        [" ".join(f"w{(code + random.randrange(8)) % 110}" for _ in range(5)), f"c{code}"]
        for code in [*range(110)] * 5
    ]
    path = tmp_path_factory.mktemp("many") / "texts.csv"
    path.write_text(as_csv([["text", "label"], *rows]), newline="")
    return path, *zip(*rows, strict=True)


@pytest.mark.parametrize(
    ("flags", "parameters"),
    [
        (["--delta", 1], {"delta": 1}),
        (["--beam", 1], {"beam": 1}),
        (["--cost", 0.1], {"C": 0.1}),
        (["--prune", 0.3], {"prune": 0.3}),
        (["--prune", 0], {"prune": 0}),
        (["--features-per-class", 1], {"features_per_class": 1}),
        (["--no-characters"], {"characters": None}),
        (["--seed", 7], {"random_state": 7}),
    ],
    ids=str,
)
def test_training_flags_give_the_model_that_python_gives(output, many_classes, tmp_path, flags, parameters):
    path, texts, labels = many_classes
    output("train", path, "--model", tmp_path / "model", *flags)
    margins = TextClassifier.load(tmp_path / "model").decision_function(texts)
    assert np.array_equal(margins, TextClassifier(**parameters).fit(texts, labels).decision_function(texts))
    assert not np.array_equal(margins, TextClassifier().fit(texts, labels).decision_function(texts))


@pytest.mark.parametrize("command", ["train", "predict", "evaluate", "select"])
def test_jobs_sets_the_threads(output, many_classes, write, tmp_path, monkeypatch, command):
    _, texts, labels = many_classes
    TextClassifier().fit(texts, labels).save(model := tmp_path / "model")
    rows = [[f"{text} " * 10, label] for text, label in zip(texts, labels, strict=True)] * 10
    path = write("texts.csv", as_csv([["text", "label"], *rows]))
    table = write("table.csv", as_csv([["a", "b", "class"], *([n % 2, n % 7, n % 2] for n in range(40))]))
    arguments = {"train": [path, "--model", model], "select": [table, "--method", "mhcc"]}
    started, start = [], threading.Thread.start
    monkeypatch.setattr(threading.Thread, "start", lambda thread: (started.append(thread), start(thread))[1])

    def count_threads(*flags):
        started.clear()
        output(command, *arguments.get(command, [model, path]), *flags)
        return sum("Monitor" not in type(thread).__name__ for thread in started)  # tqdm's does no work

    assert count_threads("--jobs", 1) == 0 < count_threads("-j", 2)


def test_id_names_the_column_that_is_carried(output, model, write):
    path = write("new.csv", "id,reference,text\n1,A-7,oak\n")
    assert output("predict", model, path).startswith("id,label,score,flag,lithier:label\n1,forêt,")
    assert output("predict", model, path, "--id", "reference").startswith(
        "reference,label,score,flag,lithier:label\nA-7,"
    )


def test_keep_empty_gives_a_row_for_each_empty_one(output, model, write):
    arguments = ["predict", model, write("new.csv", "id,text\n1,oak\n,\n2,tax\n"), "--format", "jsonl"]
    for flags, expected in ([], [None, None]), (["--keep-empty"], [None, "empty", None]):
        assert [json.loads(line)["flag"] for line in output(*arguments, *flags).splitlines()] == expected


def test_columns_under_other_names_are_given_again(output, write, tmp_path):
    rows = [[word, channel, f"{word} {channel}"] for word in ("oak", "tax") for channel in ("web", "post")]
    train = write("train.csv", as_csv([["text", "channel", "label"], *rows * 3]))
    output("train", train, "--model", model := tmp_path / "model", "--category", "channel")
    # The columns under the model's names are decoys, with the cells of another row.
    header = ["body", "way", "code", "text", "channel", "label"]
    test = write("test.csv", as_csv([header, *([*row, *rows[3 - n]] for n, row in enumerate(rows))]))
    flags = ["--text", "body", "--category", "way"]
    predicted = pd.read_csv(io.StringIO(output("predict", model, test, *flags)))
    assert predicted["label"].tolist() == [row[2] for row in rows]
    assert json.loads(output("evaluate", model, test, *flags, "--label", "code", "--json"))["accuracy"] == 1
    assert json.loads(output("evaluate", model, test, *flags, "--json"))["accuracy"] == 0


def test_evaluate_splits_labels_at_the_separator(output, write, tmp_path):
    TextClassifier().fit(["oak", "tax", "oak tax"] * 3, [["a"], ["b"], ["a", "b"]] * 3).save(tmp_path / "m")
    test = write("test.csv", "text,label\noak tax,a+b\noak,a\n")
    scores = json.loads(output("evaluate", tmp_path / "m", test, "--label-separator", "+", "--json"))
    assert (scores["accuracy"], scores["unseen_labels"]) == (1, 0)


def test_top_k_is_the_k_of_evaluate(output, model, write):
    test = write("test.csv", "text,label\noak,forêt\noak,impôt\n")
    for k, accuracy in (1, 0.5), (2, 1):
        scores = json.loads(output("evaluate", model, test, "--top-k", k, "--json"))
        assert (scores["top_k"], scores["top_k_accuracy"]) == (k, accuracy)


def test_inspect_gives_json_with_so_many_terms(output, corpus, tmp_path):
    output("train", corpus(), "--model", tmp_path / "model")
    for flags, n_terms in ([], 5), (["--terms", 2], 2), (["--terms", 0], 0):
        [root] = json.loads(output("inspect", tmp_path / "model", "--json", *flags))["hierarchy"]
        assert [len(branch["terms"]) for branch in root["branches"]] == [n_terms] * 3


@pytest.fixture
def table(write):
    """`strong` is the class, `weak` agrees with it in 61 rows of 100, and `other` is `copy`."""
    rows = [[n % 2, n % 2 if n < 61 else 1 - n % 2, n // 2 % 2, n // 2 % 2, n % 2] for n in range(100)]
    return write("table.csv", as_csv([["strong", "weak", "copy", "other", "class"], *rows]))


def test_target_names_the_class(output, table):
    for flags, target, best in ([], "class", "strong"), (["--target", "other"], "other", "copy"):
        found = json.loads(output("select", table, "--method", "mhcc", "--no-check", "--json", *flags))
        assert (found["target"], found["ranking"][0]) == (target, best)


def test_fdr_sets_how_weak_a_kept_column_may_be(output, table):
    frame, kept = pd.read_csv(table), {}
    for fdr in 1e-6, 0.9:
        flags = ["--method", "conditional", "--fdr", fdr, "--no-check", "--json"]
        kept[fdr] = set(json.loads(output("select", table, *flags))["selected"])
        selector = ConditionalSelector(fdr=fdr).fit(frame.drop(columns="class"), frame["class"])
        assert kept[fdr] == set(selector.get_feature_names_out())
    assert kept[1e-6] == {"strong"} and "weak" in kept[0.9]


def test_the_later_of_check_and_no_check_counts(output, table):
    arguments = ["select", table, "--method", "mhcc", "--json"]
    assert json.loads(output(*arguments, "--check", "--no-check"))["check"] is None
    assert json.loads(output(*arguments, "--no-check", "--check"))["check"]["all"] == 1


@pytest.mark.parametrize(
    ("flags", "keys"),
    [
        (["--text", "note", "--label", "truth"], {"text": "note", "label": "truth"}),
        (["--text", "text", "--category", "size"], {"category": "size"}),
        (["--text", "text", "--label-separator", "+"], {"label_separator": "+"}),
        (["--target", "truth"], {"target": "truth"}),
        (["--target", "truth", "--categorical", "size"], {"categorical": "size"}),
    ],
    ids=str,
)
def test_init_writes_its_flags_into_the_config(output, write, flags, keys):
    rows = [[*row, f"note on {row[1]}", number % 3] for number, row in enumerate(ROWS)]
    path = write("rows.csv", as_csv([[*HEADER, "note", "size"], *rows]))
    dataset = yaml.safe_load(output("init", path, "--out", "-", *flags))["dataset"]
    assert all(dataset[key] in (value, [value]) for key, value in keys.items())


def test_init_replaces_a_config_only_by_force(lithier, write):
    path = write("study.yaml", "mine")
    assert lithier("init", "--out", path).exit_code == 1 and path.read_text() == "mine"
    assert lithier("init", "--out", path, "--force").exit_code == 0 and "dataset" in path.read_text("utf-8")


def test_list_prints_the_schema_of_configs(output):
    schema, config = json.loads(output("list", "--schema")), yaml.safe_load(output("init", "--out", "-"))
    jsonschema.validate(config, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(config | {"repeats": "many"}, schema)


def test_version_and_help(output):
    assert __version__ in output("--version").split()
    assert output("--help") == output("--help") and "select" in output("--help")
    assert output("train", "-h") == output("train", "--help") and "--model" in output("train", "-h")
