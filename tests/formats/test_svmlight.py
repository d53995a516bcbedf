import pytest

from lithier import LithierError
from lithier.errors import LithierWarning
from lithier.formats.feature_table import read_features
from lithier.formats.layout import is_corpus
from lithier.formats.reader import format_of
from lithier.formats.source import Source
from lithier.formats.svmlight import read_svmlight

TRAIN = "# a note\n+1 1:0.5 3:2\n-1 qid:4 2:-1 # another\n"


def test_a_file_is_known_by_its_pairs(write):
    source = Source(write("a1a", TRAIN))
    assert format_of(source) == "svmlight" and not is_corpus(source)
    data = read_svmlight([source])
    assert data.matrix.toarray().tolist() == [[0.5, 0, 2], [0, -1, 0]]
    assert (data.labels, data.label_sets, data.columns) == (["1", "-1"], None, ["1", "2", "3"])
    assert format_of(Source(write("times", "day time\n1 12:30\n2 13:00\n"))) == "csv"


def test_training_and_test_files_share_their_base_and_width(write):
    data = read_svmlight([Source(write("a.svm", TRAIN)), Source(write("b.svm", "1 0:7 4:8\r\n"))])
    assert data.matrix.toarray().tolist() == [[0, 0.5, 0, 2, 0], [0, 0, -1, 0, 0], [7, 0, 0, 0, 8]]
    assert data.n_train == 2


def test_a_first_line_of_counts_and_several_labels(write):
    with pytest.warns(LithierWarning, match="1 row.*no label"):
        data = read_svmlight([Source(write("train.txt", "3 4 9\n0,8 1:1\n 2:1\n5 2:3\n"))])
    assert data.matrix.toarray().tolist() == [[0, 1, 0, 0], [0, 0, 3, 0]]
    assert data.label_sets == [("0", "8"), ("5",)]


def test_as_a_table_of_features(write):
    data = read_features(Source(write("a.svm", TRAIN)))
    assert data.frame.to_dict("list") == {"1": [0.5, 0], "2": [0, -1], "3": [2, 0]}
    assert data.labels.tolist() == ["1", "-1"]


@pytest.mark.parametrize(
    ("line", "message"),
    [("1 3:1 2:1", "line 4"), ("spam 1:1", "line 4"), ("1 1:nan", "row 3"), ("1 999999999:1", "limit")],
)
def test_a_fault_gets_its_place(write, line, message):
    with pytest.raises(LithierError, match=message):
        read_svmlight([Source(write("a.svm", f"{TRAIN}{line}\n1 1:1\n"))])
