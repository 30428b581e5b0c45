"""The variational autoencoder's objective, decoder and posteriors, in scaled units."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .. import Array
from ..gp.collapsed import kl_from_prior
from ..gp.psi import sigma_points
from ..gplvm.encoder import Posterior, count_observed, laplace
from ..gplvm.starts import mismatch
from ..numerics.linalg import LOG_2PI, add_diagonal, row_dots
from ..numerics.parallel import blocks
from ..numerics.rowwise import minimize_rows
from .network import Network, count_parameters

_MAX_LOG_VAR = 15.0


def _sigmoid(logits: Array) -> Array:
    return 0.5 + 0.5 * np.tanh(0.5 * logits)


def layer_sizes(d: int, hidden: Sequence[int], q: int) -> tuple[list[int], list[int]]:
    """The widths of the encoder's layers and of the decoder's."""
    return [d, *hidden, 2 * q], [q, *reversed(hidden), d]


def split_networks(sizes: tuple[list[int], list[int]], flat: Array) -> tuple[Network, Network]:
    """The encoder and the decoder, as views of one vector."""
    return Network(sizes[0], flat), Network(sizes[1], flat[count_parameters(sizes[0]) :])


@dataclass
class VAE:
    """A Bernoulli decoder's mean is ``low + span * sigmoid(logits)``; a Gaussian has no ``low``.

    ``noise`` is the variance of the residuals. It is the Gaussian likelihood's variance, and
    with either likelihood it turns the decoder into a density over real values.
    """

    encoder: Network
    decoder: Network
    low: Array | None
    span: float
    noise: float

    def _run_encoder(self, X: Array) -> list[Array]:
        # Adam moves every weight alike, so wide inputs are shrunk or each step would overshoot.
        return self.encoder.forward(X * min(1.0, 4 / X.shape[1] ** 0.5))

    def latent_moments(self, X: Array) -> tuple[Array, Array]:
        """The encoder's means and variances."""
        Z, log_var = np.hsplit(self._run_encoder(X)[-1], 2)
        return Z, np.exp(np.clip(log_var, -_MAX_LOG_VAR, _MAX_LOG_VAR))

    def _link(self, output: Array) -> tuple[Array, Array | float]:
        """The mean for a decoder output, and its slope."""
        if self.low is None:
            return output, 1.0
        probability = _sigmoid(output)
        return self.low + self.span * probability, self.span * probability * (1 - probability)

    def mean(self, Z: Array) -> Array:
        """Decoded rows."""
        return self._link(self.decoder.forward(Z)[-1])[0]

    def variance(self, Z: Array) -> Array:
        """The variance of a new observation, which is the same everywhere."""
        return np.full((len(Z), len(self.decoder.layers[-1][1])), self.noise)

    def metric(self, Z: Array, observed: Array | None = None) -> Array:
        """J'J for the decoder's Jacobian J, over each row's observed columns."""
        n, q = Z.shape
        G = np.empty((n, q, q))
        for rows in blocks(n, 1024 // q):
            activations = self.decoder.forward(Z[rows])
            slope = np.broadcast_to(self._link(activations[-1])[1], activations[-1].shape)
            if observed is not None:
                slope = slope * observed[rows]
            jacobian = self.decoder.jacobian(activations) * slope[:, None, :]
            G[rows] = jacobian @ jacobian.transpose(0, 2, 1)
        return G

    def loss(
        self,
        X: Array,
        observed: Array | None,
        draws: Array,
        kl_weight: float = 1.0,
        gradient: tuple[Network, Network] | None = None,
    ) -> tuple[float, Array]:
        """The summed loss (Siddique 2018, eq. 27) at standard normal draws, and the residuals.

        The gradient of the loss, with its KL term weighted, is written into ``gradient``.
        """
        encoded = self._run_encoder(X)
        Z, raw = np.hsplit(encoded[-1], 2)
        Z_var = np.exp(np.clip(raw, -_MAX_LOG_VAR, _MAX_LOG_VAR))
        shift = np.sqrt(Z_var) * draws
        decoded = self.decoder.forward(Z + shift)
        output = decoded[-1]
        if self.low is None:
            residual = output - X
            losses = (0.5 / self.noise) * residual**2 + 0.5 * (LOG_2PI + float(np.log(self.noise)))
            factor = 1 / self.noise
        else:
            target = (X - self.low) / self.span
            probability = _sigmoid(output)
            residual = self.span * (probability - target)
            likelier = np.maximum(probability, 1 - probability)
            losses = np.maximum(output, 0) - np.log(likelier) - target * output
            factor = 1 / self.span
        if observed is not None:
            residual *= observed
            losses *= observed
        if gradient is not None:
            d_Z = self.decoder.backward(decoded, factor * residual, gradient[1])
            d_raw = 0.5 * (d_Z * shift + kl_weight * (Z_var - 1))
            d_encoded = np.hstack([d_Z + kl_weight * Z, d_raw * (np.abs(raw) < _MAX_LOG_VAR)])
            self.encoder.backward(encoded, d_encoded, gradient[0], to_input=False)
        return float(losses.sum() + kl_from_prior(Z, Z_var).sum()), residual

    def encode(self, X: Array, observed: Array | None, anchors: Array) -> Posterior:
        """Complete rows go through the encoder; rows with gaps are fitted to what they have."""
        Z, Z_var = self.latent_moments(X)
        points = sigma_points(Z, Z_var).transpose(1, 0, 2)
        error = np.mean([np.square(self.mean(point) - X).sum(axis=1) for point in points], axis=0)
        fit = X.shape[1] * (LOG_2PI + np.log(self.noise)) + error / self.noise
        posterior = Posterior(Z, self._uncertainty(Z, X), -0.5 * fit - kl_from_prior(Z, Z_var))
        if observed is not None:
            gaps = ~observed.all(axis=1)
            fitted = self._fit_rows(X[gaps], observed[gaps], anchors)
            for whole, part in zip(posterior, fitted, strict=True):
                whole[gaps] = part
        return posterior

    def _uncertainty(self, Z: Array, X: Array) -> Array:
        """The true latent's mean squared distance from Z, which the encoder's variance understates.

        It is the posterior's variance, plus the square of a Newton step from Z to its mode.
        """
        covariance = np.linalg.inv(add_diagonal(self.metric(Z) / self.noise, 1))
        _, gradient = self.row_loss(Z, X, np.ones(X.shape, dtype=bool))
        miss = row_dots(covariance, gradient[:, None, :])
        return np.minimum(np.einsum("nii->ni", covariance) + miss**2, 1)

    def row_loss(self, Z: Array, X: Array, observed: Array) -> tuple[Array, Array]:
        """Each row's negative log joint over its observed values, and the gradient for Z."""
        activations = self.decoder.forward(Z)
        mean, slope = self._link(activations[-1])
        residual = (mean - X) * observed
        constant = count_observed(X, observed) * (LOG_2PI + np.log(self.noise))
        value = 0.5 * (constant + row_dots(residual, residual) / self.noise + row_dots(Z, Z))
        return value, self.decoder.backward(activations, residual * slope / self.noise) + Z

    def _fit_rows(self, X: Array, observed: Array, anchors: Array) -> Posterior:
        def curvature(Z: Array) -> Array:
            return add_diagonal(self.metric(Z, observed) / self.noise, 1)

        start = anchors[mismatch(X, observed, self.mean(anchors)).argmin(axis=1)]
        Z, loss = minimize_rows(
            lambda Z, rows: self.row_loss(Z, X[rows], observed[rows]),
            start,
            np.linalg.inv(curvature(start)),
            max_iter=30,
            tol=1e-3,
        )
        return laplace(Z, loss, curvature(Z))
