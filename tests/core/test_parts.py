"""Psi statistics, selectors, row-wise BFGS, scaling and the VAE's gradients."""

import numpy as np
import pytest
from helpers import assert_close, numeric_gradient
from hypothesis import given
from hypothesis import strategies as st
from threadpoolctl import threadpool_info, threadpool_limits

from sklearn_lvbo._core.data.missing import Data
from sklearn_lvbo._core.data.scaling import summarize_columns, summarize_rows
from sklearn_lvbo._core.gp.psi import RBFPsi
from sklearn_lvbo._core.gplvm.encoder import PointEncoder
from sklearn_lvbo._core.gplvm.objectives import ExactModel
from sklearn_lvbo._core.gplvm.selectors import SELECTORS, ivm
from sklearn_lvbo._core.gplvm.state import State
from sklearn_lvbo._core.kernels.gpy import GPyKernel
from sklearn_lvbo._core.kernels.latent import RBF
from sklearn_lvbo._core.numerics.parallel import count_threads, single_threaded_blas
from sklearn_lvbo._core.numerics.rowwise import minimize_rows
from sklearn_lvbo._core.vae.model import VAE, layer_sizes, split_networks
from sklearn_lvbo._core.vae.network import adam_step, count_parameters

KERNEL = RBF(np.array([0.2, -0.2, 0.3]))


@given(st.integers(0, 1000))
def test_psi_statistics_match_quadrature(seed):
    rng = np.random.default_rng(seed)
    Z, Z_var, U = rng.normal(size=(3, 2)), rng.uniform(0.01, 0.4, (3, 2)), rng.normal(size=(4, 2))
    nodes, weights = np.polynomial.hermite_e.hermegauss(50)
    grid = np.stack(np.meshgrid(nodes, nodes), axis=-1).reshape(-1, 2)
    weights = np.outer(weights, weights).ravel() / (2 * np.pi)
    K = np.array([KERNEL(z + np.sqrt(v) * grid, U) for z, v in zip(Z, Z_var, strict=True)])
    psi = RBFPsi(KERNEL, U)
    _, psi1, packed = psi.forward(Z, Z_var, None)
    assert_close(psi1, weights @ K, 1e-8)
    assert_close(psi.unpack(packed)[0], np.einsum("s,nsi,nsj->ij", weights, K, K), 1e-8)


def test_differenced_kernel_derivatives_match_the_closed_form():
    A, B = np.random.default_rng(0).normal(size=(2, 40, 2))
    differenced = GPyKernel(KERNEL.to_gpy(), 2).derivatives(A, B)
    for actual, expected in zip(differenced, KERNEL.derivatives(A, B), strict=True):
        assert_close(actual, expected, 1e-6)


@given(st.integers(0, 1000))
def test_ivm_equals_a_brute_force_entropy_search(seed):
    Z, noise = np.random.default_rng(seed).normal(size=(14, 2)), 0.1
    chosen = ivm(Z, 6, KERNEL, noise, np.random.RandomState(seed)).tolist()
    prior_precision = np.linalg.inv(KERNEL(Z) + 1e-9 * np.eye(14))

    def entropy(rows):
        return -np.linalg.slogdet(prior_precision + np.diag(np.isin(range(14), rows)) / noise)[1]

    for k in range(6):  # the first choice is a tie, so compare entropies
        lowest = min(entropy([*chosen[:k], i]) for i in range(14) if i not in chosen[:k])
        assert entropy(chosen[: k + 1]) == pytest.approx(lowest, abs=1e-5)


@pytest.mark.parametrize("name", SELECTORS)
def test_selectors_give_distinct_rows_even_among_equal_latents(name):
    Z = np.repeat(np.random.default_rng(0).normal(size=(4, 2)), 5, axis=0)
    assert len(set(SELECTORS[name](Z, 12, KERNEL, 0.1, np.random.RandomState(0)))) == 12


def test_leaving_a_row_out_equals_refitting_without_it():
    rng = np.random.default_rng(0)
    X, Z = rng.normal(size=(8, 3)), rng.normal(size=(8, 2))
    state = State(Z, KERNEL.theta, np.array(-2.0))
    whole = PointEncoder(ExactModel(Data(X), KERNEL).decoder(state), Z)
    rest = PointEncoder(ExactModel(Data(X[1:]), KERNEL).decoder(state.with_rows(Z[1:])), Z)
    arguments = Z[:1] + 0.2, np.array([0])
    left_out = whole.loss(whole.rows(X, None), leave_out=np.arange(8))(*arguments)
    for actual, expected in zip(left_out, rest.loss(rest.rows(X, None))(*arguments), strict=True):
        assert_close(actual, expected, 1e-9)


def test_each_row_finds_its_own_valley():
    a = np.linspace(-1, 1.5, 7)

    def rosenbrock(x, rows):
        bend, miss = x[:, 1] - x[:, 0] ** 2, x[:, 0] - a[rows]
        return miss**2 + 20 * bend**2, np.column_stack([2 * miss - 80 * x[:, 0] * bend, 40 * bend])

    found, _ = minimize_rows(rosenbrock, np.zeros((7, 2)), np.tile(np.eye(2), (7, 1, 1)), tol=1e-12)
    assert_close(found, np.column_stack([a, a**2]), 1e-4)


@given(st.integers(0, 1000), st.sampled_from([1e-150, 1, 1e150]))
def test_copies_are_found_at_any_scale(seed, scale):
    rng = np.random.default_rng(seed)
    source = rng.integers(20, size=50)
    X = scale * (rng.normal(size=(20, 5))[source] + 1e-11 * rng.normal(size=(50, 5)))
    rows = summarize_rows(X, summarize_columns(X).scaling())
    assert len(rows.distinct) == len(set(source))
    np.testing.assert_array_equal(source[rows.distinct[rows.copy_of]], source)


def test_blas_threads_come_back_after_overlapping_holders():
    with threadpool_limits(2):
        before = threadpool_info()
        first, second = single_threaded_blas(), single_threaded_blas()
        first.__enter__(), second.__enter__(), first.__exit__(None, None, None)
        assert count_threads(None) == 1
        second.__exit__(None, None, None)
        assert threadpool_info() == before


@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize("bernoulli", [False, True])
def test_vae_gradients(bernoulli, gaps):
    rng = np.random.default_rng(0)
    sizes = layer_sizes(5, [4, 3], 2)
    flat = 0.6 * rng.normal(size=sum(map(count_parameters, sizes)))
    X, draws = rng.uniform(-1, 1, (6, 5)), rng.normal(size=(6, 2))
    observed = rng.random((6, 5)) > 0.3 if gaps else None

    def build(flat):
        return VAE(*split_networks(sizes, flat), -np.ones(5) if bernoulli else None, 2.0, 0.3)

    vae, gradient = build(flat), np.empty_like(flat)
    vae.loss(X, observed, draws, gradient=split_networks(sizes, gradient))
    assert_close(
        gradient, numeric_gradient(lambda f: build(f).loss(X, observed, draws)[0], flat), 1e-6
    )
    seen = np.ones_like(X) if observed is None else observed
    expected = numeric_gradient(lambda Z: vae.row_loss(Z, X, seen)[0].sum(), draws)
    assert_close(vae.row_loss(draws, X, seen)[1], expected, 1e-6)
    J = np.array(
        [numeric_gradient(lambda z, j=j: vae.mean(z[None])[0, j], draws[0]) for j in range(5)]
    )
    assert_close(vae.metric(draws[:1])[0], J.T @ J, 1e-6)


def test_adam_matches_the_textbook_update():
    rng = np.random.default_rng(0)
    flat, moments, expected, m, v = np.zeros(9), np.zeros((2, 9)), np.zeros(9), 0, 0
    for step in range(1, 70):
        g = rng.normal(size=9)
        m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g**2
        expected -= 0.01 * m / (1 - 0.9**step) / (np.sqrt(v / (1 - 0.999**step)) + 1e-8)
        adam_step(flat, g, moments, step, 0.01)
    assert_close(flat, expected, 1e-10)
