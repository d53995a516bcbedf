"""What users of the package, their type checkers and citation tools see."""

import ast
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
