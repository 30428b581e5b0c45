"""A sparse GP's bound and its gradients, for any kernel, Gaussian latents and gaps."""

import numpy as np

from .. import Array
from ..data.missing import Data, take
from ..kernels.latent import RBF, Kernel
from ..numerics.parallel import SERIAL, Workers
from .collapsed import CollapsedBound
from .psi import RBFPsi, SigmaPointPsi

_BLOCK_ROWS = 640


class SparseGP:
    """The bound at given parameters. Working memory is set by a block, not by the rows."""

    def __init__(
        self,
        data: Data,
        kernel: Kernel,
        noise: float,
        Z: Array,
        Z_var: Array | None,
        Z_inducing: Array,
        workers: Workers = SERIAL,
    ) -> None:
        self._data, self._kernel, self._workers = data, kernel, workers
        self._Z, self._Z_var, self._Z_inducing = Z, Z_var, Z_inducing
        self._psi: RBFPsi | SigmaPointPsi
        if isinstance(kernel, RBF) and Z_var is not None:
            self._psi = RBFPsi(kernel, Z_inducing)
        else:
            self._psi = SigmaPointPsi(kernel, Z_inducing)

        def statistics(rows: slice) -> list[Array]:
            psi0, psi1, packed = self._psi.forward(*self._inputs(rows))
            return [psi0, psi1.T @ data.block(rows), packed]

        totals: list[Array] = []
        for parts in workers.map(statistics, len(Z), _BLOCK_ROWS):
            totals = [a + b for a, b in zip(totals, parts, strict=True)] if totals else parts
        psi0, projection, packed = totals
        self._K, self._psi2 = kernel(Z_inducing), self._psi.unpack(packed)
        self.bound = CollapsedBound(self._K, psi0, projection, self._psi2, noise, data)

    def _inputs(self, rows: slice) -> tuple[Array, Array | None, Array | None]:
        patterns = take(self._data.patterns, rows)
        weights = None if patterns is None else patterns.astype(np.float64)
        return self._Z[rows], take(self._Z_var, rows), weights

    def gradients(self) -> dict[str, Array]:
        """Gradients of the bound for theta, log_noise, Z, Z_var and Z_inducing."""
        bound = self.bound.gradients()
        psi = self._psi
        d_packed = psi.pack(bound.d_psi2)
        d_Z, d_Z_var = np.empty_like(self._Z), np.empty_like(self._Z)

        def backward(rows: slice) -> tuple[Array, Array]:
            d_psi1 = self._data.block(rows) @ bound.d_projection.T
            part = psi.backward(*self._inputs(rows), bound.d_psi0, d_psi1, d_packed)
            d_Z[rows], d_Z_var[rows] = part.Z, part.Z_var
            return part.theta, part.Z_inducing

        d_theta, d_inducing, _ = self._kernel.backward(bound.d_K, self._K, self._Z_inducing)
        shared = psi.shared_gradient(np.einsum("gij,gij->ij", bound.d_psi2, self._psi2))
        for theta, inducing in [shared, *self._workers.map(backward, len(d_Z), _BLOCK_ROWS)]:
            d_theta, d_inducing = d_theta + theta, d_inducing + inducing
        return {
            "theta": d_theta,
            "log_noise": np.array(bound.d_log_noise),
            "Z": d_Z,
            "Z_var": d_Z_var,
            "Z_inducing": d_inducing,
        }
