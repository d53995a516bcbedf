"""Everything that it takes to repeat a run."""

import platform
from importlib.metadata import version
from pathlib import Path
from typing import Any

from lithier.config.axes import AXES, Choice
from lithier.experiment.cache import LIBRARIES, code_digest
from lithier.experiment.machine import hardware
from lithier.experiment.runner import Results

FORMAT_VERSION = 1


def manifest(results: Results) -> dict[str, Any]:
    plan = results.plan
    resolved = {axis: [_resolved(choice) for choice in plan.choices(axis)] for axis in AXES}
    return {
        "format_version": FORMAT_VERSION,
        "name": plan.name,
        "config": plan.config.model_dump(exclude=set(AXES)) | resolved,
        "overrides": list(plan.overrides),
        "seeds": {
            "seed": plan.config.seed,
            "of_repeats": [[plan.config.seed, i] for i in range(plan.config.repeats)],
        },
        "data": {
            label: {"description": used.description, "documents": used.n_rows, "sha256": used.checksums}
            for label, used in results.data.items()
        },
        "left_out": results.left_out,
        "cells": {"finished": len(results.finished), "failed": len(results.failures)},
        "versions": {
            "lithier": version("lithier"),
            "code": code_digest(),
            "python": platform.python_version(),
            **{library: version(library) for library in LIBRARIES},
        },
        "hardware": hardware(),
    }


def _resolved(choice: Choice) -> dict[str, Any]:
    """Files go by their names and checksums, so that a manifest can be shared."""
    values = {key: value for key, value in choice.parameters.items() if key != "is_text"}
    names = {key: Path(values[key]).name for key in ("path", "test") if choice.name == "file" and values[key]}
    return {"name": choice.name, "as": choice.label, **values, **names}
