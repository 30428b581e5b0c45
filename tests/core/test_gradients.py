"""Every gradient of the GP cores, against finite differences."""

from dataclasses import fields, replace

import GPy
import numpy as np
import pytest
from helpers import assert_close, numeric_gradient
from scipy.stats import multivariate_normal

from sklearn_lvbo._core.data.missing import Data
from sklearn_lvbo._core.gp.exact import marginal_likelihood
from sklearn_lvbo._core.gplvm.encoder import PointEncoder, VariationalEncoder
from sklearn_lvbo._core.gplvm.objectives import BayesianModel, ExactModel, InducingModel
from sklearn_lvbo._core.gplvm.state import BayesianState, InducingState, State
from sklearn_lvbo._core.kernels.correlations import ByBand
from sklearn_lvbo._core.kernels.gpy import GPY_KERNELS, GPyKernel
from sklearn_lvbo._core.kernels.latent import RBF, Biased
from sklearn_lvbo._core.kernels.main_effects import WithMainEffects
from sklearn_lvbo._core.kernels.profiles import PROFILES

KERNELS = ["rbf", "biased", *GPY_KERNELS, "sum"]
MODELS = {BayesianModel: BayesianState, InducingModel: InducingState, ExactModel: State}


def make_kernel(name):
    rbf = RBF(np.array([0.3, -0.1, 0.4]))
    if name in ("rbf", "biased"):
        return rbf if name == "rbf" else Biased(rbf, -1.0)
    if name == "sum":
        name = GPy.kern.RBF(2, ARD=True) + GPy.kern.Linear(1, active_dims=[1]) + GPy.kern.White(2)
    return GPyKernel.from_option(name, np.array([0.9, 1.4]))


def make_problem(model_type, kernel_name, gaps):
    rng = np.random.default_rng(0)
    kernel = make_kernel(kernel_name)
    observed = rng.random((9, 5)) > 0.3 if gaps else None
    if gaps:
        observed[:, 1], observed[:, 2] = observed[:, 0], True
    X = rng.normal(size=(9, 5)) * (1 if observed is None else observed)
    parameters = {
        "Z": rng.normal(size=(9, 2)),
        "log_var": rng.normal(-2, 0.5, size=(9, 2)),
        "Z_inducing": rng.normal(size=(2 if kernel_name == "linear" else 4, 2)),
        "theta": kernel.theta + 0.1,
        "log_noise": np.array(-1.0),
    }
    kind = MODELS[model_type]
    state = kind(**{field.name: parameters[field.name] for field in fields(kind)})
    return model_type(Data(X, observed), kernel), state


@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("model_type", MODELS)
def test_training_gradients(model_type, kernel, gaps):
    model, state = make_problem(model_type, kernel, gaps)
    gradients = model.objective(state)[1]
    for name, value in state.parameters.items():
        expected = numeric_gradient(
            lambda x, k=name: model.objective(replace(state, **{k: x}))[0], value
        )
        np.testing.assert_allclose(gradients[name], expected, rtol=1e-5, atol=1e-6, err_msg=name)


@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("encoder_type", [PointEncoder, VariationalEncoder])
def test_row_gradients(encoder_type, kernel, gaps):
    model, state = make_problem(BayesianModel, kernel, gaps)
    encoder = encoder_type(model.decoder(state), state.Z)
    loss, rows = encoder.loss(encoder.rows(model.data.X, model.data.observed)), np.array([1, 4, 5])
    x = state.Z[rows]
    if encoder_type is VariationalEncoder:
        x = np.hstack([x, state.log_var[rows]])
    assert_close(loss(x, rows)[1], numeric_gradient(lambda x: loss(x, rows)[0].sum(), x), 1e-6)


def test_exact_model_with_gaps_is_a_separate_gp_for_each_column():
    model, state = make_problem(ExactModel, "biased", gaps=True)
    decoder, X, Z = model.decoder(state), model.data.X, state.Z
    K, new = decoder.kernel(Z), Z[:3] + 0.3
    total = 0.0
    for j, seen in enumerate(model.data.observed.T):
        covariance = K[np.ix_(seen, seen)] + decoder.noise * np.eye(seen.sum())
        total += multivariate_normal(cov=covariance).logpdf(X[seen, j])
        k = decoder.kernel(new, Z[seen])
        gain = np.linalg.solve(covariance, k.T).T
        assert_close(decoder.mean(new)[:, j], gain @ X[seen, j], 1e-9)
        variance = decoder.kernel.diag(new) - (gain * k).sum(axis=1) + decoder.noise
        assert_close(decoder.variance(new)[:, j], variance, 1e-9)
    assert_close(marginal_likelihood(K, decoder.noise, X, model.data.observed).value, total, 1e-10)


@pytest.mark.parametrize("model_type", [BayesianModel, InducingModel])
def test_sparse_model_with_gaps_is_a_separate_gp_for_each_column(model_type):
    model, state = make_problem(model_type, "rbf", gaps=True)
    decoder, new, total = model.decoder(state), state.Z[:3] + 0.3, 0.0
    for j, seen in enumerate(model.data.observed.T):
        alone = model_type(Data(model.data.X[seen, j : j + 1]), model.kernel)
        own = state.with_rows(state.by_row[seen])
        total += alone.gp(own).bound.value
        assert_close(decoder.mean(new)[:, j], alone.decoder(own).mean(new)[:, 0], 1e-9)
        assert_close(decoder.variance(new)[:, j], alone.decoder(own).variance(new)[:, 0], 1e-9)
    assert_close(model.gp(state).bound.value, total, 1e-10)


@pytest.mark.parametrize("profile", PROFILES)
def test_main_effects(profile):
    rng = np.random.default_rng(0)
    kernel = WithMainEffects(ByBand(PROFILES[profile], [slice(0, 1), slice(1, 4)]))
    A, theta, d_K = rng.normal(size=(6, 4)), rng.normal(size=3), rng.normal(size=(6, 6))
    K, backward = kernel.correlate(theta, kernel.pair(A, A))
    assert_close(
        backward(d_K), numeric_gradient(lambda t: np.vdot(d_K, kernel(t, A, A)), theta), 1e-6
    )
    assert_close(kernel.diagonal(theta, A), K.diagonal(), 1e-9)
    expected = numeric_gradient(lambda t: d_K[0] @ kernel.diagonal(t, A), theta)
    assert_close(kernel.diagonal_backward(theta, A, d_K[0]), expected, 1e-6)
