import re
from pathlib import Path

import lithier

LAYERS = [
    "cli",
    "report",
    "experiment",
    "config",
    "datasets model",
    "tables",
    "text selection hierarchy baselines",
]


def test_imports_point_down():
    depth = {package: level for level, packages in enumerate(LAYERS) for package in packages.split()}
    upward = [
        (path.name, imported)
        for path in Path(lithier.__file__).parent.glob("*/*.py")
        for imported in re.findall(r"from lithier\.(\w+)", path.read_text("utf-8"))
        if depth.get(imported, len(LAYERS)) < depth[path.parent.name]
    ]
    assert not upward
