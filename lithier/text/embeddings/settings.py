"""What an encoder's own files say of how to run it, in the layout of sentence-transformers."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lithier.errors import LithierError, some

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

# From an array by text, token and dimension. Vectors end at unit length, so no mode need divide.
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


class Settings(NamedTuple):
    """All that turns a text into tokens, and the tokens' vectors into one."""

    tokeniser: str  # as JSON; it cuts a text at `longest`, and pads none
    longest: int  # in tokens
    lower_case: bool
    prompt: str  # goes before every text
    pooling: str
    later_layers: list[str]  # after the pooling; only a graph that includes them can be run

    @staticmethod
    def read(folder: Path) -> "Settings":
        """Where the files are silent, a text has up to 512 tokens, whose vectors are averaged."""
        tokeniser, own = _json(folder / TOKENISER), _json(folder / "sentence_bert_config.json")
        prompts = _json(folder / "config_sentence_transformers.json")
        layers = [module["type"].rpartition(".")[2] for module in _json(folder / "modules.json")]
        longest = own.get("max_seq_length") or _longest(folder, tokeniser)
        cut = {"max_length": longest, "strategy": "LongestFirst", "direction": "Right", "stride": 0}
        return Settings(
            json.dumps(tokeniser | {"truncation": cut, "padding": None}),
            longest,
            bool(own.get("do_lower_case")),
            prompts.get("prompts", {}).get(prompts.get("default_prompt_name"), ""),
            _pooling(folder),
            [layer for layer in layers if layer not in ("Transformer", "Pooling", "Normalize")],
        )


def refuse_unfollowed(name: str, folder: Path) -> None:
    """Refuse a new encoder whose vectors would not be those that its files describe.

    A stored model's encoder is not asked, as the model was fitted to the vectors that it gets.
    """
    try:
        general, pooling = _json(folder / "config_sentence_transformers.json"), _pooling_file(folder)
        modules = _json(folder / "modules.json")
        lacks_pooling = not pooling and any(module["type"].endswith(".Pooling") for module in modules)
        has_prompt = general.get("prompts", {}).get(general.get("default_prompt_name"))
        faults = {
            "has no 1_Pooling/config.json, though its modules.json lists a pooling": lacks_pooling,
            "sets truncate_dim, which lithier does not follow": general.get("truncate_dim"),
            "has a default prompt and include_prompt: false, which lithier does not follow": (
                has_prompt and not pooling.get("include_prompt", True)
            ),
        }
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise LithierError(f"The encoder {name} has settings that cannot be read: {error}.") from error
    for fault, is_there in faults.items():
        if is_there:
            raise LithierError(f"The encoder {name} {fault}. Use another, or mend a copy of its folder.")


def _longest(folder: Path, tokeniser: dict[str, Any]) -> int:
    """The least of the limits that the tokeniser and the network state."""
    limits = (
        (tokeniser.get("truncation") or {}).get("max_length"),
        _json(folder / "tokenizer_config.json").get("model_max_length"),
        _json(folder / "config.json").get("max_position_embeddings"),
    )
    stated = [int(limit) for limit in limits if limit and 0 < limit < 1e9]  # 1e30 stands for no limit
    return min(stated, default=_LONGEST_IF_UNSTATED)


def _pooling(folder: Path) -> str:
    """Newer files name the mode, and older ones have a flag for each."""
    stated = _pooling_file(folder)
    flags = [key.removeprefix("pooling_mode_") for key in stated if "pooling_mode_" in key and stated[key]]
    named = stated.get("pooling_mode") or [_OLDER_NAMES.get(flag, flag) for flag in flags] or "mean"
    modes = [named] if isinstance(named, str) else named
    if len(modes) > 1 or modes[0] not in POOLINGS:
        raise LithierError(f"it pools by {some(modes)}, and lithier by one of {some(POOLINGS)}")
    return modes[0]


def _pooling_file(folder: Path) -> Any:
    return _json(min(folder.glob("*_Pooling/config.json"), default=folder / "1_Pooling/config.json"))


def _json(path: Path) -> Any:
    return json.loads(path.read_bytes()) if path.is_file() else {}
