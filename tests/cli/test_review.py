"""The coding loop through the command line: a book, a checked sample, and reviewed output."""

import csv
import hashlib
import io
import json
from random import Random

import openpyxl
import pandas as pd
import pytest

from lithier import TextClassifier, __version__

BOOK = "code,title\n01,Farming\n011,Grain\n012,=Fruit\n02,Forestry\n021,Felling\n022,Planting\n"
CODES = ("011", "012", "021", "022")
MARK = "lithier:isco"
TITLES = dict(line.split(",") for line in BOOK.splitlines())


def jobs(n_rows, seed, unknown=0.0):
    """Half of the texts tell their code, a quarter its parent, and a quarter nothing. Some have no code."""
    random, rows = Random(seed), []
    for _ in range(n_rows):
        code = random.choice(CODES)
        clue = random.choice([f"leaf{code}x", f"leaf{code}x", f"branch{code[:2]}x", "nothing"])
        words = " ".join("".join(random.choices("bcdfghk", k=2)) for _ in range(3))
        rows.append((f"{clue} {words}", "none" if random.random() < unknown else code))
    return rows


def table(rows, header="job,isco"):
    return "\n".join([header, *map(",".join, rows)]) + "\n"


def records(text):
    return list(csv.DictReader(io.StringIO(text)))


@pytest.fixture
def coded(cli, write):
    """A model of first.csv and the book, and the true codes of work.csv."""
    write("book.csv", BOOK)
    write("first.csv", table(jobs(1200, 0)))
    work = jobs(600, 1)
    write("work.csv", table([(str(number), text) for number, (text, _) in enumerate(work)], "id,job"))
    cli("train first.csv --taxonomy book.csv --cv 3 --model m")
    return [code for _, code in work]


def described(cli, model):
    return json.loads(cli(f"inspect {model} --json").stdout)


def test_a_book_alone_trains_and_says_which_columns_it_took(cli, write):
    write(
        "book.csv",
        "Nr,Occupation code,Name,Examples\n1,01,Farming,\n2,011,Grain,wheat; rye\n3,012,Fruit,apples\n",
    )
    said = cli("train --taxonomy book.csv --model m").stdout
    assert "code 'Occupation code'; title 'Name'; examples 'Examples'. Parents follow from the codes." in said
    assert "Trained on 5 texts of the book in 2 classes" in said
    write("new.txt", "rye\napples\n")
    out = records(cli("predict m new.txt --top-k 2").stdout)
    assert [(row["label"], row["title"], row["title_2"]) for row in out] == [
        ("011", "Grain", "Fruit"),
        ("012", "Fruit", "Grain"),
    ]
    assert "calibrate" in cli("train --taxonomy book.csv --model m --cv 2", fails=True).stderr
    assert "Give a FILE" in cli("train --model m", fails=True).stderr


def test_a_flag_names_an_ambiguous_column_of_the_book(cli, write):
    write("book.csv", "code,Title EN,Title FR\n1,bread,pain\n2,milk,lait\n")
    assert (
        "--taxonomy-column 'title=Title FR'" in cli("train --taxonomy book.csv --model m", fails=True).stderr
    )
    write("book.csv", "code,title_en,title_fr\n1,bread,pain\n2,milk,lait\n")
    cli("train --taxonomy book.csv --taxonomy-column title=title_fr --model m")
    assert described(cli, "m")["titles"] == {"1": "pain", "2": "lait"}


def test_one_coded_row_with_a_vague_label_leaves_the_books_classes(cli, write):
    write("book.csv", BOOK)
    write("few.csv", "job,isco\nwheat grower,11\nrye grower,11\n")
    assert "'11' is read as the code '011'" in cli("train few.csv --taxonomy book.csv --model m").stderr
    assert described(cli, "m")["classes"] == list(CODES)
    write("few.csv", "job,isco\nwheat,011\napples,012\nwoods,02\n")
    cli("train few.csv --label isco --taxonomy book.csv --model m")
    assert set(described(cli, "m")["classes"]) == {*CODES, "02"}


@pytest.mark.parametrize(
    ("name", "said", "n_classes"),
    [("isco08", "10 at the top and 436 leaves", 436), ("naics2022", "20 at the top and 1,012 leaves", 1012)],
)
def test_the_published_books_train_as_they_are(cli, real_data, name, said, n_classes):
    assert said in cli(f"train --taxonomy {real_data(f'code_books/{name}.xlsx')} --model m").stdout
    assert len(described(cli, "m")["classes"]) == n_classes


def test_a_sample_is_random_rows_with_an_empty_label(cli, write, tmp_path):
    write("work.csv", "id;job;Label\n" + "".join(f"{i:03};text {i};old\n" for i in range(200)))
    small, large = (cli(f"sample work.csv --rows {n} --out -").stdout.splitlines() for n in (20, 50))
    assert small[0] == "id;job;input_Label;label" and len(set(large)) == 51 and large[:21] == small
    assert all(line == f"{line[:3]};text {int(line[:3])};old;" for line in large[1:])
    assert large[1:] != sorted(large[1:])
    assert cli("sample work.csv --rows 20 --seed 1 --out -").stdout.splitlines() != small
    assert "only 200 rows" in cli("sample work.csv --rows 999 --out s.xlsx").stderr
    assert "may hold someone's work" in cli("sample work.csv --rows 9 --out s.xlsx", fails=True).stderr
    last = list(openpyxl.load_workbook(tmp_path / "s.xlsx").active.iter_rows())[200]
    assert (len(last[0].value), last[3].value, last[3].number_format) == (3, None, "@")


def test_a_sample_of_coded_output_hides_the_models_answers(cli, coded):
    cli("predict m work.csv --precision 0.9 --out coded.xlsx")
    assert cli("sample coded.xlsx --rows 5 --out -").stdout.startswith("id,job,label\n")
    cli("predict m work.csv --out bare.csv")
    assert "without its texts" in cli("sample bare.csv --rows 5 --out -", fails=True).stderr
    assert "--keep" in cli("train bare.csv --model m2", fails=True).stderr


def test_a_checked_sample_keeps_the_precision_where_the_cross_validation_does_not(cli, write, coded):
    write("checked.csv", table(jobs(1000, 2, unknown=0.08), "job,label"))
    write("test.csv", table(jobs(3000, 3, unknown=0.08)))

    def precisions(model):
        scores = json.loads(cli(f"evaluate {model} test.csv --json").stdout)
        return {row["asked"]: row["precision"] for row in scores["asked_precisions"]}

    assert precisions("m")[0.95] < 0.93
    report = json.loads(cli("calibrate m checked.csv --out c --json").stdout)
    assert 0.95 not in precisions("c") and precisions("c")[0.8] > 0.8
    assert report["precisions"][0]["coverage"] > 0.4 and 60 < report["unknown_labels"] < 100
    assert report["precisions"][3] == {
        "asked": 0.99,
        "coverage": 0,
        "by_ancestors": 0,
        "precision": None,
        "more_rows": None,
    }
    assert "would not help" in cli("predict c work.csv --precision 0.99", fails=True).stderr


def test_a_model_without_cv_is_calibrated_for_leaves_and_ancestors(cli, write, coded):
    cli("train first.csv --taxonomy book.csv --model m")
    write("small.csv", table(jobs(40, 2), "job,label"))
    assert "more rows would do" in cli("calibrate m small.csv --out c").stdout
    assert "more checked rows would show it" in cli("predict c work.csv --precision 0.95", fails=True).stderr
    write("checked.csv", table([(text, code.lstrip("0")) for text, code in jobs(900, 2)], "job,label"))
    cli("calibrate m checked.csv --out m")  # its codes have lost their zeros in a spreadsheet
    out = records(cli("predict m work.csv --precision 0.95").stdout)
    accepted = [code.startswith(row["label"]) for row, code in zip(out, coded, strict=True) if row["label"]]
    assert sum(accepted) > 0.95 * len(accepted) > 0.65 * len(out)
    assert {len(row["label"]) for row in out} == {0, 2, 3}
    for row in out:
        titles = [TITLES.get(row[key], "").replace("=", "'=") for key in ("label", "guess")]
        assert [row["title"], row["guess_title"]] == titles and row[MARK] == row["label"]


def test_a_sample_that_would_flatter_the_model_is_refused(cli, write, coded, tmp_path):
    def refusal(files):
        return cli(f"calibrate m {files} --out c", fails=True).stderr

    fresh = jobs(200, 2)
    write("trained.csv", table(jobs(1200, 0)[::7]))
    write("blanks.csv", table([*fresh, ("a hard one", "")]))
    write("a.csv", table(fresh[:100]))
    write("b.csv", table(fresh))
    cli("predict m work.csv --out coded.xlsx")
    assert "drawn from a training file" in refusal("trained.csv") + refusal("b.csv trained.csv")
    assert "1 row(s) have no label, from line 202" in refusal("blanks.csv")
    assert "would count twice" in refusal("a.csv b.csv")
    assert "a model's own answers" in refusal("coded.xlsx")
    assert "still the model's own" in refusal("coded.xlsx --label label")
    assert not (tmp_path / "c").exists()
    assert "not a lithier model" in cli("calibrate m b.csv --out a.csv", fails=True).stderr


def test_a_persons_label_comes_before_an_outdated_column_of_the_sample(cli, write, coded):
    rows = jobs(200, 2)
    write("checked.csv", table([(text, "022", code) for text, code in rows], "job,isco,label"))
    assert json.loads(cli("calibrate m checked.csv --out c --json").stdout)["accuracy"] > 0.55
    assert "Choose one with --label" in cli("train first.csv checked.csv --model m2", fails=True).stderr
    assert "1,400 texts" in cli("train first.csv checked.csv --label label --model m2").stdout
    write("checked.csv", table([(text, "", code) for text, code in rows], "job,isco,label"))
    for flags in "", "--label isco":
        write("plain.csv", table(rows, "job,label"))
        assert "1,400 texts" in cli(f"train first.csv plain.csv {flags} --model m2").stdout
    assert "1,400 texts" in cli("train first.csv checked.csv --model m2").stdout
    assert "No file has" in cli("train checked.csv plain.csv --label typo --model m2", fails=True).stderr


def reviewed(cli, coded, tmp_path):
    """A person has coded the rows under review, refined one ancestor and mended one accepted row."""
    cli("predict m work.csv --precision 0.95 --top-k 2 --out coded.xlsx")
    frame = pd.read_excel(tmp_path / "coded.xlsx", dtype=str)
    by_people = frame.index[frame.flag == "review"].append(frame.index[frame.flag == "ancestor"][:1])
    frame.loc[by_people, "label"] = pd.Series(coded)[by_people]
    mended = frame.index[frame.label.eq("011") & frame.flag.isna()][0]
    frame.loc[mended, "label"] = "012"
    return frame, len(by_people) + 1, int(frame.flag.isna().sum()) - 1


def as_numbers(frame):
    return frame.assign(label=frame.label.astype(int), **{MARK: frame[MARK].astype(float)})


SAVES = {
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "csv": lambda frame, path: frame.to_csv(path, index=False, sep=";", encoding="utf-16"),
    "numbers.csv": lambda frame, path: as_numbers(frame).to_csv(path, index=False),
    "capitals.csv": lambda frame, path: frame.rename(columns=str.title).to_csv(path, index=False),
    "renamed.csv": lambda frame, path: frame.rename(columns={"label": "final", MARK: "assigned"}).to_csv(
        path, index=False
    ),
    "bare.csv": lambda frame, path: frame[[MARK, "label", "job", "guess"]].to_csv(path, index=False),
}


@pytest.mark.parametrize("tree", ["--taxonomy book.csv", "--levels 2", ""])
@pytest.mark.parametrize("kind", SAVES)
def test_only_peoples_labels_are_truth_and_no_assigned_ancestor_is_a_class(cli, coded, tmp_path, kind, tree):
    frame, n_people, n_assigned = reviewed(cli, coded, tmp_path)
    SAVES[kind](frame, tmp_path / f"back.{kind}")
    said = cli(f"train first.csv back.{kind} {tree} --model m2").stdout
    assert f"People labelled {1200 + n_people:,} of the rows. The other {n_assigned} " in said
    assert described(cli, "m2")["classes"] == list(CODES)


def test_output_without_its_mark_is_the_models_wherever_it_may_be(cli, coded, tmp_path):
    frame, n_people, n_assigned = reviewed(cli, coded, tmp_path)
    frame["flag"] = frame.flag.mask(frame.flag.eq("review") & (frame.index % 2 == 0), "no_known_word")
    frame.drop(columns=[MARK, "score"]).to_csv(tmp_path / "back.csv", index=False)
    assert f"People labelled {n_people - 1} of the rows. The other {n_assigned + 1} " in (
        cli("train back.csv --predicted --model m2").stdout
    )
    assert "give --predicted" in cli("train back.csv --model m2", fails=True).stderr
    assert described(cli, "m2")["classes"] == list(CODES)


def test_the_models_own_labels_do_not_flatter_the_cross_validation(cli, write, tmp_path):
    random = Random(0)
    noise = [("".join(random.choices("bcdfghk", k=9)), random.choice("ab")) for _ in range(200)]
    easy = [(f"leaf{code} {text}", code) for text, code in noise * 4]
    write("first.csv", table(noise, "text,label"))
    write("back.csv", table([(*row, "1", "", row[1]) for row in easy], "text,label,score,flag,assigned"))
    said = cli("train back.csv first.csv --cv 5 --model m --suspects s.csv").stdout
    assert "People labelled 200" in said
    suspects = records((tmp_path / "s.csv").read_text())
    assert {row["file"] for row in suspects} <= {"first.csv"}
    assert all(noise[int(row["row"]) - 1][0] == row["text"] for row in suspects)
    assert "rows that people labelled" in cli("train back.csv --cv 5 --model m", fails=True).stderr
    write("study.yaml", "dataset: {path: back.csv}\nclassifier: svm\n")
    assert "only labels that a model assigned" in cli("run study.yaml --out r", fails=True).stderr


def test_a_jobs_title_is_not_confused_with_the_codes(cli, write):
    write("book.csv", BOOK)
    write("first.csv", table(jobs(100, 0), "title,isco"))
    cli("train first.csv --taxonomy book.csv --model m")
    write("work.csv", table([row[:1] for row in jobs(50, 1)], "title"))
    assert cli("predict m work.csv --keep title").stdout.startswith("input_title,label,title,")
    cli("predict m work.csv --out coded.xlsx")
    for files in "coded.xlsx", "first.csv coded.xlsx", "coded.xlsx first.csv --text title":
        cli(f"train {files} --model m2")
        write("new.txt", "leaf011x\nleaf022x\n")
        assert [row["label"] for row in records(cli("predict m2 new.txt").stdout)] == ["011", "022"]


def test_reviewed_sets_of_labels_go_back_in(cli, write):
    write("first.csv", table([("red ball", "red;round"), ("red box", "red"), ("blue ball", "round")] * 5))
    cli("train first.csv --label isco --label-separator ; --model m")
    lines = cli("predict m first.csv --keep job").stdout.splitlines()
    lines[2] = lines[2].replace(",red,red", ",red;square,red")
    write("back.csv", "\n".join(lines))
    assert "People labelled 1 of" in cli("train back.csv --model m2").stdout
    write("mistaken.csv", "\n".join(lines).replace("red box,red,", "red box,blue,"))
    assert "Make the changes there" in cli("train mistaken.csv --model m3", fails=True).stderr
    assert described(cli, "m2")["classes"] == ["red", "round", "square"]


def test_a_workbook_has_the_texts_and_keeps_codes_as_text(cli, write, coded, tmp_path):
    write("new.csv", "id,job\n007,leaf012x\x0b\n8,=nothing\n")
    cli("predict m new.csv --precision 0.95 --out coded.xlsx")
    header, sure, unsure = openpyxl.load_workbook(tmp_path / "coded.xlsx").active.iter_rows()
    assert [cell.value for cell in header][:7] == [
        "id",
        "job",
        "label",
        "title",
        "guess",
        "guess_title",
        "score",
    ]
    assert [cell.value for cell in sure][:4] == ["007", "leaf012x_x000B_", "012", "=Fruit"]
    assert {cell.data_type for cell in (*sure[:4], unsure[1])} == {"s"} and sure[6].data_type == "n"
    assert (unsure[2].value, unsure[2].number_format) == (None, "@")


def test_evaluate_gives_the_accepted_rows_by_class_the_worst_first(cli, write, coded):
    truths = {
        "leaf011x": ["011"] * 3 + ["012"],
        "leaf021x": ["021", "022"],
        "leaf022x": ["022"],
        "nothing": ["011"],
    }
    write("test.csv", table([(text, code) for text, codes in truths.items() for code in codes]))
    scores = json.loads(cli("evaluate m test.csv --json").stdout)
    assert scores["accepted_at"] == 0.95
    assert [list(row.values()) for row in scores["accepted_by_class"]] == [
        ["021", 2, 1 / 2, "Felling"],
        ["011", 4, 3 / 4, "Grain"],
        ["022", 1, 1, "Planting"],
    ]
    assert (
        "Accepted rows by class at 0.85, the worst first"
        in cli("evaluate m test.csv --precision 0.85").stdout
    )


def test_inspect_shows_the_files_of_training_and_calibration(cli, write, coded, tmp_path):
    def file(name, n_rows):
        return {
            "name": name,
            "sha256": hashlib.sha256((tmp_path / name).read_bytes()).hexdigest(),
            "rows": n_rows,
        }

    assert "on no checked sample" in cli("inspect m").stdout
    cli(f"calibrate m {write('checked.csv', table(jobs(100, 2)))} --out c")
    model, common = described(cli, "c"), {"version": __version__}
    assert model["trained_on"] == common | {
        "rows": 1200,
        "rows_by_people": 1200,
        "files": [file("first.csv", 1200)],
        "book": file("book.csv", 4),
    }
    assert model["calibrated_on"]["files"] == [file("checked.csv", 100)]
    assert f"checked.csv: 100 rows, SHA-256 {file('checked.csv', 100)['sha256']}" in cli("inspect c").stdout
    assert str(tmp_path).encode() not in (tmp_path / "c").read_bytes()


@pytest.mark.parametrize("header", ["job,isco", "job,label"])
def test_compare_takes_two_outputs_of_predict(cli, write, coded, header):
    write("test.csv", table(jobs(400, 5), header))
    cli("train --taxonomy book.csv --text job --model weak")
    truth = header.split(",")[1]
    for model, out in ("m", "a.csv"), ("weak", "b.xlsx"):
        cli(f"predict {model} test.csv --keep {truth} --out {out}")
    found = json.loads(cli(f"compare a.csv b.xlsx --truth {truth} --json").stdout)
    accuracies = [json.loads(cli(f"evaluate {m} test.csv --json").stdout)["accuracy"] for m in ("m", "weak")]
    assert [found["a"], found["b"]] == pytest.approx(accuracies) and found["low"] > 0
    assert "--truth" in cli("compare a.csv b.xlsx", fails=True).stderr
    assert "own answers" in cli("compare a.csv b.xlsx --truth lithier:isco", fails=True).stderr


def test_compare_takes_the_guess_of_a_row_that_was_not_accepted(cli, write, coded):
    write("test.csv", table(jobs(200, 5)))
    cli("predict m test.csv --keep isco --out a.csv")
    cli("predict m test.csv --keep isco --precision 0.95 --out b.csv")
    assert json.loads(cli("compare a.csv b.csv --truth isco --json").stdout)["effect"] == 0


def test_renamed_or_copied_answers_are_no_checked_sample(cli, coded, tmp_path):
    frame = reviewed(cli, coded, tmp_path)[0]
    frame.rename(columns={"label": "isco"}).to_csv(tmp_path / "renamed.csv", index=False)
    frame.assign(isco=frame[MARK].fillna(frame.label)).to_csv(tmp_path / "copied.csv", index=False)
    for arguments in "renamed.csv", "renamed.csv --label isco", "copied.csv":
        cli(f"calibrate m {arguments} --out c", fails=True)
    frame.assign(final=frame.label).to_csv(tmp_path / "added.csv", index=False)
    assert "have the model's own label" in cli("train added.csv --label final --predicted --model m2").stdout
    frame.insert(0, "isco", ["021", "022"] * 300)
    frame.to_csv(tmp_path / "kept.csv", index=False)
    assert "People labelled 1,800 of" in cli("train first.csv kept.csv --model m2").stdout
    assert "own label" in cli("train first.csv kept.csv --label label --model m2").stdout
    frame.rename(columns={MARK: "assigned"}).to_csv(tmp_path / "earlier.csv", index=False)
    assert "Choose one with --label" in cli("train first.csv earlier.csv --model m2", fails=True).stderr
    assert "give --label label" in cli("train earlier.csv --label isco --model m2").stderr


def test_a_users_own_columns_of_these_names_are_not_a_models(cli, write, coded):
    rows = [(text, "3", "urgent", "ann", code) for text, code in jobs(100, 2)]
    write("tickets.csv", table([*rows, ("leaf011x", "3", "", "011", "011")], "job,score,flag,assigned,label"))
    assert "--not-predicted" in cli("evaluate m tickets.csv", fails=True).stderr
    cli("evaluate m tickets.csv --not-predicted")
    cli("calibrate m tickets.csv --not-predicted --out c")
    write(
        "agents.csv",
        table([(*row, "ann", "ann", "7", "") for row in jobs(99, 2)], "job,category,Assigned,By,Score,Flag"),
    )
    assert "4 classes ('category')" in cli("train agents.csv --cv 2 --model m2").stdout


def test_a_review_that_changed_most_rows_is_known_all_the_same(cli, write):
    rows = [(f"a{n}", "11", "ancestor", "1") for n in range(30)] + [("b", "12", "", "12")]
    write("back.csv", table(rows, "text,code,flag,assigned"))
    assert "People labelled 30 of" in cli("train back.csv --model m").stdout


def test_untouched_sets_with_any_separator_are_overwritten(cli, write):
    write("first.csv", table([("red ball", "red|round"), ("red box", "red"), ("blue ball", "round")] * 5))
    cli("train first.csv --label isco --label-separator | --model m")
    for _ in range(2):
        cli("predict m first.csv --out out.xlsx")
    assert "--label-separator '|'" in cli("train out.xlsx --model m2", fails=True).stderr
    assert "People labelled 0 of" in cli("train out.xlsx --label-separator | --model m2").stdout
    assert described(cli, "m2")["classes"] == ["red", "round"]


def test_a_change_from_one_code_to_another_of_the_same_value_is_seen(cli, write):
    rows = [("a", "2.1", "2.1"), ("b", "2.10", "2.10"), ("c", "2.10", "2.1"), ("d", "3", "3.0")]
    write("back.csv", table(rows, "text,label,lithier:label"))
    assert "People labelled 1 of" in cli("train back.csv --model m").stdout


def test_a_retired_code_goes_under_the_codes_that_it_starts_with(cli, write, tmp_path):
    write("book.csv", "code,title\n11,Farms\n111,Crops\n31-33,Making\n331,Metal\n331110,Steel\n")
    write("few.csv", "text,label\ncars,336111\niron,331111\nrye,111\nodd,none\n")
    assert "'331111', '336111'" in cli("train few.csv --taxonomy book.csv --levels 2,3 --model m").stderr
    tree = TextClassifier.load(tmp_path / "m").model_.taxonomy
    assert list(map(tree.lineage, ["336111", "331111", "none"])) == [
        ["336111", "31-33"],
        ["331111", "331", "31-33"],
        ["none"],
    ]


def test_texts_are_told_from_labels_of_the_same_length_by_their_variety(cli, write):
    rows = [(f"category number {code}", text[-20:]) for text, code in jobs(60, 0)]
    write("shop.csv", table(rows, "kategoria,produkt"))
    assert "('produkt') in 4 classes ('kategoria')" in cli("train shop.csv --model m").stdout
