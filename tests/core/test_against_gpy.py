"""GPy as the oracle, at the same parameters."""

import GPy
import numpy as np
import pytest
from helpers import assert_close
from hypothesis import given
from hypothesis import strategies as st

from sklearn_lvbo._core.data.missing import Data
from sklearn_lvbo._core.gplvm.objectives import BayesianModel, ExactModel, InducingModel
from sklearn_lvbo._core.gplvm.state import BayesianState, InducingState
from sklearn_lvbo._core.kernels.latent import RBF, Biased
from sklearn_lvbo._core.numerics.linalg import JITTER


def draw(seed, n, q, m):
    rng = np.random.default_rng(seed)
    parameters = {
        "Z": rng.normal(size=(n, q)),
        "log_var": rng.normal(-2, 1, size=(n, q)),
        "Z_inducing": rng.normal(size=(m, q)) + np.linspace(-2, 2, m)[:, None],
        "theta": rng.normal(-0.3, 0.2, size=q + 1),
        "log_noise": np.array(-1.5),
    }
    return rng.normal(size=(n, 7)), parameters


def assert_same_predictions(decoder, oracle, Z):
    mean, variance = oracle.predict(Z)
    assert_close(decoder.mean(Z), mean, 1e-6)
    assert_close(decoder.variance(Z), np.broadcast_to(variance, mean.shape), 1e-6)


@given(st.integers(0, 1000), st.sampled_from([12, 700]), st.integers(1, 4), st.integers(2, 6))
def test_bayesian_bound_gradients_predictions_and_metric(seed, n, q, m):
    X, p = draw(seed, n, q, m)
    state = BayesianState(**p)
    kernel, Z_var, noise = RBF(state.theta), state.Z_var, state.noise
    model = BayesianModel(Data(X), kernel)
    oracle = GPy.models.BayesianGPLVM(
        X,
        q,
        X=p["Z"].copy(),
        X_variance=Z_var.copy(),
        Z=p["Z_inducing"].copy(),
        kernel=kernel.to_gpy(),
    )
    oracle.inference_method.const_jitter = jitter = JITTER * kernel.variance
    oracle.likelihood.variance[:] = noise
    oracle.Z[:] = p["Z_inducing"]  # GPy caches gradients until an input is set

    loss, gradients = model.objective(state)
    assert_close(-loss, oracle.log_likelihood().item(), 1e-9)
    assert_close(-gradients["Z"], oracle.X.mean.gradient, 1e-6)
    assert_close(-gradients["log_var"], oracle.X.variance.gradient * Z_var, 1e-6)
    assert_close(-gradients["Z_inducing"], oracle.Z.gradient, 1e-6)
    assert_close(-gradients["log_noise"], oracle.likelihood.gradient[0] * np.exp(-1.5), 1e-6)
    d_theta = oracle.kern.gradient * np.exp(p["theta"])
    d_theta[0] += jitter * np.trace(
        oracle.grad_dict["dL_dKmm"]
    )  # our jitter moves with the variance
    assert_close(-gradients["theta"], d_theta, 1e-6)
    decoder, new = model.decoder(state), p["Z"][:5] + 0.1
    assert_same_predictions(decoder, oracle, new)
    assert_close(decoder.metric(new), oracle.predict_wishart_embedding(new), 1e-6)


@pytest.mark.parametrize("model_type", [ExactModel, InducingModel])
def test_point_models(model_type):
    X, p = draw(0, 25, 2, 5)
    del p["log_var"]
    kernel = Biased(RBF(p["theta"]), -1.0)
    p["theta"] = kernel.theta  # at the prior's mean, which then adds nothing
    if model_type is ExactModel:
        oracle = GPy.models.GPLVM(X, 2, X=p["Z"].copy(), kernel=kernel.to_gpy())
    else:
        oracle = GPy.models.SparseGPLVM(
            X, 2, X=p["Z"].copy(), kernel=kernel.to_gpy(), num_inducing=5
        )
        oracle.inference_method.const_jitter = JITTER * kernel.diag(p["Z"])[0]
        oracle.Z[:] = p["Z_inducing"]
    state = InducingState(**p)
    oracle.likelihood.variance[:] = state.noise
    model = model_type(Data(X), kernel)
    loss, gradients = model.objective(state)
    latent_prior = -0.5 * np.sum(p["Z"] ** 2 + np.log(2 * np.pi))
    assert_close(-loss, np.ravel(oracle.log_likelihood())[0] + latent_prior, 1e-6)
    assert_close(-gradients["Z"], oracle.X.gradient - p["Z"], 1e-6)
    assert_close(-gradients["theta"], oracle.kern.gradient * np.exp(p["theta"]), 1e-5)
    assert_same_predictions(model.decoder(state), oracle, p["Z"][:5] + 0.1)
