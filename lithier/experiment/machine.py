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
    processor = None
    linux = Path("/proc/cpuinfo")
    if linux.exists():
        match = re.search(r"model name\s*: (.*)", linux.read_text())
        if match:
            processor = match[1]
    if processor is None:
        processor = platform.processor()
    return Hardware(
        system=f"{platform.system()} {platform.machine()}",
        processor=processor,
        cores=cpu_count(),
        memory_gb=round(psutil.virtual_memory().total / 2**30),
    )
