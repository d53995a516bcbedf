"""Three ways to turn typed columns into the numbers that estimators take."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder

_MOST_INDICATORS = 200  # of a column; its rarest categories share the last


class TableNumbers(NamedTuple):
    """The training and the test rows, and for each of their columns the table's column that it is from."""

    train: np.ndarray
    test: np.ndarray
    sources: np.ndarray


def raw(frame: pd.DataFrame) -> np.ndarray:
    """A number a column: a category that is no number stands as its code."""

    def numbers(column: pd.Series) -> pd.Series:
        try:
            return column.astype(float)
        except ValueError:
            return column.cat.codes.where(column.notna())

    return frame.apply(numbers).to_numpy(float)


def coded(frame: pd.DataFrame) -> np.ndarray:
    """A number a column, none missing, as scikit-learn's selectors need."""
    codes = frame.apply(lambda column: column.cat.codes + 1 if column.dtype == "category" else column)
    return SimpleImputer(strategy="median", keep_empty_features=True).fit_transform(codes.to_numpy(float))


def encoded(train: pd.DataFrame, test: pd.DataFrame) -> TableNumbers:
    """Numbers with medians for the missing, scaled to [0, 1]; and after them categories as indicators."""
    is_category = (train.dtypes == "category").to_numpy()
    parts = [TableNumbers(np.zeros((len(train), 0)), np.zeros((len(test), 0)), np.zeros(0, int))]
    if (numeric := np.flatnonzero(~is_category)).size:
        scaler = make_pipeline(SimpleImputer(strategy="median", keep_empty_features=True), MinMaxScaler())
        fitted = scaler.fit_transform(train.iloc[:, numeric])
        parts.append(TableNumbers(fitted, scaler.transform(test.iloc[:, numeric]), numeric))
    for column in np.flatnonzero(is_category):
        encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False, max_categories=_MOST_INDICATORS)
        fitted = encoder.fit_transform(train.iloc[:, [column]])
        parts.append(
            TableNumbers(fitted, encoder.transform(test.iloc[:, [column]]), np.full(fitted.shape[1], column))
        )
    return TableNumbers(*(np.hstack(each) for each in zip(*parts, strict=True)))
