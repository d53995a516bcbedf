"""An encoder's files from the Hugging Face Hub, kept in the cache that its own client keeps."""

import os
from collections.abc import Sequence
from pathlib import Path

from lithier.errors import LithierError


def snapshot(repository: str, revision: str | None, patterns: Sequence[str]) -> Path:
    """The revision's folder, with the files that match. The Hub is asked only if they are not here."""
    from huggingface_hub import get_cached_repo_tree, snapshot_download
    from huggingface_hub.errors import CachedRepoTreeNotFoundError, HFValidationError, LocalEntryNotFoundError

    def fetch(local_files_only: bool) -> Path:
        return Path(
            snapshot_download(
                repository, revision=revision, allow_patterns=[*patterns], local_files_only=local_files_only
            )
        )

    is_offline = os.environ.get("LITHIER_OFFLINE", "0") not in ("", "0")
    try:
        if not is_offline:
            # Without the list of its files, a folder that another program filled may lack some of ours.
            get_cached_repo_tree(repository, revision=revision)
        return fetch(local_files_only=True)
    except HFValidationError as error:
        raise LithierError(
            f"The encoder {repository} is no folder, and no name on the Hugging Face Hub (owner/model)."
        ) from error
    except (CachedRepoTreeNotFoundError, LocalEntryNotFoundError):
        pass
    if is_offline:
        raise LithierError(
            f"The encoder {repository} is not on this machine, and LITHIER_OFFLINE forbids downloads. "
            "Unset it for one run, or use a folder that holds the encoder."
        )
    try:
        return fetch(local_files_only=False)
    except Exception as error:  # the client has no one class for what the network and the disk may do
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise LithierError(
            f"The encoder {repository} is no folder, and could not be downloaded from the Hugging Face Hub "
            f"({cause}). Check the name and the connection; a private model needs HF_TOKEN."
        ) from error
