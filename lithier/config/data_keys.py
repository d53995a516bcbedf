"""The keys under `dataset`, and the file locations and reading options that they specify."""

import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, NoReturn, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Discriminator, Field, Tag, model_validator
from pydantic.json_schema import SkipJsonSchema

from lithier.config.schema import Name, Names, Strict
from lithier.config.yaml_file import YamlMapping, listed
from lithier.datasets.data_files import DataKind, Files
from lithier.datasets.download import is_web_address
from lithier.datasets.folds import FoldColumn, read_folds
from lithier.datasets.named_files import need_to_load
from lithier.datasets.needs import Need
from lithier.datasets.openml import OpenmlSet
from lithier.datasets.url_file import UrlFile
from lithier.errors import LithierError
from lithier.formats.delimited import declared_delimiter
from lithier.formats.labels import declared_separator
from lithier.formats.layout import is_corpus, starts_with_label_sets
from lithier.formats.reader import format_of
from lithier.formats.source import DECLARED, Source, is_split_folder
from lithier.formats.svmlight import svmlight_starts_with_label_sets
from lithier.formats.table import Layout, fold
from lithier.registry import Count

TwoOrMore = Annotated[int, Field(ge=2)]
OneOrSeveral = Name | Annotated[list[Name], Field(min_length=1)]
# A list under one of these is no axis of the grid. Addresses would be crossed with each other's checksums.
ONE_VALUE_KEYS = ("pool", "categorical", "numeric", "relevant", "fold_columns", "url", "sha256")
ORIGIN_KEYS = ("path", "url", "openml")  # one of them says where a user's data is
REMOTE_KEYS = ("url", "sha256", "openml")
# Labels and manifests leave these out unless the config gives them.
LISTED_IF_GIVEN = (*REMOTE_KEYS, "fold", "fold_columns", "validation", "header_row", "delimiter", "quoting")
_WAYS_TO_SPLIT = ("train_share", "folds", "fold", "protocol", "test")
_COLUMN_KEYS = ("text", "category", "label", "target", "group", "categorical", "numeric", "relevant")


def _as_url(url: str) -> str:
    if not is_web_address(url):
        raise ValueError("it should start with http:// or https://. For a file on this machine, give `path`")
    if "@" in urlsplit(url).netloc:
        raise ValueError("results record the address, so it may hold no password. Put that in ~/.netrc")
    return url


def _as_delimiter(given: str) -> str:
    try:
        declared_delimiter(given)
    except LithierError:
        raise ValueError("it should be one character, or `tab`, `space`, `spaces` or `none`") from None
    return given


def _as_sha256(digits: str) -> str:
    if not re.fullmatch("[0-9a-fA-F]{64}", digits):
        raise ValueError("it should be the 64 hexadecimal digits that `sha256sum FILE` prints")
    return digits.lower()


Delimiter = Annotated[Name, AfterValidator(_as_delimiter)]
Url = Annotated[str, AfterValidator(_as_url)]
Sha256 = Annotated[str, AfterValidator(_as_sha256)]


class Address(Strict):
    """A file to download."""

    url: Url
    """Its address."""
    sha256: Sha256
    """Its SHA-256."""


def _form_of(written: Any) -> str:
    """Tell a path from an address, so that an error is about the form that was written."""
    if isinstance(written, dict | Address):
        return "[address]"
    return "[path]"


PathOrAddress = Annotated[
    Annotated[Name, Tag("[path]")] | Annotated[Address, Tag("[address]")], Discriminator(_form_of)
]


class NamedData(Strict):
    """A data set that `lithier list` names."""

    classes: TwoOrMore | None = None
    """Draw this many classes at random in each repeat."""
    pool: Names | None = None
    """The classes to draw from. This list is one value, not a grid axis."""
    per_class: Count | None = None
    """Draw at most this many rows per class."""
    single_topic: bool = False
    """Use only documents that have exactly one of the pool's classes."""
    multilabel: bool | None = None
    """Predict all of a document's classes. Implied if a file's texts have several labels."""
    train_share: float = Field(0.7, gt=0, lt=1)
    """The share of each class that is used for training, in a holdout split."""
    folds: TwoOrMore | None = None
    """Use stratified cross-validation with this many folds instead."""
    protocol: Literal["yacob2012"] | None = None
    """Follow that paper's protocol instead: select on all rows, then cross-validate its `network`'s RMSE."""
    copies: Literal["together", "ignore"] = "together"
    """Whether copies of a row stay on one side of each drawn split. The papers' sets default to `ignore`."""
    train_size: TwoOrMore | None = None
    """Train on at most this many rows of the training part. A list gives a learning curve."""
    categorical: Names | None = None
    """`all`, or the columns whose numbers are categories. This list is one value, not a grid axis."""
    noise_columns: Annotated[int, Field(ge=0, le=100_000)] | None = None
    """For a table of features: add this many shuffled copies of its columns, redrawn in each repeat."""
    optional: bool = False
    """If the files are missing, skip the data set with a warning."""

    @property
    def specifies_split(self) -> bool:
        """Whether the config says how to split, overriding any split that the data comes with."""
        return bool(self.folds or self.protocol) or "train_share" in self.model_fields_set

    @model_validator(mode="after")
    def _check(self) -> Self:
        given = [key for key in _WAYS_TO_SPLIT if key in self.model_fields_set and getattr(self, key)]
        if len(given) > 1:
            raise ValueError(f"give one way to split, not both `{given[0]}` and `{given[1]}`")
        needed = self.classes or 2
        if self.pool and len(set(self.pool)) < needed:
            raise ValueError(f"{needed} classes are needed, and `pool` has only {len(set(self.pool))}")
        return self


class FileData(NamedData):
    """Your own data. Giving `path`, `url` or `openml` implies this name. It also takes the keys above."""

    path: OneOrSeveral | None = None
    """The file, or a folder with a subfolder per class; relative to the config. `[[a, b]]` joins corpora."""
    url: Url | None = None
    """In place of `path`: the address of a file, which is downloaded once. It needs `sha256`."""
    sha256: Sha256 | None = None
    """The SHA-256 of the file at `url`."""
    openml: Count | None = None
    """In place of `path`: the id of a data set on OpenML, which is downloaded once."""
    test: PathOrAddress | None = None
    """A test file, which gives a fixed split: a path, or `{url: ..., sha256: ...}`."""
    fold: Name | None = None
    """A column that gives the split: each row's test fold, or else `train`, `test` and `validation`."""
    fold_columns: SkipJsonSchema[Names | None] = None  # see `with_fold_columns`
    validation: PathOrAddress | None = None
    """A file on which `tune` scores its candidates: a path, or `{url: ..., sha256: ...}`."""
    text: OneOrSeveral | None = None
    """For a corpus: the column of texts, or several as `[[subject, body]]`."""
    category: OneOrSeveral | None = None
    """For a corpus: a categorical column, or several as `[[channel, region]]`."""
    label: OneOrSeveral | None = None
    """For a corpus: the column of classes, or one 0/1 column per label, as `[[roof, lift]]`."""
    label_separator: Name | None = None
    """For a corpus: the separator between the labels in a cell, if a text can have several. `none` says
    that a cell such as `a;b` is one class."""
    group: Name | None = None
    """A column, such as an author or a patient, whose equal values stay on one side of every split.
    For a table of features it is by default a repeated id; `''` says that there is none."""
    target: Name | None = None
    """For a table of features: the column of classes."""
    numeric: Names | None = None
    """For a table of features: measures that look like ids. This list is one value, not a grid axis."""
    relevant: Names | None = None
    """For a table of features: the true features, if known. This list is one value, not a grid axis."""
    format: Name | None = None
    """The file's format, as in `--input-format`, if the file name does not show it."""
    header: bool | None = None
    """Whether the first row names the columns; by default this is detected."""
    header_row: Count | None = None
    """The line, or the row of a sheet, on which the table starts; by default, below any title."""
    delimiter: Delimiter | None = None
    """What separates the cells, as in `--delimiter`, if the detected one is wrong."""
    quoting: Literal["double", "backslash", "none"] | None = None
    """How cells are quoted, as in `--quoting`, if the detected way is wrong."""
    encoding: Name | None = None
    """The text encoding, if the detected one is wrong."""
    sheet: Name | None = None
    """The sheet of a workbook."""
    predicted: bool | None = None
    """Whether columns such as `label`, `score` and `flag` are a model's answers; by default, if marked."""

    @model_validator(mode="after")
    def _check_origin(self) -> Self:
        given = [key for key in ORIGIN_KEYS if getattr(self, key)]
        if not given:
            raise ValueError("give `path`, `url` or `openml`")
        if len(given) > 1:
            raise ValueError(f"give `{given[0]}` or `{given[1]}`, not both")
        if self.url and not self.sha256:
            raise ValueError("`url` needs `sha256`, the checksum that `sha256sum FILE` prints")
        if self.sha256 and not self.url:
            raise ValueError("`sha256` is the checksum of a `url`. Give one, or delete it")
        return self

    @model_validator(mode="after")
    def _check_fold(self) -> Self:
        if not self.fold:
            return self
        for key in _COLUMN_KEYS:
            columns = [fold(column) for column in _as_tuple(getattr(self, key))]
            if fold(self.fold) in columns:
                raise ValueError(
                    f"the column {self.fold!r} gives the split, so it cannot be under `{key}` too"
                )
        return self

    @property
    def remote(self) -> UrlFile | OpenmlSet | None:
        """What is downloaded in place of a `path`."""
        if self.url and self.sha256:
            return UrlFile(self.url, self.sha256)
        if self.openml:
            return OpenmlSet(self.openml)
        return None

    @property
    def remote_test(self) -> UrlFile | None:
        """The test file, if it is downloaded."""
        return _as_download(self.test)

    @property
    def remote_validation(self) -> UrlFile | None:
        """The validation file, if it is downloaded."""
        return _as_download(self.validation)


def _as_download(file: str | Address | None) -> UrlFile | None:
    if isinstance(file, Address):
        return UrlFile(file.url, file.sha256)
    return None


def needs_of(name: str, keys: NamedData) -> list[Need]:
    """Return what must have been fetched before this data set is loaded."""
    if isinstance(keys, FileData):
        return [need for need in (keys.remote, keys.remote_test, keys.remote_validation) if need]
    return [need_to_load(name, with_test=not keys.specifies_split)]


def training_sources(keys: FileData) -> list[Source]:
    """Return the files under `path`, or the place of the downloaded one."""
    if keys.remote:
        return [_make_source(keys, keys.remote.path)]
    return [_make_source(keys, path) for path in _as_tuple(keys.path)]


def files_of(keys: FileData) -> Files:
    """Return all the files that the keys name. A folder that is already split gives its test part too."""
    training = training_sources(keys)
    test = _held_out_source(keys, keys.test)
    if not test and is_split_folder(training[0].path) and not keys.specifies_split:
        test = training[0]._replace(part="test")
    return Files(training, test, _held_out_source(keys, keys.validation))


def _held_out_source(keys: FileData, file: str | Address | None) -> Source | None:
    download = _as_download(file)
    if download:
        return _make_source(keys, download.path)._replace(part="test")
    if file and isinstance(file, str):
        return _make_source(keys, file)._replace(part="test")
    return None


def with_fold_columns(entry: YamlMapping) -> YamlMapping:
    """Note each column that an entry names under `fold`, before a sweep, a variant or `--set` changes it.

    None of them may become a feature or the class.
    """
    if not entry.get("fold"):
        return entry
    columns = [*listed(entry.get("fold_columns", [])), *listed(entry["fold"])]
    distinct = list(dict.fromkeys(str(column) for column in columns if column))
    return entry.with_key("fold_columns", distinct, entry.location_of(["fold"]))


def given_folds(keys: NamedData) -> FoldColumn | None:
    """Return the column under `fold`. None if there is none, or if a file is absent: fetch says so."""
    if not isinstance(keys, FileData) or not keys.fold:
        return None
    sources = training_sources(keys)
    if not all(_is_there(keys, source) for source in sources):
        return None
    return read_folds(sources, keys.fold)


def named_columns(keys: FileData) -> Layout:
    """Return the columns of a corpus that the config names."""
    label = tuple(keys.label) if isinstance(keys.label, list) else keys.label
    return Layout(
        text=_as_tuple(keys.text),
        category=_as_tuple(keys.category),
        label=label,
        label_separator=declared_separator(keys.label_separator),
    )


def stated_kind(keys: FileData) -> DataKind | None:
    """Return the kind of data that the keys imply, or None if only the file can show it."""
    if keys.text or keys.category or isinstance(keys.label, list):
        return DataKind.TEXTS
    if keys.target or keys.numeric or keys.openml:
        return DataKind.TABLE
    # In an svmlight file, `categorical: [label]` says only that the labels are classes.
    if keys.categorical and keys.categorical != ["label"]:
        return DataKind.TABLE
    return None


def kind_of(keys: FileData) -> DataKind:
    """Return the file's kind of data: from the keys if they imply it, or else from its first rows."""
    if kind := stated_kind(keys):
        return kind
    source = training_sources(keys)[0]
    if not _is_there(keys, source):  # the fetch stage reports that, or leaves the set out
        return DataKind.UNKNOWN
    if format_of(source) == "svmlight":
        return DataKind.MATRIX
    if keys.categorical:
        return DataKind.TABLE
    if is_corpus(source, keys.group):
        return DataKind.TEXTS
    return DataKind.TABLE


def why_multilabel(keys: NamedData, kind: DataKind) -> str | None:
    """Say what shows that rows have several labels: a key, or a file's first rows. None if nothing does."""
    if keys.multilabel:
        return "`multilabel: true`"
    if keys.multilabel is False or not isinstance(keys, FileData):
        return None
    if kind in (DataKind.TEXTS, DataKind.UNKNOWN) and declared_separator(keys.label_separator):
        return "`label_separator`"
    if len(named_columns(keys).label_columns) > 1:
        return "several columns under `label`"
    for source in files_of(keys)._replace(validation=None).sources:
        with suppress(LithierError, OSError):  # the fetch stage reports that, or leaves the set out
            if kind is DataKind.MATRIX and svmlight_starts_with_label_sets(source):
                return f"the first rows of {source.name}"
            if kind is DataKind.TEXTS and starts_with_label_sets(source, named_columns(keys), keys.group):
                return f"the lists in {source.name}"
    return None


def check_keys(keys: NamedData, kind: DataKind, given: YamlMapping) -> None:
    """Raise an error for keys that do not go with each other, or with this kind of data."""

    def refuse(key: str, problem: str) -> NoReturn:
        raise LithierError(f"{given.location_of([key])}: {problem}")

    for key in "per_class", "single_topic", "protocol":
        if not getattr(keys, key):
            continue
        if why := why_multilabel(keys, kind):
            refuse(
                key, f"`{key}` is for one label per row, and these have several, by {why}. Delete `{key}`."
            )
    if not isinstance(keys, FileData):
        return
    paths = _as_tuple(keys.path)
    if kind not in (DataKind.TEXTS, DataKind.UNKNOWN) and len(paths) > 1:
        refuse("path", f"{paths[0]} is {kind.value}, and only corpora can be joined.")
    if keys.group and kind is DataKind.MATRIX:
        refuse("group", "an svmlight file has no named column to be the `group`. Use a table, or delete it.")
    if keys.group and keys.protocol:
        refuse("group", "that protocol makes its own folds, which ignore `group`. Delete one of the two.")
    validation = files_of(keys).validation
    if validation and is_split_folder(validation.path):
        refuse("validation", f"{validation.name} holds several parts. Name the folder of one of them.")
    folds = given_folds(keys)
    if validation and folds and folds.has_validation:
        refuse("validation", f"the column {keys.fold!r} names a validation part too. Keep one of the two.")


def short_name(path: str, among: Collection[str]) -> str:
    """Return as little of the end of a path as tells it from the others.

    >>> short_name("/data/a/dev.csv", ["/data/a/dev.csv", "/data/b/dev.csv"]), short_name("/data/x.csv", [])
    ('a/dev.csv', 'x.csv')
    """
    parts = Path(path).parts
    others = {Path(other).parts for other in among} - {parts}
    length = 1
    while any(other[-length:] == parts[-length:] for other in others):
        length += 1
    return "/".join(parts[-length:])


def _is_there(keys: FileData, source: Source) -> bool:
    if keys.remote:
        return keys.remote.is_met()
    return source.path.exists()


def _make_source(keys: FileData, path: str | Path) -> Source:
    declared = {key: getattr(keys, key) for key in DECLARED}
    without = tuple(keys.fold_columns or ())
    return Source(Path(path), format=keys.format, predicted=keys.predicted, without=without, **declared)


def _as_tuple(names: str | list[str] | None) -> tuple[str, ...]:
    if isinstance(names, str):
        return (names,)
    return tuple(names or ())
