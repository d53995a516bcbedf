import importlib.util
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from lithier.statistics.metrics import Predictions
from lithier.statistics.significance import documents_and_repeats, reweighted_scores


def predictions(documents, right):
    return Predictions(np.array(documents), np.zeros(len(right), int), 1 - np.array(right, int), ["a", "b"])


def test_a_document_has_one_weight_wherever_it_is_tested():
    forwards, backwards = predictions([0, 1, 2], [1, 0, 0]), predictions([2, 1, 0], [0, 0, 1])
    first, second, others = reweighted_scores([forwards, backwards, predictions([3, 4, 5], [1, 0, 0])])[:, 0]
    assert first == pytest.approx(second) and abs(np.corrcoef(first, others)[0, 1]) < 0.1
    assert stats.kstest(first, stats.beta(1, 2).cdf).pvalue > 0.01  # one of three exponentials over their sum


def test_the_two_parts_and_satterthwaites_degrees_of_freedom_by_hand():
    found = documents_and_repeats(np.array([1.0, 2, 6]), np.array([0.0, 2, 4, 6, 8]), 100, n_differing=20)
    assert (found.effect, found.se_documents**2, found.se_repeats**2) == pytest.approx((3, 10, 7 / 3))
    assert found.df == pytest.approx((10 + 7 / 3) ** 2 / (10**2 / 4 + (7 / 3) ** 2 / 2))
    assert found.high == pytest.approx(3 + stats.t.ppf(0.975, found.df) * np.sqrt(10 + 7 / 3))


def test_a_quick_form_of_the_calibration(monkeypatch):
    path = Path(__file__).parents[2] / "benchmarks/calibrate.py"
    monkeypatch.syspath_prepend(path.parent)
    calibration = importlib.util.module_from_spec(importlib.util.spec_from_file_location("calibrate", path))
    calibration.__spec__.loader.exec_module(calibration)
    config = {"dataset": "diabetes", "classifier": ["svm", "naive_bayes", "bayes_net"]}
    design = calibration.Design(config, per_class=50, metric="f1", repeats=(6,))
    bootstrap, corrected = calibration.calibrate(design, n_corpora=20, jobs=1).to_dict("records")
    assert bootstrap["intervals"] == 60 and bootstrap["cover"] >= 0.88
    assert 0.8 < bootstrap["se / true se"] < min(1.5, corrected["se / true se"])


def test_a_large_effect_on_many_documents_keeps_its_error():
    found = documents_and_repeats(np.array([100.0]), np.tile([99.0, 101], 500), 10**5, n_differing=5000)
    assert found.se == pytest.approx(1, rel=0.01)
