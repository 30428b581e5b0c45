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

QUICK_REDUCERS = [
    BayesianGPLVM(n_inducing=5, max_iter=10),
    GPLVM(max_iter=10),
    SparseGPLVM(n_active=10, approximation="inducing", max_iter=3),
    VAEReducer(hidden_layer_sizes=(16,), max_iter=20),
]
# The paths that no default takes on the checks' small tables.
ACTIVE_SETS = [SparseGPLVM(n_active=10, active_selector=name, max_iter=3) for name in SELECTORS]
ON_PCA = LatentBayesOptimizer(PCA(1), n_initial_points=2, n_iter=0)
ON_GPLVM = LatentBayesOptimizer(
    BayesianGPLVM(n_inducing=5, max_iter=5), n_initial_points=2, n_iter=1
)
ON_FRAMES = LatentBayesOptimizer(
    make_pipeline(ColumnTransformer([], remainder=StandardScaler()), PCA(1)),
    n_initial_points=1,
    n_iter=0,
    as_frame=True,
)
DEFAULTS = [BayesianGPLVM(), GPLVM(), SparseGPLVM(), VAEReducer(), LatentBayesOptimizer()]


@parametrize_with_checks([*QUICK_REDUCERS, ON_PCA])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.slow
@parametrize_with_checks([*DEFAULTS, *ACTIVE_SETS, ON_GPLVM, ON_FRAMES])
def test_estimator_checks_at_slow_settings(estimator, check):
    check(estimator)


@pytest.mark.parametrize("check", EXTRA_CHECKS)
@pytest.mark.parametrize(
    "estimator",
    [
        *QUICK_REDUCERS,
        *(pytest.param(one, marks=pytest.mark.slow) for one in (ACTIVE_SETS[2], ON_PCA, ON_FRAMES)),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_feature_names_and_output_containers(estimator, check):
    check(type(estimator).__name__, estimator)
