"""An encoder's files from the Hugging Face Hub, kept in the cache that its own client keeps."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from lithier.errors import LithierError


def snapshot(repository: str, revision: str | None, patterns: Sequence[str]) -> Path:
    """The revision's folder, with every file that matches. The Hub is asked only if they are not here."""
    from huggingface_hub import snapshot_download

    folder = cached(repository, revision, patterns)
    if folder and file_names(repository, folder.name):
        return folder
    is_offline = os.environ.get("LITHIER_OFFLINE", "0") not in ("", "0")
    if not is_offline:
        try:
            folder = Path(snapshot_download(repository, revision=revision, allow_patterns=[*patterns]))
        except Exception as error:  # the client has no one class for what the network and the disk may do
            cause = str(error).strip().partition("\n")[0].rstrip(".")
            raise LithierError(
                f"The encoder {repository} is no folder, and could not be downloaded from the Hugging Face "
                f"Hub ({cause}). Check the name and the connection; a private model needs HF_TOKEN."
            ) from error
    if not folder:
        raise LithierError(
            f"The encoder {repository} is not on this machine, and LITHIER_OFFLINE forbids downloads. "
            "Unset it for one run, or use a folder that holds the encoder."
        )
    # Where the Hub is out of reach, its client returns whatever another program has left in the cache.
    if not file_names(repository, folder.name):
        obstacle = "LITHIER_OFFLINE forbids downloads" if is_offline else "the Hub cannot be reached"
        raise LithierError(
            f"The Hugging Face cache may hold only part of the encoder {repository}, without settings such "
            f"as its pooling, and {obstacle}. Run once with the Hub, or use a folder that holds the encoder."
        )
    return folder


def cached(repository: str, revision: str | None, patterns: Sequence[str]) -> Path | None:
    """The revision's folder in the cache, unless it is absent or is known to lack a file that matches."""
    from huggingface_hub import snapshot_download
    from huggingface_hub.errors import HFValidationError, LocalEntryNotFoundError

    try:
        return Path(
            snapshot_download(
                repository, revision=revision, allow_patterns=[*patterns], local_files_only=True
            )
        )
    except HFValidationError as error:
        raise LithierError(
            f"The encoder {repository} is no folder, and no name on the Hugging Face Hub (owner/model)."
        ) from error
    except LocalEntryNotFoundError:
        return None


def file_names(repository: str, commit: str) -> list[str]:
    """All files that the commit has on the Hub, by the list that a download leaves in the cache, if any."""
    from huggingface_hub import get_cached_repo_tree
    from huggingface_hub.errors import CachedRepoTreeNotFoundError

    with suppress(CachedRepoTreeNotFoundError):
        return [file.path for file in get_cached_repo_tree(repository, revision=commit)]
    return []
