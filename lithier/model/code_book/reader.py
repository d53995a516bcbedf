"""Read a code book as it is published: its tree, its titles, and the texts that train each code."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

from lithier.errors import LithierError, warn
from lithier.formats.source import Source
from lithier.formats.spelling import has_outer_zeros
from lithier.formats.table import Table, fold
from lithier.model.code_book.entries import Entry, read_entries, warn_of_notes, without_blank_words
from lithier.model.code_book.inference import infer_layout, is_index
from lithier.model.code_book.layout import FLAG, BookLayout
from lithier.model.code_book.parents import KEEP_ZEROS, read_parents
from lithier.model.code_book.table import BookTable, read_table
from lithier.model.code_book.texts import clean_definition, clean_titles, split_examples
from lithier.model.taxonomy import Taxonomy


class CodeBook(NamedTuple):
    """A tree of codes with titles, and what its file says about each code."""

    taxonomy: Taxonomy
    texts: dict[str, list[str]]  # by code: the title, each example and each definition
    layout: BookLayout

    @property
    def codes_show_parents(self) -> bool:
        """Whether a code that the book lacks can be placed by the way it is written."""
        if self.layout.of("parent") or self.layout.of("path"):
            return False
        if self.layout.parents != "order":
            return True
        parents = self.taxonomy.parents
        return sum(code.startswith(parent) for code, parent in parents.items()) > len(parents) / 2

    def examples(self, labels: Collection[str]) -> list[tuple[str, str]]:
        """Return the texts to train on, each with its class. No class gets the same text twice.

        A text trains its code if that is a label or a leaf. If the tree is deeper than most labels, it
        trains the label above it; one vague label does not take the place of the leaves under it. An inner
        code does not become a class.
        """
        tree = replace(self.taxonomy, levels=())
        given = set(labels)
        lowest = given - {above for label in given for above in tree.lineage(label)[1:]}
        n_inner = sum(tree.is_inner(label) for label in given)
        if 2 * n_inner < len(given):
            lowest = set()
        examples: dict[tuple[str, str], tuple[str, str]] = {}
        for code, texts in self.texts.items():
            label = next((node for node in tree.lineage(code) if node in lowest), code)
            if label in given or not tree.is_inner(label):
                for text in texts:
                    examples.setdefault((fold(text), label), (text, label))
        return list(examples.values())

    def with_zeros_of(self, labels: Collection[str]) -> "CodeBook":
        """Spell the codes as the labels do, where those have zeros that the book lacks."""
        tree = self.taxonomy
        new = _with_leading_zeros(tree, labels) or _with_trailing_zeros(tree, labels)
        if not new:
            return self
        parents = {new.get(code, code): new.get(parent, parent) for code, parent in tree.parents.items()}
        titles = {new.get(code, code): title for code, title in tree.titles.items()}
        texts = {new.get(code, code): found for code, found in self.texts.items()}
        return self._replace(taxonomy=replace(tree, parents=parents, titles=titles), texts=texts)


def _with_leading_zeros(tree: Taxonomy, labels: Collection[str]) -> dict[str, str]:
    """Return the spelling of each code that labels such as 02110 show, if the book has lost all its zeros."""
    numbers = [code for code in tree.titles if code.isdecimal()]
    if not numbers or any(has_outer_zeros(code) for code in numbers):
        return {}
    width = max(len(code) for code in numbers)
    padded = [label for label in labels if re.fullmatch("0[0-9]+", label) and len(label) >= width]
    new = {label.lstrip("0"): label for label in padded if label.lstrip("0") in tree.titles}
    if not new:
        return {}
    code, label = next(iter(new.items()))
    warn(f"The code book has lost its leading zeros: its code {code!r} is read as the label {label!r}.")
    if tree.parents:  # in a tree, a code of that length may be one of the level above
        return new
    return {number: number.zfill(len(label)) for number in numbers} | new


def _with_trailing_zeros(tree: Taxonomy, labels: Collection[str]) -> dict[str, str]:
    """Return each short leaf padded to the length of the deepest, if labels write 0111 only as 01110."""
    leaves = [code for code in tree.titles if code.isdecimal() and not tree.is_inner(code)]
    width = max((len(code) for code in leaves), default=0)
    new = {code: code.ljust(width, "0") for code in leaves if len(code) < width and code in tree.parents}
    given = set(labels)
    shown = [code for code, padded in new.items() if padded in given]
    would_merge = len(tree.codes.union(new.values())) < len(tree.codes) + len(new)
    if not shown or would_merge or not given.isdisjoint(new):
        return {}
    warn(f"The labels are padded with zeros, so the book's code {shown[0]!r} is read as {new[shown[0]]!r}.")
    return new


def read_code_book(source: Source | Table, declared: BookLayout | None = None) -> CodeBook:
    """Read a book by the layout that is declared, or else inferred."""
    declared = declared or BookLayout()
    table = BookTable.of(source) if isinstance(source, Table) else read_table(source, declared.header_row)
    layout = infer_layout(table, declared)
    table = without_blank_words(table, layout.of("code"))

    found = read_entries(table, layout)
    warn_of_notes(table, found)
    cleaned = clean_titles([entry.title for entry in found.coded])
    entries = [entry._replace(title=title) for entry, title in zip(found.coded, cleaned, strict=True)]

    titles = _titles(table, layout, entries)
    first_places = {entry.code: table.place(entry.row) for entry in reversed(entries)}
    parents = read_parents(table, layout, entries)
    taxonomy = Taxonomy.of_parents(parents, first_places, titles)
    texts = _texts(table, layout, entries, taxonomy)
    return CodeBook(taxonomy, texts, layout)


def _titles(table: BookTable, layout: BookLayout, entries: Sequence[Entry]) -> dict[str, str]:
    """Return each code's first title. A number with two may have been two codes, such as 011 and 11."""
    titles = dict.fromkeys((entry.code for entry in entries), "")
    # In a column of parents, two such codes would have different ones, which is an error of its own.
    has_zeros = any(has_outer_zeros(code) for code in titles)
    may_lack_zeros = not (layout.of("parent") or layout.of("path") or has_zeros or is_index(entries))
    for entry in entries:
        known = titles[entry.code]
        is_second = entry.title and known not in ("", entry.title)
        if is_second and may_lack_zeros and re.fullmatch(r"[\d.]+", entry.code):
            raise LithierError(
                f"{table.place(entry.row)}: the code {entry.code!r} already has the title {known[:60]!r}. If "
                f"one of the two has lost a zero, {KEEP_ZEROS} If the file is an index, give {FLAG} "
                "examples=COL."
            )
        titles[entry.code] = known or entry.title
    return titles


def _texts(
    table: BookTable, layout: BookLayout, entries: Sequence[Entry], tree: Taxonomy
) -> dict[str, list[str]]:
    """Return the distinct texts of each code that has any."""
    texts: dict[str, dict[str, None]] = {}
    for entry in entries:
        found = [entry.title]
        if entry.is_own:
            found += _examples(table, layout, entry, tree)
            found += [clean_definition(table.cells[name][entry.row]) for name in layout.of("definition")]
        texts.setdefault(entry.code, {}).update(dict.fromkeys(text for text in found if text))
    return {code: list(distinct) for code, distinct in texts.items() if distinct}


def _examples(table: BookTable, layout: BookLayout, entry: Entry, tree: Taxonomy) -> list[str]:
    """Return a row's examples. An inner code may list the codes under it there, and those are none."""
    examples = []
    for name in layout.of("examples"):
        for text in split_examples(table.cells[name][entry.row]):
            first_word = text.split()[0].rstrip(".:")
            if entry.code not in tree.lineage(first_word)[1:]:
                examples.append(text)
    return examples
