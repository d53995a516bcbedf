import csv
import io
import json
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest

from lithier import LithierError, TextClassifier
from lithier.hierarchy.graph import link
from lithier.model.evaluation import errors_by_level
from lithier.text.inputs import Inputs

LABELS = ("001", "1", "=SUM(A1)", 'a|"b"\\ <b>[red]\x1b[0m', "-1")


@pytest.fixture
def model(lithier, corpus, tmp_path):
    result = lithier("train", corpus(LABELS), "--model", tmp_path / "model")
    assert "60 texts ('text') in 5 classes ('label')" in result.stdout
    return tmp_path / "model"


def records(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_each_line_gets_a_row_and_empty_or_unknown_ones_are_flagged(lithier, model):
    result = lithier("predict", model, "--format", "jsonl", input="own0x1 own0x2\n\nzzz\nown1x1, own1x2")
    assert [row["flag"] for row in records(result)] == [None, "empty", "no_known_word", None]
    assert [row["label"] for row in records(result)][::3] == ["001", "1"]
    assert "1 empty, 1 no_known_word" in result.stderr


def test_ids_are_carried_and_csv_cells_cannot_run(lithier, model, write):
    path = write("new.csv", "Ticket ID;note;Text\n007;x;own2x1 own2x3\n=1+1;y;own4x1 own4x2\n8;z;\n")
    rows = list(
        csv.DictReader(io.StringIO(lithier("predict", model, path, "--top-k", 2, "--keep", "note").stdout))
    )
    assert list(rows[0]) == [
        "Ticket ID",
        "note",
        "label",
        "score",
        "flag",
        "label_2",
        "score_2",
        "lithier:label",
    ]
    assert [(row["Ticket ID"], row["label"]) for row in rows[:2]] == [("007", "'=SUM(A1)"), ("'=1+1", "-1")]
    assert rows[2]["flag"] == "empty"
    assert records(lithier("predict", model, path, "--format", "jsonl"))[0]["label"] == "=SUM(A1)"


def test_a_table_on_standard_input_is_known_by_its_header(lithier, model):
    piped = "id,text\n5,own0x1 £\n".encode("cp1252")
    assert [
        row["id"] for row in records(lithier("predict", model, "-", "--format", "jsonl", input=piped))
    ] == ["5"]


def test_abstaining_top_k_and_terms(lithier, model, write, tmp_path):
    path = write("new.txt", "own0x1 own0x2 own0x3 any1\nany1\n")
    lithier(
        "predict", model, path, "--threshold", 0.4, "--top-k", 9, "--explain", "--out", tmp_path / "out.jsonl"
    )
    sure, unsure = map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines())
    assert sure["label"] == "001" and sure["terms"][0]["term"].startswith("own0")
    assert sorted(each["label"] for each in sure["top"]) == sorted(LABELS)
    assert (unsure["label"], unsure["flag"]) == (None, "abstained")


def test_the_terms_shares_add_up_to_the_margin():
    model = TextClassifier().fit(["red wine", "tax law"], ["a", "b"]).model_
    search = model.predict(Inputs([["red wine"]]), n_terms=99)
    margin = search.term_shares.sum() + model.weights.biases[0]
    assert np.exp(-((1 - margin) ** 2)) == pytest.approx(search.routes.scores[0, 0], abs=1e-5)


def test_a_fault_half_way_leaves_the_old_output(lithier, model, write):
    out = write("out.csv", "old")
    assert (
        lithier("predict", model, write("a.jsonl", '{"text": "a"}\n' * 2000 + "{"), "--out", out).exit_code
        == 1
    )
    assert out.read_text() == "old"


def test_evaluation_worked_by_hand(lithier, model, write):
    path = write(
        "test.csv",
        "text,label\nown0x1 own0x2,001\nown0x3 own0x4,001\nown0x1,1\nown1x1 own1x2,1\nown1x1,new\n",
    )
    result = lithier("evaluate", model, path, "--json")
    scores = json.loads(result.stdout)
    assert (scores["accuracy"], scores["top_k_accuracy"], scores["unseen_labels"]) == (3 / 5, 4 / 5, 1)
    assert scores["macro_f1"] == pytest.approx((4 / 5 + 1 / 2 + 0) / 3)
    assert scores["confusions"][0] == {"true": "1", "predicted": "001", "count": 1}
    assert [(each["level"], each["share"]) for each in scores["errors_by_level"]] == [(0, 0.5), (1, 0.5)]
    assert (scores["coverage"][0]["coverage"], scores["coverage"][0]["accuracy"]) == (1, 3 / 5)
    assert "not seen in training" in result.stderr and "'new'" in result.stderr
    assert "\n001 " in lithier("evaluate", model, path).stdout


def test_an_error_is_made_where_the_true_class_is_lost():
    graph = link({(0, 1, 2, 3): [(0, 1, 2), (2, 3)], (0, 1, 2): [], (2, 3): []})
    levels = errors_by_level(graph, np.array([0, 1, 2]), leaves=np.array([2, 2, 2]))
    assert [(each["level"], each["errors"]) for each in levels] == [(1, 2), (2, 1)]


def test_inspect_shows_names_and_terms_as_text(lithier, model):
    text = lithier("inspect", model).stdout
    assert "\n001: own0" in text and "\\x1b[0m" in text
    assert json.loads(lithier("inspect", model, "--format", "json").stdout)["classes"] == sorted(LABELS)


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")
def test_graphviz_draws_awkward_names(lithier, corpus, tmp_path):
    lithier("train", corpus([*LABELS, *range(100, 210)], per_class=3), "--model", tmp_path / "m")
    dot = lithier("inspect", tmp_path / "m", "--format", "dot").stdout
    svg = subprocess.run(["dot", "-Tsvg"], input=dot, text=True, capture_output=True, check=True).stdout
    assert "a|&quot;b&quot;\\ &lt;b&gt;[red]" in svg and "115 classes" in svg


def test_a_class_with_one_example_is_kept_and_named(lithier, write, tmp_path):
    result = lithier(
        "train", write("a.csv", "text,label\nred,a\nred hot,a\nblue,rare\n"), "--model", tmp_path / "m"
    )
    assert "'rare'" in result.stderr
    assert TextClassifier.load(tmp_path / "m").predict(["blue"]).tolist() == ["rare"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--max-memory", 1e-6], "--no-characters"),
        (["--delta", 2], "delta must be"),
        (["--text", "x"], "no column"),
    ],
)
def test_training_is_refused_with_the_remedy(lithier, corpus, tmp_path, arguments, message):
    result = lithier("train", corpus(), "--model", tmp_path / "m", *arguments)
    assert result.exit_code == 1 and message in result.stderr and not (tmp_path / "m").exists()


def test_too_many_classes_are_refused():
    with pytest.raises(LithierError, match=r"100,001 classes.*ids"):
        TextClassifier().fit(["a"] * 100_001, range(100_001))


@pytest.mark.parametrize(
    ("predicts", "heavy"), [(False, "numpy"), (True, "sklearn|pandas|scipy.sparse|joblib")]
)
def test_quick_commands_import_nothing_slow(model, predicts, heavy):
    arguments = ["predict", str(model)] if predicts else ["--help"]
    command = [sys.executable, "-X", "importtime", "-m", "lithier", *arguments]
    imports = subprocess.run(command, input="a line", text=True, capture_output=True, check=True).stderr
    assert "click" in imports and not re.search(heavy, imports)


@pytest.mark.parametrize(
    "flags", ["", "--cv 2 --levels 1 --suspects suspects.csv --features-per-class 5", "--label-separator o"]
)
def test_training_and_evaluating_import_neither_scikit_learn_nor_pandas(corpus, tmp_path, flags):
    path = corpus(per_class=1000)  # long enough for the paths that large files take
    for arguments in ["train", path, "--model", "m", *flags.split()], ["evaluate", "m", path]:
        command = [sys.executable, "-X", "importtime", "-m", "lithier", *map(str, arguments)]
        imports = subprocess.run(command, cwd=tmp_path, text=True, capture_output=True, check=True).stderr
        assert "numba" in imports and not re.search("sklearn|pandas", imports)


def test_real_texts_are_classified_about_as_well_as_by_liblinear(real_data):
    from sklearn.model_selection import train_test_split
    from sklearn.pipeline import make_pipeline
    from sklearn.svm import LinearSVC

    from lithier import TextVectorizer
    from lithier.formats.corpus import read_texts
    from lithier.formats.source import Source

    data = read_texts(Source(real_data("text/clinc150/train.jsonl.gz")))
    train, test, known, held_out = train_test_split(data.texts, data.labels, train_size=4000, random_state=0)
    oracle = make_pipeline(TextVectorizer(), LinearSVC(tol=0.1, random_state=0)).fit(train, known)
    assert TextClassifier().fit(train, known).score(test, held_out) > oracle.score(test, held_out) - 0.01


@pytest.mark.parametrize(
    ("name", "content", "n_rows"),
    [
        ("a.csv", 'text\noak tree\n\nash\n""\n\n', 4),
        ("a.csv", "text\noak, ash\ntax, loan\nbank, cash\n", 3),
        ("a.txt", "Question, about tax\noak tree\n", 2),
    ],
)
def test_no_row_of_one_column_is_lost(lithier, model, write, name, content, n_rows):
    assert len(records(lithier("predict", model, write(name, content), "--format", "jsonl"))) == n_rows


def test_a_lone_header_that_may_be_a_text_is_named(lithier, model, write):
    assert (
        "'oak tree', may be names or data"
        in lithier("predict", model, write("a.csv", "oak tree\nash\n")).stderr
    )


def test_the_output_follows_its_name_and_its_link(lithier, model, write, tmp_path):
    path, target = write("a.jsonl", '{"id": "a\\rb", "text": "own0x1"}'), write("target", "")
    (tmp_path / "link.tsv").symlink_to(target)
    lithier("predict", model, path, "--out", tmp_path / "link.tsv")
    assert target.read_bytes().startswith(b'id\tlabel\tscore\tflag\tlithier:label\n"a\rb"\t001\t')
    assert "end the name with" in lithier("predict", model, path, "--out", tmp_path / "o.pdf").stderr


def test_a_models_own_class_is_not_split_as_a_list(lithier, corpus, tmp_path):
    path = corpus(["['a']", "['b']"])
    texts, labels = zip(*list(csv.reader(path.read_text().splitlines()))[1:], strict=True)
    TextClassifier().fit(texts, labels).save(tmp_path / "m")
    assert json.loads(lithier("evaluate", tmp_path / "m", path, "--json").stdout)["accuracy"] == 1


def test_a_kept_column_named_guess_gives_way_to_the_models(lithier, model, write):
    path = write("new.csv", "text,guess\nown0x1,mine\n")
    result = lithier("predict", model, path, "--keep", "guess", "--threshold", 1, "--format", "jsonl")
    [record] = records(result)
    assert (record["input_guess"], record["guess"]) == ("mine", LABELS[0])
