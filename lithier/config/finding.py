"""Find a config, by its path or as one that comes with lithier, and read it."""

from pathlib import Path

from lithier.config.yaml_file import YamlMapping, parse
from lithier.errors import LithierError, suggest
from lithier.files import shipped
from lithier.formats.text_file import read_text


def shipped_configs() -> dict[str, Path]:
    """Return the configs that come with lithier, by name."""
    return {path.stem: path for path in sorted(shipped("configs").glob("*.yaml"))}


def find_config(name: str) -> Path:
    """Return the file of that name, or else the shipped config."""
    if Path(name).is_file():
        return Path(name)
    configs = shipped_configs()
    bare = name.removeprefix("configs/").removesuffix(".yaml")
    if bare not in configs:
        raise LithierError(f"{name} is neither a file nor a shipped config. {suggest(bare, configs)}")
    return configs[bare]


def read_config(path: Path) -> YamlMapping:
    """Read a config file as a mapping."""
    written = parse(read_text(path), str(path))
    if not isinstance(written, YamlMapping):
        raise LithierError(
            f"{path} must contain keys, such as `dataset: newsgroups`. `lithier init` writes a config."
        )
    return written
