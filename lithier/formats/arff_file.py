"""WEKA's ARFF, dense or sparse."""

import re
from collections.abc import Iterator
from typing import Any

import arff

from lithier.errors import LithierError
from lithier.formats.table import Row, Table, Typed

# WEKA takes `integer` for `numeric`, where liac-arff cuts decimals off; and liac-arff knows no dates.
_TYPE = re.compile(r"""(?i)^(\s*@attribute\s+(?:'[^']*'|"[^"]*"|\S+)\s+)(integer|date)\b.*""", re.DOTALL)
_READ_AS = {"integer": "numeric", "date": "string"}


def read_arff(lines: Iterator[str], source: str) -> Table:
    number = 0

    def counted() -> Iterator[str]:
        nonlocal number
        for line in lines:
            number += 1
            yield (
                _TYPE.sub(lambda match: match[1] + _READ_AS[match[2].lower()], line)
                .strip()
                .replace("\t", " ")
            )

    def fault(error: Exception) -> LithierError:
        cause = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", type(error).__name__).lower()
        return LithierError(f"{source}, line {number}: this is not valid ARFF ({cause}).")

    def rows(data: Iterator[list]) -> Iterator[Row]:
        try:
            for values in data:
                yield Row(number, [_cell(value) for value in values])
        except arff.ArffException as error:
            raise fault(error) from error

    try:
        content = arff.load(counted(), return_type=arff.DENSE_GEN)
    except arff.ArffException as error:
        raise fault(error) from error
    columns = [name for name, _ in content["attributes"]]
    nominal = frozenset(name for name, kind in content["attributes"] if isinstance(kind, list))
    return Table(source, columns, rows(content["data"]), nominal=nominal)


def _cell(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    value = int(value) if float(value).is_integer() else value
    return Typed.of(str(value), value)
