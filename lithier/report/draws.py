"""The scores that paired tests compare, from a run's predictions: as they are, and reweighted."""

from collections import defaultdict
from functools import cached_property

import numpy as np
import pandas as pd

from lithier.datasets.dataset import DataKind
from lithier.experiment.results import Results
from lithier.report.frames import SPLIT
from lithier.statistics.bootstrap import DRAWS, count_differing, reweighted_scores
from lithier.statistics.metrics import Scores
from lithier.statistics.predictions import Predictions


class Draws:
    """Scores every cell once, when the first is asked for. `test` is the config's `report.test`.

    On a table of features the bootstrap's intervals cover too little, as docs/methods.md shows. So there it
    is left to a single or fixed split, which has no other test, unless `test` asks for it.
    """

    def __init__(self, results: Results, test: str | None) -> None:
        self._results, self._test = results, test
        cells = [cell for cell, _ in results.finished]
        self._tables = {cell.dataset.label for cell in cells if cell.dataset.kind is DataKind.TABLE}

    def of(self, rows: pd.DataFrame, metric: str, with_draws: bool) -> np.ndarray | None:
        """The metric as [row, column]: the actual value, and any draws. None if predictions do not tell it.

        Where a document has several labels, its prediction tells only whether the whole set was right.
        """
        if metric == "error":
            accuracy = self.of(rows, "accuracy", with_draws)
            return None if accuracy is None else 1 - accuracy
        is_multilabel = any(self._results.data[name].multilabel for name in rows["dataset"].unique())
        if metric not in Scores._fields or "cell" not in rows or (is_multilabel and metric != "accuracy"):
            return None
        places = rows["cell"].to_numpy(), Scores._fields.index(metric)
        actual = self._actual[places][:, None]
        return np.hstack([actual, self._drawn[places]]) if with_draws and self._suit(rows) else actual

    def count_differing(self, rows: pd.DataFrame, metric: str) -> int:
        """On how many documents the methods in these rows ever differ."""
        splits = defaultdict(list)
        for place in rows["cell"].unique():
            if predictions := self._predictions.get(place):
                cell = self._results.finished[place][0]
                splits[cell.repeat, cell.fold, predictions.documents.tobytes()].append(predictions)
        return count_differing(splits.values(), metric)

    def _suit(self, rows: pd.DataFrame) -> bool:
        if self._test:
            return self._test == "bootstrap"
        of_tables = rows[rows["dataset"].isin(self._tables)]
        return (rows["split"] == "fixed").any() or len(of_tables.drop_duplicates(SPLIT)) <= 1

    @cached_property
    def _predictions(self) -> dict[int, Predictions]:
        """By the cell's place. Copies are one document, and so share a weight."""
        data = self._results.data
        return {
            place: found._replace(documents=data[cell.dataset.label].originals[found.documents])
            for place, (cell, outcome) in enumerate(self._results.finished)
            if (found := outcome.predictions)
        }

    @cached_property
    def _actual(self) -> np.ndarray:
        scores = np.full((len(self._results.finished), len(Scores._fields)), np.nan)
        for place, predictions in self._predictions.items():
            scores[place] = predictions.scores()
        return scores

    @cached_property
    def _drawn(self) -> np.ndarray:
        scores = np.full((len(self._results.finished), len(Scores._fields), DRAWS), np.nan, np.float32)
        if self._predictions:
            scores[list(self._predictions)] = reweighted_scores(list(self._predictions.values()))
        return scores
