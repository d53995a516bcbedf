"""Trees of codes: levels, the spelling of labels, and the trees of stored models."""

import json
from dataclasses import asdict, replace

import pytest

from lithier.errors import LithierError, LithierWarning
from lithier.formats.spelling import spell_like
from lithier.model.migration import upgrade_model
from lithier.model.taxonomy import Taxonomy

pytestmark = pytest.mark.filterwarnings("error")

PARENTS = {"31-33": "", "331": "31-33", "3311": "331", "331110": "3311", "99": ""}
BOOK = Taxonomy.of_parents(PARENTS, titles=dict.fromkeys(PARENTS, ""))


def restored(stored):
    tree = Taxonomy.of_parents(stored["parents"], titles=stored["titles"])
    return replace(tree, levels=tuple(stored["levels"]))


def test_a_prefix_never_ends_in_a_separator_or_repeats():
    assert Taxonomy.of_levels([1, 2, 3]).lineage("01.1.1") == ["01.1.1", "01", "0"]
    assert Taxonomy.of_levels([1]).lineage("-1") == ["-1"]


def test_levels_choose_among_a_books_ancestors():
    tree = BOOK.with_levels([3, 2])
    assert tree.lineage("331110") == ["331110", "331", "31-33"] and tree.lineage("4411") == ["4411"]
    assert tree.is_inner("3311") and not tree.is_inner("331110")
    assert restored(json.loads(json.dumps(asdict(tree)))) == tree
    with pytest.raises(LithierError, match=r"length 5\. Its codes have the length\(s\) 2, 3, 4, 6"):
        BOOK.with_levels([2, 5])


def test_only_labels_outside_the_book_are_warned_of():
    with pytest.warns(LithierWarning, match=r"1 label\(s\) are not in the code book.*'7'"):
        BOOK.warn_of_unknown_labels(["99", "331", "7"])


def test_a_label_that_no_code_fits_is_left():
    assert spell_like(["331.0", "other"], BOOK.codes) == {"331.0": "331"}


@pytest.mark.parametrize(
    ("labels", "codes", "spelt"),
    [
        ("J450 e11.9 J45 other", "J45 J45.0 E11.9", "J45.0 E11.9 J45 other"),
        ("J45.0 01.10", "J450 0110", "J450 0110"),
        ("110 1111", "011 11 0110 1111", "0110 1111"),
        ("11.0 12.0 7.0", "11 110 12 120", "11 12 7"),
        ("1.1 10.5 10,6", "01.10 10.50 10.6", "01.10 10.50 10.6"),
        ("1.1.1 111011", "01.1.1 11-1011", "01.1.1 11-1011"),
        ("10.5 10.50 01.11", "10.5 10.50 01.11", "10.5 10.50 01.11"),
        ("2.10 001 -1", "2.1 1", "2.10 001 -1"),
        ("1.1 1.11", "11 011 0111", "1.1 1.11"),
    ],
)
def test_labels_take_the_spelling_of_the_one_code_that_fits(labels, codes, spelt):
    changes = spell_like(labels.split(), codes.split())
    assert [changes.get(label, label) for label in labels.split()] == spelt.split()


@pytest.mark.parametrize(
    ("labels", "codes", "message"),
    [
        ("1.1", "01.1 01.10", "'1.1' fits the codes '01.1', '01.10'"),
        ("10.5 1.11", "10.5 10.50 01.11", "'10.5' fits the codes '10.5', '10.50', as '1.11' shows"),
        ("11 110", "11 011 0110", "'11' fits the codes '011', '11', as '110' shows"),
        ("111", "1.11 11.1", "'111' fits the codes '1.11', '11.1'"),
    ],
)
def test_a_label_that_several_codes_fit_is_an_error(labels, codes, message):
    with pytest.raises(LithierError, match=message):
        spell_like(labels.split(), codes.split())


def test_a_code_that_is_shorter_than_the_other_labels_by_zeros_is_warned_of():
    with pytest.warns(LithierWarning, match="'11' is a code.*as long as '011'"):
        assert not spell_like(["11", "111"], ["11", "011", "111"])


@pytest.mark.parametrize(
    ("code", "lineage", "levels"),
    [("01.1.1", ["01.1.1", "01.", "01"], ()), ("0111", ["0111", "011", "01"], (2, 3))],
)
def test_a_stored_tree_of_prefixes_keeps_its_ancestors(code, lineage, levels):
    stored = {"parents": {}, "levels": [2, 3]}
    header = {"format_version": 2, "parameters": {}, "blocks": [], "classes": [code], "taxonomy": stored}
    tree = restored(upgrade_model(header, {})[0]["taxonomy"])
    assert (tree.lineage(code), tree.levels, tree.titles) == (lineage, levels, {})
