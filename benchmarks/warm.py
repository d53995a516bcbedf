"""Fit or predict once for each line of input that says `fit` or `predict`, and print the seconds.

The arguments are a training and a test file, both CSV with the columns text and label.
A prediction also prints its accuracy. Two versions of lithier can take turns so, each warm in its process.
"""

import sys
from time import perf_counter

import numpy as np
from peer_commands import read_rows

from lithier import TextClassifier


def serve(train_file: str, test_file: str) -> None:
    """Answer the lines of standard input until it ends."""
    texts, labels = map(list, zip(*read_rows(train_file), strict=True))
    queries, truth = map(list, zip(*read_rows(test_file), strict=True))
    for line in sys.stdin:
        if line == "fit\n":
            model, start = TextClassifier(), perf_counter()  # the last model is freed first
            model.fit(texts, labels)
            print(perf_counter() - start, flush=True)
        else:
            start = perf_counter()
            predicted = model.predict(queries)
            print(perf_counter() - start, np.mean(predicted == np.array(truth)), flush=True)


if __name__ == "__main__":
    serve(*sys.argv[1:])
