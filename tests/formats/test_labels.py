import warnings

import pytest

from lithier import LithierError
from lithier.errors import LithierWarning
from lithier.formats.corpus import read_texts
from lithier.formats.feature_table import read_features
from lithier.formats.source import Source
from lithier.formats.table import Layout


def labelled(write, labels):
    return Source(write("a.tsv", "text\tlabel\n" + "".join(f"some words\t{label}\n" for label in labels)))


@pytest.mark.parametrize(
    ("name", "content", "separator"),
    [
        ("a.txt", "__label__x __label__y one\nunlabelled\n__label__y two __label__y\n", None),
        ("a.txt", "__label__x,__label__y one\nunlabelled\n__label__y two\n", None),
        (
            "a.jsonl",
            '{"text":"one","label":["x","y"]}\n{"text":"","label":[]}\n{"text":"two","label":"y"}',
            None,
        ),
        ("a.csv", "text,label\none,\"['x', 'y']\"\nnone,[]\ntwo,['y']\n", None),
        ("a.csv", "text,label\none,x| y\nnone,|\ntwo,y|y\n", "|"),
    ],
)
def test_several_labels_give_sets(write, name, content, separator):
    with pytest.warns(LithierWarning, match="1 row.*no label"):
        data = read_texts(Source(write(name, content)), Layout(label_separator=separator))
    assert (data.texts, data.labels, data.rows) == (["one", "two"], ["x", "y"], [1, 3])
    assert data.label_sets == [("x", "y"), ("y",)]


def test_one_label_a_text_gives_no_sets(write):
    assert read_texts(Source(write("a.jsonl", '{"text": "one", "label": ["x"]}'))).label_sets is None


@pytest.mark.parametrize("separator", [";", "|", ", ", "/", " ", "#", "、"])
def test_labels_that_look_like_lists_name_the_flag(write, separator):
    lists = [["roof", "lift"], ["lift"], ["bins", "roof"], ["bins"]]
    with pytest.raises(LithierError, match=f"--label-separator '\\{separator[0]}'.*--label-separator none"):
        read_texts(labelled(write, map(separator.join, lists)))


@pytest.mark.parametrize(
    "labels",
    [
        ["Smith, John", "Smith, Jane", "Doe, John"],
        ["I/O", "CPU", "TCP/IP"],
        ["Sport", "Sport/Tennis", "Sport/Other", "Arts/Other", "Other thing"],
        ["card", "credit card", "debit card"],
        ["[0, 5]", "[5, 10]", "C++", "C"],
        ["$", "$$", "$$$", "?"],
        ["1", "2", "1.2", "2.1", "north", "east", "north-east"],
    ],
)
def test_ordinary_labels_get_no_warning(write, labels):
    with warnings.catch_warnings(action="error"):
        assert read_texts(labelled(write, labels)).labels == labels


@pytest.mark.filterwarnings("ignore:.*a comma is taken to end the label")
@pytest.mark.parametrize("gap", [",", ", "])
def test_a_fasttext_label_ends_at_a_comma(write, gap):
    data = read_texts(Source(write("a.txt", f"__label__roof{gap}it leaks\n__label__lift{gap}stuck, again\n")))
    assert (data.texts, data.labels) == (["it leaks", "stuck, again"], ["roof", "lift"])


def test_a_fasttext_label_is_cut_at_ascii_spaces_alone(write):
    content = "\n__label__東京\u3000都 one\n__label__New\u00a0York two\n__label__a,b three\n"
    assert read_texts(Source(write("a.txt", content))).labels == ["東京\u3000都", "New York", "a,b"]


def test_a_table_of_features_has_one_class_a_row(write):
    with pytest.raises(LithierError, match="line 2: a row has 2 labels"):
        read_features(Source(write("a.jsonl", '{"x": 1, "class": "a"}\n{"x": 2, "class": ["a", "b"]}\n')))


@pytest.mark.parametrize("depth", [101, 900, 100_000])
def test_deep_json_is_refused_with_its_line(write, depth):
    content = '{"text": "a", "label": "b"}\n{"id": ' + "[" * depth + "]" * depth + "}\n"
    with pytest.raises(LithierError, match=r"line 2: .*(deep|nested)"):
        read_texts(Source(write("a.jsonl", content)))
