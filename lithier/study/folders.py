"""Write results folders and their manifests atomically, replacing only files that lithier wrote."""

import codecs
import hashlib
import json
import os
import platform
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

from lithier import __version__
from lithier.config.cells import AXES, Choice, DataChoice
from lithier.config.data_keys import FileData, files_of
from lithier.config.imported import Parameters
from lithier.config.plan import Plan
from lithier.config.yaml_file import as_written, listed
from lithier.errors import LithierError, warn
from lithier.experiment.cache import LIBRARIES, code_digest
from lithier.experiment.machine import hardware
from lithier.experiment.results import FORMAT_VERSION, Results
from lithier.files import check_not_an_input, check_writable, shipped, write_all
from lithier.report.document import RenderedReport, expected_files
from lithier.report.index import INDEX_FILES, existing_index_files, index_page
from lithier.study.export import PREDICTIONS_FILE, pack_predictions
from lithier.study.migration import upgrade_manifest, with_unlinked_files
from lithier.text.encoder_files import EncoderId

_MANIFEST = "manifest.json"


def check_folder(folder: Path, plan: Plan) -> None:
    """Raise an error, before any work, if the plan's results would overwrite unrelated files."""
    check_writable(folder)
    previous = _read_manifest(folder)
    names = [_MANIFEST, PREDICTIONS_FILE, *expected_files(plan.config)]
    _check_replaceable(folder, names, _previous_files(folder), [plan])
    if not previous:
        return
    config_file = _config_fingerprint(plan, folder)
    previous = upgrade_manifest(previous, config_file)
    if previous["name"] == plan.name and previous["config_file"] != config_file:
        raise LithierError(
            f"{folder} contains the results of another config that is named {plan.name} too. "
            "Rename one of them, give --out another folder, or delete this one."
        )
    old = _describe_run(previous["name"], previous["overrides"])
    new = _describe_run(plan.name, plan.overrides)
    if old != new:
        warn(f"{folder} contains the results of {old}, and those of {new} replace them. See --out.")


def check_index(folder: Path, plans: Sequence[Plan]) -> None:
    """Raise an error if the index of several plans would overwrite unrelated files in the folder."""
    names = [index_page(folder)]
    if any(plan.config.claims for plan in plans):
        names += INDEX_FILES
    _check_replaceable(folder, names, _previous_index_files(folder), plans)


def check_stage_file(path: Path, plan: Plan) -> None:
    """Raise an error if the output of `--until` would overwrite an unrelated file.

    No manifest lists that output, so an earlier one is recognised by its header.
    """
    check_writable(path.parent)
    replaceable = []
    if path.is_file():
        header = path.read_bytes().partition(b"\n")[0].removeprefix(codecs.BOM_UTF8)
        if header.startswith(b"dataset,") and b",variant,repeat,fold," in header:
            replaceable.append(path.name)
    _check_replaceable(path.parent, [path.name], replaceable, [plan])


def write_results(
    reports: Mapping[Path, RenderedReport], index: tuple[Path, Mapping[str, bytes]] | None = None
) -> None:
    """Write each report, and any index, into its folder. Files of earlier runs are replaced or removed."""
    plans = [report.results.plan for report in reports.values()]
    folders = [
        (folder, _files_with_manifest(report, folder), _previous_files(folder))
        for folder, report in reports.items()
    ]
    if index:
        index_folder, index_files = index
        folders.append((index_folder, index_files, _previous_index_files(index_folder)))
    contents: dict[Path, bytes] = {}
    stale = []
    for folder, files, replaceable in folders:
        _check_replaceable(folder, files, replaceable, plans)
        contents |= {folder / name: content for name, content in files.items()}
        stale += [folder / name for name in replaceable - files.keys() if (folder / name).is_file()]
    write_all(contents, stale=stale)


def _check_replaceable(
    folder: Path, names: Iterable[str], replaceable: Collection[str], plans: Sequence[Plan]
) -> None:
    inputs = {path for plan in plans for path in _input_paths(plan)}
    for name in dict.fromkeys([*names, *replaceable]):
        check_not_an_input(folder / name, inputs)
        if name not in replaceable and (folder / name).exists():
            raise LithierError(
                f"{folder / name} is there already, and no run of lithier is known to have written it. "
                "Move it, or give --out another folder."
            )


def _input_paths(plan: Plan) -> list[Path]:
    choices = {id(cell.dataset): cell.dataset.keys for cell in plan.cells}.values()
    file_keys = [keys for keys in choices if isinstance(keys, FileData)]
    sources = [source for keys in file_keys for source in files_of(keys).sources]
    return [source.path for source in sources] + [table.path for table in plan.published.values()]


def _files_with_manifest(report: RenderedReport, folder: Path) -> Mapping[str, bytes]:
    files = dict(report.files)
    results = report.results
    if predictions := pack_predictions(results):
        files[PREDICTIONS_FILE] = predictions
    record = manifest(results) | {
        "config_file": _config_fingerprint(results.plan, folder),
        "files": sorted(files),
    }
    text = json.dumps(record, indent=1, default=str) + "\n"
    return {**files, _MANIFEST: text.encode()}


def _read_manifest(folder: Path) -> dict[str, Any] | None:
    """Return the folder's manifest, or None if there is none or another program wrote it."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        record = json.loads((folder / _MANIFEST).read_text("utf-8"))
        if (
            "lithier" in record["versions"]
            and "name" in record
            and all(isinstance(name, str) for name in record["files"])
        ):
            return record
    return None


def _previous_files(folder: Path) -> set[str]:
    """Return the files of an earlier run that still exist. Anything else in the folder is the user's."""
    record = _read_manifest(folder)
    if not record:
        return set()
    present = {path.relative_to(folder).as_posix() for path in [*folder.glob("*"), *folder.glob("*/*")]}
    return present & {_MANIFEST, *record["files"]}


def _previous_index_files(folder: Path) -> set[str]:
    return with_unlinked_files(existing_index_files(folder))


def _config_fingerprint(plan: Plan, folder: Path) -> str | None:
    """Identify the config file among others of the same name, without revealing its path in the manifest.

    The hash is of the relative path from the folder to the file, so the two can be moved together.
    """
    if plan.path is None:
        return None
    path = plan.path.resolve()
    if path.parent == shipped("configs").resolve():
        return "shipped"
    if path.anchor == folder.resolve().anchor:  # on Windows, no relative path leads to another drive
        path = Path(os.path.relpath(path, folder.resolve()))
    return hashlib.sha256(os.fsencode(path.as_posix())).hexdigest()[:16]


def _describe_run(name: str, overrides: Sequence[str]) -> str:
    if overrides:
        return f"{name} with {', '.join(overrides)}"
    return f"{name} as it is written"


def manifest(results: Results) -> dict[str, object]:
    """Return the content of `manifest.json`, except for its list of files."""
    plan = results.plan
    resolved = {axis: [_choice_record(choice) for choice in plan.choices(axis)] for axis in AXES}
    return {
        "format_version": FORMAT_VERSION,
        "name": plan.name,
        "config": plan.config.model_dump(exclude=set(AXES), by_alias=True) | resolved,
        "overrides": list(plan.overrides),
        "seeds": {
            "seed": plan.config.seed,
            "of_repeats": [[plan.config.seed, i] for i in range(plan.config.max_repeats)],
        },
        "data": {
            label: {
                "description": used.description,
                "documents": len(used.originals),
                "sha256": used.checksums,
            }
            for label, used in results.data.items()
        },
        "encoders": [_encoder_record(identity) for identity in results.encoders],
        "left_out": results.left_out,
        "cells": {"finished": len(results.finished), "failed": len(results.failures)},
        "versions": {
            "lithier": __version__,
            "code": code_digest(),
            "python": platform.python_version(),
            **{library: version(library) for library in LIBRARIES},
        },
        "hardware": hardware(),
    }


def _encoder_record(encoder: EncoderId) -> dict[str, str | None]:
    """Describe an encoder for the manifest. A local folder is recorded by name, without its path."""
    if not encoder.revision:
        encoder = encoder._replace(name=Path(encoder.name).name)
    return encoder._asdict()


def _choice_record(choice: Choice | DataChoice) -> Parameters:
    """Describe a choice for the manifest. Files are recorded by name, so that the manifest can be shared."""
    values = {"name": choice.name, "as": choice.label, **as_written(choice.parameters)}
    if isinstance(choice, Choice):
        if choice.candidates:
            values["candidates"] = choice.candidates
        return values
    for key in "path", "test":
        if values.get(key) and not isinstance(values[key], dict):  # an address is the same on any machine
            values[key] = ", ".join(Path(path).name for path in listed(values[key]))
    return values
