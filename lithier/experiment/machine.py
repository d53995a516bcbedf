"""What results were computed on."""

import platform
import re
from functools import cache
from pathlib import Path
from typing import TypedDict

import psutil
from joblib import cpu_count


class Hardware(TypedDict):
    """As a manifest and a benchmark page give it."""

    system: str
    processor: str
    cores: int
    memory_gb: int


@cache
def hardware() -> Hardware:
    """This machine."""
    linux = Path("/proc/cpuinfo")
    name = re.search(r"model name\s*: (.*)", linux.read_text()) if linux.exists() else None
    return Hardware(
        system=f"{platform.system()} {platform.machine()}",
        processor=name[1] if name else platform.processor(),
        cores=cpu_count(),
        memory_gb=round(psutil.virtual_memory().total / 2**30),
    )
