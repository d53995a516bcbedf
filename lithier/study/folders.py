"""Look at a results folder before any work is done for it."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from lithier.config.plan import Plan
from lithier.errors import warn
from lithier.files import check_writable


def check_folder(folder: Path, plan: Plan) -> None:
    """Refuse a folder that cannot be written, and say so if it holds the results of another command."""
    check_writable(folder)
    with suppress(OSError, ValueError, KeyError, TypeError):  # without a manifest, nothing of ours is there
        manifest = json.loads((folder / "manifest.json").read_text("utf-8"))
        before, now = (
            _described(manifest["name"], manifest["overrides"]),
            _described(plan.name, plan.overrides),
        )
        if before != now:
            warn(f"{folder} holds the results of {before}, and those of {now} replace them. See --out.")


def _described(name: str, overrides: Sequence[str]) -> str:
    return f"{name} with {', '.join(overrides)}" if overrides else f"{name} as it is written"
