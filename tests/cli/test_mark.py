"""The output of `predict` is known by its mark alone, and a reviewer's slips do not become classes."""

import json
import shutil
import subprocess
from pathlib import Path
from random import Random

import openpyxl
import pandas as pd
import pytest

from lithier import LithierError, TextClassifier

STORED = Path(__file__).parents[1] / "stored"
CODES = {"industry": ("01", "02", "03"), "occupation": ("1.10", "2.20", "3.30"), "size": ("small", "large")}
BOOK = "code,title\n340,Hand\n350,Foot\n360,Head\n"


def people(n_rows, seed):
    """Rows whose text tells each of their three codes."""
    random = Random(seed)
    rows = []
    for number in range(n_rows):
        picks = {column: random.randrange(len(codes)) for column, codes in CODES.items()}
        text = " ".join(f"{column}{'xyz'[pick]}" for column, pick in picks.items())
        codes = {column: CODES[column][pick] for column, pick in picks.items()}
        rows.append({"id": f"{number:03}", "answer": text, **codes})
    return pd.DataFrame(rows)


def trained(cli, model="new"):
    return json.loads(cli(f"inspect {model} --json").stdout)


def counts(cli, model="new"):
    provenance = trained(cli, model)["trained_on"]
    return provenance["rows"], provenance["rows_by_people"]


def read(name):
    return pd.read_csv(name, dtype=str, keep_default_na=False)


@pytest.fixture
def models(cli):
    people(90, 0).to_csv("coded.csv", index=False)
    people(30, 1)[["id", "answer"]].to_csv("work.csv", index=False)
    for column in CODES:
        cli(f"train coded.csv --text answer --label {column} --model {column}")


def through_libreoffice(name, suffix):
    program = shutil.which("soffice") or pytest.skip("needs LibreOffice")
    profile = f"-env:UserInstallation={Path('profile').absolute().as_uri()}"
    command = [program, profile, "--headless", "--convert-to", suffix, "--outdir", "saved", name]
    subprocess.run(command, check=True, capture_output=True, timeout=120)
    return f"saved/{Path(name).stem}.{suffix}"


@pytest.mark.parametrize("saved_as", [None, "xlsx", "csv"])
def test_three_models_fill_one_sheet_and_each_retrains_on_its_own_column(cli, models, saved_as):
    people(30, 1)[["id", "answer"]].assign(note="seen", size="").to_excel("0.xlsx", index=False)
    for turn, (column, prefix) in enumerate(zip(CODES, ["", "--prefix job_", "--prefix s_"], strict=True)):
        cli(f"predict {column} {turn}.xlsx --keep-all {prefix} --out {turn + 1}.xlsx")
    book = openpyxl.load_workbook("3.xlsx")
    header, *rows = book.active.iter_rows()
    names = [cell.value for cell in header]
    assert names == [
        *("id", "answer", "note", "size"),
        *("label", "score", "flag", "lithier:industry"),
        *("job_label", "job_score", "job_flag", "job_lithier:occupation"),
        *("s_label", "s_score", "s_flag", "s_lithier:size"),
    ]
    changes = {"industry": ("label", 2), "occupation": ("job_label", 5), "size": ("s_label", 9)}
    for column, (name, n_rows) in changes.items():
        for row in rows[:n_rows]:
            cell = row[names.index(name)]
            cell.value = next(code for code in CODES[column] if code != cell.value)
    book.save("3.xlsx")
    sheet = through_libreoffice("3.xlsx", saved_as) if saved_as else "3.xlsx"

    for column, (_, n_rows) in changes.items():
        cli(f"train {sheet} --text answer --label {column} --model new")
        assert counts(cli) == (30, n_rows) and set(trained(cli)["classes"]) == set(CODES[column])
        cli(f"train coded.csv {sheet} --text answer --label {column} --model new")
        assert counts(cli) == (120, 90 + n_rows)
        assert cli("predict new work.csv").stdout.startswith(f"id,label,score,flag,lithier:{column}\n")
    assert "'industry', 'occupation', 'size'" in cli(f"train {sheet} --model new", fails=True).stderr
    assert cli(f"sample {sheet} --rows 2 --out -").stdout.startswith("id,answer,note,size,label\n")


def test_a_second_mark_with_the_same_prefix_is_refused(cli, models):
    cli("predict industry work.csv --keep-all --prefix a_ --out one.csv")
    for flags in "--keep-all", "--keep a_lithier:industry":
        assert "--prefix" in cli(f"predict size one.csv {flags} --prefix A_ --out two.csv", fails=True).stderr
    assert not Path("two.csv").exists()
    cli("predict size one.csv --keep answer --prefix a_ --out two.csv")
    read("one.csv").assign(**{"a_lithier:size": "small"}).to_csv("pasted.csv", index=False)
    assert "--prefix" in cli("train pasted.csv --label size --model new", fails=True).stderr
    assert "read back" in cli("predict size work.csv --prefix input_", fails=True).stderr


def test_a_malformed_line_is_flagged_under_the_prefix(lithier, models):
    result = lithier(
        "predict", "size", "--prefix", "s_", "--format", "jsonl", input='{"answer": "a"}\n{"ans\n'
    )
    record = json.loads(result.stdout.splitlines()[1])
    assert record["s_flag"] == "error" and "line 2" in record["s_error"]


def test_output_for_one_column_is_never_taken_for_another(cli, models):
    cli("predict industry work.csv --out out.xlsx")
    read("coded.csv")[["answer", "occupation"]].to_csv("jobs.csv", index=False)
    for line in (
        "train out.xlsx --label occupation --model new",
        "train coded.csv out.xlsx --text answer --label occupation --model new",
        "train jobs.csv out.xlsx --model new",
        "train jobs.csv out.xlsx --label label --model new",
        "evaluate occupation out.xlsx --label label",
    ):
        assert "answers for 'industry', which are no labels for 'occupation'" in cli(line, fails=True).stderr
    assert "'industry' in out.xlsx" in cli("train out.xlsx jobs.csv --model new", fails=True).stderr
    assert not Path("new").exists()


def test_retraining_keeps_the_column_and_a_mark_for_label_fits_any(cli, write, models):
    def mark():
        return cli("predict new work.csv --text answer").stdout.split("\n")[0].split(",")[-1]

    cli("predict size work.csv --out out.xlsx")
    cli("train out.xlsx --model new")
    assert mark() == "lithier:size"
    write("book.csv", BOOK)
    cli("train --taxonomy book.csv --label injury --model new")
    assert mark() == "lithier:injury"
    TextClassifier().fit(read("coded.csv")[["answer"]], read("coded.csv")["size"]).save("new")
    assert mark() == "lithier:label"
    cli("predict new work.csv --out any.xlsx")
    cli("train any.xlsx coded.csv --text answer --label size --model new")
    assert mark() == "lithier:size" and counts(cli) == (120, 90)


def test_compare_finds_each_models_answers_in_one_sheet(cli, models):
    cli("predict industry coded.csv --keep-all --out one.csv")
    cli("predict size one.csv --keep-all --prefix s_ --out two.csv")
    for column in "industry", "size":
        assert json.loads(cli(f"compare two.csv two.csv --truth {column} --json").stdout)["a"] == 1


def tickets(**columns):
    frame = people(120, 0)
    return pd.DataFrame({"text": frame["answer"], "label": frame["size"], **columns})


def test_a_help_desks_own_column_named_assigned_is_no_mark(cli):
    frame = tickets()
    frame["assigned"] = frame["label"].where(frame.index >= 10, "triage")
    frame.to_csv("desk.csv", index=False)
    cli("train desk.csv --cv 3 --model new")
    assert counts(cli) == (120, 120)
    cli("train desk.csv --predicted --model new")
    assert counts(cli) == (120, 10)
    frame.assign(score=3).to_csv("desk.csv", index=False)
    cli("train desk.csv --not-predicted --cv 3 --model new")
    assert counts(cli) == (120, 120)


def test_columns_that_may_be_the_users_or_an_early_outputs_need_a_flag(cli, write):
    tickets(score=0.67, flag="").to_csv("own.csv", index=False)
    for line in "train own.csv --cv 3 --model new", "sample own.csv --rows 3 --out -", "init own.csv":
        refusal = cli(line, fails=True).stderr
        assert "--predicted" in refusal and "--not-predicted" in refusal
    cli("train own.csv --not-predicted --cv 3 --model new")
    assert counts(cli) == (120, 120)
    assert len(cli("predict new own.csv").stdout.splitlines()) == 121
    cli("init own.csv --not-predicted")
    assert "predicted: false" in Path("own.yaml").read_text()
    cli("run own.yaml --until fetch")
    write("study.yaml", "dataset: {path: own.csv}\nclassifier: svm\n")
    assert "`predicted: false`" in cli("run study.yaml", fails=True).stderr
    tickets().to_csv("plain.csv", index=False)
    assert "Leave out --predicted" in cli("train plain.csv --predicted --model new", fails=True).stderr


@pytest.mark.parametrize("is_reversed", [False, True])
@pytest.mark.parametrize(
    ("name", "flag", "expected"),
    [("reviewed_v2.csv", "--predicted", (32, 6)), ("reviewed_v3.xlsx", "", (29, 11))],
)
def test_stored_reviewed_outputs_count_the_rows_that_they_did(cli, name, flag, expected, is_reversed):
    path = shutil.copy(STORED / name, name)
    if is_reversed:
        frame = read(name) if name.endswith("csv") else pd.read_excel(name, dtype=str)
        frame.iloc[:, ::-1].to_csv(path := "reversed.csv", index=False)
    if flag:
        assert f"give {flag}" in cli(f"train {path} --model new", fails=True).stderr
    assert "texts ('job')" in cli(f"train {path} {flag} --model new").stdout
    assert counts(cli) == expected and trained(cli)["classes"] == ["011", "012", "021", "022"]


@pytest.fixture
def output(cli, write):
    write("book.csv", BOOK)
    write("first.csv", "text,injury\n" + "cut hand,340\nsore foot,350\nold burn,999\n" * 3)
    write("work.txt", "hand\nfoot\nhead\n" * 3)
    cli("train first.csv --taxonomy book.csv --model m")
    cli("predict m work.txt --keep-all --out out.csv")
    return read("out.csv")


def test_a_changed_label_that_fits_no_code_is_refused_with_its_line(cli, output):
    output.loc[[0, 3, 4], "label"] = ["34O", "finger", "?"]
    output.loc[[5, 6, 7], "label"] = ["None", "999", "360.0"]
    output.to_csv("back.csv", index=False)
    line = "train first.csv back.csv --taxonomy book.csv --model new"
    assert "classes: '34O' (line 2), 'finger' (line 5), '?' (line 6). " in cli(line, fails=True).stderr
    assert not Path("new").exists()
    output.drop([0, 3, 4]).to_csv("back.csv", index=False)
    cli(line)
    assert trained(cli)["classes"] == ["340", "350", "360", "999", "none"]


def test_python_refuses_such_a_slip_too(write):
    model = TextClassifier(taxonomy=write("book.csv", BOOK))
    with pytest.raises(LithierError, match=r"'34O' \(row 1\)"):
        model.fit(["foot", "hand"], ["350", "34O"], assigned=["350", "360"])


@pytest.mark.parametrize("typed", ["roof, lift", "roof/lift", "lift roof", "roof + lift", "roof;lift"])
def test_known_labels_that_a_reviewer_joined_by_any_sign_are_several(cli, write, typed):
    write("first.csv", "text,label\n" + "leak,roof\nstuck,lift\nleak stuck,roof;lift\nodd,a/b\n" * 3)
    cli("train first.csv --label-separator ; --model m")
    cli("predict m first.csv --keep text --out out.csv")
    output = read("out.csv")
    output.loc[0, "labels"] = typed
    output.to_csv("back.csv", index=False)
    for arguments in "back.csv", "first.csv back.csv --label label --label-separator ;":
        cli(f"train {arguments} --model new")
        assert trained(cli)["classes"] == ["a/b", "lift", "roof"]


@pytest.mark.parametrize("sign", [";", "#"])
def test_joined_labels_need_a_separator_or_the_word_that_they_are_classes(cli, write, sign):
    rows = [f"leak {flat},roof\nstuck {flat},lift\nleak stuck {flat},roof{sign}lift\n" for flat in "abcd"]
    write("a.csv", "".join(["text,label\n", *rows]))
    refusal = cli("train a.csv --model new", fails=True).stderr
    assert f"--label-separator '{sign}'" in refusal and "--label-separator none" in refusal
    cli(f"train a.csv --label-separator {sign} --model new")
    assert trained(cli)["classes"] == ["lift", "roof"]
    cli("train a.csv --label-separator none --model new")
    assert trained(cli)["classes"] == ["lift", "roof", f"roof{sign}lift"]
    assert json.loads(cli("evaluate new a.csv --json").stdout)["accuracy"] == 1
    cli("init a.csv --label-separator none")
    cli("run a.yaml --until fetch")


def test_a_renamed_label_is_never_guessed_or_tied_to_another_models_mark(cli, models):
    cli("predict occupation work.csv --keep-all --prefix j_ --out one.csv")
    cli("predict industry one.csv --keep-all --prefix i_ --out two.csv")
    read("two.csv").rename(columns={"j_label": "final", "i_label": "industry"}).to_csv(
        "back.csv", index=False
    )
    for column in "industry", "final":
        cli(f"train back.csv --text answer --label {column} --model new")
        assert counts(cli) == (30, 0) and f"lithier:{column}" in cli("predict new work.csv").stdout
    assert (
        "without its column 'j_label'"
        in cli("train back.csv --label occupation --model new", fails=True).stderr
    )


def test_a_row_has_the_reviewers_change_or_else_its_earlier_code_or_else_the_answer(cli, models):
    read("work.csv").assign(size=["huge"] * 4 + [""] * 26).to_csv("sheet.csv", index=False)
    cli("predict size sheet.csv --keep-all --out out.csv")
    output = read("out.csv")
    output.loc[[3, 4], "label"] = "tiny"
    output.to_csv("back.csv", index=False)
    cli("train coded.csv back.csv --text answer --label size --model new")
    assert counts(cli) == (120, 95) and trained(cli)["classes"] == ["huge", "large", "small", "tiny"]
    cli("train back.csv --label label --text answer --model new")
    assert counts(cli) == (30, 2) and "huge" not in trained(cli)["classes"]
    assert "words_and_characters" in cli("init back.csv --label size --out -").stdout


def test_the_flags_do_not_overrule_a_mark_and_are_named_beside_another_file(cli, models):
    read("coded.csv")[["answer", "size"]].to_csv("sizes.csv", index=False)
    read("sizes.csv").rename(columns={"size": "label"}).assign(score=1, flag="").to_csv(
        "own.csv", index=False
    )
    cli("predict size work.csv --out out.xlsx")
    cli("train own.csv out.xlsx --not-predicted --model new")
    assert counts(cli) == (120, 90)
    assert "--predicted" in cli("train sizes.csv own.csv --label size --model new", fails=True).stderr


def test_a_code_with_a_point_is_not_taken_for_its_parts(cli, write):
    write("first.csv", "text,label\n" + "ant,1\nbee,2\ncat,1;1.2\ndog,2;2.1\n" * 3)
    cli("train first.csv --label-separator ; --model m")
    cli("predict m first.csv --keep text --out out.csv")
    read("out.csv").replace({"labels": {"2": "2;2.2"}}).to_csv("back.csv", index=False)
    cli("train back.csv --model new")
    assert trained(cli)["classes"] == ["1", "1.2", "2", "2.1", "2.2"]


def test_kept_codes_count_in_the_rows_without_an_answer_though_all_others_agree(cli, models):
    people(150, 2)[["answer", "size"]].to_csv("sheet.csv", index=False)
    cli("predict size sheet.csv --keep-all --out out.csv")
    output = read("out.csv")
    output.loc[:19, ["label", "lithier:size"]] = ""
    output.to_csv("back.csv", index=False)
    for flags in "", "--label size":
        cli(f"train back.csv {flags} --model new")
        assert counts(cli) == (150, 20)


def test_a_slip_in_the_kept_column_is_refused_too(cli, output):
    output.insert(0, "injury", ["34O", "350"] + [""] * 7)
    output.to_csv("back.csv", index=False)
    assert "'34O' (line 2). " in cli("train back.csv --taxonomy book.csv --model new", fails=True).stderr


def test_a_column_added_after_other_answers_with_the_same_labels_needs_a_flag(cli, models):
    cli("predict size work.csv --keep-all --out out.csv")
    read("out.csv").assign(need=["small", "large"] * 15, team=["x", "y"] * 15).to_csv("back.csv", index=False)
    assert "--not-predicted" in cli("train back.csv --label need --model new", fails=True).stderr
    for flags in "--label need --not-predicted", "--label team":
        cli(f"train back.csv --text answer {flags} --model new")
        assert counts(cli) == (30, 30)
