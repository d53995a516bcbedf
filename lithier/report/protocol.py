"""Say how a study's data was split and tuned, and how many copies of rows cross those splits."""

from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from lithier.config.cells import BASE, DataChoice
from lithier.config.data_keys import FileData, files_of
from lithier.experiment.results import DatasetInfo, Results
from lithier.experiment.split import GIVEN_SPLITS

_MAX_NAMES = 3
_MAX_WAYS = 5
_MAX_COUNTS = 8


@dataclass
class _Use:
    """How one variant of the grid used a data set."""

    variant: str
    choice: DataChoice
    info: DatasetInfo
    split: str  # the kind
    tuning_folds: int | None = None  # None if nothing was tuned

    @property
    def is_given(self) -> bool:
        """Whether the data came with its split."""
        return self.split in GIVEN_SPLITS

    @property
    def fold_column(self) -> str | None:
        """The column that gave the split, if one did."""
        keys = self.choice.keys
        if isinstance(keys, FileData):
            return keys.fold
        return None

    @property
    def validation(self) -> str | None:
        """What `tune` scores on in place of folds of the training part."""
        keys = self.choice.keys
        if isinstance(keys, FileData):
            file = files_of(keys).validation
            if file:
                return f"the validation file {file.path.name}"
        if self.fold_column and self.info.n_validation:
            return f"the validation part of the column {self.fold_column}"
        return None

    @property
    def keeps_copies(self) -> bool:
        """Whether a split was drawn that keeps copies together."""
        return not self.is_given and not self.choice.keys.protocol and self.choice.keys.copies == "together"


def describe_protocol(results: Results, frame: pd.DataFrame) -> dict[str, str]:
    """Return the opening's facts on the splits, tuning and copies, by their headings."""
    uses = _uses(results)
    tuned = [use for use in uses if use.tuning_folds]
    copies = [
        _each_way(uses, _way_with_copies),
        _describe_grouped(uses),
        _describe_crossing(results, frame, tuned),
    ]
    facts = {
        "Split": _each_way(uses, _way_to_split),
        "Tuning": _each_way(tuned, _way_to_tune),
        "Copies": " ".join(sentence for sentence in copies if sentence),
    }
    return {heading: fact for heading, fact in facts.items() if fact}


def _uses(results: Results) -> list[_Use]:
    uses: dict[tuple[str, str], _Use] = {}
    for cell, result in results.finished:
        label = cell.dataset.label
        key = cell.variant, label
        if key not in uses:
            uses[key] = _Use(
                variant=cell.variant,
                choice=cell.dataset,
                info=results.data[label],
                split=result.metrics["split"],
            )
        if cell.is_tuned:
            uses[key].tuning_folds = cell.tuning.folds
    return list(uses.values())


def _each_way(uses: Collection[_Use], describe: Callable[[_Use], str]) -> str:
    """Say each way once. If there are several, name their data sets, and the variants that change them."""
    in_base = {}
    ways_of_family = defaultdict(set)
    for use in uses:
        if use.variant == BASE:
            in_base[use.choice.label] = describe(use)
            ways_of_family[use.choice.family].add(describe(use))
    users: dict[str, dict[str, None]] = defaultdict(dict)
    for use in uses:
        way = describe(use)
        if use.variant == BASE:
            is_uniform = len(ways_of_family[use.choice.family]) == 1
            name = use.choice.family if is_uniform else use.choice.label
            users[way][name] = None
        elif way != in_base.get(use.choice.label):
            users[way][f"the variant {use.variant}"] = None
    if not users:
        return ""
    if len(users) == 1:
        return f"{next(iter(users))}."
    ways = [f"{way} ({_first_few(names, _MAX_NAMES)})" for way, names in users.items()]
    return f"{_first_few(ways, _MAX_WAYS, '; ')}."


def _first_few(items: Collection[str], most: int, separator: str = ", ") -> str:
    shown = separator.join(list(items)[:most])
    if len(items) > most:
        return f"{shown} and {len(items) - most:,} more"
    return shown


def _way_to_split(use: _Use) -> str:
    keys = use.choice.keys
    if use.split == "given_folds":
        return f"the {use.choice.n_folds:,} folds of the column {use.fold_column}"
    if use.fold_column:
        return f"the fixed parts of the column {use.fold_column}"
    if use.split == "fixed":
        return "a fixed test file"
    if keys.protocol:
        return "the paper's protocol, which selects on all rows and then cross-validates"
    stratified = "" if use.info.multilabel else "stratified "
    if keys.folds:
        return f"{stratified}{keys.folds}-fold cross-validation"
    return f"a {stratified}holdout that trains on {100 * keys.train_share:.4g}%"


def _way_to_tune(use: _Use) -> str:
    if use.validation:
        return f"on {use.validation}, whose rows never train"
    return f"by {use.tuning_folds}-fold cross-validation inside the training part"


def _way_with_copies(use: _Use) -> str:
    if use.choice.keys.protocol:
        return "ignored"
    rule = "kept together" if use.choice.keys.copies == "together" else "ignored"
    if not use.is_given:
        return rule
    if use.tuning_folds and not use.validation:
        return f"left where the given split has them, and {rule} in tuning"
    return "left where the given split has them"


def _describe_grouped(uses: Collection[_Use]) -> str:
    """Count the copies and the named groups that drawn splits keep together."""
    copies: dict[str, None] = {}
    groups: dict[str, None] = {}
    for use in uses:
        info = use.info
        if use.variant != BASE or use.is_given:
            continue
        n_groups = len(np.unique(info.originals))
        n_copies = len(info.originals) - n_groups
        if info.group:
            joined = ", with their copies," if use.keeps_copies else ""
            groups[f"{n_groups:,} groups by {info.group}{joined} in {info.description}"] = None
        elif n_copies and use.keeps_copies:
            copies[f"{n_copies:,} in {info.description}"] = None
    sentences = []
    if copies:
        counts = _first_few(copies, _MAX_COUNTS, "; ")
        sentences.append(f"Rows that copy an earlier one stay on its side of each split: {counts}.")
    if groups:
        counts = _first_few(groups, _MAX_COUNTS, "; ")
        sentences.append(f"The rows of a group stay on one side of each split: {counts}.")
    return " ".join(sentences)


def _describe_crossing(results: Results, frame: pd.DataFrame, tuned: Collection[_Use]) -> str:
    """Count the test rows that have a copy in training, and the validation rows that have one elsewhere."""
    in_test: dict[str, tuple[int, int]] = {}
    if "n_test_copies" in frame:
        crossing = frame[frame["n_test_copies"] > 0]
        most = crossing.loc[crossing.groupby("dataset", sort=False)["n_test_copies"].idxmax()]
        in_test = {cell.dataset: (int(cell.n_test_copies), cell.n_test) for cell in most.itertuples()}
    in_validation = {
        use.choice.label: (use.info.n_validation_copies, use.info.n_validation)
        for use in tuned
        if use.info.n_validation_copies
    }
    has_groups = any(info.group for info in results.data.values())
    copy = "a copy"
    if has_groups:
        copy = "a copy, or a row of their group,"
    sentences = []
    if in_test:
        sentences.append("Copies that cross a split inflate the scores.")
        sentences.append(f"The most test rows with {copy} in training are {_largest_shares(in_test)}.")
    if in_validation:
        shares = _largest_shares(in_validation)
        sentences.append(f"The validation rows with {copy} in training or test are {shares}.")
    return " ".join(sentences)


def _largest_shares(counts: dict[str, tuple[int, int]]) -> str:
    """List each data set's part and whole, with the largest share first."""
    fractions = {label: part / whole for label, (part, whole) in counts.items()}
    shares = []
    for label in sorted(counts, key=lambda label: fractions[label], reverse=True):
        part, whole = counts[label]
        shares.append(f"{part:,} of {whole:,} in {label}")
    return _first_few(shares, _MAX_COUNTS)
