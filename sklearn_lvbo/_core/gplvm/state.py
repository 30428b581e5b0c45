"""What training changes: the latents and the hyperparameters."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .. import Array
from ..kernels.latent import Kernel
from ..numerics.optimize import Parameters

NOISE_FLOOR = 1e-6  # of the data's variance
_FIRST_NOISE = 0.1
_LEAST_SPREAD = 1e-4  # of an unused component


@dataclass(frozen=True, eq=False)
class State:
    """Point latents. ``log_noise`` sets the noise's excess over the floor."""

    Z: Array
    theta: Array
    log_noise: Array

    @property
    def noise(self) -> float:
        """The noise variance."""
        return NOISE_FLOOR + float(np.exp(self.log_noise))

    @property
    def Z_var(self) -> Array | None:
        """The latents' variances, or None for points."""
        return None

    @property
    def parameters(self) -> Parameters:
        """The fields by name, as a solver takes them."""
        return dict(vars(self))

    def with_noise(self, noise: float) -> Self:
        """The same state at about that noise variance."""
        return replace(self, log_noise=np.array(np.log(max(noise, NOISE_FLOOR))))

    def equals(self, other: "State") -> bool:
        """Whether every number is the same."""
        return all(map(np.array_equal, vars(self).values(), vars(other).values()))

    @property
    def by_row(self) -> Array:
        """Each row's own parameters, as its encoder finds them."""
        return self.Z

    def with_rows(self, by_row: Array) -> Self:
        """The same model with other rows, or with its rows moved."""
        return replace(self, Z=by_row)

    def _reordered(self, order: Array) -> Self:
        return replace(self, Z=np.take(self.Z, order, axis=1))

    def _rescaled(self, scale: Array) -> Self:
        return replace(self, Z=self.Z / scale)

    def sorted(self, kernel: Kernel) -> Self:
        """With the most relevant component first, if the kernel allows. No prediction changes."""
        kernel = kernel.with_theta(self.theta)
        order = np.argsort(-kernel.sensitivity(), kind="stable")
        permuted = kernel.permuted(order)
        return self if permuted is None else replace(self._reordered(order), theta=permuted.theta)

    def standardised(self, kernel: Kernel) -> Self:
        """With components of unit size, if the kernel allows. No prediction changes.

        Point latents shrink along with their length scales, which would hide an unused one.
        """
        scale = np.maximum(np.sqrt(np.mean(self.Z**2, axis=0)), _LEAST_SPREAD)
        rescaled = kernel.with_theta(self.theta).rescaled(scale)
        return self if rescaled is None else replace(self._rescaled(scale), theta=rescaled.theta)

    def through(self, Z_inducing: Array) -> "InducingState":
        """Point latents at these means, with inducing points."""
        return InducingState(self.Z, self.theta, self.log_noise, Z_inducing)


@dataclass(frozen=True, eq=False)
class InducingState(State):
    """Point latents and inducing points."""

    Z_inducing: Array

    def _reordered(self, order: Array) -> Self:
        Z_inducing = np.take(self.Z_inducing, order, axis=1)
        return replace(super()._reordered(order), Z_inducing=Z_inducing)

    def _rescaled(self, scale: Array) -> Self:
        return replace(super()._rescaled(scale), Z_inducing=self.Z_inducing / scale)


@dataclass(frozen=True, eq=False)
class BayesianState(InducingState):
    """Gaussian latents and inducing points."""

    log_var: Array

    @property
    def Z_var(self) -> Array:
        return np.exp(self.log_var)

    @property
    def by_row(self) -> Array:
        return np.hstack([self.Z, self.log_var])

    def with_rows(self, by_row: Array) -> Self:
        Z, log_var = np.hsplit(by_row, 2)
        return replace(self, Z=Z, log_var=log_var)

    def _reordered(self, order: Array) -> Self:
        return replace(super()._reordered(order), log_var=np.take(self.log_var, order, axis=1))

    def standardised(self, kernel: Kernel) -> Self:
        """The prior fixes the size of Gaussian latents."""
        return self


def starting_state(Z: Array, kernel: Kernel) -> State:
    """These latents, the kernel as it is, and a modest noise."""
    return State(Z, kernel.theta, np.array(np.log(_FIRST_NOISE)))
