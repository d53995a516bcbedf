import os
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

from lithier.cli import main

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")

CORPORA = os.environ.get("LITHIER_DATA") and Path(os.environ["LITHIER_DATA"]).resolve()


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """No test downloads, or touches the user's own folders."""
    monkeypatch.setenv("LITHIER_OFFLINE", "1")
    monkeypatch.setenv("LITHIER_DATA", str(tmp_path / "lithier-data"))
    monkeypatch.setenv("LITHIER_CACHE", str(tmp_path / "lithier-cache"))


@pytest.fixture
def real_data():
    """The path of a real corpus under LITHIER_DATA; the test is skipped where it is absent."""

    def find(relative):
        if not CORPORA or not (CORPORA / relative).exists():
            pytest.skip(f"needs {relative} under LITHIER_DATA")
        return CORPORA / relative

    return find


@pytest.fixture
def lithier():
    """Call the real command line. A traceback fails the test."""

    def call(*arguments, input=None):
        return CliRunner().invoke(main, [str(each) for each in arguments], input, catch_exceptions=False)

    return call
