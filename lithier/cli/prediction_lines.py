"""The lines that `lithier predict` writes."""

from collections.abc import Collection, Mapping
from typing import Any

from lithier import escape
from lithier.formats.table import Row
from lithier.model.model import Model
from lithier.model.prediction import Prediction, Ranked, Request

_ALWAYS_TAKEN = ("label", "score", "flag", "top", "terms")


class PredictionLines:
    """Predictions as CSV, TSV or JSON Lines, with the columns that the model and the request call for."""

    def __init__(
        self,
        model: Model,
        request: Request,
        carried: Mapping[str, int],
        output_format: str,
        to_terminal: bool,
    ) -> None:
        wanted = {
            "label": True,
            "score": True,
            "probability": model.calibration is not None,
            "flag": True,
            "labels": model.sets is not None,
            "top": request.top_k > 1,
            "terms": request.n_terms > 0,
            # Under --threshold alone, a user's own column named guess wins, as programs rely on that.
            "guess": request.precision is not None or (request.threshold > 0 and "guess" not in carried),
        }
        self._keys = [key for key in wanted if wanted[key]]
        self._of_each_rank = [key for key in Ranked._fields if wanted[key]]
        self._runners_up = [
            f"{key}_{rank}" for rank in range(2, request.top_k + 1) for key in self._of_each_rank
        ]
        taken = {*_ALWAYS_TAKEN, *self._keys, *self._runners_up}
        self._carried = dict(zip(input_names(carried, taken), carried.values(), strict=True))
        self._format, self._to_terminal = output_format, to_terminal
        self._between_labels = model.layout.label_separator or ";"

    def header(self) -> str:
        """The line of column names; nothing for JSON Lines."""
        if self._format == "jsonl":
            return ""
        names = list(self._carried)
        for key in self._keys:
            names += self._runners_up if key == "top" else [key]
        return self._delimited(names)

    def line(self, row: Row, prediction: Prediction) -> str:
        """The line for one input row."""
        if self._format == "jsonl":
            # A cell that its file stores as a number stays one.
            record = {
                name: getattr(row.cells[at], "value", row.cells[at]) for name, at in self._carried.items()
            }
            return escape.json_text(record | {key: self._value(prediction, key) for key in self._keys}) + "\n"
        cells: list[Any] = [row.cells[place] for place in self._carried.values()]
        for key in self._keys:
            cells += self._cells(prediction, key)
        return self._delimited(cells)

    def _value(self, prediction: Prediction, key: str) -> Any:
        if key == "top":
            return [{name: _rounded(each, name) for name in self._of_each_rank} for each in prediction.top]
        if key == "terms":
            return [{"term": term, "weight": round(share, 4)} for term, share in prediction.terms]
        return _rounded(prediction, key)

    def _cells(self, prediction: Prediction, key: str) -> list[Any]:
        if key == "top":
            cells = [_rounded(each, name) for each in prediction.top[1:] for name in self._of_each_rank]
            return cells + [None] * (len(self._runners_up) - len(cells))
        if key == "terms":
            return ["; ".join(term for term, _ in prediction.terms)]
        if key == "labels":
            return [self._between_labels.join(map(str, prediction.labels))]
        return [_rounded(prediction, key)]

    def _delimited(self, cells: list[Any]) -> str:
        if self._to_terminal:
            cells = [escape.terminal(cell) if isinstance(cell, str) else cell for cell in cells]
        return escape.csv_line(cells, "\t" if self._format == "tsv" else ",")


def input_names(names: Collection[str], taken: Collection[str]) -> list[str]:
    """The names of columns that are carried from the input, with `input_` before any that is taken."""
    used, renamed = {*taken, *names}, []
    for name in names:
        if name in taken:
            while name in used:
                name = f"input_{name}"
            used.add(name)
        renamed.append(name)
    return renamed


def _rounded(record: Prediction | Ranked, key: str) -> Any:
    value = getattr(record, key)
    return round(value, 6) if key in ("score", "probability") else value
