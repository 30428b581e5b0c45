import tracemalloc

import GPy
import numpy as np
import pytest
from helpers import assert_close, manifold, round_trip, with_gaps
from scipy.linalg import subspace_angles
from scipy.spatial import cKDTree
from sklearn.decomposition import PCA
from sklearn.impute import KNNImputer
from sklearn.manifold import Isomap

from sklearn_lvbo import GPLVM, BayesianGPLVM, SparseGPLVM
from sklearn_lvbo._core.gplvm import objectives as models
from sklearn_lvbo._core.gplvm.active_set import SELECTORS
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
def test_named_kernels(model, kernel):
    model.set_params(kernel=kernel).fit(X)
    assert round_trip(model, HELD_OUT) < (1.1 if kernel == "linear" else 0.8) * PCA_ERROR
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
    assert round_trip(model, HELD_OUT) < 0.8 * PCA_ERROR


def test_to_gpy_is_in_the_users_units_with_constant_columns(model):
    assert_gpy_predicts_the_same(model.fit(np.insert(50 * X + 7, 2, 3.0, axis=1)))


def test_to_gpy_refuses_a_fit_with_gaps(model):
    with pytest.raises(ValueError, match="without NaN"):
        model.set_params(max_iter=2).fit(with_gaps(X)).to_gpy()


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


@pytest.mark.parametrize(
    "model",
    [
        BayesianGPLVM(n_inducing=10, max_iter=25),
        SparseGPLVM(n_active=20, max_iter=2),
        SparseGPLVM(n_active=10, approximation="inducing", max_iter=25),
    ],
)
def test_threads_change_nothing(model):
    rows = manifold(1500, noise=0.05)
    one = model.set_params(n_jobs=1, random_state=0).fit_transform(rows)
    np.testing.assert_array_equal(model.set_params(n_jobs=2).fit_transform(rows), one)


@pytest.mark.parametrize(
    "model",
    [
        BayesianGPLVM(n_inducing=10, max_iter=2),
        SparseGPLVM(n_active=10, max_iter=1),
        SparseGPLVM(n_active=10, approximation="inducing", max_iter=2),
    ],
)
def test_a_memory_map_is_copied_once_and_nothing_is_n_by_n(model, tmp_path, monkeypatch):
    monkeypatch.setattr(models, "SAMPLE_ROWS", 1000)  # a small share, as for data that is large
    np.save(tmp_path / "X.npy", manifold(20000, d=500, noise=0.1).astype(np.float32))
    rows = np.load(tmp_path / "X.npy", mmap_mode="r")
    tracemalloc.start()
    model.set_params(n_jobs=1).fit(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * rows.nbytes  # the copy, and the solver's vectors


@pytest.mark.parametrize(
    "model", [BayesianGPLVM(n_inducing=20), SparseGPLVM(n_active=20, approximation="inducing")]
)
def test_growing_from_a_sample_places_every_row(model, monkeypatch):
    monkeypatch.setattr(models, "SAMPLE_ROWS", 100)
    rows = manifold(600, noise=0.02)
    model.set_params(max_iter=60, random_state=0).fit(with_gaps(rows, 0.1))
    assert np.sqrt(np.mean((model.inverse_transform(model.embedding_) - rows) ** 2)) < 0.03


def test_a_large_fit_of_wide_data_is_as_good_as_a_plain_one(fashion, monkeypatch):
    model = BayesianGPLVM(n_inducing=15, max_iter=48, random_state=0)
    plain = model.fit(fashion.data[:900]).score(fashion.test_data)
    monkeypatch.setattr(models, "SAMPLE_ROWS", 450)
    assert model.fit(fashion.data[:900]).score(fashion.test_data) > plain - 5
    assert model.n_iter_ == 48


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
