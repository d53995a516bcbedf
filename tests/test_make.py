"""make.py, copied to a folder of its own. Nothing is installed: its commands are only recorded."""

import ast
import importlib.util
import shutil
import subprocess
import sys
import tomllib
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.fixture
def script(tmp_path):
    """The script as a module, in a clone whose name has a space."""
    clone = tmp_path / "a clone"
    clone.mkdir()
    for name in "make.py", "pyproject.toml", "constraints.txt":
        shutil.copy(ROOT / name, clone)
    spec = importlib.util.spec_from_file_location("make", clone / "make.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.fixture
def make(script):
    """Call the script. Each command that it runs succeeds, unless it has the word `failing`."""
    script.ask_venv = lambda code: "3.11.7"

    def call(*words, failing=None):
        commands = []

        def record(*command, **variables):
            commands.append(command)
            call.variables = variables
            if "venv" in command:
                (script.VENV / "pyvenv.cfg").touch()
            if failing in command:
                sys.exit(1)

        script.run = record
        script.main(*words)
        return commands

    return call


def modules(commands):
    return [command[2] for command in commands]


def test_the_script_parses_on_old_pythons_and_asks_for_the_projects(script):
    ast.parse((ROOT / "make.py").read_text(), feature_version=(3, 6))
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert project["requires-python"] == ">={}.{}".format(*script.OLDEST_PYTHON)


@pytest.mark.parametrize("version", ["3.6.15", "3.9.18", "3.10.13"])
def test_an_old_python_gets_a_message_and_leaves_nothing(script, make, monkeypatch, version):
    monkeypatch.setattr("platform.python_version", lambda: version)
    with pytest.raises(SystemExit, match=rf"needs Python 3\.11 .* is {version}"):
        make("demo")
    assert not script.VENV.exists()


def test_an_old_python_can_use_an_environment_that_a_newer_one_made(make, monkeypatch):
    make("install")
    monkeypatch.setattr("platform.python_version", lambda: "3.6.15")
    assert modules(make("demo")) == ["lithier", "lithier"]


@pytest.mark.parametrize(
    ("machine", "need"), [("x86_64", "Python 3.11 to 3.13 on an Intel Mac"), ("arm64", "")]
)
def test_only_an_intel_mac_has_a_newest_python(script, monkeypatch, machine, need):
    monkeypatch.setattr("platform.system", lambda: "Darwin")
    monkeypatch.setattr("platform.machine", lambda: machine)
    assert script.unmet_need("3.13.1") == ""
    assert script.unmet_need("3.14.0rc1") == need


def test_a_half_made_environment_is_removed(script, make, capsys):
    with pytest.raises(SystemExit):
        make("demo", failing="venv")
    assert not script.VENV.exists()
    assert "it was removed" in capsys.readouterr().err


def test_an_environment_from_an_old_python_is_named_and_kept(script, make):
    make("install")
    script.ask_venv = lambda code: "3.9.18\n"
    with pytest.raises(SystemExit, match=r"was made by 3\.9\.18"):
        make("demo")
    assert (script.VENV / "pyvenv.cfg").exists()


def test_a_folder_without_a_python_is_named_and_kept(script):
    script.VENV.mkdir()
    with pytest.raises(SystemExit, match="has no Python"):
        script.main("demo")
    assert script.VENV.exists()


def test_an_environment_without_pip_is_named_and_kept(script, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    venv.create(script.VENV, symlinks=not script.WINDOWS)
    with pytest.raises(SystemExit, match="has no pip"):
        script.main("demo")
    assert script.VENV.exists()


def test_only_what_is_missing_is_installed(make):
    assert modules(make("demo")) == ["venv", "pip", "lithier", "lithier"]
    assert modules(make("demo")) == ["lithier", "lithier"]
    pip, _ = make("test")
    assert pip[-4:] == ("--constraint", "constraints.txt", "--editable", ".[dev]")
    assert modules(make("install", "bench")) == ["pip"]
    assert modules(make("test")) == ["pytest"]
    assert make("install") == []


@pytest.mark.parametrize("name", ["pyproject.toml", "constraints.txt"])
def test_a_changed_file_has_each_extra_installed_again(script, make, name):
    make("test")
    (script.ROOT / name).touch()
    assert make("install") == []
    (script.ROOT / name).write_text("# changed")
    assert modules(make("install")) == ["pip"]
    assert modules(make("test")) == ["pip", "pytest"]


def test_a_failed_install_is_tried_again_and_the_earlier_one_stands(make):
    make("install")
    with pytest.raises(SystemExit):
        make("test", failing="pip")
    assert make("install") == []
    assert modules(make("test")) == ["pip", "pytest"]


def test_the_test_command_on_windows(script, make):
    script.WINDOWS = True
    command = make("test", "-k", "a or b")[-1]
    assert Path(command[0]) == script.VENV / "Scripts" / "python.exe"
    assert command[-2:] == ("-k", "a or b")
    assert make.variables == {"OMP_NUM_THREADS": "1", "PYTHONUTF8": "1"}


def test_another_environment_is_used_as_it_is(script, make):
    other = script.ROOT / "other"
    [command] = make("test", "--venv", str(other))
    assert Path(command[0]).is_relative_to(other)
    assert not script.VENV.exists()


def test_a_command_runs_in_the_clone_with_its_variables_and_its_status_is_ours(script):
    code = "import os; os.stat('constraints.txt'); raise SystemExit(int(os.environ['STATUS']))"
    with pytest.raises(SystemExit) as stopped:
        script.run(sys.executable, "-c", code, STATUS="3")
    assert stopped.value.code == 3


@pytest.mark.parametrize("words", [[], ["dem"], ["demo", "more"]])
def test_a_wrong_command_gets_the_usage_and_sets_nothing_up(script, words):
    result = subprocess.run([sys.executable, script.__file__, *words], capture_output=True, text=True)
    assert result.returncode == 2 and "usage:" in result.stderr
    assert not script.VENV.exists()
