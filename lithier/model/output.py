"""The tables that a model writes: the rows of `lithier predict`, and the suspects of `lithier train`."""

from collections import Counter
from collections.abc import Callable, Collection, Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice
from typing import IO, TYPE_CHECKING, Any, NamedTuple, TypeVar

from lithier import escape
from lithier.errors import LithierError, warn
from lithier.formats.lines import Column, delimited_lines, json_lines, values_of
from lithier.formats.mark import KEPT_PREFIX, label_separator
from lithier.formats.table import RowBlock, Table
from lithier.model.answer_columns import AnswerColumns
from lithier.model.drift import Drift
from lithier.model.model import FLAGS, Model
from lithier.outputs import Output
from lithier.text.inputs import MAX_TEXT_LENGTH, Inputs, as_texts
from lithier.threads import thread_stream

if TYPE_CHECKING:  # predicting does not need them, and they are slow to import
    from lithier.formats.corpus import LabelledTexts
    from lithier.model.cross_validation import Suspect

Record = TypeVar("Record")
Formatted = TypeVar("Formatted")

# A large batch has fewer distinct words for its size, and its threads wait for the GIL less often.
_ROWS_PER_BATCH = 20_000
_SCORES_PER_BATCH = 200_000
_CHARACTERS_PER_BATCH = 1_000_000
_ERRORS_SHOWN = 10


@dataclass(frozen=True)
class _Summary:
    """What the checks at the end need to know of the answers."""

    flags: Counter[int] = field(default_factory=Counter)  # by position in `FLAGS`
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
    """Labels a table batch by batch, and writes the answers."""

    columns: AnswerColumns
    n_jobs: int = -1
    is_live: bool = False  # whether the next rows may not come until these are answered

    def __post_init__(self) -> None:
        self.model = self.columns.model
        self.prefix = self.columns.prefix
        self.output_format = self.columns.output_format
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
        names = self._names(table, carried)
        as_text = partial(self._text, names, stream.isatty())
        if self.output_format != "jsonl" and self._carried_in_header is None:
            self._carried_in_header = [table.columns[column] for column in carried]
            header = _Labelled(columns=[[name] for name in names], errors={})
            stream.write(as_text(header))
        with closing(self._answer(table, inputs, carried, as_text)) as texts:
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
        reviewed = "labels" if has_sets else "label"
        entry = Entry(
            column=self.prefix + reviewed,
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

        def columns(labelled: _Labelled) -> list[Sequence[Any]]:
            return list(zip(*self._rows(names, labelled), strict=True))

        with output.open() as stream, closing(self._answer(table, inputs, carried, columns)) as batches:
            write_parquet_batches(stream, names, self.columns.numeric, batches)

    def _rows(self, names: Sequence[str], labelled: _Labelled) -> list[Sequence[Any]]:
        by_column = [values_of(column) for column in labelled.columns]
        sound: Iterable[Sequence[Any]] = zip(*by_column, strict=True)
        return labelled.in_order(sound, lambda _: list(self._error_record(names).values()))

    def _names(self, table: Table, carried: Sequence[int]) -> list[str]:
        copied = [table.columns[column] for column in carried]
        written = self.columns.names
        return [*_carried_names(copied, taken=written), *written]

    def _answer(
        self,
        table: Table,
        inputs: Sequence[int],
        carried: Sequence[int],
        formatted: Callable[[_Labelled], Formatted],
    ) -> Generator[Formatted, None, None]:
        """Yield the output of each batch, in order. Then raise an error if the precision cannot hold."""
        batch_size = min(_ROWS_PER_BATCH, 1 + _SCORES_PER_BATCH // self.columns.top_k)
        batches = table.batches({*inputs, *carried}, batch_size, _CHARACTERS_PER_BATCH)

        def answer(n_jobs: int, batch: RowBlock) -> tuple[Formatted, _Summary]:
            labelled = self._label(inputs, carried, table, batch, n_jobs)
            return formatted(labelled), labelled.summary

        # The first batch, which may be the only one, has all threads; later ones have one each. But a live
        # pipe's next rows may not come until these are answered. And encoding takes long, so it stays in
        # this thread, which Ctrl-C reaches.
        all_in_turn = self.is_live or len(self.model.space.embedding_columns)
        n_in_turn = None if all_in_turn else 1
        in_turn = map(partial(answer, self.n_jobs), islice(batches, n_in_turn))
        with closing(thread_stream(partial(answer, 1), batches, self.n_jobs)) as in_parallel:
            for output, summary in chain(in_turn, in_parallel):
                self._summary += summary
                yield output
        if self.columns.precision is not None:
            self._summary.drift.refuse_if_far(self.model)

    def _label(
        self, inputs: Sequence[int], carried: Sequence[int], table: Table, batch: RowBlock, n_jobs: int
    ) -> _Labelled:
        errors = {}
        if table.has_error_rows:
            errors = _malformed_rows(batch, inputs, table.source)
        if errors:
            for _, message in sorted(errors.items()):
                self._report(message)
            batch = batch.with_rows([index for index in range(len(batch)) if index not in errors])
        if not batch:
            return _Labelled([[] for _ in (*carried, *self.columns.names)], errors)
        texts = Inputs.of_columns((batch.columns[column] for column in inputs), len(self.model.layout.text))
        answers = self.columns.answer(texts, n_jobs)
        cells = [batch.columns[column] for column in carried]
        flags = answers.flags[answers.flags < len(FLAGS) - 1]  # the last stands for no flag
        summary = _Summary(flags=Counter(flags.tolist()), drift=Drift.of(answers))
        return _Labelled([*cells, *self.columns.of(answers)], errors, summary)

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
            counts = ", ".join(f"{count:,} {FLAGS[flag]}" for flag, count in flags.items())
            warn(f"Flagged rows: {counts}.")
        self._summary.drift.warn_of_categories(self.model)
        self._summary.drift.warn_if_less_sure(self.model)

    def _error_record(self, names: Sequence[str]) -> dict[str, str | None]:
        record: dict[str, str | None] = dict.fromkeys(names)
        record[f"{self.prefix}flag"] = "error"
        return record

    def _text(self, names: Sequence[str], to_terminal: bool, labelled: _Labelled) -> str:
        delimiter = "\t" if self.output_format == "tsv" else ","

        def error_as_json(message: str) -> str:
            return escape.json_text(self._error_record(names) | {f"{self.prefix}error": message})

        def error_as_cells(message: str) -> str:
            (line,) = escape.csv_lines([self._error_record(names).values()], delimiter)
            return line

        if self.output_format == "jsonl":
            lines = labelled.in_order(json_lines(names, labelled.columns), error_as_json)
        else:
            lines = labelled.in_order(
                delimited_lines(labelled.columns, delimiter, to_terminal), error_as_cells
            )
        return "\n".join(lines) + "\n"


def _codes_to_choose(model: Model) -> dict[str, str]:
    """Return the title of each code that a reviewer may type, in the order of the book."""
    from lithier.formats.reviewed import NO_CODE  # slow to import

    in_book = model.taxonomy.titles if model.taxonomy else {}
    others = sorted(model.codes.difference(in_book))
    codes = {**in_book, **dict.fromkeys(others, "")}
    title = "No code fits" if model.titles else ""
    codes.setdefault(NO_CODE, title)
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
            "label": label_separator(data.layout).join(labels),
            "suggested": suggested,
            "probability": round(probability, 6),
            "label_probability": round(label_probability, 6),
        }
        if files:
            cells["file"] = files[row]
        for name, column in zip(inputs, data.columns, strict=True):
            cells[name] = column[row]
        lines.append([cells[name] for name in header])
    write_rows(output, header, lines)


def _malformed_rows(batch: RowBlock, inputs: Sequence[int], source: str) -> dict[int, str]:
    """Return the message for each malformed row, by its index in the batch."""
    errors = {}
    if batch.errors:
        errors = {index: batch.errors[line] for index, line in enumerate(batch.lines) if line in batch.errors}
    for column in inputs:
        cells = batch.columns[column]
        longest = max(map(len, cells))
        if longest <= MAX_TEXT_LENGTH:
            continue
        for index, cell in enumerate(cells):
            try:
                as_texts([cell])
            except LithierError as error:
                errors.setdefault(index, f"{source}, line {batch.lines[index]}: {error}")
    return errors


def _fit_to_header(table: Table, carried: Sequence[int], header: Sequence[str]) -> list[int]:
    """Return the columns to copy under a header that was written before the table's were known."""
    fitted = [table.find(name) for name in header]
    for column in set(carried).difference(fitted):
        warn(
            f"{table.source}: {table.columns[column]!r} is not copied, as the header was written for an "
            "earlier line that had no keys. Name it with --id, or give --format jsonl."
        )
    return fitted


def _carried_names(names: Collection[str], taken: Collection[str]) -> list[str]:
    """Name the columns copied from the input, prefixing `input_` to any name that is already taken."""
    used = {*taken, *names}
    renamed = []
    for name in names:
        if name in taken:
            while name in used:
                name = KEPT_PREFIX + name
            used.add(name)
        renamed.append(name)
    return renamed
