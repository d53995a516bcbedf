"""Labels and columns as people's tools write them, through the commands."""

import csv
import io
import json

import numpy as np
import pandas as pd
import pytest
from openpyxl import Workbook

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
    rows = "text,input_label,label,score,flag,lithier:label\nroof,1,1,0.9,,1\nlift,2,3,0.2,no_known_word,3\n"
    assert "Choose one with --label" in train(rows).stderr
    assert train(coded("text,label,score,flag"), flags=["--not-predicted"]).classes == ["1", "2", "3"]


@pytest.mark.parametrize(
    ("name", "head", "line"), [("a.csv", "x,label\n", "{0},{1}\n"), ("a.svm", "", "{1} 1:{0} 2:1\n")]
)
def test_run_refuses_a_quantity_as_the_class(lithier, run, write, name, head, line):
    path = write(name, head + "".join(line.format(n, n % 24 + 0.5) for n in range(1, 73)))
    assert "is continuous" in run(f"dataset: {{path: {name}}}\n", fails=True).stderr
    assert "is continuous" in lithier("init", path, "--out", "-").stderr
    assert not lithier("init", path, "--out", path.with_name("own.yaml"), "--categorical", "label").exit_code
    assert not lithier("run", path.with_name("own.yaml"), "--until", "fetch").exit_code
    run(f"dataset: {{path: {name}, categorical: [label]}}\nclassifier: svm\n", "--until", "fetch")


def test_run_takes_many_whole_numbers_as_the_codes_of_classes(run, write):
    write("a.svm", "".join(f"{n % 30 * 17} {n % 30 + 1}:{n + 1}\n" for n in range(90)))
    write("a.csv", "text,label\n" + "".join(f"job{n},{n % 60 * 17}\n" for n in range(90)))
    for name in "a.svm", "a.csv":
        run(f"dataset: {{path: {name}}}\nclassifier: svm\n", "--until", "fetch")


def test_a_row_of_data_is_never_the_header(train):
    rows = [[f"t{n}", FAULTS[n % 3], text_of([n % 3], n)] for n in range(12)]
    rows[7] = ["message", "topic", "what is this about"]
    for flags in ["--header"], []:
        result = train(
            as_csv("ref,kind,details", rows), flags=["--text", "details", "--label", "kind", *flags]
        )
        assert "Trained on 12 texts" in result.stdout


@pytest.mark.parametrize("spelling", ["{}", "team{}", "the team of floor {}"])
def test_a_surveys_questions_are_its_header(train, spelling):
    result = train(
        coded("What is wrong in your flat?,Who should see to it?", spelling),
        flags=["--text", "What is wrong in your flat?"],
    )
    assert result.classes == [spelling.format(code) for code in (1, 2, 3)]


@pytest.mark.parametrize("rows_kept", [(0, 1), (0,), (1,)])
def test_the_further_header_rows_of_qualtrics_are_left_out(train, rows_kept):
    further = [
        ["Response ID", "What is wrong,\nand where?", "Team"],
        [json.dumps({"ImportId": name}) for name in ("_recordId", "QID7_TEXT", "QID8")],
    ]
    rows = [
        *(further[row] for row in rows_kept),
        *([f"R_{n}", text_of([n % 3]), FAULTS[n % 3]] for n in range(9)),
    ]
    result = train(as_csv("ResponseId,Q7,Q8", rows), flags=["--text", "Q7", "--label", "Q8"])
    assert "Trained on 9 texts" in result.stdout and result.classes == sorted(FAULTS)


def sheet(rows, number_format="General"):
    """A workbook whose first column has this format."""
    book = Workbook()
    for row in rows:
        book.active.append(row)
        book.active.cell(book.active.max_row, 1).number_format = number_format
    book.save(content := io.BytesIO())
    return content.getvalue()


def test_codes_in_a_workbook_are_as_excel_shows_them(train):
    rows = [[code, text_of([n % 3])] for n, code in enumerate([2.3, 41.2, 7] * 3)]
    assert train(sheet([["code", "text"], *rows], "00.00"), suffix="xlsx").classes == [
        "02.30",
        "07.00",
        "41.20",
    ]


def test_an_error_in_a_workbook_is_an_empty_label(train):
    rows = [[label, text_of([n % 2])] for n, label in enumerate(["a", "b", "#N/A", "#REF!"] * 3)]
    result = train(sheet([["label", "text"], *rows]), suffix="xlsx")
    assert result.classes == ["a", "b"] and "6 row(s) have no label" in result.stderr


@pytest.mark.parametrize("by", [None, ["label"]])
def test_a_folder_of_parquet_parts_is_one_table(lithier, write, tmp_path, by):
    frame, folder = pd.read_csv(io.StringIO(coded("text,label", "0{}/x")), dtype=str), tmp_path / "table"
    write("table/_SUCCESS", ""), write("table/.part-0.parquet.crc", b"\xff")
    for number, half in enumerate([frame[:6], frame[6:]]):
        half.to_parquet(folder if by else folder / f"part-{number}.snappy.parquet", partition_cols=by)
    assert "Trained on 12 texts" in lithier("train", folder, "--model", tmp_path / "m").stdout
    assert lithier("predict", tmp_path / "m", input="lift").stdout.splitlines()[1].startswith("02/x,")


@pytest.mark.parametrize(
    ("name", "header", "message"),
    [("test-0", "text,label", "both training and test"), ("train-1", "text,code", "parts of one table")],
)
def test_a_folder_of_other_parquet_files_is_refused(lithier, write, tmp_path, name, header, message):
    for stem, names in ("train-0", "text,label"), (name, header):
        write(f"data/{stem}.parquet", pd.read_csv(io.StringIO(coded(names))).to_parquet())
    assert message in lithier("train", tmp_path / "data", "--model", tmp_path / "m").stderr


def labels_of(result):
    return [row["label"] for row in csv.DictReader(io.StringIO(result.stdout))]


@pytest.mark.parametrize("content", ["roof roofish\nlift liftish\n", "A7,roof roofish\nB2,lift liftish\n"])
def test_predict_loses_no_first_row_to_a_doubtful_header(lithier, train, write, content):
    model, new = train(coded("text,label")).model, write("new.csv", content)
    assert "Give --header or --no-header" in lithier("predict", model, new).stderr
    assert labels_of(lithier("predict", model, new, "--no-header")) == ["1", "2"]
    assert labels_of(lithier("predict", model, new, "--header")) == ["2"]


def test_answers_without_ids_line_up_with_their_rows(lithier, train, write):
    model, rows = (
        train(coded("text,label")).model,
        [["text", "floor"], ["roof", 1], ["", ""], ["lift", 2], ["", ""]],
    )
    for new in write("new.csv", as_csv("text,floor", rows[1:])), write("new.xlsx", sheet(rows)):
        assert labels_of(lithier("predict", model, new))[::2] == ["1", "2"]


def test_a_title_as_wide_as_the_table_is_left_out_over_nothing_but_usual_names(train):
    assert "12 texts ('text') in 3 classes" in train("Export,2024-01-05\n" + coded("text,label")).stdout


def test_a_model_of_unnamed_columns_reads_a_column_named_text(lithier, train, write):
    model = train(coded("a,b").partition("\n")[2], flags=["--no-header"]).model
    result = lithier("predict", model, write("new.csv", "customer,text\nAnn Lee,lift liftish\n"))
    assert result.stdout.splitlines()[1].startswith("2,")


def test_texts_to_which_no_label_applies_are_no_suspects_and_can_be_compared(lithier, run, write, tmp_path):
    rows = [
        [f"{text_of(faults)} {'x' * (n % 7)} y{n % 5}", *one_hot(faults)]
        for n, faults in enumerate([*SETS, *[()] * 8] * 3)
    ]
    data, flags = write("a.csv", as_csv("text,roof,lift,bins", rows)), [f"--label={name}" for name in FAULTS]
    lithier("train", data, *flags, "--cv", 3, "--model", tmp_path / "m", "--suspects", tmp_path / "s.csv")
    assert len((tmp_path / "s.csv").read_text().splitlines()) == 1
    out = run("dataset: {path: a.csv, label: [[roof, lift, bins]], folds: 2}\nclassifier: svm").out
    export = write("export.csv", lithier("export", out).stdout)
    assert not lithier("compare", export, export, "--label-separator", ";", "--metric", "macro_f1").exit_code
