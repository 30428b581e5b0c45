import pytest
from helpers import EXTRA_CHECKS
from sklearn.decomposition import PCA
from sklearn.utils.estimator_checks import parametrize_with_checks

from sklearn_lvbo import GPLVM, BayesianGPLVM, LatentBayesOptimizer, SparseGPLVM, VAEReducer
from sklearn_lvbo._core.active_set import SELECTORS
from sklearn_lvbo._reducers.sparse_gplvm import APPROXIMATIONS

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

ESTIMATORS = [
    BayesianGPLVM(n_inducing=10, max_iter=20),
    GPLVM(max_iter=20),
    *(
        SparseGPLVM(n_active=10, active_selector=selector, approximation=approximation, max_iter=3)
        for selector in SELECTORS
        for approximation in APPROXIMATIONS
    ),
    VAEReducer(hidden_layer_sizes=(16,), max_iter=20),
    LatentBayesOptimizer(BayesianGPLVM(n_inducing=5, max_iter=5), n_initial_points=2, n_iter=1),
    LatentBayesOptimizer(PCA(1), n_initial_points=2, n_iter=0),
]


@parametrize_with_checks(ESTIMATORS)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("check", EXTRA_CHECKS)
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda estimator: type(estimator).__name__)
def test_feature_names_and_output_containers(estimator, check):
    check(type(estimator).__name__, estimator)
