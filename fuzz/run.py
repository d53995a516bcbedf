"""Fuzz the parsers and the model loader, all at once: any input must give a result or a LithierError.

python fuzz/run.py [--seconds N] [TARGET]...

Each target's log, and any input that crashed it, hung it or took 2 GB, is left under build/fuzz/.
"""

import argparse
import os
import pkgutil
import re
import subprocess
import sys
import tempfile
import warnings
from functools import partial
from importlib import import_module
from pathlib import Path

import atheris

import lithier.compiled
import lithier.hierarchy
import lithier.text

OUT = Path(__file__).parents[1] / "build" / "fuzz"
_HANG_SECONDS = 120  # generous, as the machine may be busy


def fuzz(name: str, seconds: int) -> None:
    """Fuzz one target in this process, which libFuzzer then ends."""
    # The kernels are imported first, as numba cannot compile instrumented code.
    for package in (lithier.compiled, lithier.hierarchy, lithier.text):
        for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
            import_module(module.name)
    with atheris.instrument_imports(include=["lithier"]):
        import targets

    warnings.simplefilter("ignore")
    scratch = Path(os.environ["LITHIER_CACHE"])
    (corpus := OUT / name / "corpus").mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(targets.TARGETS[name].seeds()):
        (corpus / f"seed{number}").write_bytes(seed)
    targets.run(name, scratch, b"")  # training and compiling, on first use, are no hang
    flags = [f"-max_total_time={seconds}", f"-timeout={_HANG_SECONDS}", f"-artifact_prefix={OUT / name}/"]
    atheris.Setup([name, str(corpus), "-print_final_stats=1", *flags], partial(targets.run, name, scratch))
    atheris.Fuzz()


def start(name: str, seconds: int, scratch: Path) -> subprocess.Popen:
    """Start a process that fuzzes one target."""
    (scratch / name).mkdir()
    with (OUT / f"{name}.log").open("w") as log:
        command = [sys.executable, __file__, "--here", "--seconds", str(seconds), name]
        settings = os.environ | {"LITHIER_CACHE": str(scratch / name), "LITHIER_OFFLINE": "1"}
        return subprocess.Popen(command, stdout=log, stderr=log, env=settings)


def report(name: str, exit_code: int) -> str:
    """A line on how a target fared."""
    log = OUT / f"{name}.log"
    n_runs = re.findall(r"number_of_executed_units: (\d+)", log.read_text(errors="replace")) or ["0"]
    return f"{name:<10}{int(n_runs[-1]):>12,} inputs  " + (f"FAILED, see {log}" if exit_code else "passed")


def main() -> None:
    """Fuzz the targets that the command line names, or all."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", metavar="TARGET", nargs="*")
    parser.add_argument("--seconds", type=int, default=600)
    parser.add_argument("--here", action="store_true", help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.here:
        fuzz(given.names[0], given.seconds)
    from targets import TARGETS

    OUT.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        processes = {name: start(name, given.seconds, Path(scratch)) for name in given.names or TARGETS}
        exit_codes = {name: process.wait() for name, process in processes.items()}
    print("\n".join(report(name, code) for name, code in exit_codes.items()))
    sys.exit(any(exit_codes.values()))


if __name__ == "__main__":
    main()
