"""The two GP surrogates: over exact inputs, and over the reducer's uncertain ones."""

from collections.abc import Mapping
from copy import copy
from typing import NamedTuple, Self

import numpy as np
from scipy.special import log_ndtr, softmax

from ..._core import Array
from ..._core.exact import marginal_likelihood
from ..._core.linalg import (
    JITTER,
    add_diagonal,
    inverse_factor,
    row_dots,
    semidefinite_root,
    spread_indices,
)
from ..._core.missing import Data
from ..._core.optimize import Parameters, minimize_scaled
from ..._core.variational import Collapsed, collapsed_bound
from .distances import Distance
from .warp import Warp

_TUNING_ROWS = 128  # enough to set a few hyperparameters; predictions use every trial
_BIAS = 1.0  # the prior variance of a constant, in signal variances

# Gaussian priors, as mean and deviation. The noise is a share of the signal variance.
_PRIORS = {"log_signal": (0.0, 2.0), "log_noise": (-8.0, 3.0), "power": (0.8, 0.5)}
_STEPS = {"log_signal": 0.5, "log_noise": 1.5, "power": 0.25, "theta": 0.3}


class Observations(NamedTuple):
    """Described points and values. Sigma points, shape (n, s, k), stand for uncertain ones."""

    points: Array
    y: Array
    sigma_points: Array | None = None
    sigma_weights: Array | None = None


class GPSurrogate:
    """An exact GP on warped values, at the most probable hyperparameters.

    The fit always starts from the prior, so it depends on the observations alone.
    """

    uses_sigma_points = False
    _noise_floor = 1e-8  # of the signal variance
    _start: Mapping[str, float] = {"log_signal": 0.0, "log_noise": -5.0, "power": 0.8}
    _steps: Mapping[str, float] = _STEPS

    def __init__(self, distance: Distance, observations: Observations, seed: int = 0) -> None:
        self.distance, self.warp = distance, Warp(observations.y)
        self._support = observations.points
        self._rows = spread_indices(len(self._support), _TUNING_ROWS)
        self._pairs = distance.kernel.pair(self._support[self._rows], self._support[self._rows])
        start = {name: np.array(value) for name, value in self._start.items()}
        self.parameters = self._optimize(start | {"theta": distance.prior.mean}, self._steps)
        self.power = float(self.parameters["power"])
        self._condition(observations)

    def _amplitudes(self, parameters: Parameters) -> tuple[float, float]:
        """The variances of the signal and of the noise."""
        signal = float(np.exp(parameters["log_signal"]))
        return signal, signal * (self._noise_floor + float(np.exp(parameters["log_noise"])))

    def _optimize(self, start: Parameters, steps: Mapping[str, float]) -> Parameters:
        shrink = min(1.0, (15 / len(self._rows)) ** 0.5)
        steps = {name: shrink * step for name, step in steps.items()}
        return minimize_scaled(self.objective, start, steps, max_iter=15, tol=0.05)

    def _with_priors(
        self, parameters: Parameters, value: float, gradients: Parameters
    ) -> tuple[float, Parameters]:
        shift = parameters["theta"] - self.distance.prior.mean
        pull = self.distance.prior.precision @ shift
        loss, result = 0.5 * shift @ pull - value, {"theta": pull - gradients["theta"]}
        for name, (mean, std) in _PRIORS.items():
            z = (float(parameters[name]) - mean) / std
            loss, result[name] = loss + 0.5 * z * z, z / std - gradients[name]
        return float(loss), result

    def objective(self, parameters: Parameters) -> tuple[float, Parameters]:
        """The negative log posterior of the hyperparameters, the warp's among them."""
        (signal, noise), power = self._amplitudes(parameters), float(parameters["power"])
        correlation, backward = self.distance.kernel.correlate(parameters["theta"], self._pairs)
        K = signal * (correlation + _BIAS)
        fit = marginal_likelihood(K, noise, self.warp(power)[self._rows, None] - 1)
        # The warp's log Jacobian is (power - 1) times this.
        stretch = self.warp.logs[self._rows].sum()
        gradients = {
            "theta": signal * backward(fit.d_K),
            "log_signal": np.vdot(fit.d_K, K) + fit.d_log_noise,
            "log_noise": np.float64(fit.d_log_noise * (1 - signal * self._noise_floor / noise)),
            "power": stretch - fit.weights[:, 0] @ self.warp.power_gradient(power)[self._rows],
        }
        return self._with_priors(parameters, fit.value + (power - 1) * stretch, gradients)

    def _kernel(self, A: Array, B: Array) -> Array:
        return self._amplitudes(self.parameters)[0] * (
            self.distance.kernel(self.parameters["theta"], A, B) + _BIAS
        )

    def _condition(self, observations: Observations) -> None:
        K = self._kernel(self._support, self._support)
        # Variances are tiny beside the prior's, so they need the factor, not the inverse.
        self._root = inverse_factor(add_diagonal(K, self._amplitudes(self.parameters)[1])).T
        self._weights = self._root @ (self._root.T @ (self.warp(self.power) - 1))

    def predict(self, points: Array) -> tuple[Array, Array]:
        """The mean and deviation of the warped objective, without noise."""
        K, signal = self._kernel(points, self._support), self._amplitudes(self.parameters)[0]
        known = K @ self._root
        variance = signal * (1 + _BIAS) - row_dots(known, known)
        return 1 + K @ self._weights, np.sqrt(np.maximum(variance, 1e-12 * signal))

    def believing(self, points: Array) -> Self:
        """The model if its own mean were observed at these points: as before, but surer there."""
        signal = self._amplitudes(self.parameters)[0]
        known = self._kernel(points, self._support) @ self._root
        covariance = self._kernel(points, points) - known @ known.T
        # Believing without noise makes a batch spread out even when the objective is noisy.
        root = inverse_factor(add_diagonal(covariance, 1e-6 * signal)).T
        model = copy(self)
        model._support = np.vstack([self._support, points])
        model._weights = np.append(self._weights, np.zeros(len(points)))
        below = np.zeros((len(points), self._root.shape[1]))
        model._root = np.block([[self._root, -self._root @ known.T @ root], [below, root]])
        return model

    def noise(self) -> float:
        """The deviation of the noise in warped units, or zero unless the data demand some."""
        noise = self._amplitudes(self.parameters)[1] ** 0.5
        if noise < 0.05 * self.warp(self.power).std():
            return 0.0
        start = self.parameters | {"log_noise": np.array(_PRIORS["log_noise"][0] - 2)}
        without = self._optimize(start, {k: v for k, v in _STEPS.items() if k != "log_noise"})
        return noise if self.objective(without)[0] > self.objective(self.parameters)[0] + 2 else 0.0


class FailureModel(GPSurrogate):
    """Regression on labels, 0 for success and 1 for failure, read as a probit classifier."""

    _start: Mapping[str, float] = {"log_signal": 0.0, "log_noise": -5.0, "power": 1.0}
    _steps: Mapping[str, float] = {k: _STEPS[k] for k in ("log_signal", "log_noise", "theta")}

    def log_chance(self, points: Array) -> Array:
        """The log probability that an evaluation succeeds."""
        (mean, std), failure = self.predict(points), self.warp(1.0).max()
        noise = max(self._amplitudes(self.parameters)[1] ** 0.5, 0.1 * failure)
        return log_ndtr((failure / 2 - mean) / np.hypot(std, noise))


def uncertain_inputs(Z: Array, Z_var: Array) -> tuple[Array, Array]:
    """Weighted points along each axis that match the Gaussians' means and variances."""
    q = Z.shape[1]
    reach = max(3.0, q + 0.5)  # three matches the fourth moment too, but weights must be positive
    offsets = np.sqrt(reach) * np.vstack([np.zeros(q), np.eye(q), -np.eye(q)])
    weights = np.append(1 - q / reach, np.full(2 * q, 0.5 / reach))
    return Z[:, None, :] + np.sqrt(Z_var)[:, None, :] * offsets, weights


class UncertainInputSurrogate(GPSurrogate):
    """A Bayesian GPLVM whose latent prior is the reducer's posteriors (Siddique 2018, 3.4).

    Closed-form psi statistics exist for the Euclidean RBF alone. So each prior is reduced to
    sigma points, and the variational posterior reweights them, which works for every distance.
    """

    uses_sigma_points = True
    _noise_floor = 3 * JITTER  # below the jitter, the bound is lost in rounding

    def _condition(self, observations: Observations) -> None:
        points, prior = observations.sigma_points, observations.sigma_weights
        assert points is not None and prior is not None
        n, s, _ = points.shape
        self._prior, self._shares = prior, np.tile(prior, (n, 1))
        self._data = Data(self.warp(self.power)[:, None] - 1)
        self._support_pairs = self.distance.kernel.pair(self._support, self._support)
        self._sigma_pairs = self.distance.kernel.pair(points.reshape(n * s, -1), self._support)
        self._reweight()
        steps = {name: step for name, step in _STEPS.items() if name != "power"}
        self.parameters = minimize_scaled(
            self.variational_objective, self.parameters, steps, max_iter=4, tol=0.05
        )
        bound = self._reweight()
        self._weights, self._root = bound.weights[:, 0], semidefinite_root(bound.precisions[0])

    def _bound(self, parameters: Parameters, K: Array, cross: Array) -> Collapsed:
        signal, noise = self._amplitudes(parameters)
        weighted = cross * self._shares.reshape(-1, 1)
        psi0 = np.array([len(K) * signal * (1 + _BIAS)])
        projection = weighted.T @ np.repeat(self._data.X, len(self._prior), axis=0)
        return collapsed_bound(K, psi0, projection, (weighted.T @ cross)[None], noise, self._data)

    def _reweight(self) -> Collapsed:
        """Alternate the closed-form updates of the function and of the inputs."""
        (signal, noise), theta = self._amplitudes(self.parameters), self.parameters["theta"]
        K, cross = (
            signal * (self.distance.kernel.correlate(theta, pairs)[0] + _BIAS)
            for pairs in (self._support_pairs, self._sigma_pairs)
        )
        for _ in range(2):
            bound = self._bound(self.parameters, K, cross)
            error = ((cross @ bound.weights).reshape(self._shares.shape) - self._data.X) ** 2
            known = row_dots(cross @ bound.precisions[0], cross).reshape(error.shape)
            self._shares = softmax(np.log(self._prior) - 0.5 * (error - known) / noise, axis=1)
        return self._bound(self.parameters, K, cross)

    def variational_objective(self, parameters: Parameters) -> tuple[float, Parameters]:
        """Minus the bound and the log priors, with the inputs' posterior held still."""
        signal, noise = self._amplitudes(parameters)
        among, among_backward = self.distance.kernel.correlate(
            parameters["theta"], self._support_pairs
        )
        between, between_backward = self.distance.kernel.correlate(
            parameters["theta"], self._sigma_pairs
        )
        K, cross = signal * (among + _BIAS), signal * (between + _BIAS)
        bound = self._bound(parameters, K, cross)
        d_cross = np.repeat(self._data.X, len(self._prior), axis=0) @ bound.d_projection.T
        d_cross = (d_cross + 2 * cross @ bound.d_psi2[0]) * self._shares.reshape(-1, 1)
        d_signal = np.vdot(bound.d_K, K) + np.vdot(d_cross, cross) + bound.d_psi0[0] * np.trace(K)
        gradients = {
            "theta": signal * (among_backward(bound.d_K) + between_backward(d_cross)),
            "log_signal": d_signal + bound.d_log_noise,
            "log_noise": np.array(bound.d_log_noise * (1 - signal * self._noise_floor / noise)),
            "power": np.zeros(()),
        }
        return self._with_priors(parameters, bound.value, gradients)
