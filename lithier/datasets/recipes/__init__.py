"""The recipes that the catalogue names.

A recipe takes the paths of a set's raw files, in the catalogue's order. It returns the content of each of the
set's own files, uncompressed and in that order too.
"""

from collections.abc import Callable

from lithier.datasets.recipes import field, indexes, tables, texts

RECIPES: dict[str, Callable[..., list[bytes]]] = {
    "as_it_is": tables.as_it_is,
    "arff_rows": tables.arff_rows,
    "corral": tables.corral,
    "madelon": tables.madelon,
    "banking77": texts.banking77,
    "clinc150": texts.clinc150,
    "labelled_lines": texts.labelled_lines,
    "newsgroups20": texts.newsgroups20,
    "reuters52": texts.reuters52,
    "icd10cm": indexes.icd10cm,
    "naics": indexes.naics,
    "onet": indexes.onet,
    "ecoicop": field.ecoicop,
    "job_ads": field.job_ads,
}
