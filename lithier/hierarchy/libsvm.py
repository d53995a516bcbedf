"""Fit a node's one-vs-one SVMs by libsvm, and sum each one's support vectors into a weight vector.

libsvm predicts by evaluating every support vector, even with a linear kernel. The sum gives the same margins
at a cost that can be compared with a hierarchy's.
"""

from itertools import combinations

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.svm import SVC

from lithier.compiled import kernel
from lithier.compiled.sparse import CsrArrays, as_csr_arrays

_MAX_PRECOMPUTED_ROWS = 11_000  # their products take just under 1 GB
_MIN_DENSITY_FOR_BLAS = 0.25
_TILE = 64


def train_pairs(
    matrix: sparse.csr_matrix,
    branches: list[np.ndarray],
    cost: float,
    scale: bool,
    weights: np.ndarray,
    biases: np.ndarray,
) -> None:
    """Fill in a node's weights and biases, given the row numbers of each of its branches."""
    rows = matrix[np.concatenate(branches)]
    if scale:
        offsets, factors = _scale_columns(rows)
    ends = np.cumsum([len(branch) for branch in branches[:-1]])
    positions = np.split(np.arange(rows.shape[0]), ends)
    for svm, (first, second) in enumerate(combinations(positions, 2)):
        of_pair = np.append(first, second)
        weights[:, svm], biases[svm] = _train_svm(rows[of_pair], len(first), cost)
    if scale:
        weights *= factors[:, None]
        biases -= offsets @ weights


def _scale_columns(rows: sparse.csr_matrix) -> tuple[np.ndarray, np.ndarray]:
    """Give each column a range of 1, or of 0 if it is constant, in place. Return the offsets and factors.

    A free bias absorbs any shift of a column, so the SVM is the same as on [0, 1]. Only columns without zeros
    are shifted: the rows stay sparse, and libsvm's single-precision cache meets no large values.
    """
    low = rows.min(axis=0).toarray().ravel()
    high = rows.max(axis=0).toarray().ravel()
    offsets = np.clip(0, low, high)
    factors = np.divide(1, high - low, out=np.zeros(len(low)), where=high > low)
    rows.data = (rows.data - offsets[rows.indices]) * factors[rows.indices]
    return offsets, factors


def _train_svm(rows: sparse.csr_matrix, n_first: int, cost: float) -> tuple[np.ndarray, float]:
    """Return the weights and bias of the SVM that is positive for the first `n_first` rows."""
    is_second = np.arange(rows.shape[0]) >= n_first
    with config_context(assume_finite=True, skip_parameter_validation=True):
        if rows.shape[0] <= _MAX_PRECOMPUTED_ROWS:  # the same steps, many times faster
            svm = SVC(C=cost, kernel="precomputed").fit(_products(rows), is_second)
            coefficients = svm.dual_coef_[0]
        else:
            svm = SVC(C=cost, kernel="linear").fit(rows, is_second)
            coefficients = svm.dual_coef_.toarray()[0]
    return -(coefficients @ rows[svm.support_]), -svm.intercept_[0]  # scikit-learn's positive is the second


def _products(rows: sparse.csr_matrix) -> np.ndarray:
    """Return the dense matrix of the rows' dot products."""
    if rows.nnz > _MIN_DENSITY_FOR_BLAS * rows.shape[0] * rows.shape[1]:
        dense = rows.toarray()
        return dense @ dense.T
    products = np.zeros((rows.shape[0], rows.shape[0]))
    _fill_products(as_csr_arrays(rows, rows.dtype), as_csr_arrays(rows.T, rows.dtype), products)
    return products


@kernel(allocates=True)
def _fill_products(rows: CsrArrays, transposed: CsrArrays, products: np.ndarray) -> None:
    """Sum each product in the order of the columns, as libsvm does, so that it is the same to the bit."""
    n_rows, ends = len(products), transposed.starts.copy()  # each column's entries up to the current row
    for row in range(n_rows):
        sums = products[row]
        for entry in range(rows.starts[row], rows.starts[row + 1]):
            column, value = rows.columns[entry], rows.values[entry]
            ends[column] += np.uint64(1)
            for other in range(transposed.starts[column], ends[column]):
                sums[transposed.columns[other]] += value * transposed.values[other]
    for first in range(0, n_rows, _TILE):  # mirror several rows at a time, to use whole cache lines
        for other in range(min(first + _TILE, n_rows)):
            for row in range(max(first, other + 1), min(first + _TILE, n_rows)):
                products[other, row] = products[row, other]
