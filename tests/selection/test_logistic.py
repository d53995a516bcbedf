from scipy import sparse

from lithier.files import shipped


def test_separation_is_found_without_the_kron_that_scipy_deprecates(lithier, monkeypatch):
    kron = sparse.kron

    def strict_kron(first, second):
        assert sparse.issparse(first) or sparse.issparse(second), "deprecated in SciPy 1.18"
        return kron(first, second)

    monkeypatch.setattr(sparse, "kron", strict_kron)
    iris = shipped("data", "uci", "iris.csv")
    result = lithier("select", iris, "--method", "logistic_regression", "--no-check")
    assert "separate classes perfectly" in result.stderr
