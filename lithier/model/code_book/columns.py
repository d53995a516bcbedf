"""Find the columns of a code book by their names and their content, never by their position."""

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise

from lithier.errors import LithierError, quoted_list, suggest
from lithier.formats.table import Table, fold

ROLES = ("code", "parent", "title", "examples", "definition")
FLAG = "--taxonomy-column"
# What a column's name says, without accents and in lower case. The first match counts, so that "Excluded
# occupations" are no examples, "Tasks include" is a definition and "Code title" is a title.
_KINDS = {
    "unused": r"exclu|esclu|ausschl|\b(not|nicht|pas|no incl\w+|except|elsewhere|see|cross|related)\b",
    "parent": r"\b(parent|broader\b|padre\b|pai\b|eltern|ubergeordnet|ouder\b|bovenliggend|nadrzedn)",
    "definition": r"\b(defini|tasks?\b|scope\b|erlauterung)",
    "examples": r"\b(ex[ae]mpl|ejempl|esempi|beispiel|inclu|synonym|alt(ernat\w+)? |umfasst|comprend)",
    "notes": r"\b((foot)?not[ea]s?|remarks?|comments?|rulings?|references?|anmerkung\w*|sources?)\b",
    "title": r"title|\b(names?|tit(el|re|ulo|olo)|libelle|intitule|no(m|me|mbre)|naam|nazwa|heading)\b"
    r"|bezeichnung|denomina|\w label\b|\blabel \w",
    "description": r"\bdesc|beschreibung|omschrijving|\bopis\b",
    "position": r"\b(level|lvl|depth|niveau|nivel|livello|ebene|poziom|seq\w*|order|sort\w*|row)\b",
    "code": r"codes?\b|\b(cod|codigo|codice|kode?|koodi|notation|код)\b|schlussel",
}
_CODE = re.compile(r"(?=.*\d)\S{1,20}( [\d.]+)*|[A-Z]{1,5}")
_WORD = re.compile(r"[^\W\d_]{2}")
_SAMPLE_SIZE = 2000


def find_columns(
    table: Table, cells: Mapping[str, list[str]], named: Mapping[str, str | Sequence[str]]
) -> dict[str, tuple[str, ...]]:
    """Return the columns for each role that has any. `cells` has the cleaned cells of each column."""
    finder = _Finder(table, cells, _named_columns(table, named))
    finder.fill("code", finder.code)
    finder.fill("parent", finder.parent)
    finder.fill("title", finder.title)
    finder.fill("examples", lambda: finder.texts("examples"))
    finder.fill("definition", lambda: finder.texts("definition", "description"))
    return {role: finder.taken[role] for role in ROLES if finder.taken[role]}


def _named_columns(table: Table, named: Mapping[str, str | Sequence[str]]) -> dict[str, tuple[str, ...]]:
    """Return the columns that the user named, as the table spells them."""
    columns = {}
    for role, given in named.items():
        if role not in ROLES:
            raise LithierError(f"A code book's columns have no role {role!r}. {suggest(role, ROLES)}")
        names = filter(None, [given] if isinstance(given, str) else given)
        columns[role] = tuple(dict.fromkeys(table.columns[table.find(name)] for name in names))
        if len(columns[role]) > 1 and role not in ("examples", "definition"):
            raise LithierError(f"A code book has one {role} column, not {quoted_list(columns[role])}.")
    if columns.get("code") == ():
        raise LithierError(f"A code book needs a code column. Give {FLAG} code=COL. {table.found()}")
    return columns


class _Finder:
    """Gives columns their roles, one role after another. Where several columns fit, it raises an error."""

    def __init__(
        self, table: Table, cells: Mapping[str, list[str]], taken: dict[str, tuple[str, ...]]
    ) -> None:
        self.table, self.cells, self.taken = table, cells, taken
        self.kinds = {name: _kind_of(name) for name in cells}

    def fill(self, role: str, find: Callable[[], Sequence[str]]) -> None:
        if role not in self.taken:
            self.taken[role] = tuple(find())

    def code(self) -> list[str]:
        if exact := self._called("code"):
            return exact
        by_name, unnamed = self._free("code"), self._free(None)
        shaped = [name for name in (*by_name, *unnamed) if _mostly(self.cells[name], _CODE.fullmatch)]
        if self._are_levels(shaped):
            return shaped
        with_parents = self.taken.get("parent") or self._free("parent")
        parents = {cell for name in with_parents for cell in self.cells[name] if cell}
        filled = [name for name in shaped if sum(map(bool, self.cells[name])) > len(self.cells[name]) / 2]
        plausible = [name for name in filled if not _is_numbering(self.cells[name])]
        if likely := [name for name in by_name if name in filled] or by_name:
            # "Section code" is not the code if another column tells many more rows apart.
            n_codes = max(len(set(self.cells[name])) for name in likely)
            finer = [name for name in plausible if len(set(self.cells[name])) > 1.5 * n_codes]
            return self._only("code", likely + finer)
        candidates = (
            [name for name in unnamed if len(parents.intersection(self.cells[name])) > len(parents) / 2]
            or self._without_subsets(plausible)
            or self._called("id", "label")
            or filled
            or [name for name in unnamed if _are_distinct_words(self.cells[name])]
        )
        if not candidates:
            raise LithierError(
                f"{self.table.source} has no column that looks like codes. Name it with {FLAG} code=COL. "
                f"{self.table.found()}"
            )
        return self._only("code", candidates)

    def parent(self) -> list[str]:
        if exact := self._called("parent"):
            return exact
        codes = self._codes()
        if by_name := [name for name in self._free("parent") if not _describes(name)]:
            n_codes = {name: sum(cell in codes for cell in self.cells[name]) for name in by_name}
            best = [name for name in by_name if n_codes[name] == max(n_codes.values())]
            return self._only("parent", best)
        return self._only("parent", [name for name in self._free(None, "code") if self._holds_parents(name)])

    def title(self) -> list[str]:
        if exact := [name for name in self._called("title", "name") if self._is_text(name)]:
            return exact
        n_codes = len(self._codes())

        def is_varied(name: str) -> bool:
            # A column such as "Section name" or "Status" has a few values that many codes share.
            filled = list(filter(None, self.cells[name]))
            return len(set(filled)) > (min(n_codes, len(filled)) if self.kinds[name] else n_codes) / 2

        for kind in ("title", "description", None):
            if candidates := list(filter(is_varied, self.texts(kind))):
                return self._only("title", candidates)
        return []

    def texts(self, *kinds: str | None) -> list[str]:
        return list(filter(self._is_text, self._free(*kinds)))

    def _free(self, *kinds: str | None) -> list[str]:
        """Return the columns without a role whose name is of one of these kinds, where None is no kind."""
        taken = {name for names in self.taken.values() for name in names}
        return [name for name, kind in self.kinds.items() if kind in kinds and name not in taken]

    def _called(self, *names: str) -> list[str]:
        """Return the column without a role that has the first of these names, if there is one."""
        free = self._free(*_KINDS, None)
        return [column for name in names for column in free if fold(column) == name][:1]

    def _only(self, role: str, candidates: list[str]) -> list[str]:
        if len({tuple(self.cells[name]) for name in candidates}) > 1:
            none = "" if role == "code" else f", or {role}= for none"
            raise LithierError(
                f"{self.table.source}: the {role} column could be any of {quoted_list(candidates)}. "
                f"Choose with {FLAG} {role}=COL{none}. {self.table.found()}"
            )
        return candidates[:1]

    def _codes(self) -> set[str]:
        return {cell for name in self.taken["code"] for cell in self.cells[name] if cell}

    def _is_text(self, name: str) -> bool:
        return _mostly(self.cells[name], lambda cell: not _is_link_or_code(cell) and _WORD.search(cell))

    def _without_subsets(self, names: Sequence[str]) -> list[str]:
        """Leave out a column whose values are all in another one, as parents are among the codes."""
        values = {name: set(self.cells[name]) - {""} for name in names}
        return [name for name in names if not any(values[name] < other for other in values.values())]

    def _are_levels(self, names: Sequence[str]) -> bool:
        """Return whether each level has one of these columns, so that no row fills two of them."""
        rows = zip(*(self.cells[name] for name in names), strict=True)
        return len(names) > 1 and all(sum(map(bool, row)) <= 1 for row in rows)

    def _holds_parents(self, name: str) -> bool:
        """Return whether most cells are codes of other rows, and the rest are empty, as at the top."""
        codes, cells = self._codes(), self.cells[name]
        pairs = [pair for pair in zip(self.cells[self.taken["code"][0]], cells, strict=True) if pair[1]]
        if not len(cells) / 2 <= len(pairs) < len(cells) or len(self.taken["code"]) > 1:
            return False
        # A column with each code's section skips the nearer ancestors, which the codes themselves show.
        return all(
            parent in codes
            and parent != code
            and not any(code[:n] in codes for n in range(len(parent) + 1, len(code)))
            for code, parent in pairs
        )


def _words(name: str) -> str:
    """Return the words of a column's name: `hs code` for `HS_Code2022`, `libelle` for `Libellé`."""
    spaced = unicodedata.normalize("NFKD", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)).casefold()
    return " ".join(re.findall(r"[^\W\d_]+", "".join(c for c in spaced if not unicodedata.combining(c))))


def _kind_of(name: str) -> str | None:
    return next((kind for kind, pattern in _KINDS.items() if re.search(pattern, _words(name))), None)


def _describes(name: str) -> bool:
    """Return whether a name such as "Parent title" is about a code, and not the code itself."""
    return any(re.search(_KINDS[kind], _words(name)) for kind in ("title", "description", "position"))


def _mostly(cells: Sequence[str], test: Callable[[str], object]) -> bool:
    """Return whether a column has filled cells, and two in three of them pass the test."""
    filled = list(filter(None, cells))
    sample = filled[:: len(filled) // _SAMPLE_SIZE + 1]
    return bool(sample) and 3 * sum(bool(test(cell)) for cell in sample) >= 2 * len(sample)


def _are_distinct_words(cells: Sequence[str]) -> bool:
    return len(set(cells)) == len(cells) and all(len(cell.split()) == 1 for cell in cells)


def _is_link_or_code(cell: str) -> bool:
    return bool(re.fullmatch(r"https?://\S+|[A-Z\d.\-_/]*\d[A-Z\d.\-_/]*", cell))


def _is_numbering(cells: Sequence[str]) -> bool:
    """Return whether a column numbers the rows, or holds single digits that repeat, as levels do."""
    filled = list(filter(None, cells))
    if not all(re.fullmatch("0|[1-9][0-9]{0,17}", cell) for cell in filled):
        return False
    numbers = list(map(int, filled))
    are_levels = max(numbers) < 10 and len(set(numbers)) < len(numbers)
    return are_levels or all(later == earlier + 1 for earlier, later in pairwise(numbers))
