"""Cache each config's latest report, since testing and drawing take longer than reading its cells."""

import hashlib
import json
import warnings
import zipfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from lithier.experiment.cache import scorer_identity
from lithier.experiment.results import Results
from lithier.files import atomic, cache_home, checksum
from lithier.report.document import RenderedReport
from lithier.report.readings import stored_readings

_RECORD = "record.json"
_SIGNS_OF_DAMAGE = (OSError, ValueError, KeyError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error)


def cached_report(
    results: Results, folder: Path, until: str, render: Callable[[], RenderedReport]
) -> RenderedReport:
    """Return the report as it was last rendered from the same inputs, or else render and keep it."""
    digest = _digest(results, folder, until)
    identity = ascii([results.plan.name, results.plan.path])
    path = cache_home() / "reports" / hashlib.sha256(identity.encode()).hexdigest()[:40]
    if stored := _load(path, digest, results):
        return stored
    with warnings.catch_warnings(record=True) as caught:
        report = render()
    for warning in caught:
        warnings.warn(warning.message, stacklevel=2)
    if not caught:  # the remedy, such as installing a font, is not among the inputs
        _store(path, digest, report)
    return report


def _load(path: Path, digest: str, results: Results) -> RenderedReport | None:
    """Return the stored report, or None if it is absent, damaged or of other inputs."""
    with suppress(*_SIGNS_OF_DAMAGE), zipfile.ZipFile(path) as archive:
        record = json.loads(archive.read(_RECORD))
        if record["digest"] == digest:
            files = {name: archive.read(name) for name in record["files"]}
            return RenderedReport(results, files, record["notes"])
    return None


def _store(path: Path, digest: str, report: RenderedReport) -> None:
    record = {"digest": digest, "files": list(report.files), "notes": report.notes}
    files = report.files | {_RECORD: json.dumps(record).encode()}
    with atomic(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)


def _digest(results: Results, folder: Path, until: str) -> str:
    """Hash all that a report depends on. The cells' keys cover the data and the numerical libraries."""
    plan = results.plan
    effects = stored_readings(plan, folder.parent)
    readings = None if effects is None else effects.to_csv()
    failures = [(str(cell), why) for cell, why in results.failures]
    published = [
        (table.values.to_csv(), table.headings, sorted(table.datasets)) for table in plan.published.values()
    ]
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    inputs = [
        [until, plan.overrides, plan.config.model_dump(), plan.config.model_dump(exclude_unset=True)],
        [(cell.dimensions(), result.metrics, result.warnings) for cell, result in results.finished],
        [result.added_metrics for _, result in results.finished],
        [scorer_identity(scorer) for scorer in plan.scorers.values()],
        [results.keys, results.warnings, results.left_out, failures],
        [used.description for used in results.data.values()],
        published,
        readings,
        [checksum(sources), version("matplotlib"), version("tabulate")],
    ]
    return hashlib.sha256(ascii(inputs).encode()).hexdigest()
