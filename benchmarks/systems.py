"""lithier and its peers behind one interface. Turning input into a system's own format is not timed."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from joblib import Parallel, cpu_count, delayed
from peer_commands import FASTTEXT_TUTORIAL, fasttext_words
from scipy import sparse


class System:
    """Any scikit-learn estimator. Labels are codes from 0, or a matrix of 0 and 1 with a column a code."""

    def __init__(self, folder: Path, **settings: Any) -> None:
        self.folder, self.settings = folder, settings

    def training_input(self, X: Any, y: np.ndarray) -> tuple:
        """The arguments of `fit`."""
        return X, y

    def test_input(self, X: Any) -> Any:
        """The argument of `predict`."""
        return X

    def warm_up(self, *data: Any) -> None:
        """Do what happens once in a process."""

    def refit(self, *data: Any) -> None:
        """Fit, without the last model still in memory."""
        self.model: Any = None
        self.fit(*data)

    def fit(self, *data: Any) -> None:
        """Train `self.model`."""
        self.model = self.estimator().fit(*data)

    def estimator(self) -> Any:
        """A new estimator with the settings."""
        raise NotImplementedError

    def predict(self, X: Any) -> Any:
        """Each row's best code."""
        return self.model.predict(X)

    def save(self) -> None:
        """Write the model, and make it ready to predict."""
        with (self.folder / "model").open("wb") as stream:
            pickle.dump(self.model, stream, protocol=5)

    def size(self) -> int:
        """The bytes that `save` wrote."""
        paths = [*self.folder.glob("model*"), *self.folder.glob("model/**/*")]
        return sum(path.stat().st_size for path in paths if path.is_file())


class Hierarchy(System):
    """lithier's classifier on ready-made features."""

    def warm_up(self, *data: Any) -> None:
        self.fit(*data)  # loads the compiled kernels

    def estimator(self) -> Any:
        from lithier import RelaxedHierarchyClassifier

        return RelaxedHierarchyClassifier(**self.settings)


class Lithier(Hierarchy):
    """What `lithier train` fits."""

    def estimator(self) -> Any:
        from lithier import TextClassifier

        return TextClassifier(**self.settings)

    def save(self) -> None:
        self.model.save(self.folder / "model")


class Liblinear(System):
    """LinearSVC uses one core, so each core gets a share of its one-vs-rest problems."""

    def training_input(self, X: Any, y: np.ndarray) -> tuple:
        return X.astype(np.float64), y

    def warm_up(self, *data: Any) -> None:
        self.fit(np.eye(4 * cpu_count()), np.arange(4 * cpu_count()))  # starts the workers

    def fit(self, *data: Any) -> None:
        from sklearn.svm import LinearSVC

        X, y = data
        shares = np.array_split(np.unique(y), max(1, min(cpu_count(), (y.max() + 1) // 2)))
        fit = delayed(LinearSVC(tol=0.1, random_state=0).fit)
        parts = Parallel(len(shares))(fit(X, np.where(np.isin(y, share), y, -1)) for share in shares)
        self.model = parts[0]
        if len(parts) > 1:  # each part's first class stands for all those that it was not given
            self.model.coef_ = np.asfortranarray(np.vstack([part.coef_[1:] for part in parts]))
            self.model.intercept_ = np.concatenate([part.intercept_[1:] for part in parts])
            self.model.classes_ = np.unique(y)


class NapkinXC(System):
    """napkinXC's probabilistic label tree."""

    def training_input(self, X: Any, y: np.ndarray) -> tuple:
        return X, _label_lists(y)

    def fit(self, *data: Any) -> None:
        from napkinxc.models import PLT

        self.model = PLT(str(self.folder / "model"), threads=cpu_count(), seed=0)
        self.model.fit(*data)

    def predict(self, X: Any) -> Any:
        return [labels[0] for labels in self.model.predict(X, top_k=1)]

    def save(self) -> None:
        self.model.load()  # fitting has written it


class Omikuji(System):
    """Omikuji's Parabel, with a number of `trees`."""

    def training_input(self, X: Any, y: np.ndarray) -> tuple:
        with (path := self.folder / "train.txt").open("w") as stream:
            print(*X.shape, y.max() + 1 if y.ndim == 1 else y.shape[1], file=stream)
            for codes, pairs in zip(_label_lists(y), self.test_input(X), strict=True):
                print(
                    ",".join(map(str, codes)),
                    *(f"{column}:{value:.6g}" for column, value in pairs),
                    file=stream,
                )
        return (str(path),)

    def test_input(self, X: Any) -> Any:
        return [
            list(zip(X.indices[first:end].tolist(), X.data[first:end].tolist(), strict=True))
            for first, end in pairwise(X.indptr)
        ]

    def fit(self, *data: Any) -> None:
        from omikuji import Model

        parameters = Model.default_hyper_param()
        parameters.n_trees = self.settings["trees"]
        self.model = Model.train_on_data(*data, parameters, cpu_count())

    def predict(self, X: Any) -> Any:
        return [ranking[0][0] for ranking in self.rank(X, 1)]

    def rank(self, X: Any, k: int) -> list[list[tuple[int, float]]]:
        """Each row's best codes, with their scores."""

        def predict(rows: range) -> list:
            return [self.model.predict(X[row], top_k=k) for row in rows]

        with ThreadPoolExecutor(cpu_count()) as pool:  # it takes a document a call
            parts = pool.map(predict, [range(i, min(i + 200, len(X))) for i in range(0, len(X), 200)])
        return [ranking for part in parts for ranking in part]

    def save(self) -> None:
        self.model.save(str(self.folder / "model"))
        self.model.densify_weights()  # its own advice for quicker prediction


class Pecos(System):
    """PECOS's XR-Linear, on a tree from hierarchical k-means of the labels' summed rows."""

    def training_input(self, X: Any, y: np.ndarray) -> tuple:
        return X, sparse.csc_matrix((np.ones(len(y), np.float32), (np.arange(len(y)), y)))

    def warm_up(self, *data: Any) -> None:
        import pecos.xmc.xlinear.model  # noqa: F401

    def fit(self, *data: Any) -> None:
        from pecos.xmc import Indexer, LabelEmbeddingFactory
        from pecos.xmc.xlinear.model import XLinearModel

        X, Y = data
        tree = Indexer.gen(LabelEmbeddingFactory.create(Y, X, method="pifa"), "hierarchicalkmeans")
        self.model = XLinearModel.train(X, Y, C=tree)

    def predict(self, X: Any) -> Any:
        return self.model.predict(X, only_topk=1).indices

    def save(self) -> None:
        self.model.save(str(self.folder / "model"))
        self.model = self.model.load(str(self.folder / "model"), is_predict_only=True)  # its quicker form


class FastText(System):
    """fastText's supervised model, with a `loss`."""

    def training_input(self, X: Any, y: np.ndarray) -> tuple:
        # Its gradient descent reads the file in order, so the order must be random.
        lines = [
            f"__label__{y[i]} {fasttext_words(X[i])}\n" for i in np.random.default_rng(0).permutation(len(y))
        ]
        (path := self.folder / "train.txt").write_text("".join(lines), "utf-8")
        return (str(path),)

    def fit(self, *data: Any) -> None:
        from fasttext import train_supervised

        self.model = train_supervised(
            *data, thread=cpu_count(), verbose=0, **FASTTEXT_TUTORIAL, **self.settings
        )

    def predict(self, X: Any) -> Any:
        labels, _ = self.model.predict([fasttext_words(text) for text in X])
        return [int(best[0].removeprefix("__label__")) for best in labels]

    def save(self) -> None:
        self.model.save_model(str(self.folder / "model"))


def _label_lists(y: np.ndarray) -> list[list[int]]:
    return y[:, None].tolist() if y.ndim == 1 else [np.flatnonzero(row).tolist() for row in y]


PEERS = {
    "LinearSVC": Liblinear,
    "napkinXC": NapkinXC,
    "Omikuji": partial(Omikuji, trees=3),
    "Omikuji, 1 tree": partial(Omikuji, trees=1),
    "PECOS": Pecos,
}
ON_FEATURES = {"lithier": Hierarchy, "lithier, δ = 1": partial(Hierarchy, delta=1), **PEERS}
ON_TEXT = {
    "lithier": Lithier,
    "lithier, δ = 1": partial(Lithier, delta=1),
    "lithier, no characters": partial(Lithier, characters=None),
    "fastText, softmax": partial(FastText, loss="softmax"),
    "fastText, hierarchical": partial(FastText, loss="hs"),
}
