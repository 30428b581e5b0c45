import pytest
from helpers import EXTRA_CHECKS
from sklearn.compose import ColumnTransformer
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from sklearn_lvbo import GPLVM, BayesianGPLVM, LatentBayesOptimizer, SparseGPLVM, VAEReducer
from sklearn_lvbo._core.gplvm.selectors import SELECTORS

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

# These take minutes on all the checks, so CI runs them apart.
SLOW_DEFAULTS = [BayesianGPLVM(), GPLVM(), SparseGPLVM(), VAEReducer(), LatentBayesOptimizer()]
QUICK = [BayesianGPLVM(n_inducing=5, max_iter=10), GPLVM(max_iter=10)]
# More quick forms, and the paths that no default takes on the checks' small tables.
OTHERS = [
    *(SparseGPLVM(n_active=10, active_selector=selector, max_iter=3) for selector in SELECTORS),
    SparseGPLVM(n_active=10, approximation="inducing", max_iter=3),
    VAEReducer(hidden_layer_sizes=(16,), max_iter=20),
    LatentBayesOptimizer(BayesianGPLVM(n_inducing=5, max_iter=5), n_initial_points=2, n_iter=1),
    LatentBayesOptimizer(PCA(1), n_initial_points=2, n_iter=0),
    LatentBayesOptimizer(
        make_pipeline(ColumnTransformer([], remainder=StandardScaler()), PCA(1)),
        n_initial_points=1,
        n_iter=0,
        as_frame=True,
    ),
]


@parametrize_with_checks(QUICK + OTHERS)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.slow
@parametrize_with_checks(SLOW_DEFAULTS)
def test_estimator_checks_at_slow_defaults(estimator, check):
    check(estimator)


@pytest.mark.parametrize("check", EXTRA_CHECKS)
@pytest.mark.parametrize(
    "estimator",
    [*QUICK, *OTHERS[2:5], *OTHERS[6:]],
    ids=lambda estimator: type(estimator).__name__,
)
def test_feature_names_and_output_containers(estimator, check):
    check(type(estimator).__name__, estimator)
