import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from lithier import LeastInformationTransformer, RelaxedHierarchyClassifier
from lithier.baselines.classifiers import BayesNet, NaiveBayes
from lithier.baselines.network import NetworkClassifier, NetworkRegressor
from lithier.registry import Kind, of_kind
from lithier.selection.terms import TermSelector


@pytest.mark.filterwarnings("ignore:Every column", "ignore:No features were selected")  # on random data
@parametrize_with_checks(
    [
        *(LeastInformationTransformer(scheme) for scheme in ("tfidf", "lib", "lif", "lib_lif")),
        *(RelaxedHierarchyClassifier(split=split) for split in ("classes", "documents", "none")),
        *(method.load()() for method in of_kind(Kind.COLUMN_SELECTOR).values()),
        TermSelector(k=2),
        NaiveBayes(),
        BayesNet(),
        NetworkClassifier(),
        NetworkRegressor(),
    ]
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)
