import pandas as pd
import pytest


@pytest.fixture
def results():
    """A frame of results from each classifier's F1 in each repeat."""

    def frame(variant="base", **scores):
        rows = [
            {"classifier": name, "repeat": repeat, "f1": f1, "error": 1 - f1}
            for name, each in scores.items()
            for repeat, f1 in enumerate(each)
        ]
        methods = {"dataset": "d", "features": "f", "weighting": "w", "selection": "s", "variant": variant}
        split = {"fold": 0, "split": "holdout", "n_train": 70, "n_train_uncut": 70, "n_test": 30}
        frame = pd.DataFrame(rows).assign(**methods, **split, relevant="", for_claims=False, collapsed=False)
        return frame.assign(
            system="", source="d", ignored="", key=variant + frame["classifier"] + frame["repeat"].astype(str)
        )

    return frame
