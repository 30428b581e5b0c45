"""Any GPy kernel behind the package's kernel interface."""

from typing import Any

import numpy as np

from .. import Array
from ..numerics.parallel import blocks
from .latent import Kernel

GPY_KERNELS = {"matern32": "Matern32", "matern52": "Matern52", "linear": "Linear", "mlp": "MLP"}

# GPy's per-component parameters, and the power that makes each an inverse squared length.
_SCALES = {"lengthscale": -2, "variances": 1, "weight_variance": 1}
_STEP = 1e-4


def _leaves(kernel: Any) -> list[Any]:
    if hasattr(kernel, "parts"):
        return [leaf for part in kernel.parts for leaf in _leaves(part)]
    return [kernel]


def _columns(leaf: Any) -> Array:
    return np.asarray(leaf.active_dims, dtype=np.intp)


class GPyKernel(Kernel):
    """Owns a copy of a GPy kernel. theta holds its free parameters, in GPy's transform."""

    thread_safe = False  # GPy keeps gradients in attributes

    def __init__(self, kernel: Any, n_components: int, theta: Array | None = None) -> None:
        self._kernel = kernel.copy()
        self._n_components = n_components
        if theta is not None and len(theta):
            self._kernel.optimizer_array = theta
        self.theta = np.array(self._kernel.optimizer_array if theta is None else theta)

    @classmethod
    def from_option(cls, option: Any, length_scale: Array) -> "GPyKernel":
        """Wrap a user's kernel, or build one from ``GPY_KERNELS`` at these length scales."""
        import GPy

        n_components = len(length_scale)
        if isinstance(option, str):
            option = getattr(GPy.kern, GPY_KERNELS[option])(n_components, ARD=True)
            for name, power in _SCALES.items():
                if hasattr(option, name):
                    getattr(option, name)[:] = length_scale ** (-2 / power)
        elif not isinstance(option, GPy.kern.Kern):
            raise TypeError(
                f"kernel must be 'rbf', one of {list(GPY_KERNELS)} or a GPy kernel; got {option!r}."
            )
        covered = sorted({int(k) for leaf in _leaves(option) for k in _columns(leaf)})
        if covered != list(range(n_components)):
            raise ValueError(
                f"The GPy kernel acts on components {covered}, but n_components={n_components}. "
                f"Build it with input_dim={n_components}."
            )
        return cls(option, n_components)

    def with_theta(self, theta: Array) -> "GPyKernel":
        return GPyKernel(self._kernel, self._n_components, theta)

    def __call__(self, A: Array, B: Array | None = None) -> Array:
        return np.array(self._kernel.K(A, B))

    def diag(self, A: Array) -> Array:
        return np.array(self._kernel.Kdiag(A))

    def _theta_gradient(self) -> Array:
        return np.array(self._kernel._transform_gradients(self._kernel.gradient.copy()))

    def backward(
        self, d_K: Array, K: Array, A: Array, B: Array | None = None
    ) -> tuple[Array, Array, Array]:
        self._kernel.update_gradients_full(d_K, A, B)
        d_A = np.array(self._kernel.gradients_X(d_K, A, B))
        d_B = d_A if B is None else self.input_gradient(d_K.T, K.T, B, A)
        return self._theta_gradient(), d_A, d_B

    def input_gradient(self, d_K: Array, K: Array, A: Array, B: Array) -> Array:
        return np.array(self._kernel.gradients_X(np.ascontiguousarray(d_K), A, B))

    def diag_backward(self, d_diag: Array, A: Array) -> tuple[Array, Array]:
        self._kernel.update_gradients_diag(d_diag, A)
        return self._theta_gradient(), np.array(self._kernel.gradients_X_diag(d_diag, A))

    def derivatives(self, A: Array, B: Array) -> tuple[Array, Array]:
        # GPy has second derivatives for few kernels. The covariance of central differences
        # exists for all, and is positive semi-definite whatever the step.
        n, q = A.shape
        steps = _STEP * np.vstack([np.eye(q), -np.eye(q)])
        difference = steps.T / (2 * _STEP**2)
        jacobian, prior = np.empty((n, q, len(B))), np.empty((n, q, q))
        for rows in blocks(n, 64 // q):
            points = (A[rows, None, :] + steps).reshape(-1, q)
            count = len(points) // (2 * q)
            jacobian[rows] = difference @ self(points, B).reshape(count, 2 * q, -1)
            among = self(points, points.copy()).reshape(count, 2 * q, count, 2 * q)
            prior[rows] = difference @ np.einsum("iaib->iab", among) @ difference.T
        return jacobian, prior

    def sensitivity(self) -> Array:
        total = np.zeros(self._n_components)
        for leaf in _leaves(self._kernel):
            for name, power in _SCALES.items():
                if hasattr(leaf, name):
                    total[_columns(leaf)] += np.asarray(getattr(leaf, name)) ** power
        return total if total.any() else np.ones_like(total)

    def permuted(self, order: Array) -> "GPyKernel | None":
        kernel = self._kernel.copy()
        for leaf in _leaves(kernel):
            if not np.array_equal(_columns(leaf), np.arange(len(order))):
                return None
            for parameter in leaf.flattened_parameters:
                if parameter.size > 1:
                    if parameter.shape != order.shape or parameter._has_fixes():
                        return None
                    parameter[:] = np.array(parameter)[order]
        return GPyKernel(kernel, self._n_components)

    def rescaled(self, scale: Array) -> "GPyKernel | None":
        kernel = self._kernel.copy()
        for leaf in _leaves(kernel):
            if type(leaf).__name__ in ("Bias", "White"):
                continue
            if not getattr(leaf, "ARD", False) or leaf._has_fixes():
                return None
            for name, power in _SCALES.items():
                if hasattr(leaf, name):
                    getattr(leaf, name)[:] *= scale[_columns(leaf)] ** (2 / power)
        result = GPyKernel(kernel, self._n_components)
        # A period or a bound may stand in the way, so confirm that nothing changed.
        probe = np.random.default_rng(0).normal(size=(8, len(scale)))
        same = np.allclose(result.with_theta(result.theta)(probe), self(probe * scale), rtol=1e-7)
        return result if same else None

    def to_gpy(self) -> Any:
        return self._kernel.copy()


def check_trainable(kernel: Any, n_components: int) -> None:
    """Refuse a user's kernel that has priors, or a part that GPy cannot differentiate."""
    own = GPyKernel.from_option(kernel, np.ones(n_components)).to_gpy()
    with_priors = [p.hierarchy_name() for p in own.flattened_parameters if p.priors.size]
    if with_priors:
        raise ValueError(
            f"The GPy kernel has a prior on {', '.join(with_priors)}, which training cannot use. "
            "Call its unset_priors(), and fix or bound those parameters instead."
        )
    Z = np.linspace(0.1, 1, 2 * n_components).reshape(2, n_components)
    for leaf in _leaves(own):
        try:
            leaf.update_gradients_full(np.eye(2), Z)
            leaf.update_gradients_diag(np.ones(2), Z)
            leaf.gradients_X(np.eye(2), Z, Z[::-1])
            leaf.gradients_X_diag(np.ones(2), Z)
        except NotImplementedError:
            raise ValueError(
                f"GPy cannot differentiate its {type(leaf).__name__} kernel, and training needs "
                "the gradients. Use another, such as RBF, Matern32, RatQuad, Linear or MLP."
            ) from None
