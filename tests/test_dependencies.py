"""The bounds in pyproject.toml. `make test-lowest` runs all tests at the lower ones."""

import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = [PROJECT["optional-dependencies"][name] for name in ("cluster", "embeddings", "parquet")]
REQUIRED = [Requirement(line) for lines in (PROJECT["dependencies"], *EXTRAS) for line in lines]
BOUNDS = {requirement.name: requirement.specifier for requirement in REQUIRED}


def test_every_dependency_has_a_lower_bound_and_its_pin_within_the_bounds():
    lines = (ROOT / "constraints.txt").read_text().lower().replace("_", "-").splitlines()
    pins = dict(line.split("==") for line in lines if not line.startswith("#"))
    for name, bounds in BOUNDS.items():
        assert ">=" in str(bounds) and pins[name] in bounds, name


@pytest.mark.parametrize(
    ("name", "version"),
    [
        ("chardet", "7.0.1"),  # its `detect` lacks an argument
        ("onnxruntime", "1.23.2"),  # takes no weights from memory
        ("numba", "0.99"),  # may change the private classes that lithier/compiled calls
    ],
)
def test_a_version_that_cannot_serve_is_excluded(name, version):
    assert version not in BOUNDS[name]
