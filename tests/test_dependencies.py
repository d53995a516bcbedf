"""The bounds in pyproject.toml. `make test-lowest` runs all tests at the lower ones."""

import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = PROJECT["optional-dependencies"]
REQUIRED = PROJECT["dependencies"] + EXTRAS["cluster"] + EXTRAS["embeddings"] + EXTRAS["parquet"]
PINS = [line for line in (ROOT / "constraints.txt").read_text().splitlines() if not line.startswith("#")]
PLATFORMS = {
    "linux": {"sys_platform": "linux", "platform_machine": "x86_64"},
    "windows": {"sys_platform": "win32", "platform_machine": "AMD64"},
    "apple_silicon": {"sys_platform": "darwin", "platform_machine": "arm64"},
    "intel_mac": {"sys_platform": "darwin", "platform_machine": "x86_64"},
}


def specifiers(lines, platform):
    """What these requirements ask of each package on a platform."""
    found = {}
    for line in lines:
        requirement = Requirement(line)
        if requirement.marker is None or requirement.marker.evaluate(PLATFORMS[platform]):
            name = canonicalize_name(requirement.name)
            found[name] = requirement.specifier & found.get(name, "")
    return found


@pytest.mark.parametrize("platform", PLATFORMS)
def test_every_dependency_has_a_lower_bound_and_one_pin_within_the_bounds(platform):
    pins = specifiers(PINS, platform)
    for name, bounds in specifiers(REQUIRED, platform).items():
        [pin] = pins[name]
        assert ">=" in str(bounds) and pin.version in bounds, name


@pytest.mark.parametrize("platform", ["windows", "apple_silicon"])
def test_only_an_intel_mac_differs_from_linux(platform):
    for lines in PINS, REQUIRED, EXTRAS["dev"]:
        assert specifiers(lines, platform) == specifiers(lines, "linux")


@pytest.mark.parametrize(("name", "first_without_a_wheel"), [("numba", "0.63.0"), ("llvmlite", "0.46.0")])
def test_an_intel_mac_is_kept_to_releases_with_wheels(name, first_without_a_wheel):
    assert first_without_a_wheel not in specifiers(REQUIRED, "intel_mac")[name]
    assert first_without_a_wheel in specifiers(REQUIRED, "linux")[name]


def test_development_takes_the_embeddings_extra_except_on_an_intel_mac():
    embeddings = specifiers(EXTRAS["embeddings"], "linux")
    assert embeddings.items() <= specifiers(EXTRAS["dev"], "linux").items()
    assert embeddings.keys().isdisjoint(specifiers(EXTRAS["dev"], "intel_mac"))


@pytest.mark.parametrize(
    ("name", "version"),
    [
        ("chardet", "7.0.1"),  # its `detect` lacks an argument
        ("onnxruntime", "1.23.2"),  # takes no weights from memory
        ("numba", "0.99"),  # may change the private classes that lithier/compiled calls
        ("xlsxwriter", "3.2.9"),  # writes the text <r>a</r> as markup
    ],
)
def test_a_version_that_cannot_serve_is_excluded(name, version):
    assert version not in specifiers(REQUIRED, "linux")[name]
