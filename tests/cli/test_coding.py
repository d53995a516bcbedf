"""Known precision, several columns, code trees and several labels, through the command line."""

import csv
import io
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from random import Random

import pytest

CODES = ("11", "12", "21", "22")


def coded_texts(n_rows, seed):
    """Half of the texts tell their code, a quarter its first digit alone, and a quarter nothing."""
    random, lines = Random(seed), ["text,label"]
    for _ in range(n_rows):
        code = random.choice(CODES)
        clue = random.choice([f"leaf{code}", f"leaf{code}", f"branch{code[0]}", "nothing"])
        lines.append(f"{clue} {' '.join(f'any{random.randrange(40)}' for _ in range(3))},{code}")
    return "\n".join(lines)


def fillers(n):
    return ["".join(Random(i).choices("bcdfghjklmnpqrstvwxz", k=7)) for i in range(n)]


def records(result):
    assert result.exit_code == 0, result.output
    return [json.loads(line) for line in result.stdout.splitlines()]


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


@pytest.fixture
def train(lithier, write, tmp_path):
    def call(content, *arguments, name="train.csv", fails=False):
        result = lithier("train", write(name, content), "--model", tmp_path / "model", *arguments)
        assert bool(result.exit_code) == fails, result.output
        result.model = tmp_path / "model"
        return result

    return call


def test_the_accepted_rows_keep_the_precision_and_the_rest_show_a_guess(lithier, train, write):
    trained, test = train(coded_texts(1500, 0), "--cv", 3), write("test.csv", coded_texts(1500, 1))
    assert "Cross-validated accuracy: 0.6" in trained.stdout and "95% interval" in trained.stdout
    out = rows(lithier("predict", trained.model, test, "--precision", 0.9, "--keep", "label").stdout)
    assert list(out[0]) == ["input_label", "label", "score", "probability", "flag", "guess", "lithier:label"]
    accepted = [row["label"] == row["input_label"] for row in out if row["label"]]
    assert sum(accepted) / len(accepted) > 0.9 and len(accepted) > 0.45 * len(out)
    assert {(row["flag"], row["guess"] in CODES) for row in out if not row["label"]} == {("review", True)}
    scores = json.loads(lithier("evaluate", trained.model, test, "--json").stdout)
    assert scores["calibration_error"] < 0.05
    assert scores["asked_precisions"][1]["precision"] == pytest.approx(sum(accepted) / len(accepted))


def test_rows_out_of_scope_are_not_accepted_of_a_model_that_is_nearly_always_right(lithier, train):
    random = Random(0)
    lines = [f"leaf{code} any{random.randrange(999)}x,{code}" for code in CODES * 100]
    lines += [f"{filler},{random.choice(CODES)}" for filler in fillers(20)]
    model = train("\n".join(["text,label", *lines]), "--cv", 3).model
    out = rows(lithier("predict", model, "--precision", 0.9, input="leaf12\nany other business\n").stdout)
    assert [row["label"] for row in out] == ["12", ""]


def test_a_perfect_model_accepts_rows_that_are_a_little_less_sure_than_any_it_met(lithier, train, write):
    lines = [f"{filler},{code},{code}" for filler in fillers(60) for code in CODES]
    model = train("\n".join(["text,channel,label", *lines]), "--category", "channel", "--cv", 3).model
    new = write("new.csv", "\n".join(["text,channel,label", *lines[:4]]))  # known words dilute the channel
    out = rows(lithier("predict", model, new, "--precision", 0.8).stdout)
    assert tuple(row["label"] for row in out) == CODES


def test_evaluate_accepts_no_empty_text_as_predict_does_not(lithier, train, write):
    lines = [f"leaf{code} any{number},{code}" for code in CODES for number in range(30)] + [",a"] * 120
    model = train("\n".join(["text,label", *lines]), "--cv", 3).model
    test = write("test.csv", "text,label\n,a\n,a\n,a\nleaf12,12\n")
    out = rows(lithier("predict", model, test, "--precision", 0.8).stdout)
    scores = json.loads(lithier("evaluate", model, test, "--json").stdout)
    assert [row["label"] for row in out] == ["", "", "", "12"]
    assert scores["asked_precisions"][0]["coverage"] == 1 / 4


def test_an_unsure_row_gets_its_sure_ancestor(lithier, train, write):
    model = train(coded_texts(1500, 0), "--cv", 3, "--levels", 1, "--keep-rare-terms").model
    asked = "leaf12 any1 any2 any3\nbranch2 any1 any2 any3\nnothing any1 any2 any3\n"
    out = records(lithier("predict", model, "--precision", 0.95, "--format", "jsonl", input=asked))
    assert [(row["label"], row["flag"]) for row in out] == [("12", None), ("2", "ancestor"), (None, "review")]
    assert out[1]["guess"] in ("21", "22") and out[1]["probability"] > 0.9
    test = write("test.csv", "text,label\nleaf11,11\nleaf11,12\nleaf11,21\nleaf11,19\n")
    levels = json.loads(lithier("evaluate", model, test, "--json").stdout)["accuracy_by_level"]
    assert [each["accuracy"] for each in levels] == [3 / 4, 1 / 4]


def test_harder_texts_are_remarked_on(lithier, train):
    model = train(coded_texts(600, 0), "--cv", 2).model
    assert "differ from those of training" in lithier("predict", model, input="nothing any1\n" * 300).stderr
    assert "differ" not in lithier("predict", model, input=coded_texts(300, 1)).stderr


def test_a_precision_without_calibration_or_out_of_reach_gets_the_remedy(lithier, train):
    for flags, message in ([], "--cv 5"), (["--cv", 2], "Ask for less"):
        result = lithier("predict", train(coded_texts(60, 0), *flags).model, "--precision", 0.999, input="a")
        assert result.exit_code == 1 and message in result.stderr and not result.stdout


def test_a_row_under_the_threshold_shows_its_guess(lithier, train):
    model = train(coded_texts(60, 0), "--keep-rare-terms").model
    [row] = rows(lithier("predict", model, "--threshold", 0.99, input="branch2").stdout)
    assert (row["label"], row["flag"], row["guess"][0]) == ("", "abstained", "2")


def test_a_kept_column_never_shares_its_name(lithier, train, write):
    new = write("new.csv", "text,label_2,input_label_2\nleaf11,a,b\n")
    flags = "--top-k", 2, "--keep", "label_2", "--keep", "input_label_2"
    header = lithier("predict", train(coded_texts(60, 0)).model, new, *flags).stdout.splitlines()[0]
    assert header == "input_input_label_2,input_label_2,label,score,flag,label_2,score_2,lithier:label"


def test_a_wrong_label_is_the_first_suspect_with_its_row_and_file(train, write, tmp_path):
    first = "text,label\n" + "".join(f"leaf{code} any{i},{code}\n" for i in range(9) for code in CODES)
    second = write(
        "second.csv", "label,text\n,no label\n11,leaf11\n22,=leaf12 any1\nlone,zebra leaf21 giraffe\n"
    )
    train(first, second, "--cv", 3, "--suspects", tmp_path / "suspects.csv")
    row, *others = rows((tmp_path / "suspects.csv").read_text())
    assert "lone" not in [other["label"] for other in others]  # its only example cannot be checked
    assert [row[key] for key in ("row", "label", "suggested", "text")] == ["3", "22", "12", "'=leaf12 any1"]
    assert row["file"] == str(second)
    assert "Add --cv" in train(first, "--suspects", tmp_path / "s.csv", fails=True).stderr


def test_every_column_counts_and_is_remembered(lithier, train, write):
    lines = ["refund,hello,mail,a", "hello,refund,mail,b", "hello,hello,phone,c", "hello,hello,mail,d"] * 5
    flags = "--text", "subject", "--text", "body", "--category", "channel"
    model = train("\n".join(["subject,body,channel,label", *lines]), *flags).model
    new = write("new.csv", "channel,Body,subject\nmail,hello,refund\nmail,refund,hello\nPHONE,hello,hello\n")
    out = records(lithier("predict", model, new, "--format", "jsonl", "--explain"))
    assert [row["label"] for row in out] == ["a", "b", "c"] and out[2]["terms"][0]["term"] == "channel=phone"
    assert "reads 2 such column(s)" in lithier("predict", model, new, "--text", "body").stderr
    assert "no column 'body'" in lithier("predict", model, write("less.csv", "subject,channel\na,b\n")).stderr


def test_a_code_with_a_title_and_no_example_is_predicted(lithier, train, write):
    tree = write(
        "tree.csv", "code,parent,title\n1,,Farming\n11,1,\n12,1,\n13,1,Bee keeping\n2,,\n21,2,\n22,2,\n"
    )
    model = train(coded_texts(80, 0), "--taxonomy", tree, "--cv", 2).model
    assert rows(lithier("predict", model, input="bee keeping").stdout)[0]["label"] == "13"
    assert json.loads(lithier("inspect", model, "--json").stdout)["classes"] == ["11", "12", "13", "21", "22"]


@pytest.mark.parametrize(
    ("tree", "message"),
    [
        ("11,1\n1,2\n2,1\n", "line 3: the code '1' is its own ancestor (1 → 2 → 1)"),
        ("1,\n11,1\n21,2\n", "line 4: the parent '2' is not a code"),
        ("1,\n2,\n11,1\n11,2\n", "line 5: the code '11' already has the parent '1'"),
    ],
)
def test_a_fault_in_a_taxonomy_gets_its_line(train, write, tree, message):
    path = write("tree.csv", "code,parent\n" + tree)
    assert message in train(coded_texts(20, 0), "--taxonomy", path, fails=True).stderr


SETS = [("water",), ("roads",), ("water", "roads"), ("tax",), ("tax", "water")] * 6


@pytest.mark.parametrize(
    ("name", "content", "flags"),
    [
        (
            "a.csv",
            "text,label\n" + "".join(f"{' '.join(s)},{'|'.join(s)}\n" for s in SETS),
            ["--label-separator", "|"],
        ),
        ("a.jsonl", "".join(json.dumps({"text": " ".join(s), "label": s}) + "\n" for s in SETS), []),
        ("a.txt", "".join(" ".join([*(f"__label__{each}" for each in s), *s]) + "\n" for s in SETS), []),
    ],
    ids=["separator", "list", "fasttext"],
)
def test_several_labels_in_each_format(lithier, train, tmp_path, name, content, flags):
    model = train(content, *flags, name=name).model
    out = records(lithier("predict", model, "--format", "jsonl", input="water roads\ntax\n"))
    assert [sorted(row["labels"]) for row in out] == [["roads", "water"], ["tax"]]
    assert json.loads(lithier("evaluate", model, tmp_path / name, "--json").stdout)["micro_f1"] == 1


def test_the_scores_of_label_sets_worked_by_hand(lithier, train, write):
    model = train(
        "text,label\n" + "".join(f"{' '.join(s)},{'|'.join(s)}\n" for s in SETS), "--label-separator", "|"
    )
    test = write("test.csv", "text,label\nwater roads,water|roads\ntax,tax|new\nroads,water\n")
    scores = json.loads(lithier("evaluate", model.model, test, "--json").stdout)
    assert [
        scores[key] for key in ("accuracy", "micro_f1", "macro_f1", "precision_at_1", "precision_at_3")
    ] == (pytest.approx([1 / 3, 2 * 3 / 9, (2 / 3 + 2 / 3 + 1 + 0) / 4, 2 / 3, 4 / 9]))
    assert "micro f1" in lithier("evaluate", model.model, test).stdout


def test_a_pipe_is_answered_before_its_next_line_is_sent(train):
    command = [
        sys.executable,
        "-m",
        "lithier",
        "predict",
        train(coded_texts(80, 0)).model,
        "--format",
        "jsonl",
    ]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with ThreadPoolExecutor(1) as waiter, subprocess.Popen(command, **pipes) as process:
        for code in CODES:
            print(f"leaf{code}", file=process.stdin, flush=True)
            answer = waiter.submit(process.stdout.readline)
            try:
                assert json.loads(answer.result(timeout=120))["label"] == code
            except TimeoutError:
                process.kill()
                raise


def test_a_word_of_a_million_letters_is_explained(lithier, train):
    model = train(coded_texts(80, 0)).model
    [row] = records(lithier("predict", model, "--explain", "--format", "jsonl", input="leaf11" + "x" * 10**6))
    assert row["terms"][0]["term"].startswith("leaf11x")
