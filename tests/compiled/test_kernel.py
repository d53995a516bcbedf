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
from lithier.text.words import Tokeniser, split_words

print(split_words(["word"], Tokeniser.SECOND).words.keys)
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


def test_a_kernel_whose_file_is_empty_or_cut_short_is_compiled_again(install):
    expected = run(install, SPANS).stdout
    for share in 0, 0.5:
        for path in install.rglob("*.nbc"):
            os.truncate(path, int(share * path.stat().st_size))
        assert run(install, SPANS).stdout == expected
    assert run(install, SPANS).stderr == ""


REHEARSED = """
from lithier import TextClassifier
from lithier.compiled import event
from lithier.hierarchy.rehearsal import rehearse_training

rehearse_training()
with event.install_recorder("numba:compile") as recorder:
    TextClassifier().fit([f"word{i % 120} other{i}" for i in range(360)], [i % 120 for i in range(360)])
modules = {compiling.data["dispatcher"].py_func.__module__ for _, compiling in recorder.buffer}
print([name for name in modules if name.startswith("lithier.hierarchy")], "lithier.text.ngrams" in modules)
"""
HELPED = """
import pathlib, time
from lithier.compiled.helpers import compiling_meanwhile
from lithier.text.words import Tokeniser, split_words
from rehearsals import leave_a_mark

with compiling_meanwhile([leave_a_mark], n_jobs=2):
    split_words(["word"], Tokeniser.SECOND)
    if split_words.__globals__["_split"].stats.cache_misses:
        for _ in range(600):
            if not pathlib.Path("mark").exists():
                time.sleep(0.1)
"""


def test_a_rehearsal_leaves_a_real_training_none_of_the_hierarchy_to_compile(install):
    assert run(install, REHEARSED).stdout == "[] True\n"


def test_a_helper_starts_only_if_there_is_something_to_compile(install):
    (install / "rehearsals.py").write_text("def leave_a_mark():\n    open('mark', 'w').close()\n")
    assert run(install, HELPED).stderr.count("compiling") == 1
    (install / "mark").unlink()
    run(install, HELPED)
    assert not (install / "mark").exists()


def test_the_workers_of_a_study_give_one_notice(install):
    (install / "study.yaml").write_text("dataset: {name: iris, folds: 4}\nclassifier: svm\n")
    script = "from lithier.cli import main; main('run study.yaml --jobs 2 --until train'.split())"
    assert run(install, script).stderr.count("compiling its kernels") == 1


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
