"""Draw a random sample of a table's rows for a person to label, and read it back."""

from collections.abc import Collection

import numpy as np

from lithier.errors import LithierError, warn
from lithier.formats.answers import (
    answer_positions,
    check_certain,
    find_marks,
    original_name,
    warn_of_earlier_form,
)
from lithier.formats.corpus import LabelledTexts, read_texts
from lithier.formats.layout import id_column
from lithier.formats.mark import KEPT_PREFIX
from lithier.formats.reader import open_table
from lithier.formats.source import Source
from lithier.formats.table import TEXT_NAMES, Layout, StoredRows, fold
from lithier.formats.writer import write_rows
from lithier.outputs import Output

# Beside the new `label`, these would make the sample look like an output of `predict`.
_OUTPUT_NAMES = ("label", "score", "guess", "assigned")


def write_sample(source: Source, output: Output, n_rows: int, seed: int) -> tuple[int, int]:
    """Copy random rows, with an empty `label` column. Return the numbers of rows drawn and of all rows.

    The rows are in random order, so the first ones are a random sample too, and with one seed a larger sample
    starts with a smaller one. A model's answers are left out, as they would sway the person.
    """
    with open_table(source._replace(whole=True), TEXT_NAMES) as table:
        for mark in find_marks(table):
            check_certain(table, mark)
            warn_of_earlier_form(table, mark)
        answers = answer_positions(table)
        rows = StoredRows(table)
    positions = [position for position in range(len(table.columns)) if position not in answers]
    if not len(rows):
        raise LithierError(f"{source.name} has no rows.")
    if answers and positions in ([], [id_column(table)]):
        raise LithierError(f"{source.name} is the output of `predict`, without its texts. Sample its input.")
    if len(rows) < n_rows:
        warn(f"{source.name} has only {len(rows):,} rows, so the sample is all of them.")
    drawn = np.random.default_rng(seed).permutation(len(rows))[:n_rows].tolist()
    columns = [list(map(rows.column(position).__getitem__, drawn)) for position in positions]
    names = [original_name(table, table.columns[position]) for position in positions]
    names = [KEPT_PREFIX + name if fold(name) in _OUTPUT_NAMES else name for name in names]
    unlabelled = zip(*columns, [""] * len(drawn), strict=True)
    write_rows(output, [*names, "label"], unlabelled, table.delimiter, "label")
    return len(drawn), len(rows)


def read_sample(source: Source, named: Layout, trained_on: Layout, codes: Collection[str]) -> LabelledTexts:
    """Read a checked sample as a test file. Raise an error unless every row has a person's label."""
    data = read_texts(source._replace(part="test"), named, trained_on, codes, is_sample=True)
    if any(data.is_assigned):
        raise LithierError(
            f"{source.name} is the output of `predict`, and {sum(data.is_assigned):,} of its labels are "
            "still the model's own. Have a person label rows that `lithier sample` draws."
        )
    return data
