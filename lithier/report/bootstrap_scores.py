"""Score each cell's stored predictions again, under the bootstrap's weights for the documents."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from lithier.config.sides import SPLIT
from lithier.datasets.data_files import DataKind
from lithier.experiment.results import Results
from lithier.statistics.metrics import Predictions, Scores
from lithier.statistics.scorers import CellAnswers
from lithier.statistics.significance import (
    DRAWS,
    count_differing,
    count_differing_by_pair,
    reweighted_scores,
)

ACTUAL = 0  # in a frame of values, the column of observed values; the bootstrap draws follow it


class BootstrapScores:
    """The observed and bootstrapped scores of all cells, computed on first use. `test` is `report.test`.

    On a table of features the bootstrap's intervals have too little coverage, as
    results/benchmarks/calibration.md shows. So unless `test` asks for it, it is used there only for a single
    or fixed split, which has no other test. The same holds for a metric that is not lithier's own, whose
    coverage nobody has measured.
    """

    def __init__(self, results: Results, test: str | None) -> None:
        self._results = results
        self._test = test
        cells = [cell for cell, _ in results.finished]
        self._tables = {cell.dataset.label for cell in cells if cell.dataset.kind is DataKind.TABLE}
        self._resamples: dict[tuple[int, str], np.ndarray] = {}  # of added metrics, by cell and metric

    def of(self, rows: pd.DataFrame, metric: str, with_draws: bool) -> np.ndarray | None:
        """Return the metric per row: the observed value, then any draws. None if predictions do not give it.

        For multilabel data, a stored prediction shows only whether the whole label set was right.
        """
        if metric in self._results.plan.scorers:
            if with_draws and self._can_bootstrap(rows, doubtful=rows):
                return self._of_added(rows, metric)
            return None
        if metric == "error":
            accuracy = self.of(rows, "accuracy", with_draws)
            if accuracy is None:
                return None
            return 1 - accuracy
        is_multilabel = any(self._results.data[name].multilabel for name in rows["dataset"].unique())
        if metric == "micro_f1" and not is_multilabel:  # with one label per row, the two are equal
            metric = "accuracy"
        if metric not in Scores._fields or "cell" not in rows or (is_multilabel and metric != "accuracy"):
            return None
        indices = rows["cell"].to_numpy(), Scores._fields.index(metric)
        actual = self._observed[indices][:, None]
        if with_draws and self._can_bootstrap(rows, doubtful=rows[rows["dataset"].isin(self._tables)]):
            return np.hstack([actual, self._bootstrapped[indices]])
        return actual

    def _of_added(self, rows: pd.DataFrame, metric: str) -> np.ndarray:
        scorer = self._results.plan.scorers[metric]
        for index in rows["cell"]:
            if (index, metric) not in self._resamples:
                cell, result = self._results.finished[index]
                is_multilabel = self._results.data[cell.dataset.label].multilabel
                answers = CellAnswers(self._predictions[index], result.class_scores, is_multilabel)
                self._resamples[index, metric] = scorer.resampled(answers)
        resamples = [self._resamples[index, metric] for index in rows["cell"]]
        return np.column_stack([rows[metric].to_numpy(float), resamples])

    def count_differing(self, rows: pd.DataFrame, metric: str) -> int:
        """Count the documents on which the methods in these rows differ in any split."""
        if self._goes_by_scores(metric):
            return self._count_documents(rows["cell"].to_numpy())
        return count_differing(self._by_split(rows["cell"].to_numpy()).values(), metric)

    def count_differing_by_pair(self, cells: Sequence[np.ndarray], metric: str) -> np.ndarray:
        """Return `count_differing` for each pair of methods, as a matrix. `cells` has each method's cells."""
        if self._goes_by_scores(metric):
            return np.full((len(cells), len(cells)), self._count_documents(np.concatenate(cells)))
        by_method = [self._by_split(of_method) for of_method in cells]
        return count_differing_by_pair(by_method, metric)

    def _goes_by_scores(self, metric: str) -> bool:
        """Return whether methods can differ in this metric even where their labels agree."""
        scorer = self._results.plan.scorers.get(metric)
        return scorer is not None and scorer.needs != "labels"

    def _count_documents(self, cells: np.ndarray) -> int:
        """Count the test documents outside the commonest class. Where those are few, so is the evidence."""
        outside = []
        for index in cells:
            documents, truth, _, _ = self._predictions[index]
            commonest = np.bincount(truth).argmax()
            outside.append(documents[truth != commonest])
        return len(np.unique(np.concatenate(outside)))

    def _by_split(self, cells: np.ndarray) -> dict[Hashable, list[Predictions]]:
        splits: dict[Hashable, list[Predictions]] = defaultdict(list)
        for index in np.unique(cells).tolist():
            if predictions := self._predictions.get(index):
                cell, _ = self._results.finished[index]
                splits[cell.repeat, cell.fold, predictions.documents.tobytes()].append(predictions)
        return splits

    def _can_bootstrap(self, rows: pd.DataFrame, doubtful: pd.DataFrame) -> bool:
        """Return whether to bootstrap the rows. For the `doubtful` ones, any other test is preferred."""
        if self._test:
            return self._test == "bootstrap"
        has_one_holdout = (doubtful["split"] == "holdout").any() and doubtful["repeat"].nunique() == 1
        has_one_split = has_one_holdout or len(doubtful.drop_duplicates(SPLIT)) <= 1
        return (rows["split"] == "fixed").any() or has_one_split

    @cached_property
    def _predictions(self) -> dict[int, Predictions]:
        """The predictions by cell index. Copies count as one document, and so share a bootstrap weight."""
        by_cell = {}
        for index, (cell, result) in enumerate(self._results.finished):
            if result.predictions:
                originals = self._results.data[cell.dataset.label].originals
                by_cell[index] = result.predictions._replace(
                    documents=originals[result.predictions.documents]
                )
        return by_cell

    @cached_property
    def _observed(self) -> np.ndarray:
        scores = np.full((len(self._results.finished), len(Scores._fields)), np.nan)
        for index, predictions in self._predictions.items():
            scores[index] = predictions.scores()
        return scores

    @cached_property
    def _bootstrapped(self) -> np.ndarray:
        scores = np.full((len(self._results.finished), len(Scores._fields), DRAWS), np.nan, np.float32)
        if self._predictions:
            scores[list(self._predictions)] = reweighted_scores(list(self._predictions.values()))
        return scores
