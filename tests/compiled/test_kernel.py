import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from joblib import parallel_config

import lithier
from lithier.threads import count_threads

SPANS = """
import numpy as np
from lithier.text.ngrams import SPAN, Ngrams, find_spans
from lithier.text.words import split_words
from lithier.text.words import Tokeniser

spans = np.zeros(1, SPAN)
find_spans(split_words(["word"], Tokeniser.SECOND), 0, Ngrams(False, 1, 1), spans)
print(spans["key"])
"""
COMMANDS = """
from lithier.cli import main

for command in "list", "run study.yaml --out out --jobs 1", "select data/uci/iris.csv --method conditional":
    main(command.split(), standalone_mode=False)
"""


@pytest.fixture
def install(tmp_path):
    """A copy of the real package, with nothing compiled."""
    for folder in "lithier", "configs", "data":
        source = Path(lithier.__file__).parents[1] / folder
        shutil.copytree(source, tmp_path / folder, ignore=shutil.ignore_patterns("__pycache__"))
    return tmp_path


def run(folder, script, **environment):
    inherited = {key: value for key, value in os.environ.items() if key != "NUMBA_CACHE_DIR"}
    process = subprocess.run(
        [sys.executable, "-c", script],
        capture_output=True,
        text=True,
        cwd=folder,
        env=inherited | environment,
    )
    assert process.returncode == 0, process.stderr
    return process


def test_kernels_compile_once_and_again_after_an_upgrade_of_a_helper_in_another_file(install):
    first, second = run(install, SPANS), run(install, SPANS)
    assert "once after an install" in first.stderr
    assert (second.stdout, second.stderr) == (first.stdout, "")

    helper = install / "lithier/compiled/hashing.py"
    helper.write_text(helper.read_text().replace("mixed ^ (mixed >> np.uint64(29))", "np.uint64(7)"))
    assert run(install, SPANS).stdout == "[7]\n"


def test_a_read_only_install_with_no_home_lists_runs_and_selects(install):
    for package in (install / "lithier").rglob("__init__.py"):
        package.with_name("__pycache__").touch()  # no folder can be made at or under a file, even by root
    (home := install / "home").touch()
    (install / "study.yaml").write_text("dataset: iris\nselection: mhcc\nclassifier: naive_bayes\n")
    process = run(install, COMMANDS, HOME=str(home), XDG_CACHE_HOME=str(home), XDG_CONFIG_HOME=str(home))
    assert "conditional" in process.stdout and "of 4 columns" in process.stdout
    assert (install / "out/runs.csv").is_file()
    assert "NUMBA_CACHE_DIR" in process.stderr


def test_joblibs_setting_is_followed_whenever_it_is_made():
    assert count_threads(None) == 1
    with parallel_config(n_jobs=3):
        assert count_threads(None) == 3
