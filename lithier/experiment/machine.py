"""The machine that results were computed on.

Benchmarks import this too, so it stays light: a child process's peak memory starts at its parent's.
"""

import platform
import re
from functools import cache
from pathlib import Path
from typing import TypedDict

import psutil
from joblib import cpu_count


class Hardware(TypedDict):
    """A description of a machine, for manifests and benchmark pages."""

    system: str
    processor: str
    cores: int
    memory_gb: int


@cache
def hardware() -> Hardware:
    """Describe this machine."""
    linux = Path("/proc/cpuinfo")
    name = re.search(r"model name\s*: (.*)", linux.read_text()) if linux.exists() else None
    return Hardware(
        system=f"{platform.system()} {platform.machine()}",
        processor=name[1] if name else platform.processor(),
        cores=cpu_count(),
        memory_gb=round(psutil.virtual_memory().total / 2**30),
    )
