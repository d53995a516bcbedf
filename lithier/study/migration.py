"""Know the results folders of earlier releases. No other code knows those forms."""

from typing import Any


def upgrade_manifest(record: dict[str, Any], config_file: str | None) -> dict[str, Any]:
    """Return the manifest with all its keys. One without a `config_file` may be of this, as of any other."""
    return {"overrides": [], "config_file": config_file} | record


def with_unlinked_files(linked: set[str]) -> set[str]:
    """Add to an index's files the table of verdicts, which its page did not always link."""
    if "effects.png" in linked:
        return linked | {"verdicts.csv"}
    return linked
