import os
import subprocess
import sys

from joblib import parallel_config

from lithier.threads import count_threads

MODULE = """
from lithier.compiled import kernel
from {home} import Pair

@kernel
def add(pair):
    return pair.a + pair.b

print(add(Pair(1, 2)))
"""
PAIR = "from collections import namedtuple\nPair = namedtuple('Pair', 'a b')\n"


def run(folder, home="pairs", **environment):
    (folder / f"{home}.py").write_text(PAIR)
    script, source = folder / "script.py", MODULE.format(home=home)
    if not script.exists() or script.read_text() != source:
        script.write_text(source)
    environment = {key: value for key, value in os.environ.items() if key != "NUMBA_CACHE_DIR"} | environment
    process = subprocess.run([sys.executable, script], capture_output=True, text=True, env=environment)
    assert process.stdout == "3\n", process.stderr
    return process.stderr


def test_only_the_first_run_compiles_and_an_upgrade_that_moves_a_type_compiles_again(tmp_path):
    assert "once after an install" in run(tmp_path)
    assert run(tmp_path) == ""
    (tmp_path / "pairs.py").unlink()
    assert "once after an install" in run(tmp_path, home="moved")


def test_with_no_folder_for_a_cache_kernels_run_and_the_remedy_is_named(tmp_path):
    blocked = tmp_path / "__pycache__"
    blocked.touch()  # no folder can be made at or under a file, even by root
    assert "NUMBA_CACHE_DIR" in run(tmp_path, HOME=str(blocked), XDG_CACHE_HOME=str(blocked))


def test_joblibs_setting_is_followed_whenever_it_is_made():
    assert count_threads(None) == 1
    with parallel_config(n_jobs=3):
        assert count_threads(None) == 3
