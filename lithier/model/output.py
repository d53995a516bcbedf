"""The tables that a model writes: the rows of `lithier predict`, and the suspects of `lithier train`."""

from collections import Counter
from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import chain, islice
from typing import IO, TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from lithier import escape
from lithier.errors import LithierError, warn
from lithier.formats.lines import Column, delimited_lines, json_lines, values_of
from lithier.formats.mark import KEPT_PREFIX, LABEL_SEPARATOR, MARK, coded_column
from lithier.formats.table import Layout, RowBlock, Table
from lithier.model.drift import Drift
from lithier.model.model import Answers, Model
from lithier.outputs import Output
from lithier.text.inputs import MAX_TEXT_LENGTH, Inputs, as_texts
from lithier.threads import thread_stream

if TYPE_CHECKING:  # predicting does not need them, and they are slow to import
    from lithier.formats.corpus import LabelledTexts
    from lithier.model.cross_validation import Suspect
    from lithier.model.explanation import Explainer

OutputColumn = Callable[[Answers], Column]
Record = TypeVar("Record")
Formatted = TypeVar("Formatted")

_ROWS_PER_BATCH, _SCORES_PER_BATCH, _CHARACTERS_PER_BATCH = 5000, 200_000, 1_000_000
_TERMS_SHOWN = 5
_ERRORS_SHOWN = 10
_NUMERIC = ("score", "probability")  # how the names of the columns of numbers start


@dataclass(frozen=True)
class _Summary:
    """What the checks at the end need to know of the answers."""

    flags: Counter[str] = field(default_factory=Counter)
    drift: Drift = field(default_factory=Drift)

    def __add__(self, other: "_Summary") -> "_Summary":
        return _Summary(self.flags + other.flags, self.drift + other.drift)


class _Labelled(NamedTuple):
    """The output for a batch of rows."""

    columns: list[Column]  # of the rows that are sound
    errors: dict[int, str]  # the message for each of the others, by its index in the batch
    summary: _Summary = _Summary()

    def in_order(self, sound: Iterable[Record], malformed: Callable[[str], Record]) -> list[Record]:
        """Return the records of the sound rows, with one made from each message in its place among them."""
        records = list(sound)
        for index, message in sorted(self.errors.items()):
            records.insert(index, malformed(message))
        return records


@dataclass
class PredictionWriter:
    """Labels a table batch by batch, and writes the answers. The fields are `predict`'s flags."""

    model: Model
    output_format: str = "csv"
    top_k: int = 1
    precision: float | None = None
    min_score: float = 0.0
    explain: bool = False
    n_jobs: int = -1
    is_live: bool = False  # whether the next rows may not come until these are answered
    prefix: str = ""

    def __post_init__(self) -> None:
        self.top_k = min(self.top_k, len(self.model.classes))
        self._thresholds = None if self.precision is None else self.model.thresholds(self.precision)
        self._summary = _Summary()
        self._n_errors = 0
        self._carried_in_header: list[str] | None = None

    def write(self, table: Table, inputs: Sequence[int], carried: Sequence[int], stream: IO[str]) -> None:
        """Write one line per row. The model reads the `inputs` columns; the `carried` columns are copied.

        A later call continues the same output.
        """
        if self._carried_in_header is not None:
            carried = _fit_to_header(table, carried, self._carried_in_header)
        carried = list(dict.fromkeys(carried))
        names, to_terminal = self._names(table, carried), stream.isatty()
        if self.output_format != "jsonl" and self._carried_in_header is None:
            self._carried_in_header = [table.columns[column] for column in carried]
            stream.write(self._text(names, to_terminal, _Labelled([[name] for name in names], {})))
        with closing(self._answer(table, inputs, carried, partial(self._text, names, to_terminal))) as texts:
            for text in texts:
                stream.write(text)
                stream.flush()

    def write_workbook(
        self, table: Table, inputs: Sequence[int], carried: Sequence[int], output: Output
    ) -> None:
        """Write a workbook for a reviewer, who needs to see what the model read. Codes are always text."""
        from lithier.formats.workbooks.writer import Entry, write_workbook  # slow to import

        carried = list(dict.fromkeys([*carried, *inputs]))
        names = self._names(table, carried)
        has_sets = bool(self.model.sets)
        entry = Entry(
            column=self.prefix + ("labels" if has_sets else "label"),
            codes=_codes_to_choose(self.model),
            are_all=bool(self.model.taxonomy and self.model.taxonomy.titles),
            takes_several=has_sets,
        )
        with (
            output.open() as stream,
            closing(self._answer(table, inputs, carried, partial(self._rows, names))) as batches,
        ):
            write_workbook(stream, names, chain.from_iterable(batches), entry)

    def write_parquet(
        self, table: Table, inputs: Sequence[int], carried: Sequence[int], output: Output
    ) -> None:
        """Write the columns that CSV would have. Scores and probabilities are numbers, and the rest text."""
        from lithier.formats.parquet import write_parquet_batches

        carried = list(dict.fromkeys(carried))
        names = self._names(table, carried)
        numeric = [self.prefix + name for name in self._columns if name.startswith(_NUMERIC)]

        def columns(labelled: _Labelled) -> list[Sequence[Any]]:
            return list(zip(*self._rows(names, labelled), strict=True))

        with output.open() as stream, closing(self._answer(table, inputs, carried, columns)) as batches:
            write_parquet_batches(stream, names, numeric, batches)

    def _rows(self, names: Sequence[str], labelled: _Labelled) -> list[Sequence[Any]]:
        sound: Iterable[Sequence[Any]] = zip(*map(values_of, labelled.columns), strict=True)
        return labelled.in_order(sound, lambda _: list(self._error_record(names).values()))

    def _names(self, table: Table, carried: Sequence[int]) -> list[str]:
        copied = [table.columns[column] for column in carried]
        written = [self.prefix + name for name in self._columns]
        return [*_carried_names(copied, taken=written), *written]

    def _answer(
        self,
        table: Table,
        inputs: Sequence[int],
        carried: Sequence[int],
        formatted: Callable[[_Labelled], Formatted],
    ) -> Generator[Formatted, None, None]:
        """Yield the output of each batch, in order. Then raise an error if the precision cannot hold."""
        batch_size = min(_ROWS_PER_BATCH, 1 + _SCORES_PER_BATCH // self.top_k)
        batches = table.batches({*inputs, *carried}, batch_size, _CHARACTERS_PER_BATCH)

        def answer(n_jobs: int, batch: RowBlock) -> tuple[Formatted, _Summary]:
            labelled = self._label(inputs, carried, table, batch, n_jobs)
            return formatted(labelled), labelled.summary

        # The first batch, which may be the only one, has all threads; later ones have one each. But a live
        # pipe's next rows may not come until these are answered. And encoding and explaining take long, so
        # they stay in this thread, which Ctrl-C reaches.
        all_in_turn = self.is_live or self.explain or len(self.model.space.embedding_columns)
        in_turn = map(partial(answer, self.n_jobs), islice(batches, None if all_in_turn else 1))
        with closing(thread_stream(partial(answer, 1), batches, self.n_jobs)) as in_parallel:
            for output, summary in chain(in_turn, in_parallel):
                self._summary += summary
                yield output
        if self.precision is not None:
            self._summary.drift.refuse_if_far(self.model)

    def _label(
        self, inputs: Sequence[int], carried: Sequence[int], table: Table, batch: RowBlock, n_jobs: int
    ) -> _Labelled:
        errors = _malformed_rows(batch, inputs, table.source) if table.has_error_rows else {}
        if errors:
            for _, message in sorted(errors.items()):
                self._report(message)
            batch = batch.with_rows([index for index in range(len(batch)) if index not in errors])
        if not batch:
            return _Labelled([], errors)
        texts = Inputs.of_columns((batch.columns[column] for column in inputs), len(self.model.layout.text))
        answers = self.model.predict(texts, self.top_k, n_jobs).accepting(self._thresholds, self.min_score)
        made = {make: make(answers) for make in set(self._columns.values())}  # the mark repeats a column
        cells = [batch.columns[column] for column in carried]
        summary = _Summary(Counter(filter(None, made[self._columns["flag"]])), Drift.of(answers))
        return _Labelled([*cells, *(made[make] for make in self._columns.values())], errors, summary)

    def _report(self, message: str) -> None:
        self._n_errors += 1
        if self._n_errors <= _ERRORS_SHOWN:
            warn(message)
        elif self._n_errors == _ERRORS_SHOWN + 1:
            warn("More lines are malformed. They are only counted here from now on.")

    def raise_if_malformed(self) -> None:
        """Raise an error with the number of malformed lines, if there were any."""
        if self._n_errors:
            raise LithierError(
                f"{self._n_errors:,} line(s) were malformed. Their rows have the flag 'error', and all "
                "others were answered."
            )

    def warn_of_flags_and_drift(self) -> None:
        """Warn about flagged rows, and if the texts seem unlike the training texts."""
        if flags := self._summary.flags:
            warn(f"Flagged rows: {', '.join(f'{count:,} {flag}' for flag, count in flags.items())}.")
        self._summary.drift.warn_of_categories(self.model)
        self._summary.drift.warn_if_less_sure(self.model)

    def _error_record(self, names: Sequence[str]) -> dict[str, str | None]:
        return {name: "error" if name == f"{self.prefix}flag" else None for name in names}

    def _text(self, names: Sequence[str], to_terminal: bool, labelled: _Labelled) -> str:
        if self.output_format == "jsonl":
            lines = labelled.in_order(
                json_lines(names, labelled.columns),
                lambda message: escape.json_text(
                    self._error_record(names) | {f"{self.prefix}error": message}
                ),
            )
        else:
            delimiter = "\t" if self.output_format == "tsv" else ","
            lines = labelled.in_order(
                delimited_lines(labelled.columns, delimiter, to_terminal),
                lambda _: escape.csv_lines([self._error_record(names).values()], delimiter)[0],
            )
        return "\n".join(lines) + "\n"

    @cached_property
    def _columns(self) -> dict[str, OutputColumn]:
        """The function that makes each column, in order. JSON has lists where CSV has plain cells."""
        is_json = self.output_format == "jsonl"
        columns: dict[str, OutputColumn] = {"label": self._labels}
        if self.model.titles:
            columns["title"] = lambda answers: self._titles(answers.labels())
        columns["score"] = lambda answers: answers.routes.scores[:, 0]
        if self.model.calibration:
            columns["probability"] = Answers.label_probabilities
        per_rank_keys = list(columns)
        columns["flag"] = lambda answers: answers.flags().tolist()
        if self.model.sets:
            columns["labels"] = Answers.label_sets if is_json else self._joined_labels
        if is_json and self.top_k > 1:
            columns["top"] = partial(self._top, per_rank_keys)
        for rank in range(1, 1 if is_json else self.top_k):
            columns |= {f"{key}_{rank + 1}": partial(self._at_rank, key, rank) for key in per_rank_keys}
        if self.explain:
            columns["terms"] = self._terms
        if self.precision is not None or self.min_score > 0:
            columns["guess"] = lambda answers: self._codes(answers.guesses())
            if self.model.titles:
                columns["guess_title"] = lambda answers: self._titles(answers.guesses())
        if self.output_format == "xlsx":
            columns = {name: columns[name] for name in sorted(columns, key=_place_in_sheet)}
        return columns | {MARK + coded_column(self.model.layout): columns.get("labels", columns["label"])}

    def _labels(self, answers: Answers) -> list[Any]:
        return self._codes(answers.labels())

    def _codes(self, codes: np.ndarray) -> list[Any]:
        if self.output_format in ("xlsx", "parquet"):  # a model from Python may have numbers as classes
            return ["" if code is None else str(code) for code in codes.tolist()]
        return codes.tolist()

    def _titles(self, codes: np.ndarray) -> list[str | None]:
        return [None if code is None else self.model.titles.get(str(code)) for code in codes.tolist()]

    def _at_rank(self, key: str, rank: int, answers: Answers) -> Column:
        """Return each row's label, title, score or probability at one rank, if the search reached it."""
        classes = answers.routes.classes[:, rank]
        if key in ("label", "title"):
            return (self._codes if key == "label" else self._titles)(self.model.ancestors.names[classes])
        scores = answers.routes.scores if key == "score" else answers.probabilities
        return np.where(classes >= 0, scores[:, rank], np.nan)

    def _joined_labels(self, answers: Answers) -> list[str]:
        return [_join_labels(labels, self.model.layout) for labels in answers.label_sets()]

    def _top(self, keys: Sequence[str], answers: Answers) -> list[list[dict[str, Any]]]:
        def records(rank: int) -> Iterator[dict[str, Any]]:
            rows = zip(*(values_of(self._at_rank(key, rank, answers)) for key in keys), strict=True)
            return (dict(zip(keys, row, strict=True)) for row in rows)

        rows = zip(*map(records, range(self.top_k)), strict=True)
        return [[record for record in row if record["label"] is not None] for row in rows]

    def _terms(self, answers: Answers) -> list[Any]:
        rows = self._explainer.top_terms(answers.inputs, answers.routes, _TERMS_SHOWN)
        if self.output_format == "jsonl":
            return [[{"term": term, "weight": round(weight, 4)} for term, weight in row] for row in rows]
        return ["; ".join(term for term, _ in row) for row in rows]

    @cached_property
    def _explainer(self) -> "Explainer":
        from lithier.model.explanation import Explainer

        return Explainer(self.model)


def _place_in_sheet(name: str) -> int:
    """Rank a column, so that a reviewer has the codes to choose from beside the text, and figures later."""
    if name in ("label", "title", "labels"):
        return 0
    if name.startswith("guess"):
        return 1
    if name.startswith(("label_", "title_")):
        return 2
    return 3


def _codes_to_choose(model: Model) -> dict[str, str]:
    """Return the title of each code that a reviewer may type, in the order of the book."""
    from lithier.formats.reviewed import NO_CODE  # slow to import

    in_book = model.taxonomy.titles if model.taxonomy else {}
    codes = {**in_book, **dict.fromkeys(sorted(model.codes.difference(in_book)), "")}
    codes.setdefault(NO_CODE, "No code fits" if model.titles else "")
    return codes


def write_suspects(
    output: Output, suspects: Sequence["Suspect"], data: "LabelledTexts", files: Sequence[str] | None
) -> None:
    """Write the training rows whose label may be wrong. With several files, `files` names each row's file."""
    from lithier.formats.writer import output_format, write_rows

    findings = ["label", "suggested", "probability", "label_probability"]
    inputs = _carried_names(data.layout.inputs, taken=["row", *findings, "file"])
    header = ["row", *findings, *inputs]
    if output_format(output.path, ".csv") == ".xlsx":  # as in the sheet of `predict`
        header = ["row", *inputs, *findings]
    if files:
        header.append("file")
    lines = []
    for row, suggested, probability, label_probability in suspects:
        labels = data.label_sets[row] if data.label_sets else [data.labels[row]]
        cells = {
            "row": data.rows[row],
            "label": _join_labels(labels, data.layout),
            "suggested": suggested,
            "probability": round(probability, 6),
            "label_probability": round(label_probability, 6),
            "file": files[row] if files else None,
        }
        cells.update(zip(inputs, (column[row] for column in data.columns), strict=True))
        lines.append([cells[name] for name in header])
    write_rows(output, header, lines)


def _malformed_rows(batch: RowBlock, inputs: Sequence[int], source: str) -> dict[int, str]:
    """Return the message for each malformed row, by its index in the batch."""
    errors = {}
    if batch.errors:
        errors = {index: batch.errors[line] for index, line in enumerate(batch.lines) if line in batch.errors}
    for cells in (batch.columns[column] for column in inputs):
        if max(map(len, cells)) > MAX_TEXT_LENGTH:
            for index, cell in enumerate(cells):
                try:
                    as_texts([cell])
                except LithierError as error:
                    errors.setdefault(index, f"{source}, line {batch.lines[index]}: {error}")
    return errors


def _fit_to_header(table: Table, carried: Sequence[int], header: Sequence[str]) -> list[int]:
    """Return the columns to copy under a header that was written before the table's were known."""
    fitted = list(map(table.find, header))
    for column in set(carried).difference(fitted):
        warn(
            f"{table.source}: {table.columns[column]!r} is not copied, as the header was written for an "
            "earlier line that had no keys. Name it with --id, or give --format jsonl."
        )
    return fitted


def _join_labels(labels: Sequence[Any], layout: Layout) -> str:
    return (layout.label_separator or LABEL_SEPARATOR).join(map(str, labels))


def _carried_names(names: Collection[str], taken: Collection[str]) -> list[str]:
    """Name the columns copied from the input, prefixing `input_` to any name that is already taken."""
    used, renamed = {*taken, *names}, []
    for name in names:
        if name in taken:
            while name in used:
                name = KEPT_PREFIX + name
            used.add(name)
        renamed.append(name)
    return renamed
