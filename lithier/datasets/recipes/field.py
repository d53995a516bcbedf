"""The recipes of texts as offices meet them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from lithier.datasets.recipes.rows import Example, as_csv, read_records, read_sheet


def ecoicop(path: Path) -> list[bytes]:
    """The products in a random order, as three batches of work."""
    products = _shuffled([(row["produkt"], row["kategoria"]) for row in read_sheet(path)])
    rows = [(position, *product) for position, product in enumerate(products)]
    batches = [rows[:5_000], rows[5_000:12_000], rows[12_000:]]
    return [as_csv(["id", "produkt", "kategoria"], batch) for batch in batches]


def job_ads(titles_path: Path, occupations_path: Path) -> list[bytes]:
    """The vacancy titles, and an index of ESCO's names of occupations, both with ISCO unit groups."""
    occupations = read_records(occupations_path)
    groups = {row["ORIGINURI"]: row["ISCOGROUPCODE"] for row in occupations}
    titles = [row for row in read_records(titles_path) if row["conceptUri"] in groups]
    shuffled = _shuffled([(row["vacancyTitle"], groups[row["conceptUri"]]) for row in titles])
    ads = [(f"val{position}", *ad) for position, ad in enumerate(shuffled)]
    index = []
    for row in occupations:
        names = [row["PREFERREDLABEL"], *row["ALTLABELS"].split("\n")]
        index += [(name, row["ISCOGROUPCODE"]) for name in names if name.strip()]
    return [as_csv(["id", "text", "label"], ads), as_csv(["text", "label"], dict.fromkeys(index))]


def _shuffled(examples: Sequence[Example]) -> list[Example]:
    return [examples[row] for row in np.random.RandomState(0).permutation(len(examples))]
