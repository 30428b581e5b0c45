import pickle
import warnings

import GPy
import numpy as np
import pytest
from helpers import assert_close, manifold, round_trip, with_gaps
from scipy.linalg import subspace_angles
from scipy.spatial import cKDTree
from sklearn.decomposition import PCA
from sklearn.impute import KNNImputer
from sklearn.manifold import Isomap

from sklearn_lvbo import GPLVM, BayesianGPLVM, LatentBayesOptimizer, SparseGPLVM
from sklearn_lvbo._core.gplvm.selectors import SELECTORS
from sklearn_lvbo._core.kernels.gpy import GPY_KERNELS

X, HELD_OUT = np.split(manifold(noise=0.02), [60])
PCA_ERROR = round_trip(PCA(2).fit(X), HELD_OUT)
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.fixture(params=["bayesian", "exact", "active_set", "inducing"])
def model(request):
    return {
        "bayesian": BayesianGPLVM(n_inducing=20, max_iter=45),
        "exact": GPLVM(max_iter=45),
        "active_set": SparseGPLVM(n_active=35, max_iter=5),
        "inducing": SparseGPLVM(n_active=20, approximation="inducing", max_iter=45),
    }[request.param].set_params(random_state=0)


def assert_gpy_predicts_the_same(model):
    Z = model.embedding_[:7] + 0.05
    mean, variance = model.to_gpy().predict(Z)
    decoded, std = model.inverse_transform(Z, return_std=True)
    assert_close(mean, decoded, 1e-5)
    assert_close(np.sqrt(variance), std, 1e-3)


def leave_one_out_errors(Z, labels):
    return (labels[cKDTree(Z).query(Z, k=2)[1][:, 1]] != labels).sum()


@pytest.mark.parametrize("kernel", ["rbf", *GPY_KERNELS])
@pytest.mark.slow
def test_named_kernels(model, kernel):
    model.set_params(kernel=kernel).fit(X)
    assert round_trip(model, HELD_OUT) < (1.1 if kernel == "linear" else 0.7) * PCA_ERROR
    assert model.relevance_[0] >= model.relevance_[1]
    assert_close(model.relevance_, model.length_scale_**-2 / (model.length_scale_**-2).sum(), 1e-12)
    assert_gpy_predicts_the_same(model)


def test_a_users_kernel_and_the_global_generator_are_left_alone(model):
    kernel = GPy.kern.RBF(2, ARD=True) + GPy.kern.Linear(1, active_dims=[1]) + GPy.kern.Bias(2)
    kernel.bias.variance.fix(0.5)
    before = kernel.param_array.copy()
    np.random.seed(5)  # noqa: NPY002
    model.set_params(kernel=kernel).fit(X)
    assert_gpy_predicts_the_same(model)
    assert np.random.random() == np.random.RandomState(5).random()  # noqa: NPY002
    np.testing.assert_array_equal(kernel.param_array, before)
    assert round_trip(model, HELD_OUT) < 0.7 * PCA_ERROR


def test_to_gpy_is_in_the_users_units_with_constant_columns(model):
    assert_gpy_predicts_the_same(model.fit(np.insert(50 * X + 7, 2, 3.0, axis=1)))


def test_to_gpy_refuses_a_fit_with_gaps(model):
    with pytest.raises(ValueError, match="without NaN"):
        model.set_params(max_iter=2).fit(with_gaps(X)).to_gpy()


def test_a_model_without_its_data_is_the_same_and_exports_when_given_it(model):
    rows = np.repeat(X, 2, axis=0)
    decoded = model.fit(rows).inverse_transform(model.embedding_)
    whole = pickle.dumps(model)
    expected = model.to_gpy().log_likelihood()
    light = pickle.dumps(model.set_params(keep_data=False).fit(rows))
    assert len(light) < len(whole) - X.nbytes
    model = pickle.loads(light)
    np.testing.assert_array_equal(model.inverse_transform(model.embedding_), decoded)
    assert_close(model.to_gpy(rows).log_likelihood(), expected, 1e-9)
    with pytest.raises(ValueError, match="keep_data=False"):
        model.to_gpy()
    for other in (rows[::-1], rows[:50], 2 * rows):
        with pytest.raises(ValueError, match="rows that were given to fit"):
            model.to_gpy(other)


def test_scaling_by_relevance_changes_the_coordinates_and_nothing_else(model):
    rows = manifold(q=1, noise=0.02)
    plain = pickle.loads(pickle.dumps(model.set_params(n_components=3).fit(rows[:60])))
    scaled = model.set_params(scale_by_relevance=True).fit(rows[:60])
    scaled.set_params(scale_by_relevance=False)  # only a fit may change a fitted model
    root = np.sqrt(plain.relevance_)
    assert_close(scaled.embedding_, plain.embedding_ * root, 1e-12)
    Z, Z_std = plain.transform(rows[60:], return_std=True)
    assert_close(scaled.transform(rows[60:], return_std=True), [Z * root, Z_std * root], 1e-9)
    decoded = plain.inverse_transform(Z, return_std=True)
    assert_close(scaled.inverse_transform(Z * root, return_std=True), decoded, 1e-8)
    assert_close(
        scaled.metric_tensor(Z * root) * np.outer(root, root), plain.metric_tensor(Z), 1e-8
    )
    assert_close(scaled.feature_sensitivity_, plain.feature_sensitivity_, 1e-6)
    assert_close(scaled.to_gpy().predict(Z * root)[0], decoded[0], 1e-4)


def test_a_search_works_in_a_scaled_space():
    reducer = BayesianGPLVM(4, n_inducing=20, max_iter=80, scale_by_relevance=True)
    result = LatentBayesOptimizer(reducer, random_state=0).fit(X).search(HELD_OUT[0])
    assert result.fun < 1.5 * result.reconstruction_distance


def test_a_fitted_model_keeps_the_kernel_that_it_was_fitted_with(model):
    kernel = GPy.kern.RBF(2, ARD=True) + GPy.kern.Linear(2)
    kernel.linear.variances.fix(0.5)
    Z = model.set_params(kernel=kernel, max_iter=3).fit(X).embedding_
    before = model.inverse_transform(Z)
    kernel.linear.variances[:] = 9
    model.set_params(kernel="mlp")
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).inverse_transform(Z), before)


def test_kernels_that_cannot_be_trained_are_refused_by_name(model):
    kernel = GPy.kern.RBF(2)
    kernel.lengthscale.set_prior(GPy.priors.Gamma(1, 1), warning=False)
    with pytest.raises(ValueError, match=r"prior on .*lengthscale"):
        model.set_params(kernel=kernel).fit(X)
    with pytest.raises(ValueError, match="cannot differentiate its Poly"):
        model.set_params(kernel=GPy.kern.RBF(2) + GPy.kern.Poly(2)).fit(X)


def test_point_latents_warn_when_nearly_all_is_missing(model):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model.set_params(max_iter=2).fit(with_gaps(manifold(d=40), 0.85))
    warned = any("Use BayesianGPLVM" in str(warning.message) for warning in caught)
    assert warned != isinstance(model, BayesianGPLVM)


def test_a_collapsed_fit_warns():
    with pytest.warns(UserWarning, match="decodes alike. Its 2 distinct rows"):
        BayesianGPLVM(random_state=0).fit(X[:2])


def test_lower_bound_is_gpys_in_the_users_units():
    model = BayesianGPLVM(n_inducing=15, max_iter=40, random_state=0).fit(100 * X)
    oracle = model.to_gpy()
    expected = oracle.log_likelihood().item() - X.size * np.log(oracle.normalizer.std[0])
    assert model.lower_bound_ == pytest.approx(expected, rel=1e-6)
    assert_close(
        model.metric_tensor(model.embedding_),
        oracle.predict_wishart_embedding(model.embedding_) * oracle.normalizer.std[0] ** 2,
        1e-6,
    )


@pytest.mark.parametrize(
    "option", [{"solver": "scg"}, {"init": Isomap()}, {"init": X[:, :2] - X[:, 2:4]}]
)
def test_solvers_and_starts(model, option):
    plain = model.fit(X).embedding_
    model.set_params(max_iter=2 * model.max_iter, **option).fit(X)
    assert round_trip(model, HELD_OUT) < PCA_ERROR
    assert not np.allclose(model.embedding_, plain)


def test_a_random_start_learns(model):
    assert round_trip(model.set_params(init="random").fit(X), HELD_OUT) < 0.5 * X.std()


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ({"kernel": "cubic"}, "kernel must be one of"),
        ({"kernel": GPy.kern.RBF(3)}, "input_dim=2"),
        ({"solver": "adam"}, "solver"),
        ({"init": "zeros"}, "init"),
        ({"init": np.zeros((5, 2))}, r"\(5, 2\).*\(60, 2\)"),
        ({"n_jobs": 0}, "n_jobs"),
    ],
)
def test_bad_options(model, bad, message):
    with pytest.raises(ValueError, match=message):
        model.set_params(**bad).fit(X)


def test_an_unused_component_is_irrelevant(model):
    model.set_params(n_components=3, max_iter=4 * model.max_iter).fit(
        manifold(100, q=1, noise=0.01)
    )
    assert model.relevance_[0] > 0.9


def test_counts_are_capped_and_visible():
    assert BayesianGPLVM(n_inducing=500, max_iter=2).fit(X).n_inducing_ == 60
    sparse = SparseGPLVM(n_active=500, max_iter=2).fit(np.repeat(X, 2, axis=0))
    assert sparse.n_active_ == 60
    assert sorted(sparse.active_indices_) == list(range(0, 120, 2))


def test_exact_model_refuses_a_million_rows():
    with pytest.raises(MemoryError, match="SparseGPLVM or BayesianGPLVM"):
        GPLVM().fit(np.random.default_rng(0).random((10**6, 2)))


def test_linear_kernel_recovers_the_pca_subspace():
    model = GPLVM(kernel="linear", init="random", tol=1e-10, random_state=0).fit(X)
    centred = model.embedding_ - model.embedding_.mean(axis=0)
    assert subspace_angles(centred, PCA(2).fit_transform(X)).max() < 1e-3


def test_callable_selector():
    model = SparseGPLVM(active_selector=lambda Z, n, rng: np.arange(n) + 5, n_active=9, max_iter=2)
    assert model.fit(X).active_indices_.tolist() == list(range(5, 14))
    with pytest.raises(ValueError, match="9 distinct row numbers"):
        model.set_params(active_selector=lambda Z, n, rng: [0] * n).fit(X)


@pytest.mark.parametrize("selector", SELECTORS)
@pytest.mark.slow
def test_active_set_separates_oil_flow(oil, selector):
    fits = (SparseGPLVM(active_selector=selector, random_state=k).fit(oil.data) for k in range(3))
    assert (
        np.median([leave_one_out_errors(fit.embedding_, oil.target) for fit in fits]) <= 15
    )  # PCA makes 162


def test_imputes_oil_flow_better_than_neighbours(oil):
    truth = oil.data[:400]
    gappy = with_gaps(truth)
    model = BayesianGPLVM(5, n_inducing=30, max_iter=80, random_state=0).fit(gappy)
    filled = model.inverse_transform(model.embedding_), KNNImputer().fit_transform(gappy)
    ours, theirs = (np.abs(guess - truth)[np.isnan(gappy)].mean() for guess in filled)
    assert ours < 0.9 * theirs
