import os

import matplotlib
import pytest
from helpers import manifold
from hypothesis import settings
from sklearn.frozen import FrozenEstimator
from threadpoolctl import threadpool_limits

from sklearn_lvbo import BayesianGPLVM, LatentBayesOptimizer
from sklearn_lvbo.datasets import fetch_oil_flow, load_fashion_sample

matplotlib.use("Agg")
settings.register_profile("quick", max_examples=15, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def one_thread_for_each_worker():
    if "PYTEST_XDIST_WORKER" not in os.environ:
        yield
        return
    os.environ["OMP_NUM_THREADS"] = "1"  # for the interpreters that tests start
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session")
def fashion():
    return load_fashion_sample()


@pytest.fixture(scope="session")
def oil():
    try:
        return fetch_oil_flow(download_if_missing=False)
    except OSError:
        pytest.skip("The oil flow data is absent: call fetch_oil_flow, or set SKLEARN_LVBO_DATA.")


@pytest.fixture(scope="session")
def surface_reducer():
    return BayesianGPLVM(n_inducing=20, random_state=0).fit(manifold(noise=0.01)[:60])


@pytest.fixture
def optimizer(surface_reducer):
    """A fresh optimizer over the surface that ``manifold`` samples."""
    reducer = FrozenEstimator(surface_reducer)
    return LatentBayesOptimizer(reducer, n_iter=15, random_state=0).fit(manifold(noise=0.01)[:60])


@pytest.fixture(scope="session")
def garment_reducer(fashion):
    return BayesianGPLVM(n_inducing=30, max_iter=50, random_state=0).fit(fashion.data[:800])


@pytest.fixture
def garments(garment_reducer, fashion):
    """A fresh optimizer over images."""
    images = fashion.data[:800].reshape(-1, 28, 28)
    return LatentBayesOptimizer(FrozenEstimator(garment_reducer), random_state=0).fit(images)
