"""Find the files of an encoder, and tell one encoder from another."""

import glob
import os
from importlib.util import find_spec
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from lithier.errors import LithierError, some
from lithier.files import checksum
from lithier.text.embeddings import hub
from lithier.text.embeddings.settings import SETTINGS_FILES, TOKENISER

_FULL_WEIGHTS = ("onnx/model.onnx", "model.onnx")  # where sentence-transformers and Optimum put them
_LIBRARIES = ("onnxruntime", "tokenizers", "huggingface_hub")


class Identity(NamedTuple):
    """What a model file records of the encoder that it needs."""

    name: str  # on the Hub, or a folder's absolute path
    revision: str | None  # the Hub's commit; None for a folder
    graph: str  # the ONNX file, within the folder
    checksum: str  # of the graph, the tokeniser and the settings


def identify(model: str | os.PathLike) -> Identity:
    """The encoder that a user means: a folder or `owner/model[@revision]`, or an ONNX file within either."""
    _check_extra()
    path = Path(model).expanduser()
    if path.exists():
        folder, graphs = _in_folder(path.absolute())
        name, revision = str(folder), None
    else:
        name, asked, graphs = _on_hub(os.fspath(model))
        folder = hub.snapshot(name, asked, _patterns(graphs))
        revision = folder.name
    graph = _first_graph(name, folder, graphs)
    return Identity(name, revision, graph, _checksum(folder, graph))


def folder_of(identity: Identity) -> Path:
    """Where the very encoder that was identified is now. LITHIER_ENCODER names a copy of it elsewhere."""
    _check_extra()
    if copy := os.environ.get("LITHIER_ENCODER"):
        folder = Path(copy).expanduser()
        if _holds(folder, identity):
            return folder
    if identity.revision:
        folder = hub.snapshot(identity.name, identity.revision, _patterns([identity.graph]))
    else:
        folder = Path(identity.name)
    if _holds(folder, identity):
        return folder
    state = "has changed since training" if (folder / identity.graph).is_file() else "is missing"
    other = f", and LITHIER_ENCODER ({copy}) holds no copy of it" if copy else ""
    raise LithierError(
        f"The model's encoder, {folder / identity.graph}, {state}{other}. Put the original back, set "
        "LITHIER_ENCODER to a folder that holds it, or train again."
    )


def _check_extra() -> None:
    if not all(map(find_spec, _LIBRARIES)):
        raise LithierError(
            "Embeddings need ONNX Runtime and a tokeniser. Install lithier with its `embeddings` extra: "
            "in its folder, pip install '.[embeddings]'."
        )


def _in_folder(path: Path) -> tuple[Path, list[str]]:
    """The encoder's folder, and the graphs that may be meant."""
    if path.is_dir():
        return path, [*_FULL_WEIGHTS]
    folder = path.parents[1] if path.parent.name == "onnx" else path.parent
    return folder, [path.relative_to(folder).as_posix()]


def _on_hub(model: str) -> tuple[str, str | None, list[str]]:
    """The repository, any revision, and the graphs that may be meant.

    >>> _on_hub("owner/model/onnx/small.onnx@v2")
    ('owner/model', 'v2', ['onnx/small.onnx'])
    """
    name, _, revision = model.partition("@")
    parts = PurePosixPath(name).parts
    if len(parts) > 2 and name.endswith(".onnx") and parts[0] not in ("/", ".."):
        return "/".join(parts[:2]), revision or None, ["/".join(parts[2:])]
    return name, revision or None, [*_FULL_WEIGHTS]


def _patterns(graphs: list[str]) -> list[str]:
    """All that is downloaded, which is no code. A large graph has its weights in files named after it."""
    return [TOKENISER, *SETTINGS_FILES, *(f"{glob.escape(graph)}*" for graph in graphs)]


def _first_graph(name: str, folder: Path, graphs: list[str]) -> str:
    graph = next((each for each in graphs if (folder / each).is_file()), None)
    if graph is None:
        others = sorted(
            path.relative_to(folder) for path in [*folder.glob("*.onnx"), *folder.glob("onnx/*.onnx")]
        )
        remedy = (
            f"Add one of {some(others)} to its name" if others else "Use a model that is exported to ONNX"
        )
        raise LithierError(f"The encoder {name} has no {' or '.join(graphs)}. {remedy}.")
    if not (folder / TOKENISER).is_file():
        raise LithierError(
            f"The encoder {name} has no {TOKENISER}. Save the model's tokeniser in its folder."
        )
    return graph


def _holds(folder: Path, identity: Identity) -> bool:
    return (folder / identity.graph).is_file() and _checksum(folder, identity.graph) == identity.checksum


def _checksum(folder: Path, graph: str) -> str:
    paths = [path for pattern in _patterns([graph]) for path in sorted(folder.glob(pattern))]
    return checksum(path for path in paths if path.is_file())
