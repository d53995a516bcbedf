"""Find the files of an encoder, and tell one encoder from another."""

import glob
import mmap
import os
import posixpath
import re
from importlib.util import find_spec
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from lithier.errors import LithierError, some
from lithier.files import checksum
from lithier.text.embeddings import hub
from lithier.text.embeddings.settings import SETTINGS_FILES, TOKENISER, refuse_unfollowed

_FULL_WEIGHTS = ("onnx/model.onnx", "model.onnx")  # where sentence-transformers and Optimum put them
_LIBRARIES = ("onnxruntime", "tokenizers", "huggingface_hub")
# In onnx.proto, a tensor's `external_data` has the key "location", and then a value with its length.
_LOCATION = re.compile(rb"\x0a\x08location\x12([\x80-\xff]?[\x00-\x7f])")


class Identity(NamedTuple):
    """What a model file records of the encoder that it needs."""

    name: str  # on the Hub, or a folder's absolute path
    revision: str | None  # the Hub's commit; None for a folder
    graph: str  # the ONNX file, within the folder
    checksum: str  # of the graph, its weights, the tokeniser and the settings


def identify(model: str | os.PathLike) -> Identity:
    """The encoder that a user means: a folder or `owner/model[@revision]`, or an ONNX file within either."""
    _check_extra()
    path = Path(model).expanduser()
    if path.exists():
        folder, graphs = _in_folder(path.absolute())
        name, revision = str(folder), None
        names = [
            each.relative_to(folder).as_posix() for each in [*folder.glob("*.onnx"), *folder.glob("onnx/*")]
        ]
    else:
        name, asked, graphs = _on_hub(os.fspath(model))
        folder = _download(name, asked, graphs)
        revision, names = folder.name, hub.file_names(name, folder.name)
    graph = _first_graph(name, folder, graphs, names)
    if absent := [file for file in weight_files(folder, graph) if not (folder / file).is_file()]:
        raise LithierError(f"The encoder {name} lacks {some(absent)}, where {graph} has its weights.")
    refuse_unfollowed(name, folder)
    return Identity(name, revision, graph, checksum(_files(folder, graph)))


def folder_of(identity: Identity) -> Path:
    """Where the very encoder that was identified is now. LITHIER_ENCODER names a copy of it elsewhere."""
    _check_extra()
    if copy := os.environ.get("LITHIER_ENCODER"):
        folder = Path(copy).expanduser()
        if _holds(folder, identity):
            return folder
    if identity.revision:
        # The checksum shows that a folder is whole, whichever program filled it.
        found = hub.cached(identity.name, identity.revision, _patterns([identity.graph]))
        if found and _holds(found, identity):
            return found
        folder = _download(identity.name, identity.revision, [identity.graph])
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


def _download(repository: str, revision: str | None, graphs: list[str]) -> Path:
    """The revision's folder. Only a graph can say which files hold its weights, so those come second."""
    folder = hub.snapshot(repository, revision, _patterns(graphs))
    weights = [glob.escape(file) for graph in graphs for file in weight_files(folder, graph)]
    return hub.snapshot(repository, folder.name, weights) if weights else folder


def _patterns(graphs: list[str]) -> list[str]:
    """The tokeniser, the settings, and the graphs with the files named after them. None of these is code."""
    return [TOKENISER, *SETTINGS_FILES, *(f"{glob.escape(graph)}*" for graph in graphs)]


def weight_files(folder: Path, graph: str) -> list[str]:
    """The files within the folder in which the graph says that it has weights."""
    path, places = folder / graph, set()
    if not path.is_file() or not path.stat().st_size:
        return []
    with path.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as content:
        for end, varint in [(found.end(), found[1]) for found in _LOCATION.finditer(content)]:
            length = sum((byte & 0x7F) << 7 * place for place, byte in enumerate(varint))
            location = content[end : end + length].decode(errors="replace")
            places.add(posixpath.normpath(posixpath.join(posixpath.dirname(graph), location)))
    # ONNX Runtime refuses weights outside the graph's folder.
    return sorted(place for place in places if not place.startswith(("/", "../")))


def _first_graph(name: str, folder: Path, graphs: list[str], file_names: list[str]) -> str:
    graph = next((each for each in graphs if (folder / each).is_file()), None)
    if graph is None:
        others = sorted(file for file in file_names if file.endswith(".onnx"))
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
    if not (folder / identity.graph).is_file():
        return False
    files, named = _files(folder, identity.graph), _named_files(folder, identity.graph)
    if not all(path.is_file() for path in files):
        return False
    # The checksum in a model of format 2 covers only the weights that are named after the graph.
    return checksum(files) == identity.checksum or (named != files and checksum(named) == identity.checksum)


def _files(folder: Path, graph: str) -> list[Path]:
    """All that makes the encoder, in the order of its checksum."""
    named = _named_files(folder, graph)
    return named + [folder / file for file in weight_files(folder, graph) if folder / file not in named]


def _named_files(folder: Path, graph: str) -> list[Path]:
    return [path for pattern in _patterns([graph]) for path in sorted(folder.glob(pattern)) if path.is_file()]
