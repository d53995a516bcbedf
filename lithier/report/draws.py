"""The scores of a run's cells under the bootstrap's weights."""

from functools import cached_property

import numpy as np
import pandas as pd

from lithier.datasets.dataset import DataKind
from lithier.experiment.results import Results
from lithier.report.frames import SPLIT
from lithier.statistics.bootstrap import DRAWS, reweighted_scores
from lithier.statistics.metrics import Scores
from lithier.statistics.predictions import Predictions


class Draws:
    """Scores every cell once, when the first is asked for.

    On a table of features the bootstrap's intervals cover too little, as docs/methods.md shows. So there it
    is left to a single or fixed split, which has no other test, unless it is asked for `everywhere`.
    """

    def __init__(self, results: Results, everywhere: bool = False) -> None:
        self._results = results
        cells = [] if everywhere else [cell for cell, _ in results.finished]
        self._tables = {cell.dataset.label for cell in cells if cell.dataset.kind is DataKind.TABLE}

    def of(self, rows: pd.DataFrame, metric: str) -> np.ndarray | None:
        """The metric as [row, draw]; None if the bootstrap is not for these rows.

        Where a document has several labels, its prediction tells only whether the whole set was right.
        """
        if metric == "error":
            accuracy = self.of(rows, "accuracy")
            return None if accuracy is None else 1 - accuracy
        is_multilabel = any(self._results.data[name].multilabel for name in rows["dataset"].unique())
        if metric not in Scores._fields or "cell" not in rows or (is_multilabel and metric != "accuracy"):
            return None
        of_tables = rows[rows["dataset"].isin(self._tables)]
        if (rows["split"] != "fixed").all() and len(of_tables.drop_duplicates(SPLIT)) > 1:
            return None
        return self._scores[rows["cell"].to_numpy(), Scores._fields.index(metric)]

    @cached_property
    def _scores(self) -> np.ndarray:
        """Data sets that draw from the same rows share the documents' weights."""
        finished, data = self._results.finished, self._results.data
        corpora: dict[tuple[str, int], dict[int, Predictions]] = {}
        for place, (cell, outcome) in enumerate(finished):
            if outcome.predictions:
                used = data[cell.dataset.label]
                corpora.setdefault((used.source, used.n_rows), {})[place] = outcome.predictions
        scores = np.full((len(finished), len(Scores._fields), DRAWS), np.nan, np.float32)
        for (source, n_rows), predictions in corpora.items():
            scores[list(predictions)] = reweighted_scores(list(predictions.values()), n_rows, source)
        return scores
