"""The keys under `dataset`."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from lithier.config.validation import Name, Names, Strict
from lithier.parameters import Count

TwoOrMore = Annotated[int, Field(ge=2)]


class NamedData(Strict):
    """A set that `lithier list` names."""

    classes: TwoOrMore | None = None
    """Draw this many classes, anew in each repeat."""
    pool: Names | None = None
    """The classes to draw from. This list is no axis."""
    per_class: Count | None = None
    """Draw at most this many rows of each class."""
    single_topic: bool = False
    """Use only documents that carry exactly one of the pool's classes."""
    train_share: float = Field(0.7, gt=0, lt=1)
    """The share of each class that trains, in a holdout split."""
    folds: TwoOrMore | None = None
    """Use stratified cross-validation with this many folds instead."""
    protocol: Literal["yacob2012"] | None = None
    """Follow that paper instead: select on all rows, then cross-validate its `network` for the RMSE."""
    categorical: Names | None = None
    """`all`, or the columns whose numbers stand for categories. This list is no axis."""
    optional: bool = False
    """If the files are absent, leave the set out and say so."""

    @model_validator(mode="after")
    def _one_split(self) -> Self:
        ways = [key for key in ("train_share", "folds", "protocol", "test") if key in self.model_fields_set]
        if len(given := [key for key in ways if getattr(self, key)]) > 1:
            raise ValueError(f"give one way to split, not both `{given[0]}` and `{given[1]}`")
        return self


class OwnData(NamedData):
    """Your own corpus or table. Giving `path` implies this name. It also takes the keys above."""

    path: Name
    """The file, or a folder with a folder for each class; relative to the config."""
    test: Name | None = None
    """A second file, which makes a fixed split."""
    text: Name | None = None
    """For a corpus: the column of texts."""
    label: Name | None = None
    """For a corpus: the column of classes."""
    ngrams: int = Field(1, ge=1, le=5)
    """For a corpus: count runs of up to this many words."""
    target: Name | None = None
    """For a table of features: the column of classes."""
    relevant: Names | None = None
    """For a table of features: the true features, if you know them. This list is no axis."""
    encoding: Name | None = None
    """The text encoding, where it is not UTF-8, UTF-16 or Windows-1252."""
    sheet: Name | None = None
    """The sheet of a workbook."""


TAKES_A_LIST = ("pool", "categorical", "relevant")
