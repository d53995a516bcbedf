"""Everything that it takes to repeat a run."""

import platform
from importlib.metadata import version
from pathlib import Path

from lithier.config.axes import AXES
from lithier.config.choice import Choice, DataChoice
from lithier.config.imported import Parameters
from lithier.config.validation import listed
from lithier.config.yaml_file import as_written
from lithier.experiment.code_digest import LIBRARIES, code_digest
from lithier.experiment.machine import hardware
from lithier.experiment.results import Results
from lithier.text.embeddings.files import Identity

FORMAT_VERSION = 2


def manifest(results: Results) -> dict[str, object]:
    """The content of `manifest.json`, but for its list of files."""
    plan = results.plan
    resolved = {axis: [_resolved(choice) for choice in plan.choices(axis)] for axis in AXES}
    return {
        "format_version": FORMAT_VERSION,
        "name": plan.name,
        "config": plan.config.model_dump(exclude=set(AXES)) | resolved,
        "overrides": list(plan.overrides),
        "seeds": {
            "seed": plan.config.seed,
            "of_repeats": [[plan.config.seed, i] for i in range(plan.config.most_repeats)],
        },
        "data": {
            label: {
                "description": used.description,
                "documents": len(used.originals),
                "sha256": used.checksums,
            }
            for label, used in results.data.items()
        },
        "encoders": [_shareable(identity) for identity in results.encoders],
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


def _shareable(encoder: Identity) -> dict[str, str | None]:
    """A folder goes by its own name, without the path to it."""
    return (encoder if encoder.revision else encoder._replace(name=Path(encoder.name).name))._asdict()


def _resolved(choice: Choice | DataChoice) -> Parameters:
    """Files go by their names and checksums, so that a manifest can be shared."""
    values = {"name": choice.name, "as": choice.label, **as_written(choice.parameters)}
    if isinstance(choice, Choice):
        return values | {"candidates": choice.candidates} if choice.candidates else values
    for key in "path", "test":
        if values.get(key):
            values[key] = ", ".join(Path(path).name for path in listed(values[key]))
    return values
