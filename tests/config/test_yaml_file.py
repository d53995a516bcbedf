import pytest
import yaml

from lithier import LithierError
from lithier.config.finding import read_config
from lithier.config.yaml_file import parse


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_as_windows_saves_it_or_a_web_page_gives_it(write, encoding):
    content = "dataset:\r\n\u00a0\u00a0-\u00a0name:\u00a0été\r\n".encode(encoding)
    assert read_config(write("a.yaml", content)) == {"dataset": [{"name": "été"}]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a:\n\tb: 1", "line 2.*Indent with spaces"),
        ("a: 1\nb: !!int x", "line 2: 'x' is not a valid int"),
        ("a: !!timestamp x", "is not a valid timestamp"),
        ("a: " + "9" * 5000, "is not a valid int"),
        (r'a: "\UFFFFFFFF"', "invalid YAML"),
    ],
)
def test_faulty_yaml_gets_its_cause(text, message):
    with pytest.raises(LithierError, match=message):
        parse(text, "a.yaml")


def test_several_mappings_merge_as_in_pyyaml():
    text = "a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {<<: [*a, *b], x: 3}"
    assert parse(text, "file") == yaml.safe_load(text) and yaml.safe_load(text)["c"] == {
        "x": 3,
        "y": 1,
        "z": 2,
    }
