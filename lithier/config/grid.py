"""Expand a config's entries on each axis into single choices, and combine the compatible ones.

An axis that does not apply to a cell is `none` there.
"""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from itertools import product
from math import prod
from typing import Any, NamedTuple, TypeVar

from pydantic import BaseModel, ConfigDict, create_model

from lithier.config import imported
from lithier.config.cells import BAG_OF_WORDS, NONE, TUNED, Choice, DataChoice
from lithier.config.data_keys import (
    LISTED_IF_GIVEN,
    ONE_VALUE_KEYS,
    ORIGIN_KEYS,
    REMOTE_KEYS,
    FileData,
    NamedData,
    check_keys,
    kind_of,
    short_name,
    training_sources,
    with_fold_columns,
)
from lithier.config.declarations import arguments_of, description_of
from lithier.config.imported import Parameters
from lithier.config.migration import RETIRED_KEYS, StoredFileData
from lithier.config.schema import Strict
from lithier.config.yaml_file import ResolvedPath, YamlMapping, as_written, listed, validate
from lithier.datasets.catalogue import CATALOGUE
from lithier.datasets.data_files import DataKind
from lithier.errors import LithierError, suggest
from lithier.registry import Kind, of_kind, on_axis

MAX_CANDIDATES = 1000
_DIGITS_IN_LABEL = 8
_SET_BY_THE_RUNNER = ("categorical", "numeric", "n_jobs")
_NEEDED_METHODS = {  # an imported estimator must have one of them
    "features": ["transform"],
    "weighting": ["transform"],
    "selection": ["transform", "get_support"],
    "classifier": ["predict"],
}
AnyChoice = TypeVar("AnyChoice", Choice, DataChoice)
Combination = tuple[Choice, Choice, Choice, Choice]  # features, weighting, selection and classifier


class _MethodKeys(Strict):
    model_config = ConfigDict(use_attribute_docstrings=False)  # searching for the source would take a second


def names_on(axis: str) -> list[str]:
    """Return the names that a config can give on an axis, besides import paths."""
    if axis == "dataset":
        return [*(name for name, entry in CATALOGUE.items() if entry.kind), "file"]
    return list(on_axis(axis))


@cache
def keys_of(axis: str, name: str) -> type[BaseModel]:
    """Return the keys that go with one of those names."""
    if axis == "dataset":
        return FileData if name == "file" else NamedData
    method = on_axis(axis)[name]
    fields: dict[str, Any] = {
        key: tuple(argument)
        for key, argument in arguments_of(method).items()
        if key not in _SET_BY_THE_RUNNER
    }
    return create_model(name, __base__=_MethodKeys, __doc__=description_of(method), **fields)


def parse_entries(axis: str, written: Any, location: str) -> list[YamlMapping]:
    """Parse the value of an axis into mappings that each have one known name."""
    entries = []
    for entry in listed(written):
        if not isinstance(entry, YamlMapping):
            entry = YamlMapping({"name": "none" if entry is None else entry}, location)
        if "name" not in entry and not any(key in entry for key in ORIGIN_KEYS):
            needed = "a `name`, `path`, `url` or `openml`" if axis == "dataset" else "a `name`"
            raise LithierError(f"{entry.location}: {axis} needs {needed}.")
        if axis == "dataset":
            entry = with_fold_columns(entry)
        for name in listed(entry.get("name", "file")):
            entries.append(entry.with_key("name", name, entry.location_of(["name"])))
            _check_name(axis, entries[-1])
    if not entries:
        raise LithierError(f"{location}: {axis} is an empty list.")
    return entries


def _check_name(axis: str, entry: YamlMapping) -> None:
    name, location = entry["name"], entry.location_of(["name"])
    if isinstance(name, str) and imported.is_import_path(name) and axis != "dataset":
        with _errors_at(location):
            cls, needed = imported.estimator_class(name), _NEEDED_METHODS[axis]
            if not any(hasattr(cls, method) for method in needed):
                raise LithierError(f"{name} has no method `{needed[0]}`, which it needs under `{axis}`.")
    elif axis == "dataset" and isinstance(name, str) and name in CATALOGUE and not CATALOGUE[name].kind:
        raise LithierError(
            f"{location}: {name} is not a data set to run. "
            f"`lithier fetch {name}` gets its files; give one as `path`."
        )
    elif not isinstance(name, str) or name not in names_on(axis):
        hint = " For a file of your own, give `path`." if axis == "dataset" else ""
        raise LithierError(
            f"{location}: there is no {axis} {name!r}. {suggest(str(name), names_on(axis))}{hint}"
        )


def accepts_key(axis: str, entry: YamlMapping, key: str) -> bool:
    """Return whether the entry's method or data set has such a key."""
    if key in ("name", "as") or (key == "tune" and axis != "dataset"):
        return True
    if imported.is_import_path(entry["name"]):
        return (axis, key) == ("weighting", imported.RESCALE) or imported.takes(entry["name"], key)
    model = StoredFileData if entry["name"] == "file" else keys_of(axis, entry["name"])
    return key in model.model_fields


def values_of(entry: YamlMapping) -> dict[str, list]:
    """Return the list of values that each key takes in the grid."""
    values = {}
    for key, value in entry.items():
        is_one_value = key in ONE_VALUE_KEYS or imported.is_one_list_of_steps(key, value)
        values[key] = [value] if is_one_value else listed(value)
        if not values[key]:
            raise LithierError(f"{entry.location_of([key])}: {key} is an empty list.")
    return values


def count_combinations(entry: YamlMapping) -> int:
    """Count the combinations of values in an entry."""
    return prod(map(len, values_of(entry).values()))


def method_choices(axis: str, systems: Sequence[Sequence[YamlMapping]]) -> list[list[Choice]]:
    """Return the distinct methods in each system's entries on an axis. A label means the same in all."""
    chosen = [
        [_method_choice(axis, values) for entry in entries for values in _combinations(entry)]
        for entries in systems
    ]
    differing = _differing_by_label([choice for choices in chosen for choice in choices])
    return [_with_unique_labels(choices, differing) for choices in chosen]


def data_choices(written: Sequence[YamlMapping]) -> list[DataChoice]:
    """Return each distinct combination of a data set and its sampling options."""
    choices = [_data_choice(values) for entry in written for values in _combinations(entry)]
    paths = {path for choice in choices if isinstance(path := choice.parameters.get("validation"), str)}
    choices = [_with_validation_named(choice, paths) for choice in choices]
    differing = _differing_by_label(choices)
    named = [_with_unique_family(choice, differing[choice.label]) for choice in choices]
    return _with_unique_labels(named, differing)


def _with_validation_named(choice: DataChoice, paths: Collection[str]) -> DataChoice:
    """Shorten that path in the parameters, as labels and manifests must not show the user's folders."""
    path = choice.parameters.get("validation")
    if not isinstance(path, str):
        return choice
    return replace(choice, parameters={**choice.parameters, "validation": short_name(path, paths)})


def data_keys(written: Sequence[YamlMapping]) -> list[tuple[str, NamedData]]:
    """Return the name and the keys of each combination, without a look at any file."""
    return [_checked_data_keys(values) for entry in written for values in _combinations(entry)]


def _combinations(entry: YamlMapping) -> Iterator[YamlMapping]:
    values = values_of(entry)
    for combination in product(*values.values()):
        yield YamlMapping(zip(values, combination, strict=True), entry.location, entry.key_locations)


def _checked_data_keys(given: YamlMapping) -> tuple[str, NamedData]:
    name = given["name"]
    values = {key: value for key, value in given.items() if key not in ("name", "as")}
    if name in CATALOGUE:
        values.setdefault("copies", CATALOGUE[name].copies)
    model = StoredFileData if name == "file" else NamedData
    return name, validate(model, YamlMapping(values, given.location, given.key_locations), "dataset")


def _data_choice(given: YamlMapping) -> DataChoice:
    name, keys = _checked_data_keys(given)
    kind = kind_of(keys) if isinstance(keys, FileData) else CATALOGUE[name].kind
    assert kind, "a set without a kind is refused by its name"
    check_keys(keys, kind, given)
    family = _stem(name, keys)
    label = f"{family}_{keys.classes}" if keys.classes else family
    if given.get("as") is not None:
        family = label = str(given["as"])
    unused = {key for key in (*LISTED_IF_GIVEN, *RETIRED_KEYS) if getattr(keys, key, None) is None}
    return DataChoice(name, keys.model_dump(exclude=unused), label, keys, kind, family)


def _stem(name: str, keys: NamedData) -> str:
    if not isinstance(keys, FileData):
        return name
    return training_sources(keys)[0].path.name.partition(".")[0] or name


def _method_choice(axis: str, given: YamlMapping) -> Choice:
    location = given.location_of(["name"])
    name, shown_as = given.pop("name"), given.pop("as", None)
    tried = list(_pop_tuning_grid(given))
    resolved = [
        _resolve_parameters(
            axis,
            name,
            YamlMapping(given | values, given.location, given.key_locations | values.key_locations),
        )
        for values in tried
    ]
    parameters = {**resolved[0], **dict.fromkeys(tried[0], TUNED)}
    candidates = (
        tuple({key: parameter_set[key] for key in tried[0]} for parameter_set in resolved) if tried[0] else ()
    )
    if shown_as is not None:
        return Choice(name, parameters, str(shown_as), candidates, location, family=str(shown_as))
    family = name.rpartition(".")[2]
    return Choice(name, parameters, _default_label(name, parameters), candidates, location, family)


def _pop_tuning_grid(given: YamlMapping) -> Iterator[YamlMapping]:
    """Remove `tune` from an entry, and yield each combination of its values, or one empty combination."""
    location, tune = given.location_of(["tune"]), given.pop("tune", YamlMapping())
    if not isinstance(tune, YamlMapping):
        raise LithierError(f"{location}: `tune` takes parameters and their values, as in `{{C: [0.1, 1]}}`.")
    if count_combinations(tune) > MAX_CANDIDATES:
        raise LithierError(
            f"{location}: `tune` has {count_combinations(tune):,} candidates; "
            f"the limit is {MAX_CANDIDATES:,}."
        )
    return _combinations(tune)


def _resolve_parameters(axis: str, name: str, given: YamlMapping) -> Parameters:
    """Validate the parameters, and add the defaults of a registered method."""
    if not imported.is_import_path(name):
        paths = {key: value for key, value in given.items() if isinstance(value, ResolvedPath)}
        return validate(keys_of(axis, name), given, axis).model_dump() | paths
    if axis == "weighting" and (norm := given.get(imported.RESCALE)) not in ("l2", "l1", "none", None):
        raise LithierError(
            f"{given.location_of([imported.RESCALE])}: rescale is l2, l1 or none, not {norm!r}."
        )
    with _errors_at(given.location):
        Choice(name, given, name).build(axis)
    return dict(given)


def _default_label(name: str, parameters: Parameters) -> str:
    if name == "printed":
        return parameters["method"]
    if imported.is_import_path(name):
        return name.rpartition(".")[2]
    return f"{name}_{parameters['delta']}" if parameters.get("delta") else name


def _differing_by_label(choices: Sequence[Choice | DataChoice]) -> dict[str, list[str]]:
    """Return, for each label, the keys in which the choices that have it differ."""
    by_label: dict[str, list[Parameters]] = {}
    for choice in choices:
        by_label.setdefault(choice.label, []).append(_settings(choice))
    return {label: _differing_keys(settings) for label, settings in by_label.items()}


def _with_unique_labels(choices: Sequence[AnyChoice], differing: Mapping[str, list[str]]) -> list[AnyChoice]:
    """Drop duplicate choices, and extend equal labels with the parameters in which the choices differ."""
    distinct = {
        json.dumps([choice.label, _settings(choice)], sort_keys=True, default=str): choice
        for choice in choices
    }
    return [
        replace(choice, label=_extended(choice.label, choice, differing[choice.label]))
        for choice in distinct.values()
    ]


def _with_unique_family(choice: DataChoice, differing: Sequence[str]) -> DataChoice:
    """Tell apart the `dataset.name` of different files that have one name, unless `as` gave it."""
    if choice.family != _stem(choice.name, choice.keys):
        return choice
    origins = [key for key in differing if key in ("path", *REMOTE_KEYS)]
    return replace(choice, family=_extended(choice.family, choice, origins))


def _extended(text: str, choice: Choice | DataChoice, keys: Sequence[str]) -> str:
    values = as_written(_settings(choice))
    return "_".join([text, *(f"{key}={values[key]}" for key in keys if key in values)])


def _settings(choice: Choice | DataChoice) -> Parameters:
    """Return what tells a choice from others. An address is long, so its checksum's start stands for it."""
    settings = {"name": choice.name, **choice.parameters}
    if isinstance(choice, DataChoice) and isinstance(choice.keys, FileData):
        if choice.keys.sha256:
            del settings["url"]
            settings["sha256"] = choice.keys.sha256[:_DIGITS_IN_LABEL]
        if choice.keys.remote_test:
            settings["test"] = choice.keys.remote_test.sha256[:_DIGITS_IN_LABEL]
        if choice.keys.remote_validation:
            settings["validation"] = choice.keys.remote_validation.sha256[:_DIGITS_IN_LABEL]
    return settings


def _differing_keys(settings: Sequence[Parameters]) -> list[str]:
    keys = dict.fromkeys(key for values in settings for key in values)
    return [key for key in keys if len({repr(values.get(key, ...)) for values in settings}) > 1]


@contextmanager
def _errors_at(location: str) -> Iterator[None]:
    try:
        yield
    except LithierError as error:
        raise LithierError(f"{location}: {error}") from error


class Methods(NamedTuple):
    """The choices on each axis, and whether the config names a weighting or leaves it to the default."""

    features: Sequence[Choice]
    weightings: Sequence[Choice]
    selections: Sequence[Choice]
    classifiers: Sequence[Choice]
    names_a_weighting: bool

    def on(self, dataset: DataChoice) -> list[Combination]:
        """Return the combinations for a data set. Raise an error if a method cannot take its kind of data."""
        if dataset.kind is not DataKind.UNKNOWN:
            self._check(dataset)
        text_classifiers = [choice for choice in self.classifiers if takes_texts(choice)]
        matrix_classifiers = [choice for choice in self.classifiers if choice not in text_classifiers]
        if text_classifiers and dataset.kind not in (DataKind.TEXTS, DataKind.UNKNOWN):
            raise LithierError(
                f"{text_classifiers[0].label} takes texts, and {dataset.label} is {dataset.kind.value}."
            )
        return [
            (*features_and_weighting, selection, classifier)
            for features_and_weighting, selection, classifier in product(
                self._features_and_weightings(dataset), self.selections, matrix_classifiers
            )
        ] + [(NONE, NONE, NONE, classifier) for classifier in text_classifiers]

    def _features_and_weightings(self, dataset: DataChoice) -> Iterator[tuple[Choice, Choice]]:
        """Yield each pair of features and weighting. The default weighting applies only to counts."""
        if dataset.kind is DataKind.TABLE:
            yield NONE, NONE
            return
        for features in [NONE] if dataset.kind is DataKind.MATRIX else self.features:
            if _has_no_terms(features, dataset):
                yield from ((features, scaling) for scaling in self._scalings())
                continue
            are_counts = features is not NONE and not imported.is_import_path(features.name)
            for weighting in self.weightings if are_counts or self.names_a_weighting else [NONE]:
                yield features, weighting

    def _scalings(self) -> list[Choice]:
        """Return what is left of the weightings where there are no terms: each norm of rows."""
        is_whole = all(selection.name == NONE.name for selection in self.selections)
        norms: dict[str, str] = {}
        for weighting in self.weightings:
            key = imported.RESCALE if imported.is_import_path(weighting.name) else "norm"
            norm = weighting.candidate_choices()[0].parameters.get(key) or "none"
            norms.setdefault("l2" if norm == "none" and is_whole else norm, norm)  # a vector has length 1
        scalings = [replace(NONE, parameters={"norm": norm}) for norm in norms.values()]
        return _with_unique_labels(scalings, _differing_by_label(scalings))

    def _check(self, dataset: DataChoice) -> None:
        what = f"{dataset.label} is {dataset.kind.value}"
        for features in self.features:
            if dataset.kind is DataKind.COUNTS and features.name != BAG_OF_WORDS:
                raise LithierError(f"{what}, without the texts that {features.label} needs.")
            if dataset.kind is DataKind.COUNTS and any(
                candidate.parameters["ngrams"] != 1 for candidate in features.candidate_choices()
            ):
                raise LithierError(f"{what}, without the texts that `ngrams` needs.")
        for_terms, for_columns = of_kind(Kind.TERM_SELECTOR), of_kind(Kind.COLUMN_SELECTOR)
        is_table = dataset.kind is DataKind.TABLE
        for selection in self.selections:
            if (
                selection.name in (for_terms if is_table else for_columns)
                and dataset.kind is not DataKind.MATRIX
            ):
                fitting = ", ".join(for_columns if is_table else for_terms)
                raise LithierError(
                    f"{what}, which {selection.name} cannot select from. Use one of: {fitting}."
                )
            if selection.name == "printed" and not (dataset.is_from_paper and is_table):
                raise LithierError(f"the paper prints no features for {dataset.label}.")
        if dataset.keys.protocol and not (is_table and all(c.name == "network" for c in self.classifiers)):
            raise LithierError("that protocol takes a table of features and `classifier: network`.")
        if dataset.keys.noise_columns and not is_table:
            raise LithierError(f"{what}, and `noise_columns` is for a table of features.")


def _has_no_terms(features: Choice, dataset: DataChoice) -> bool:
    """Return whether the columns are embeddings alone, which no weighting changes."""
    has_categories = isinstance(dataset.keys, FileData) and dataset.keys.category
    return features.name == "embeddings" and not features.parameters["ngrams"] and not has_categories


def takes_texts(classifier: Choice) -> bool:
    """Return whether a classifier extracts features from texts itself, as `TextClassifier` does."""
    if not imported.is_import_path(classifier.name):  # the registry's classifiers all take a matrix
        return False
    return _reads_texts(classifier.candidate_choices()[0].build("classifier"))


def _reads_texts(estimator: Any) -> bool:
    """Return whether an estimator takes texts. For a meta-estimator, ask the first estimator inside it."""
    from sklearn.utils import get_tags  # slow to import

    for key in imported.NAMED_STEPS:
        if isinstance(steps := getattr(estimator, key, None), list) and steps:
            return _reads_texts(steps[0][1])
    if hasattr(inner := getattr(estimator, "estimator", None), "fit"):
        return _reads_texts(inner)
    if not hasattr(estimator, "__sklearn_tags__"):
        return False
    tags = get_tags(estimator).input_tags
    return tags.string and not tags.two_d_array
