"""Set up .venv, and run the demo or the tests in it. The Makefile calls this; it works without make too."""

# Python 3.6 must be able to run this file, to say that it is too old.

import argparse
import hashlib
import json
import os
import platform
import shutil
import signal
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
STAMP = VENV / "installed.json"
WINDOWS = sys.platform == "win32"
OLDEST_PYTHON = (3, 11)
NEWEST_PYTHON_ON_INTEL_MAC = (3, 13)  # numba has no wheels there for a later one
PARALLEL = ("--numprocesses", "logical", "--maxprocesses", "4", "--dist", "worksteal")


def python_in(folder: Path) -> str:
    """Return the interpreter of the virtual environment in a folder."""
    if WINDOWS:
        return str(folder / "Scripts" / "python.exe")
    return str(folder / "bin" / "python")


def run(*command: str, **variables: str) -> None:
    """Run a command in the clone, with further environment variables, and exit if it fails."""
    try:
        process = subprocess.Popen(command, cwd=ROOT, env={**os.environ, **variables})
    except OSError as error:
        sys.exit(f"{command[0]} could not be run: {error.strerror}.")
    # The command gets Ctrl-C from the terminal and SIGTERM from here, and has time to clean up.
    on_interrupt = signal.signal(signal.SIGINT, lambda *_: None)
    on_terminate = signal.signal(signal.SIGTERM, lambda *_: process.terminate())
    status = process.wait()
    signal.signal(signal.SIGINT, on_interrupt)
    signal.signal(signal.SIGTERM, on_terminate)
    if status < 0:
        sys.exit(128 - status)  # as a shell reports a signal
    if status > 0:
        sys.exit(status)


def ask_venv(code: str) -> str:
    """Return what some code prints in .venv, or nothing if it cannot be run there."""
    try:
        return subprocess.check_output([python_in(VENV), "-c", code], stderr=subprocess.DEVNULL).decode()
    except (OSError, subprocess.CalledProcessError):
        return ""


def unmet_need(version: str) -> str:
    """Return what lithier needs that a Python of this version is not, or nothing if it serves."""
    release = tuple(int(number) for number in version.split(".")[:2])
    intel_mac = platform.system() == "Darwin" and platform.machine() == "x86_64"
    if intel_mac and not OLDEST_PYTHON <= release <= NEWEST_PYTHON_ON_INTEL_MAC:
        return "Python {}.{} to {}.{} on an Intel Mac".format(*OLDEST_PYTHON, *NEWEST_PYTHON_ON_INTEL_MAC)
    if release < OLDEST_PYTHON:
        return "Python {}.{} or newer".format(*OLDEST_PYTHON)
    return ""


def how_to_choose_python() -> str:
    if WINDOWS:
        return "py -3.13 make.py demo"
    return "make demo PYTHON=python3.13"


def create_venv() -> None:
    """Make .venv with the running Python, or exit and leave none."""
    version = platform.python_version()
    need = unmet_need(version)
    if need:
        sys.exit(
            f"lithier needs {need}, and {sys.executable} is {version}.\n"
            f"Install one and name it, as in: {how_to_choose_python()}"
        )
    try:
        VENV.mkdir()  # fails if it is there, so only a folder made here is ever removed
    except OSError as error:
        sys.exit(f"{VENV} could not be made: {error.strerror}.")
    try:
        run(sys.executable, "-m", "venv", str(VENV))
    except BaseException:
        shutil.rmtree(VENV, ignore_errors=True)
        print(f"{VENV} could not be finished, so it was removed.", file=sys.stderr)
        raise


def check_venv() -> None:
    """Exit unless the Python in .venv serves. The one that runs this script need not."""
    version = ask_venv("import platform; print(platform.python_version())").strip()
    if not version:
        sys.exit(f"{VENV} has no Python that runs here. Delete that folder, and try again.")
    need = unmet_need(version)
    if need:
        sys.exit(
            f"lithier needs {need}, and {VENV} was made by {version}.\n"
            f"Delete that folder and name another Python, as in: {how_to_choose_python()}"
        )


def fingerprint() -> str:
    """Identify what an install depends on. It is editable, so that includes where the clone is."""
    digest = hashlib.sha256(os.fsencode(ROOT))
    for name in "pyproject.toml", "constraints.txt":
        digest.update((ROOT / name).read_bytes())
    return digest.hexdigest()


def read_stamp() -> dict:
    """Return the fingerprint and the extras of the last install, or nothing if they are not known."""
    try:
        return json.loads(STAMP.read_text())
    except (OSError, ValueError):
        return {}


def install(*extras: str) -> None:
    """Make sure that .venv has lithier and these extras, at the pinned versions."""
    if VENV.exists():
        check_venv()
    else:
        create_venv()

    current = fingerprint()
    stamp = read_stamp()
    installed = set()
    if stamp.get("fingerprint") == current:
        installed = set(stamp["extras"])
        if installed.issuperset(extras):
            return
    elif STAMP.exists():
        STAMP.unlink()  # pip may fail after it has changed some versions

    if not ask_venv("import pip; print('found')"):
        sys.exit(f"{VENV} has no pip. Delete that folder, and try again.")
    target = "."
    if extras:
        target = f".[{','.join(extras)}]"
    print(f"Installing lithier in {VENV}. The first time, that can take a few minutes.", file=sys.stderr)
    pip = (python_in(VENV), "-m", "pip", "install", "--quiet", "--disable-pip-version-check")
    run(*pip, "--constraint", "constraints.txt", "--editable", target)
    STAMP.write_text(json.dumps({"fingerprint": current, "extras": sorted(installed.union(extras))}))


def demo() -> None:
    install()
    lithier = (python_in(VENV), "-m", "lithier")
    run(*lithier, "run", "demo", "--out", "results/demo")
    run(*lithier, "run", "mhcc", "--out", "results/demo/mhcc")


def run_tests(folder: Path, *arguments: str) -> None:
    """Run pytest in the virtual environment in a folder."""
    # Tests run in a process for each core, so BLAS gets one thread in each.
    variables = {"OMP_NUM_THREADS": "1"}
    if WINDOWS:
        variables["PYTHONUTF8"] = "1"  # the tests read UTF-8 files without naming the encoding
    run(python_in(folder), "-m", "pytest", *PARALLEL, *arguments, **variables)


def main(*words: str) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command")
    commands.add_parser("demo", help="run offline on embedded data, and write results/demo/report.md")
    testing = commands.add_parser("test", help="run the tests; further arguments go to pytest")
    testing.add_argument("--venv", type=Path, help="an environment to use as it is, instead of .venv")
    installing = commands.add_parser("install", help="only set up .venv")
    installing.add_argument("extras", nargs="*", help="of those in pyproject.toml, such as dev")
    options, others = parser.parse_known_args(words)

    if options.command == "test" and options.venv:
        run_tests(options.venv.resolve(), *others)
    elif options.command == "test":
        install("dev")
        run_tests(VENV, *others)
    elif others:
        parser.error(f"unrecognized arguments: {' '.join(others)}")
    elif options.command == "demo":
        demo()
    elif options.command == "install":
        install(*options.extras)
    else:
        parser.error("name a command")


if __name__ == "__main__":
    main(*sys.argv[1:])
