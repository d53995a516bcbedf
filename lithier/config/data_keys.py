"""The keys under `dataset`."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from lithier.config.validation import Name, Names, Strict
from lithier.parameters import Count

TwoOrMore = Annotated[int, Field(ge=2)]
OneOrSeveral = Name | Annotated[list[Name], Field(min_length=1)]

TAKES_A_LIST = ("pool", "categorical", "relevant")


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
    multilabel: bool | None = None
    """Predict all of a document's classes. A file whose texts have several labels implies it."""
    train_share: float = Field(0.7, gt=0, lt=1)
    """The share of each class that trains, in a holdout split."""
    folds: TwoOrMore | None = None
    """Use stratified cross-validation with this many folds instead."""
    protocol: Literal["yacob2012"] | None = None
    """Follow that paper instead: select on all rows, then cross-validate its `network` for the RMSE."""
    train_size: TwoOrMore | None = None
    """Train on at most this many rows of the training part. A list gives a learning curve."""
    categorical: Names | None = None
    """`all`, or the columns whose numbers stand for categories. This list is no axis."""
    noise_columns: Annotated[int, Field(ge=0, le=100_000)] | None = None
    """For a table of features: add this many shuffled copies of its columns, anew in each repeat."""
    optional: bool = False
    """If the files are absent, leave the set out and say so."""

    @property
    def draws_its_split(self) -> bool:
        """Whether the config says how to split, in place of any split that the data comes with."""
        return bool(self.folds or self.protocol) or "train_share" in self.model_fields_set

    @model_validator(mode="after")
    def _check(self) -> Self:
        ways = [key for key in ("train_share", "folds", "protocol", "test") if key in self.model_fields_set]
        if len(given := [key for key in ways if getattr(self, key)]) > 1:
            raise ValueError(f"give one way to split, not both `{given[0]}` and `{given[1]}`")
        return self


class OwnData(NamedData):
    """Your own corpus or table. Giving `path` implies this name. It also takes the keys above."""

    path: OneOrSeveral
    """The file, or a folder with a folder a class; relative to the config. `[[a, b]]` joins corpora."""
    test: Name | None = None
    """A second file, which makes a fixed split."""
    text: OneOrSeveral | None = None
    """For a corpus: the column of texts, or several as `[[subject, body]]`."""
    category: OneOrSeveral | None = None
    """For a corpus: a column of short codes, or several as `[[channel, region]]`."""
    label: OneOrSeveral | None = None
    """For a corpus: the column of classes, or a column of 0 and 1 for each label, as `[[roof, lift]]`."""
    label_separator: Name | None = None
    """For a corpus: what stands between the labels in a cell, where a text may have several."""
    ngrams: int = Field(1, ge=1, le=5)
    """For a corpus under `features: bag_of_words`: count runs of up to this many words."""
    target: Name | None = None
    """For a table of features: the column of classes."""
    relevant: Names | None = None
    """For a table of features: the true features, if you know them. This list is no axis."""
    format: Name | None = None
    """The file's format, as `--input-format` names it, where its name does not tell."""
    header: bool | None = None
    """Whether the first row names the columns, where that is not plain to see."""
    encoding: Name | None = None
    """The text encoding, where the detected one is wrong."""
    sheet: Name | None = None
    """The sheet of a workbook."""
