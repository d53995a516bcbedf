"""What users of the package, their type checkers and citation tools see."""

import ast
import inspect
import re
from pathlib import Path

import yaml

import lithier

ROOT = Path(__file__).parents[1]


def test_a_type_checker_sees_each_export_where_python_finds_it():
    imports = (
        node
        for node in ast.walk(ast.parse(Path(lithier.__file__).read_text()))
        if isinstance(node, ast.ImportFrom)
    )
    seen = {alias.asname: node.module for node in imports for alias in node.names if alias.asname}
    assert seen == {name: getattr(lithier, name).__module__ for name in lithier.__all__}
    assert Path(lithier.__file__).with_name("py.typed").exists()


def test_the_version_is_the_same_everywhere(request):
    citation = yaml.safe_load((ROOT / "CITATION.cff").read_text())
    printed = request.getfixturevalue("lithier")("--version").stdout.split()[-1]
    assert citation["version"] == printed == lithier.__version__
    assert f"\n## {printed}\n" in (ROOT / "CHANGELOG.md").read_text()


def public_calls():
    """Each exported function and class, and each public method that such a class defines."""
    for name in lithier.__all__:
        export = getattr(lithier, name)
        if not isinstance(export, type):
            yield export
        elif not issubclass(export, Exception):
            yield export
            members = inspect.getmembers(export, inspect.isroutine)
            for method_name, method in members:
                is_ours = (getattr(method, "__module__", None) or "").startswith("lithier")
                if is_ours and not method_name.startswith("_"):
                    yield method


def test_each_public_parameter_has_its_own_entry_with_its_default():
    calls = list(public_calls())
    assert lithier.TextClassifier.predict in calls
    for call in calls:
        entries = dict(re.findall(r"^\**(\w+) : (.*)", inspect.getdoc(call), re.M))
        for name, parameter in inspect.signature(call).parameters.items():
            if name != "self":
                assert name in entries, (call, name)
                written = entries[name].partition("default=")[2]
                default = ast.literal_eval(written) if written else parameter.empty
                assert default == parameter.default, (call, name)
