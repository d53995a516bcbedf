"""Find a sentence encoder's files, in a folder or on the Hugging Face Hub, and read their settings.

The layout is that of sentence-transformers. The `embeddings` extra is imported only where it is used.
"""

import glob
import json
import mmap
import os
import posixpath
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import numpy as np

from lithier.errors import LithierError, quoted_list
from lithier.files import checksum, is_offline

_FULL_WEIGHTS = ("onnx/model.onnx", "model.onnx")  # where sentence-transformers and Optimum put them
_LIBRARIES = ("onnxruntime", "tokenizers", "huggingface_hub")
# In onnx.proto, a tensor's `external_data` has the key "location", and then a value with its length.
_LOCATION = re.compile(rb"\x0a\x08location\x12([\x80-\xff]?[\x00-\x7f])")
TOKENISER = "tokenizer.json"
SETTINGS_FILES = (
    "config.json",
    "config_sentence_transformers.json",
    "modules.json",
    "sentence_bert_config.json",
    "tokenizer_config.json",
    "*_Pooling/config.json",
)
_LONGEST_IF_UNSTATED = 512
# Each takes an array [text, token, dimension]. Vectors are normalised later, so a mean need not divide.
POOLINGS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "cls": lambda tokens: tokens[:, 0],
    "max": lambda tokens: tokens.max(axis=1),
    "mean": lambda tokens: tokens.sum(axis=1),
    "mean_sqrt_len_tokens": lambda tokens: tokens.sum(axis=1),
    "weightedmean": lambda tokens: (tokens * np.arange(1, tokens.shape[1] + 1)[:, None]).sum(axis=1),
    "lasttoken": lambda tokens: tokens[:, -1],
}
_OLDER_NAMES = {
    "cls_token": "cls",
    "max_tokens": "max",
    "mean_tokens": "mean",
    "weightedmean_tokens": "weightedmean",
}


class EncoderId(NamedTuple):
    """What a model file records of the encoder that it needs."""

    name: str  # on the Hub, or a folder's absolute path
    revision: str | None  # the Hub's commit; None for a folder
    graph: str  # the ONNX file, within the folder
    checksum: str  # of the graph, its weights, the tokeniser and the settings


def identify(model: str | os.PathLike) -> EncoderId:
    """Identify an encoder, given as a folder, as `owner/model[@revision]`, or as an ONNX file in either."""
    _check_extra()
    path = Path(model).expanduser()
    if path.exists():
        folder, graphs = _parse_local_path(path.absolute())
        name = str(folder)
        revision = None
        onnx_files = [*folder.glob("*.onnx"), *folder.glob("onnx/*")]
        names = [file.relative_to(folder).as_posix() for file in onnx_files]
    else:
        name, asked_revision, graphs = _parse_hub_name(os.fspath(model))
        folder = _download(name, asked_revision, graphs)
        revision = folder.name
        names = file_names(name, revision)
    graph = _first_graph(name, folder, graphs, names)
    missing = [file for file in weight_files(folder, graph) if not (folder / file).is_file()]
    if missing:
        raise LithierError(f"The encoder {name} lacks {quoted_list(missing)}, where {graph} has its weights.")
    check_supported_settings(name, folder)
    return EncoderId(
        name=name, revision=revision, graph=graph, checksum=checksum(_encoder_files(folder, graph))
    )


def folder_of(identity: EncoderId) -> Path:
    """Return the folder that now contains exactly this encoder. LITHIER_ENCODER can name a copy."""
    _check_extra()
    if copy := os.environ.get("LITHIER_ENCODER"):
        folder = Path(copy).expanduser()
        if _contains_encoder(folder, identity):
            return folder
    if identity.revision:
        # The checksum shows that a folder is complete, whichever program filled it.
        found = cached(identity.name, identity.revision, _patterns([identity.graph]))
        if found and _contains_encoder(found, identity):
            return found
        folder = _download(identity.name, identity.revision, [identity.graph])
    else:
        folder = Path(identity.name)
    if _contains_encoder(folder, identity):
        return folder
    state = "has changed since training" if (folder / identity.graph).is_file() else "is missing"
    other = f", and LITHIER_ENCODER ({copy}) holds no copy of it" if copy else ""
    raise LithierError(
        f"The model's encoder, {folder / identity.graph}, {state}{other}. Put the original back, set "
        "LITHIER_ENCODER to a folder that holds it, or train again."
    )


def _check_extra() -> None:
    if not all(find_spec(library) for library in _LIBRARIES):
        raise LithierError(
            "Embeddings need ONNX Runtime and a tokeniser. Install lithier with its `embeddings` extra: "
            "in its folder, pip install '.[embeddings]'."
        )


def _parse_local_path(path: Path) -> tuple[Path, list[str]]:
    """Return the encoder's folder, and the candidate ONNX graphs."""
    if path.is_dir():
        return path, [*_FULL_WEIGHTS]
    folder = path.parents[1] if path.parent.name == "onnx" else path.parent
    return folder, [path.relative_to(folder).as_posix()]


def _parse_hub_name(model: str) -> tuple[str, str | None, list[str]]:
    """Return the repository, the revision if any, and the candidate ONNX graphs.

    >>> _parse_hub_name("owner/model/onnx/small.onnx@v2")
    ('owner/model', 'v2', ['onnx/small.onnx'])
    """
    name, _, revision = model.partition("@")
    parts = PurePosixPath(name).parts
    if len(parts) > 2 and name.endswith(".onnx") and parts[0] not in ("/", ".."):
        return "/".join(parts[:2]), revision or None, ["/".join(parts[2:])]
    return name, revision or None, [*_FULL_WEIGHTS]


def _download(repository: str, revision: str | None, graphs: list[str]) -> Path:
    """Download a revision and return its folder. Weights come second, as the graph names their files."""
    folder = snapshot(repository, revision, _patterns(graphs))
    weights = [glob.escape(file) for graph in graphs for file in weight_files(folder, graph)]
    if weights:
        folder = snapshot(repository, folder.name, weights)
    return folder


def _patterns(graphs: list[str]) -> list[str]:
    """Return glob patterns for the tokeniser, settings, graphs and files named after them. None is code."""
    return [TOKENISER, *SETTINGS_FILES, *(f"{glob.escape(graph)}*" for graph in graphs)]


def weight_files(folder: Path, graph: str) -> list[str]:
    """Return the files in the folder that the graph names as its external weights."""
    path = folder / graph
    files = set()
    if not path.is_file() or not path.stat().st_size:
        return []
    with path.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as content:
        locations = [(found.end(), found[1]) for found in _LOCATION.finditer(content)]
        for end, varint in locations:
            length = sum((byte & 0x7F) << 7 * i for i, byte in enumerate(varint))
            location = content[end : end + length].decode(errors="replace")
            files.add(posixpath.normpath(posixpath.join(posixpath.dirname(graph), location)))
    # ONNX Runtime refuses weights outside the graph's folder.
    return sorted(file for file in files if not file.startswith(("/", "../")))


def _first_graph(name: str, folder: Path, graphs: list[str], file_names: list[str]) -> str:
    graph = next((file for file in graphs if (folder / file).is_file()), None)
    if graph is None:
        others = sorted(file for file in file_names if file.endswith(".onnx"))
        remedy = "Use a model that is exported to ONNX"
        if others:
            remedy = f"Add one of {quoted_list(others)} to its name"
        raise LithierError(f"The encoder {name} has no {' or '.join(graphs)}. {remedy}.")
    if not (folder / TOKENISER).is_file():
        raise LithierError(
            f"The encoder {name} has no {TOKENISER}. Save the model's tokeniser in its folder."
        )
    return graph


def _contains_encoder(folder: Path, identity: EncoderId) -> bool:
    if not (folder / identity.graph).is_file():
        return False
    files = _encoder_files(folder, identity.graph)
    named = _named_files(folder, identity.graph)
    if not all(path.is_file() for path in files):
        return False
    # The checksum in a model of format 2 covers only the weights that are named after the graph.
    return checksum(files) == identity.checksum or (named != files and checksum(named) == identity.checksum)


def _encoder_files(folder: Path, graph: str) -> list[Path]:
    """Return all files of the encoder, in the order in which they are checksummed."""
    named = _named_files(folder, graph)
    return named + [folder / file for file in weight_files(folder, graph) if folder / file not in named]


def _named_files(folder: Path, graph: str) -> list[Path]:
    files = []
    for pattern in _patterns([graph]):
        files += [path for path in sorted(folder.glob(pattern)) if path.is_file()]
    return files


def snapshot(repository: str, revision: str | None, patterns: Sequence[str]) -> Path:
    """Return the revision's folder with all matching files. The Hub is contacted only if they are missing."""
    from huggingface_hub import snapshot_download

    folder = cached(repository, revision, patterns)
    if folder and file_names(repository, folder.name):
        return folder
    if not is_offline():
        try:
            folder = Path(snapshot_download(repository, revision=revision, allow_patterns=[*patterns]))
        except Exception as error:  # the client has no common base class for network and disk errors
            cause = str(error).strip().partition("\n")[0].rstrip(".")
            raise LithierError(
                f"The encoder {repository} is not a folder, and could not be downloaded from the Hugging "
                f"Face Hub ({cause}). Check the name and the connection; a private model needs HF_TOKEN."
            ) from error
    if not folder:
        raise LithierError(
            f"The encoder {repository} is not on this machine, and LITHIER_OFFLINE forbids downloads. "
            "Unset it for one run, or use a folder that holds the encoder."
        )
    # If the Hub is unreachable, its client returns whatever another program has left in the cache.
    if not file_names(repository, folder.name):
        obstacle = "LITHIER_OFFLINE forbids downloads" if is_offline() else "the Hub cannot be reached"
        raise LithierError(
            f"The Hugging Face cache may hold only part of the encoder {repository}, without settings such "
            f"as its pooling, and {obstacle}. Run once with the Hub, or use a folder that holds the encoder."
        )
    return folder


def cached(repository: str, revision: str | None, patterns: Sequence[str]) -> Path | None:
    """Return the revision's cached folder, unless it is missing or known to lack a matching file."""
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
            f"The encoder {repository} is neither a folder nor a name on the Hugging Face Hub (owner/model)."
        ) from error
    except LocalEntryNotFoundError:
        return None


def file_names(repository: str, commit: str) -> list[str]:
    """Return the commit's files on the Hub, from the list that a download leaves in the cache, if any."""
    from huggingface_hub import get_cached_repo_tree
    from huggingface_hub.errors import CachedRepoTreeNotFoundError

    with suppress(CachedRepoTreeNotFoundError):
        return [file.path for file in get_cached_repo_tree(repository, revision=commit)]
    return []


class EncoderSettings(NamedTuple):
    """The settings for tokenising a text and for pooling the tokens' vectors."""

    tokeniser: str  # as JSON; it truncates at `longest`, and does not pad
    longest: int  # in tokens
    lower_case: bool
    prompt: str  # goes before every text
    pooling: str
    later_layers: list[str]  # after the pooling; only a graph that includes them can be run

    @staticmethod
    def read(folder: Path) -> "EncoderSettings":
        """Read the settings. By default a text has up to 512 tokens, whose vectors are averaged."""
        tokeniser = _read_json(folder / TOKENISER)
        config = _read_json(folder / "sentence_bert_config.json")
        prompts = _read_json(folder / "config_sentence_transformers.json")
        layers = [module["type"].rpartition(".")[2] for module in _read_json(folder / "modules.json")]
        longest = config.get("max_seq_length") or _max_tokens(folder, tokeniser)
        truncation = {"max_length": longest, "strategy": "LongestFirst", "direction": "Right", "stride": 0}
        return EncoderSettings(
            tokeniser=json.dumps(tokeniser | {"truncation": truncation, "padding": None}),
            longest=longest,
            lower_case=bool(config.get("do_lower_case")),
            prompt=prompts.get("prompts", {}).get(prompts.get("default_prompt_name"), ""),
            pooling=_pooling_mode(folder),
            later_layers=[layer for layer in layers if layer not in ("Transformer", "Pooling", "Normalize")],
        )


def check_supported_settings(name: str, folder: Path) -> None:
    """Raise an error if lithier would not compute the vectors that a new encoder's files describe.

    A stored model's encoder is not checked, because the model was fitted to the vectors that it gets.
    """
    try:
        general = _read_json(folder / "config_sentence_transformers.json")
        pooling = _read_pooling_config(folder)
        modules = _read_json(folder / "modules.json")
        lacks_pooling = not pooling and any(module["type"].endswith(".Pooling") for module in modules)
        has_prompt = general.get("prompts", {}).get(general.get("default_prompt_name"))
        problems = {
            "has no 1_Pooling/config.json, though its modules.json lists a pooling": lacks_pooling,
            "sets truncate_dim, which lithier does not follow": general.get("truncate_dim"),
            "has a default prompt and include_prompt: false, which lithier does not follow": (
                has_prompt and not pooling.get("include_prompt", True)
            ),
        }
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise LithierError(f"The encoder {name} has settings that cannot be read: {error}.") from error
    for problem, applies in problems.items():
        if applies:
            raise LithierError(f"The encoder {name} {problem}. Use another, or fix a copy of its folder.")


def _max_tokens(folder: Path, tokeniser: dict[str, Any]) -> int:
    """Return the smallest of the token limits that the tokeniser and the network declare."""
    limits = (
        (tokeniser.get("truncation") or {}).get("max_length"),
        _read_json(folder / "tokenizer_config.json").get("model_max_length"),
        _read_json(folder / "config.json").get("max_position_embeddings"),
    )
    stated = [int(limit) for limit in limits if limit and 0 < limit < 1e9]  # 1e30 stands for no limit
    return min(stated, default=_LONGEST_IF_UNSTATED)


def _pooling_mode(folder: Path) -> str:
    """Return the pooling mode. Newer files name it, and older ones have one flag per mode."""
    stated = _read_pooling_config(folder)
    flags = [key.removeprefix("pooling_mode_") for key in stated if "pooling_mode_" in key and stated[key]]
    named = stated.get("pooling_mode") or [_OLDER_NAMES.get(flag, flag) for flag in flags] or "mean"
    modes = [named] if isinstance(named, str) else named
    if len(modes) > 1 or modes[0] not in POOLINGS:
        raise LithierError(f"it pools by {quoted_list(modes)}, and lithier by one of {quoted_list(POOLINGS)}")
    return modes[0]


def _read_pooling_config(folder: Path) -> Any:
    return _read_json(min(folder.glob("*_Pooling/config.json"), default=folder / "1_Pooling/config.json"))


def _read_json(path: Path) -> Any:
    return json.loads(path.read_bytes()) if path.is_file() else {}
