"""Labels and features as annotation tools, trackers, surveys and statistics packages export them."""

import csv
import io
import json

import numpy as np
import pandas as pd
import pytest

from lithier import LithierError
from lithier.errors import LithierWarning
from lithier.formats.corpus import read_texts
from lithier.formats.feature_table import read_features
from lithier.formats.source import Source
from lithier.formats.table import Layout

pytestmark = pytest.mark.filterwarnings("ignore::lithier.errors.LithierWarning")


def as_jsonl(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def as_csv(rows):
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue()


def saved(write, form, labels):
    """Write one text for each label, which may be an object."""
    records = [{"text": f"word{n}", "label": label} for n, label in enumerate(labels)]
    if form == "jsonl":
        return Source(write("a.jsonl", as_jsonl(records)))
    spell = json.dumps if form == "json in csv" else repr
    rows = [[f"word{n}", label if isinstance(label, str) else spell(label)] for n, label in enumerate(labels)]
    return Source(write("a.csv", as_csv([["text", "label"], *rows])))


FORMS = pytest.mark.parametrize("form", ["jsonl", "json in csv", "python in csv"])


@FORMS
def test_an_object_of_0_and_1_gives_its_keys_that_are_on(write, form):
    objects = [{"roof": 1.0, "lift": 0.0}, {"roof": True, "lift": True}, {"roof": 0, "lift": 0}]
    assert read_texts(saved(write, form, objects)).label_sets == [("roof",), ("roof", "lift"), ()]


@FORMS
def test_an_object_with_one_key_gives_its_value(write, form):
    data = read_texts(saved(write, form, ["bins", {"choices": ["roof", "lift"]}, {"name": "lift"}]))
    assert data.label_sets == [("bins",), ("roof", "lift"), ("lift",)]


@FORMS
@pytest.mark.parametrize(
    "other", [{"roof": 0.8, "lift": 0.2}, {"id": 4, "name": "lift"}, {"a": {"b": 1}}, [{"name": "lift"}]]
)
def test_any_other_object_is_refused_with_its_line(write, form, other):
    with pytest.raises(LithierError, match=r"line [23]: .* is no label"):
        read_texts(saved(write, form, ["bins", other]))


@FORMS
def test_the_column_shows_that_one_key_has_a_number_and_a_null_is_missing(write, form):
    data = read_texts(saved(write, form, [{"id": 0}, {"id": 1}, {"id": None}, {"id": 2}]))
    assert (data.labels, data.rows) == (["0", "1", "2"], [1, 2, 4])
    assert read_texts(saved(write, form, [{"a": 1, "b": 0}, {"a": None, "b": None}])).rows == [1]


def test_a_struct_in_parquet_is_such_an_object(write):
    frame = pd.DataFrame({"text": ["a", "b"], "label": [{"roof": 1, "lift": 0}, {"roof": 0, "lift": 1}]})
    assert read_texts(Source(write("a.parquet", frame.to_parquet()))).labels == ["roof", "lift"]


def test_prodigys_rejected_and_ignored_rows_are_left_out(lithier, write, tmp_path):
    answers = ["accept", "reject", "accept", "ignore"]
    records = [
        {"text": f"word{n}", "label": f"kind{n}", "answer": answer, "_input_hash": n, "_task_hash": -n}
        for n, answer in enumerate(answers)
    ]
    path = write("a.jsonl", as_jsonl(records))
    with pytest.warns(LithierWarning, match="2 row.* rejected or ignored"):
        data = read_texts(Source(path))
    assert (data.labels, data.rows) == (["kind0", "kind2"], [1, 3])
    assert not lithier("train", path, "--keep-rare-terms", "--model", tmp_path / "m").exit_code
    assert len(lithier("predict", tmp_path / "m", path).stdout.splitlines()) == 1 + 4

    lithier("predict", tmp_path / "m", path, "--keep-all", "--out", tmp_path / "out.jsonl")
    assert read_texts(Source(tmp_path / "out.jsonl"), Layout(label="input_label")).rows == [1, 3]

    for record in records:
        record["accept"] = [record.pop("label")]
    assert read_texts(Source(write("b.jsonl", as_jsonl(records)))).labels == ["kind0", "kind2"]


def test_a_column_named_answer_is_no_verdict_without_the_signature(write):
    records = [{"text": f"word{n}", "label": "ab"[n], "answer": "reject"} for n in range(2)]
    assert read_texts(Source(write("a.jsonl", as_jsonl(records)))).labels == ["a", "b"]


def test_the_columns_that_repeat_the_labels_name_are_several_labels(lithier, write, tmp_path):
    content = (
        "Summary,Labels,Sprint,Labels,Sprint\nit leaks,roof,S1,,S2\nall broke,roof,S1,lift,\nodd,,,bins,\n"
    )
    data = read_texts(Source(write("a.csv", content)), Layout(("Summary",)))
    assert data.label_sets == [("roof",), ("roof", "lift"), ("bins",)]
    lithier("train", tmp_path / "a.csv", "--text", "Summary", "--keep-rare-terms", "--model", tmp_path / "m")
    lithier("predict", tmp_path / "m", tmp_path / "a.csv", "--keep-all", "--out", tmp_path / "out.csv")
    again = read_texts(Source(tmp_path / "out.csv"), Layout(("Summary",), (), "Labels"))
    assert (again.label_sets, any(again.is_assigned)) == (data.label_sets, False)


def test_a_surveys_numbered_question_is_no_repeat_in_marked_output(write):
    content = "text,Q5,Q5.1,label,score,flag,lithier:Q5\n"
    content += "it leaks,roof,yes,roof,1,,roof\nstuck,lift,no,lift,1,,lift\n"
    data = read_texts(Source(write("a.csv", content)), Layout(label="Q5"))
    assert (data.labels, data.label_sets) == (["roof", "lift"], None)


SURVEY = [
    ["Respondent ID", "Collector ID", "What is wrong?", "Who should come?", "Where?", ""],
    ["", "", "Open-Ended Response", "Response", "Inside", "Outside"],
    ["901", "7", "the roof leaks", "roofer", "", "Outside"],
    ["902", "7", "the lift is stuck", "fitter", "Inside", ""],
]


@pytest.mark.parametrize("rows", [SURVEY, [SURVEY[0], *SURVEY[2:]]], ids=["whole", "without its second row"])
def test_surveymonkeys_second_row_is_part_of_its_header(write, rows):
    data = read_texts(
        Source(write("a.csv", as_csv(rows))), Layout(("What is wrong?",), (), "Who should come?")
    )
    assert data.labels == ["roofer", "fitter"]
    if rows is SURVEY:
        assert data.header[4:] == ["Where? - Inside", "Where? - Outside"]


def test_the_keys_of_nested_features_are_columns(write):
    records = [{"y": "ab"[n % 2], "x": {"height": n, "leaf": {"kind": "pq"[n % 2]}}} for n in range(4)]
    del records[3]["x"]["height"]
    frame = read_features(Source(write("a.jsonl", as_jsonl(records))), "y").frame
    assert np.array_equal(frame["x.height"], [0, 1, 2, np.nan], equal_nan=True)
    assert frame["x.leaf.kind"].tolist() == list("pqpq")
    records[2]["x"] = 5
    with pytest.raises(LithierError, match="line 3: '5' is not like the nested objects"):
        read_features(Source(write("a.jsonl", as_jsonl(records))), "y")


def test_nested_objects_with_keys_of_their_own_are_not_made_columns(write):
    records = [{"y": "ab"[n % 2], "size": n % 7, "x": {f"own{n}": 1}} for n in range(300)]
    with pytest.warns(LithierWarning, match="'x' holds nested objects with 300 keys"):
        assert list(read_features(Source(write("a.jsonl", as_jsonl(records))), "y").frame) == ["size", "x"]


def test_statas_tagged_values_are_missing_among_numbers_alone(write):
    content = "income,suffix,class\n.a,.c,no\n310,.h,yes\n.b,.c,no\n2.5,.7,yes\n"
    frame = read_features(Source(write("a.csv", content))).frame
    assert np.array_equal(frame["income"], [np.nan, 310, np.nan, 2.5], equal_nan=True)
    assert frame["suffix"].tolist() == [".c", ".h", ".c", ".7"]


def test_texts_with_the_same_words_are_named_as_the_cause(lithier, write, tmp_path):
    texts = [
        f"{thing} {day}" for thing in ("a box", "the van", "our man") for day in ("now", "again", "late")
    ]
    rows = [[f"{text} {face}", face] for text in texts for face in (":)", ":(")]
    path = write("a.csv", as_csv([["text", "label"], *rows]))
    result = lithier("train", path, "--cv", 3, "--model", tmp_path / "m")
    assert "the same words" in result.stderr and "prune" not in result.stderr
