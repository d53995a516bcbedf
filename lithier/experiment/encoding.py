"""Three ways to turn typed columns into the numbers that estimators take."""

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder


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


def encoded(frames: list[pd.DataFrame]) -> list[np.ndarray]:
    """Numbers with medians for the missing, scaled to [0, 1]; categories as indicators."""
    if frames[0].empty:
        return [np.zeros((len(frame), 0)) for frame in frames]
    is_category = (frames[0].dtypes == "category").to_numpy()
    encoder = make_column_transformer(
        (
            make_pipeline(SimpleImputer(strategy="median", keep_empty_features=True), MinMaxScaler()),
            ~is_category,
        ),
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False, max_categories=200), is_category),
    ).fit(frames[0])
    return [encoder.transform(frame) for frame in frames]
