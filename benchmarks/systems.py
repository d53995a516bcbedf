"""lithier and its peers behind one interface. Turning input into a system's own format is not timed."""

import pickle
import re
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from joblib import Parallel, cpu_count, delayed


class System:
    """Any scikit-learn estimator. Labels are codes from 0."""

    def __init__(self, folder: Path, **settings: Any) -> None:
        self.folder, self.settings = folder, settings

    def training_input(self, X: Any, y: np.ndarray) -> tuple:
        return X, y

    def test_input(self, X: Any) -> Any:
        return X

    def warm_up(self, *data: Any) -> None:
        """Do what happens once in a process."""

    def fit(self, *data: Any) -> None:
        self.model = self.estimator().fit(*data)

    def estimator(self) -> Any:
        raise NotImplementedError

    def predict(self, X: Any) -> Any:
        return self.model.predict(X)

    def save(self) -> None:
        with (self.folder / "model").open("wb") as stream:
            pickle.dump(self.model, stream, protocol=5)

    def size(self) -> int:
        return sum(
            path.stat().st_size for path in [*self.folder.glob("model*"), *self.folder.glob("model/*")]
        )


class Hierarchy(System):
    def warm_up(self, *data: Any) -> None:
        self.fit(*data)  # loads the compiled kernels

    def estimator(self) -> Any:
        from lithier import RelaxedHierarchyClassifier

        return RelaxedHierarchyClassifier(**self.settings)


class Lithier(Hierarchy):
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
    def training_input(self, X: Any, y: np.ndarray) -> tuple:
        return X, [[code] for code in y.tolist()]

    def fit(self, *data: Any) -> None:
        from napkinxc.models import PLT

        self.model = PLT(str(self.folder / "model"), threads=cpu_count(), seed=0)
        self.model.fit(*data)

    def predict(self, X: Any) -> Any:
        return [labels[0] for labels in self.model.predict(X, top_k=1)]

    def save(self) -> None:
        self.model.load()  # fitting has written it


class Omikuji(System):
    def training_input(self, X: Any, y: np.ndarray) -> tuple:
        with (path := self.folder / "train.txt").open("w") as stream:
            print(*X.shape, y.max() + 1, file=stream)
            for code, pairs in zip(y, self.test_input(X), strict=True):
                print(code, *(f"{column}:{value:.6g}" for column, value in pairs), file=stream)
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
        def predict(rows: range) -> list[int]:
            return [self.model.predict(X[row], top_k=1)[0][0] for row in rows]

        with ThreadPoolExecutor(cpu_count()) as pool:  # it takes a document a call
            parts = pool.map(predict, [range(i, min(i + 200, len(X))) for i in range(0, len(X), 200)])
        return [code for part in parts for code in part]

    def save(self) -> None:
        self.model.save(str(self.folder / "model"))
        self.model.densify_weights()  # its own advice for quicker prediction


class FastText(System):
    def training_input(self, X: Any, y: np.ndarray) -> tuple:
        # Its gradient descent reads the file in order, so the order must be random.
        lines = [f"__label__{y[i]} {_words(X[i])}\n" for i in np.random.default_rng(0).permutation(len(y))]
        (path := self.folder / "train.txt").write_text("".join(lines), "utf-8")
        return (str(path),)

    def fit(self, *data: Any) -> None:
        from fasttext import train_supervised

        tutorial = {"lr": 1.0, "epoch": 25, "wordNgrams": 2, "bucket": 200_000}
        self.model = train_supervised(*data, thread=cpu_count(), verbose=0, **tutorial, **self.settings)

    def predict(self, X: Any) -> Any:
        labels, _ = self.model.predict([_words(text) for text in X])
        return [int(best[0].removeprefix("__label__")) for best in labels]

    def save(self) -> None:
        self.model.save_model(str(self.folder / "model"))


def _words(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.lower()))


PEERS = {
    "LinearSVC": Liblinear,
    "napkinXC": NapkinXC,
    "Omikuji": partial(Omikuji, trees=3),
    "Omikuji, 1 tree": partial(Omikuji, trees=1),
}
ON_FEATURES = {"lithier": Hierarchy, "lithier, δ = 1": partial(Hierarchy, delta=1), **PEERS}
ON_TEXT = {
    "lithier": Lithier,
    "lithier, δ = 1": partial(Lithier, delta=1),
    "lithier, 300 features a class": partial(Lithier, features_per_class=300),
    "lithier, no characters": partial(Lithier, characters=None),
    "fastText, softmax": partial(FastText, loss="softmax"),
    "fastText, hierarchical": partial(FastText, loss="hs"),
}
