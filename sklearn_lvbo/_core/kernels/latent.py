"""Kernels on latent points. Each is immutable and passes dL/dK backwards."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from .. import Array
from ..numerics.linalg import row_dots

# exp is slow where its result is subnormal, and so is every product that follows.
MIN_EXPONENT = -150.0


class Kernel(ABC):
    """What the GP cores need of a covariance function."""

    theta: Array
    thread_safe = True

    @abstractmethod
    def with_theta(self, theta: Array) -> "Kernel":
        """The same kernel at other parameters."""

    @abstractmethod
    def __call__(self, A: Array, B: Array | None = None) -> Array:
        """Covariances between rows of A and of B, or among the rows of A."""

    @abstractmethod
    def diag(self, A: Array) -> Array:
        """Prior variances."""

    @abstractmethod
    def backward(
        self, d_K: Array, K: Array, A: Array, B: Array | None = None
    ) -> tuple[Array, Array, Array]:
        """Gradients for theta, A and B. Without B, d_K is symmetric and A's is the total."""

    @abstractmethod
    def diag_backward(self, d_diag: Array, A: Array) -> tuple[Array, Array]:
        """Gradients for theta and A."""

    @abstractmethod
    def derivatives(self, A: Array, B: Array) -> tuple[Array, Array]:
        """dk(a, b)/da, shape (n, q, m), and the prior covariance of df/da, shape (n, q, q)."""

    @abstractmethod
    def sensitivity(self) -> Array:
        """The inverse squared length scale of each component."""

    @abstractmethod
    def permuted(self, order: Array) -> "Kernel | None":
        """The kernel for reordered components, or None if it fixes their meaning."""

    @abstractmethod
    def rescaled(self, scale: Array) -> "Kernel | None":
        """The kernel for latents divided by ``scale``, or None if it has no such parameters."""

    @abstractmethod
    def to_gpy(self) -> Any:
        """An equal GPy kernel that the caller owns."""

    def input_gradient(self, d_K: Array, K: Array, A: Array, B: Array) -> Array:
        """The gradient for A alone, for kernels that can get it cheaper."""
        return self.backward(d_K, K, A, B)[1]


class RBF(Kernel):
    """ARD-RBF (Siddique 2018, eq. 2). theta holds the log variance and log length scales."""

    def __init__(self, theta: Array) -> None:
        self.theta = theta
        self.variance = float(np.exp(theta[0]))
        self.length_scale = np.exp(theta[1:])

    @classmethod
    def starting_at(cls, length_scale: Array) -> "RBF":
        """The kernel of unit variance."""
        return cls(np.append(0.0, np.log(length_scale)))

    def with_theta(self, theta: Array) -> "RBF":
        return RBF(theta)

    def __call__(self, A: Array, B: Array | None = None) -> Array:
        A = A / self.length_scale
        B = A if B is None else B / self.length_scale
        # Two more columns let one product give the whole exponent.
        q = A.shape[1]
        left = np.ones((len(A), q + 2))
        left[:, :q] = A
        left[:, q] = self.theta[0] - 0.5 * row_dots(A, A)
        right = np.ones((q + 2, len(B)))
        right[:q] = B.T
        right[q + 1] = -0.5 * row_dots(B, B)
        K = left @ right
        return np.exp(K.clip(MIN_EXPONENT, self.theta[0], out=K), out=K)

    def diag(self, A: Array) -> Array:
        return np.full(len(A), self.variance)

    def backward(
        self, d_K: Array, K: Array, A: Array, B: Array | None = None
    ) -> tuple[Array, Array, Array]:
        T = d_K * K
        other = A if B is None else B
        d_A = self._pull(T, A, other)
        d_B = d_A if B is None else self._pull(T.T, B, A)
        # K depends on inputs and length scales only through their ratio.
        d_length = -(d_A * A).sum(axis=0) - (d_B * other).sum(axis=0)
        return np.append(T.sum(), d_length), 2 * d_A if B is None else d_A, d_B

    def input_gradient(self, d_K: Array, K: Array, A: Array, B: Array) -> Array:
        return self._pull(d_K * K, A, B)

    def _pull(self, T: Array, A: Array, B: Array) -> Array:
        return (T @ B - (T @ np.ones(len(B)))[:, None] * A) * self.sensitivity()

    def diag_backward(self, d_diag: Array, A: Array) -> tuple[Array, Array]:
        d_theta = np.zeros_like(self.theta)
        d_theta[0] = d_diag.sum() * self.variance
        return d_theta, np.zeros_like(A)

    def derivatives(self, A: Array, B: Array) -> tuple[Array, Array]:
        weight = self.sensitivity()
        jacobian = (B * weight).T - (A * weight)[:, :, None]
        jacobian *= self(A, B)[:, None, :]
        prior = np.diag(self.variance * weight)
        return jacobian, np.broadcast_to(prior, (len(A), *prior.shape))

    def sensitivity(self) -> Array:
        return self.length_scale**-2

    def permuted(self, order: Array) -> "RBF":
        return RBF(np.append(self.theta[0], self.theta[1:][order]))

    def rescaled(self, scale: Array) -> "RBF":
        return RBF(self.theta - np.append(0, np.log(scale)))

    def to_gpy(self) -> Any:
        import GPy

        return GPy.kern.RBF(len(self.length_scale), self.variance, self.length_scale, ARD=True)


class Biased(Kernel):
    """A kernel plus a constant, whose log is the last entry of theta."""

    def __init__(self, base: Kernel, log_bias: float = -2.0) -> None:
        self.base = base
        self.bias = float(np.exp(log_bias))
        self.theta = np.append(base.theta, log_bias)
        self.thread_safe = base.thread_safe

    def with_theta(self, theta: Array) -> "Biased":
        return Biased(self.base.with_theta(theta[:-1]), theta[-1])

    def __call__(self, A: Array, B: Array | None = None) -> Array:
        K = self.base(A, B)
        K += self.bias
        return K

    def diag(self, A: Array) -> Array:
        return self.base.diag(A) + self.bias

    def backward(
        self, d_K: Array, K: Array, A: Array, B: Array | None = None
    ) -> tuple[Array, Array, Array]:
        d_theta, d_A, d_B = self.base.backward(d_K, K - self.bias, A, B)
        return np.append(d_theta, d_K.sum() * self.bias), d_A, d_B

    def input_gradient(self, d_K: Array, K: Array, A: Array, B: Array) -> Array:
        return self.base.input_gradient(d_K, K - self.bias, A, B)

    def diag_backward(self, d_diag: Array, A: Array) -> tuple[Array, Array]:
        d_theta, d_A = self.base.diag_backward(d_diag, A)
        return np.append(d_theta, d_diag.sum() * self.bias), d_A

    def derivatives(self, A: Array, B: Array) -> tuple[Array, Array]:
        return self.base.derivatives(A, B)

    def sensitivity(self) -> Array:
        return self.base.sensitivity()

    def permuted(self, order: Array) -> "Biased | None":
        base = self.base.permuted(order)
        return None if base is None else Biased(base, self.theta[-1])

    def rescaled(self, scale: Array) -> "Biased | None":
        base = self.base.rescaled(scale)
        return None if base is None else Biased(base, self.theta[-1])

    def to_gpy(self) -> Any:
        import GPy

        base = self.base.to_gpy()
        return base + GPy.kern.Bias(len(self.sensitivity()), self.bias)
