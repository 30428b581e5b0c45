"""The quick forms of the sparse GP, against the plain one."""

import numpy as np
import pytest
from helpers import assert_close, manifold
from hypothesis import given
from hypothesis import strategies as st

from sklearn_lvbo._core.data.missing import Data
from sklearn_lvbo._core.gp.local import REACH, LocalSparseGP, tiles_of
from sklearn_lvbo._core.gp.sparse import SparseGP
from sklearn_lvbo._core.gplvm.moves import Mover
from sklearn_lvbo._core.gplvm.objectives import InducingModel
from sklearn_lvbo._core.gplvm.state import InducingState
from sklearn_lvbo._core.kernels.latent import RBF, Biased
from sklearn_lvbo._core.numerics.parallel import SERIAL
from sklearn_lvbo._core.numerics.tiles import tiles


def assert_same_gp(actual, expected, rtol):
    assert_close(actual.bound.value, expected.bound.value, rtol)
    gradients = expected.gradients()
    for name, gradient in actual.gradients().items():
        assert_close(gradient, gradients[name], 100 * rtol)


@pytest.mark.parametrize("biased", [False, True])
@pytest.mark.parametrize("n", [3000, 30000])  # too many to keep the kernel for the gradient
def test_tiles_of_near_inducing_points_change_nothing(n, biased):
    rng = np.random.default_rng(0)
    Z = rng.uniform(-1, 1, (n, 2))
    Z_inducing = rng.uniform(-1, 1, (300, 2))
    data = Data(np.sin(Z @ rng.normal(0, 9, (2, 3))))
    rbf = RBF(np.log([1.3, 0.05, 0.07]))
    kernel = Biased(rbf) if biased else rbf
    assert max(len(tile.near) for tile in tiles_of(Z, Z_inducing, rbf, REACH)) < 200
    local = LocalSparseGP(data, kernel, 0.1, Z, Z_inducing)
    plain = SparseGP(data, kernel, 0.1, Z, None, Z_inducing)
    assert_same_gp(local, plain, 1e-7)
    K = kernel(Z[:200], Z_inducing)
    assert_close(K @ local.rough_weights(), K @ plain.bound.weights, 0.01)


def test_compression_of_data_that_lies_along_its_axes_changes_nothing():
    rng = np.random.default_rng(0)
    axes = np.linalg.qr(rng.normal(size=(9, 3)))[0].T
    data = Data(rng.normal(size=(40, 3)) @ axes)
    rest = RBF(np.zeros(3)), 0.2, rng.normal(size=(40, 2)), None, rng.normal(size=(5, 2))
    assert_same_gp(
        SparseGP(data.compressed(np.arange(40), axes), *rest), SparseGP(data, *rest), 1e-6
    )
    assert_close(
        data.compressed(np.arange(40), axes[:2]).dropped_squares,
        np.sum((data.X @ axes[2]) ** 2),
        1e-5,
    )


@given(st.integers(1, 300), st.integers(1, 4), st.integers(1, 40))
def test_tiles_hold_each_row_once(n, q, most):
    groups = tiles(np.random.default_rng(n).integers(5, size=(n, q)), most + 1)
    assert sorted(np.concatenate(groups)) == list(range(n))
    assert max(map(len, groups)) <= most + 1


@pytest.fixture(scope="module")
def surface():
    Z = np.random.default_rng(0).uniform(-1, 1, (400, 2))  # those behind the rows
    data = Data(manifold(400, d=40, noise=0.01))
    kernel = Biased(RBF(np.zeros(3)))
    state = InducingState(Z, kernel.theta, np.log(1e-4), Z[:30])
    return data, Z, InducingModel(data, kernel).decoder(state)


def test_narrowed_rows_have_the_same_errors(surface):
    data, Z, decoder = surface
    X = data.X + np.random.default_rng(1).normal(size=data.X.shape)
    assert decoder.narrowed(X).shape == (400, 31)
    narrow = decoder.narrow.squared_error(Z, decoder.narrowed(X), None)
    for actual, expected in zip(narrow, decoder.squared_error(Z, X, None), strict=True):
        assert_close(actual, expected, 1e-9)


def test_a_move_lands_between_the_anchors_and_never_loses(surface):
    data, Z, decoder = surface
    mover = Mover(decoder, Z[:100], SERIAL)  # these lie about 0.1 apart
    assert np.median(np.linalg.norm(mover.place(data) - Z, axis=1)) < 0.015
    moved, error = mover.improve(data, Z)
    errors = decoder.squared_error(moved, data.X, None)[0]
    assert error == pytest.approx(errors.sum())
    assert (errors < decoder.squared_error(Z, data.X, None)[0] + 1e-5).all()
