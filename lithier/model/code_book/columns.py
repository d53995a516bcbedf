"""Find the columns of a code book by their names and their content."""

import re
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise

from lithier.errors import LithierError, quoted_list
from lithier.formats.table import fold
from lithier.model.code_book.code_rules import nested_in_column
from lithier.model.code_book.entries import LEVEL_NUMBER, PATH_SEPARATOR, without_blank_words
from lithier.model.code_book.layout import FLAG, ROLES, BookLayout, undecided
from lithier.model.code_book.level_columns import Levels, code_cells, find_levels
from lithier.model.code_book.names import (
    NUMBER_BEFORE_PATH,
    has_digit,
    is_code,
    is_text,
    kind_of,
    kinds_of,
    mostly,
    words_of,
)
from lithier.model.code_book.table import BookTable

_FINER = 1.5  # a column with so many times the values of another is not another form of it
_COMPARISON = re.compile(r">=?\s*[^\w\s]?\d")
_ABOUT_THE_TREE = frozenset(["hierarchy", "hierarchical", "tree", "code", "number", "no", "nr"])


def find_columns(table: BookTable, declared: BookLayout) -> dict[str, tuple[str, ...]]:
    """Return the columns for each role that has any. Those that are declared stand."""
    finder = _Finder(table, declared)
    finder.fill("path", finder.path)
    finder.fill("code", finder.code)
    finder.fill("parent", finder.parent)
    finder.fill("id", finder.id)
    finder.fill("level", finder.level)
    finder.fill("title", finder.title)
    finder.fill("examples", lambda: finder.texts("examples"))
    finder.fill("definition", lambda: finder.texts("definition", "description"))
    return {role: finder.taken[role] for role in ROLES if finder.taken[role]}


class _Finder:
    """Gives columns their roles, one role after another. Where several columns fit, it raises an error."""

    def __init__(self, table: BookTable, declared: BookLayout) -> None:
        self.table = table
        self.cells = table.cells
        self.rule = declared.parents
        self.taken = dict(declared.columns)
        kinds = {name: kind_of(name) for name in table.cells}
        # An empty column of parents says that the book is flat. No other empty column says anything.
        self.kinds = {name: kind for name, kind in kinds.items() if kind == "parent" or any(self.cells[name])}

    def fill(self, role: str, find: Callable[[], Sequence[str]]) -> None:
        if role not in self.taken:
            self.taken[role] = tuple(find())
        if role == "code":
            self.cells = without_blank_words(self.table, self.taken[role]).cells

    def path(self) -> list[str]:
        if self._parent_columns() or self.taken.get("level") or len(self.taken.get("code", ())) > 1:
            return []
        if self._levels().have_own_rows:
            return []
        names = [*self.taken.get("code", ()), *self._free(None, "code", "title", "description", "level")]
        in_cells = [name for name in names if self._holds_paths(name)]
        if in_cells:
            return self._only("path", in_cells)
        texts = {name: self.cells[name] for name in self.texts(None, "level")}
        parts = find_levels({name: cells for name, cells in texts.items() if not mostly(cells, is_code)})
        if not parts.have_own_rows:
            return []
        if self.texts("title", "description") and not all(self.cells[parts.names[0]]):
            return []  # beside titles, these are notes: one column on the groups, and one on the leaves
        return list(parts.names)

    def code(self) -> list[str]:
        candidates = self._called("code") or self._code_candidates()
        if self.taken["path"]:
            return self._only("code", candidates)
        levels = self._levels()
        if levels.have_own_rows:
            self._check_no_other_code(levels.names)
            return list(levels.names)
        finest = max(candidates, key=lambda name: len(set(self.cells[name])), default=None)
        if levels.share_digits and levels.names[-1] == finest and not self._parent_columns():
            if len(nested_in_column(self.cells[finest])) > len(set(self.cells[finest])) / 4:
                return [finest]  # a column that holds several levels is no level
            return list(levels.names)
        as_levels = [names for names in (levels.names, self._levels(top_last=True).names) if names]
        if not candidates:
            raise self._no_codes(as_levels)
        return self._only("code", candidates, as_levels)

    def parent(self) -> list[str]:
        if self.rule or self.taken["path"] or self.taken.get("level"):
            return []
        if exact := self._called("parent"):
            return exact
        codes = self._codes()
        by_name = [name for name in self._free("parent") if not _describes(name)]
        if by_name:
            n_codes = {name: sum(cell in codes for cell in self.cells[name]) for name in by_name}
            most = max(n_codes.values())
            return self._only("parent", [name for name in by_name if n_codes[name] == most])
        return self._only("parent", [name for name in self._free(None, "code") if self._holds_parents(name)])

    def id(self) -> list[str]:
        """In a database's export, `parent_id` names a row by `id`, and not by its code."""
        if any(fold(name).endswith("id") for name in self.taken["parent"]):
            return self._called("id")
        return []

    def level(self) -> list[str]:
        if self.taken["parent"] or self.taken["path"] or len(self.taken["code"]) > 1 or self.rule == "none":
            return []
        return self._only("level", [name for name in self._free("level") if self._holds_levels(name)])

    def title(self) -> list[str]:
        if per_level := self._title_per_level():
            return per_level
        exact = self._called("title") or [name for name in self._called("name") if self._is_text(name)]
        if exact:
            return exact
        # The last part of a path is a title already.
        kinds = ["title"] if self.taken["path"] else ["title", "description", None]
        for kind in kinds:
            candidates = [name for name in self.texts(kind) if self._is_varied(name)]
            if candidates:
                return self._only("title", candidates, self._titles_before_levels())
        return []

    def texts(self, *kinds: str | None) -> list[str]:
        return [name for name in self._free(*kinds) if self._is_text(name)]

    def _levels(self, top_last: bool = False) -> Levels:
        names = [
            name
            for name in self._free(None, "code", "level")
            if self.kinds[name] != "level" or has_digit(name)  # as in "Level 2"
        ]
        cells = without_blank_words(self.table, names).cells
        if top_last:
            names.reverse()
        return find_levels(code_cells(cells, names))

    def _check_no_other_code(self, levels: tuple[str, ...]) -> None:
        """Refuse if a column that is called the code has other codes than the levels have."""
        in_levels = {""}.union(*(self.cells[name] for name in levels))
        for name in self._free("code"):
            if self._is_filled(name) and not in_levels.issuperset(self.cells[name]):
                raise undecided(
                    f"{self.table.source}: the codes could be those of {name!r}, or of a column for each "
                    "level.",
                    [BookLayout({"code": levels}), BookLayout({"code": (name,)})],
                )

    def _code_candidates(self) -> list[str]:
        by_name = self._free("code")
        unnamed = self._free(None)
        filled = [name for name in (*by_name, *unnamed) if self._is_filled(name)]
        plausible = [name for name in filled if not _is_numbering(self.cells[name])]
        likely = [name for name in by_name if name in filled] or by_name
        if likely:
            # "Section code" is not the code if another column tells many more rows apart.
            n_codes = max(len(set(self.cells[name])) for name in likely)
            return likely + [name for name in plausible if len(set(self.cells[name])) > _FINER * n_codes]
        parents = {cell for name in self._parent_columns() for cell in self.cells[name] if cell}
        return (
            [name for name in unnamed if len(parents.intersection(self.cells[name])) > len(parents) / 2]
            or _without_subsets({name: self.cells[name] for name in plausible})
            or self._called("id", "label")
            or filled
            or [name for name in unnamed if _are_distinct_words(self.cells[name])]
        )

    def _no_codes(self, as_levels: Sequence[tuple[str, ...]]) -> LithierError:
        with_paths = [name for name in self._untaken() if PATH_SEPARATOR in "".join(self.cells[name])]
        full = [name for name in self._free(None, "title", "description") if all(self.cells[name])]
        readings = [BookLayout({"code": names}) for names in as_levels]
        readings += [BookLayout({"path": (name,)}) for name in with_paths]
        readings += [BookLayout({"code": (name,)}) for name in full]
        return undecided(
            f"{self.table.source} has no column that looks like codes. {self.table.file.found()} "
            f"If each level has a column, give {FLAG} code=COL for each, or path=COL for names.",
            readings,
        )

    def _title_per_level(self) -> list[str]:
        """Return the column after each level's, if that has the titles of its codes."""
        following = dict(pairwise(self.cells))
        titles = [following.get(name, "") for name in self.taken["code"]]
        if len(titles) < 2 or not all(title in self.kinds for title in titles):
            return []
        for name, title in zip(self.taken["code"], titles, strict=True):
            rows = zip(self.cells[name], self.cells[title], strict=True)
            beside_codes = [row for row in rows if is_code(row[0])]
            if not mostly(beside_codes, lambda row: is_text(row[1])):
                return []
        return titles

    def _titles_before_levels(self) -> list[tuple[str, ...]]:
        """Return the reading in which the column before each level's has its titles, if that may be so."""
        preceding = {right: left for left, right in pairwise(self.cells)}
        titles = tuple(preceding.get(name, "") for name in self.taken["code"])
        texts = self.texts(None, "title", "description")
        if len(titles) > 1 and all(title in texts for title in titles):
            return [titles]
        return []

    def _holds_parents(self, name: str) -> bool:
        """Return whether most cells are codes of other rows, and the rest are empty, as at the top."""
        if len(self.taken["code"]) > 1:
            return False
        rows = zip(self.cells[self.taken["code"][0]], self.cells[name], strict=True)
        pairs = [(code, parent) for code, parent in rows if parent]
        if not len(self.table.lines) / 2 <= len(pairs) < len(self.table.lines):
            return False
        codes = self._codes()
        # A column with each code's section skips the nearer ancestors, which the codes themselves show.
        return all(
            parent in codes
            and parent != code
            and not any(code[:n] in codes for n in range(len(parent) + 1, len(code)))
            for code, parent in pairs
        )

    def _holds_paths(self, name: str) -> bool:
        filled = [NUMBER_BEFORE_PATH.sub("", cell) for cell in self.cells[name] if cell]
        deep = [cell for cell in filled if PATH_SEPARATOR in cell and "<" not in cell]
        if len(deep) < len(filled) / 3:
            return False
        if "path" in words_of(name).split():
            return bool(deep)
        is_title = self.kinds.get(name) in ("title", "description")
        if not is_title and not self._is_beside_codes(name):
            return bool(deep)
        if mostly(deep, _COMPARISON.search):  # as in "Weight > 5 kg"
            return False
        tops = [cell.partition(PATH_SEPARATOR)[0].strip() for cell in deep]
        have_own_rows = mostly(tops, set(filled).__contains__)
        are_all_deep = len(deep) == len(filled) and len(set(tops)) < len(tops)
        return have_own_rows or (are_all_deep and not is_title)

    def _is_beside_codes(self, name: str) -> bool:
        """Return whether the codes are in another column than this."""
        codes = self.taken.get("code") or self._called("code")
        if codes:
            return name not in codes
        return any(self._is_filled(other) for other in self._free(None, "code") if other != name)

    def _holds_levels(self, name: str) -> bool:
        """Return whether a column has the levels of the tree, and not such as a level of skill."""
        levels = set(self.cells[name]) - {""}
        says_only_level = len(set(words_of(name).split()) - _ABOUT_THE_TREE) == 1
        return says_only_level and len(levels) > 1 and mostly(self.cells[name], LEVEL_NUMBER.fullmatch)

    def _only(self, role: str, candidates: list[str], others: Sequence[tuple[str, ...]] = ()) -> list[str]:
        """Return the one candidate. Copies of a column count as one. An error offers the `others` too."""
        if len({tuple(self.cells[name]) for name in candidates}) <= 1:
            return candidates[:1]
        choices: list[tuple[str, ...]] = [(name,) for name in dict.fromkeys(candidates)]
        choices += others
        if role != "code":
            choices.append(())
        raise undecided(
            f"{self.table.source}: the {role} column could be any of {quoted_list(candidates)}.",
            [BookLayout({role: names}) for names in choices],
        )

    def _free(self, *kinds: str | None) -> list[str]:
        """Return the columns without a role whose name is of one of these kinds, where None is no kind."""
        return [name for name in self._untaken() if self.kinds[name] in kinds]

    def _untaken(self) -> list[str]:
        taken = {name for names in self.taken.values() for name in names}
        return [name for name in self.kinds if name not in taken]

    def _called(self, *names: str) -> list[str]:
        """Return the column without a role that has the first of these names, if there is one."""
        for name in names:
            for column in self._untaken():
                if fold(column) == name:
                    return [column]
        return []

    def _parent_columns(self) -> Sequence[str]:
        return self.taken.get("parent") or self._free("parent")

    def _codes(self) -> set[str]:
        names = self.taken["code"] or self.taken["path"]
        return {cell for name in names for cell in self.cells[name] if cell}

    def _is_text(self, name: str) -> bool:
        return mostly(self.cells[name], is_text)

    def _is_filled(self, name: str) -> bool:
        """Return whether a column has something like a code in most rows."""
        cells = self.cells[name]
        return mostly(cells, is_code) and cells.count("") < len(cells) / 2

    def _is_varied(self, name: str) -> bool:
        """A column such as "Section name" or "Status" has a few values that many codes share."""
        filled = [cell for cell in self.cells[name] if cell]
        n_expected = min(len(self._codes()), len(self.table.lines))
        if self.kinds[name]:
            n_expected = min(n_expected, len(filled))
        return len(set(filled)) > n_expected / 2


def _describes(name: str) -> bool:
    """Return whether a name such as "Parent title" is about a code, and not the code itself."""
    return any(kind in ("title", "description", "level", "position") for kind in kinds_of(name))


def _without_subsets(columns: Mapping[str, Sequence[str]]) -> list[str]:
    """Leave out a column whose values are all in another one, as parents are among the codes."""
    values = {name: set(cells) - {""} for name, cells in columns.items()}
    return [name for name in values if not any(values[name] < other for other in values.values())]


def _are_distinct_words(cells: Sequence[str]) -> bool:
    return len(set(cells)) == len(cells) and all(len(cell.split()) == 1 for cell in cells)


def _is_numbering(cells: Sequence[str]) -> bool:
    """Return whether a column numbers the rows, or holds single digits that repeat, as levels do."""
    filled = [cell for cell in cells if cell]
    if not all(re.fullmatch("0|[1-9][0-9]{0,17}", cell) for cell in filled):
        return False
    numbers = [int(cell) for cell in filled]
    are_levels = max(numbers) < 10 and len(set(numbers)) < len(numbers)
    return are_levels or all(later == earlier + 1 for earlier, later in pairwise(numbers))
