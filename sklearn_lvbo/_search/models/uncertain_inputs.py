"""The surrogate that takes each trial's latent point as uncertain."""

import numpy as np
from scipy.special import softmax

from ..._core import Array
from ..._core.data.missing import Data
from ..._core.gp.collapsed import CollapsedBound, RootedBound
from ..._core.numerics.linalg import JITTER, row_dots
from ..._core.numerics.optimize import Parameters, minimize_scaled
from ..features.latent import LatentFeatures
from . import TYPICAL_VALUE, Observations
from .gp import BIAS, STEPS, TOLERANCE, GPPosterior, GPSurrogate

_GAUSSIAN_KURTOSIS = 3.0
_REWEIGHTINGS = 2
_MAX_ITER = 4  # the exact GP's hyperparameters are a close start


def sigma_offsets(q: int) -> tuple[Array, Array]:
    """Weighted points along each of q axes that match a standard Gaussian's mean and variance."""
    # The fourth moment is matched too, as long as that leaves every weight positive.
    reach = max(_GAUSSIAN_KURTOSIS, q + 0.5)
    offsets = np.sqrt(reach) * np.vstack([np.zeros(q), np.eye(q), -np.eye(q)])
    weights = np.append(1 - q / reach, np.full(2 * q, 0.5 / reach))
    return offsets, weights


class UncertainInputSurrogate(GPSurrogate):
    """A Bayesian GPLVM whose latent prior is the reducer's posteriors (Siddique 2018, 3.4).

    Closed-form psi statistics exist for the Euclidean RBF alone. So each prior is reduced to
    sigma points, and the variational posterior reweights them, which works for every distance.
    """

    _noise_floor = 3 * JITTER  # below the jitter, the bound is lost in rounding

    def condition(self, observations: Observations) -> GPPosterior:
        support = observations.F
        assert isinstance(self.features, LatentFeatures)
        offsets, self._prior_shares = sigma_offsets(self.features.reducer.n_components)
        sigma_points = np.array([self.features.around(p, offsets) for p in observations.points])
        self._shares = np.tile(self._prior_shares, (len(support), 1))
        self._data = Data(self.warp(self.power)[:, None] - TYPICAL_VALUE)
        self._repeated_values = np.repeat(self._data.X, len(self._prior_shares), axis=0)
        self._support_pairs = self.kernel.pair(support, support)
        self._sigma_points = sigma_points.reshape(-1, support.shape[1])
        self._sigma_pairs = self.kernel.pair(self._sigma_points, support)

        self._reweight()
        steps = {name: step for name, step in STEPS.items() if name != "power"}
        self.parameters = minimize_scaled(
            self.variational_objective, self.parameters, steps, max_iter=_MAX_ITER, tol=TOLERANCE
        )
        bound = self._reweight()
        return GPPosterior(self._covariance(), support, bound.weights[:, 0], bound.whitener)

    def _psi0(self, parameters: Parameters) -> float:
        """The sum of the inputs' expected prior variances."""
        signal, _ = self.amplitudes(parameters)
        variances = self.kernel.diagonal(parameters["theta"], self._sigma_points) + BIAS
        return signal * float(self._shares.ravel() @ variances)

    def _bound(self, parameters: Parameters, K: Array, cross: Array) -> CollapsedBound:
        _, noise = self.amplitudes(parameters)
        weighted = cross * self._shares.reshape(-1, 1)
        psi0 = np.array([self._psi0(parameters)])
        projection = weighted.T @ self._repeated_values
        root = cross.T * np.sqrt(self._shares.ravel())
        return RootedBound(K, psi0, projection, root[None], noise, self._data)

    def _reweight(self) -> CollapsedBound:
        """Alternate the closed-form updates of the function and of the inputs."""
        signal, noise = self.amplitudes(self.parameters)
        theta = self.parameters["theta"]
        K = signal * (self.kernel.correlate(theta, self._support_pairs)[0] + BIAS)
        cross = signal * (self.kernel.correlate(theta, self._sigma_pairs)[0] + BIAS)
        for _ in range(_REWEIGHTINGS):
            bound = self._bound(self.parameters, K, cross)
            error = ((cross @ bound.weights).reshape(self._shares.shape) - self._data.X) ** 2
            explained = row_dots(cross @ bound.precisions[0], cross).reshape(error.shape)
            log_shares = np.log(self._prior_shares) - 0.5 * (error - explained) / noise
            self._shares = softmax(log_shares, axis=1)
        return self._bound(self.parameters, K, cross)

    def variational_objective(self, parameters: Parameters) -> tuple[float, Parameters]:
        """Minus the bound and the log priors, with the inputs' posterior held still."""
        signal, _ = self.amplitudes(parameters)
        among, among_backward = self.kernel.correlate(parameters["theta"], self._support_pairs)
        between, between_backward = self.kernel.correlate(parameters["theta"], self._sigma_pairs)
        K = signal * (among + BIAS)
        cross = signal * (between + BIAS)
        bound = self._bound(parameters, K, cross)

        d_K, (d_psi0,), d_projection, (d_psi2,), d_log_noise = bound.gradients()
        d_cross = self._repeated_values @ d_projection.T + 2 * cross @ d_psi2
        d_cross *= self._shares.reshape(-1, 1)
        d_signal = np.vdot(d_K, K) + np.vdot(d_cross, cross) + d_psi0 * self._psi0(parameters)
        d_diagonal = d_psi0 * self._shares.ravel()
        d_theta = self.kernel.diagonal_backward(parameters["theta"], self._sigma_points, d_diagonal)
        d_theta += among_backward(d_K) + between_backward(d_cross)
        gradients = {
            "theta": signal * d_theta,
            "log_signal": d_signal + d_log_noise,
            "log_noise": np.array(d_log_noise * self._above_floor(parameters)),
            "power": np.zeros(()),
        }
        return self._with_priors(parameters, bound.value, gradients)
