"""The sparse GP tuned for point latents, complete rows, and an RBF kernel with or without a bias.

Among many inducing points, each row meets only the near ones.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from .. import Array
from ..data.missing import Data
from ..kernels.latent import RBF, Biased, Kernel
from ..numerics.linalg import add_diagonal, add_jitter, row_dots, solve
from ..numerics.parallel import SERIAL, Workers, blocks
from ..numerics.tiles import tiles
from .collapsed import CollapsedBound

MANY_INDUCING = 256  # beyond this, a row's work must not grow with their number squared
_ROUNDING = 1e-11
_TILE_ROWS = 512
_BLOCK_ROWS = 1024
_KEPT_VALUES = 2**23  # of the kernel, which the gradient would compute again
REACH = 6.5  # length scales; the correlation there is 7e-10, far below the jitter
ROUGH_REACH = 4.5  # 4e-5, which is enough to move rows by


def split_rbf(kernel: Kernel) -> tuple[RBF, float] | None:
    """An RBF kernel and the constant added to it, or None for any other kernel."""
    base, bias = (kernel.base, kernel.bias) if isinstance(kernel, Biased) else (kernel, 0.0)
    return (base, bias) if isinstance(base, RBF) else None


class Tile(NamedTuple):
    """Rows that lie close together, and the inducing points that reach any of them."""

    rows: Array | slice
    near: Array


def tiles_of(Z: Array, Z_inducing: Array, rbf: RBF, reach: float) -> list[Tile]:
    """Tiles that cover all rows."""
    if len(Z_inducing) <= MANY_INDUCING:
        return [Tile(rows, np.arange(len(Z_inducing))) for rows in blocks(len(Z), _BLOCK_ROWS)]
    points = Z / rbf.length_scale
    inducing = Z_inducing / rbf.length_scale
    found = []
    for rows in tiles(points, _TILE_ROWS):
        own = np.asfortranarray(points[rows])
        gaps = inducing - inducing.clip(own.min(axis=0), own.max(axis=0))
        found.append(Tile(rows, np.flatnonzero(row_dots(gaps, gaps) < reach**2)))
    return found


def _pairs(near: Array, m: int) -> Array:
    """Flat positions in an m x m matrix, which index it quicker than rows and columns."""
    return m * near[:, None] + near


class LocalSparseGP:
    """As ``SparseGP``. Psi1 is R + bias, where R is zero outside each row's tile."""

    def __init__(
        self,
        data: Data,
        kernel: Kernel,
        noise: float,
        Z: Array,
        Z_inducing: Array,
        workers: Workers = SERIAL,
        reach: float = REACH,
    ) -> None:
        parts = split_rbf(kernel)
        assert parts is not None
        self._rbf, self._bias = parts
        self._data = data
        self._kernel = kernel
        self._noise = noise
        self._Z = Z
        self._Z_inducing = Z_inducing
        self._workers = workers
        self._tiles = tiles_of(Z, Z_inducing, self._rbf, reach)

        m = len(Z_inducing)
        psi2 = np.zeros((m, m))
        projection = np.zeros((m, data.X.shape[1]))
        self._R_sums = np.zeros(m)
        self._X_sums = np.zeros(data.X.shape[1])
        self._kept: list[Array] = []
        statistics = workers.each(self._statistics, self._tiles)
        for (_, near), (R, RR, RX, R_sums, X_sums) in zip(self._tiles, statistics, strict=True):
            if len(Z) * m <= _KEPT_VALUES:
                self._kept.append(R)
            psi2.ravel()[_pairs(near, m)] += RR
            projection[near] += RX
            self._R_sums[near] += R_sums
            self._X_sums += X_sums
        cross = self._bias * (self._R_sums + len(Z) * self._bias / 2)
        psi2 += cross
        psi2 += cross[:, None]
        projection += self._bias * self._X_sums

        self._K = kernel(Z_inducing)
        self._psi2 = psi2
        self._projection = projection

    @cached_property
    def bound(self) -> CollapsedBound:
        """The bound, and its predictor."""
        psi0 = self._kernel.diag(self._Z).sum(keepdims=True)
        psi2 = self._psi2[None]
        return CollapsedBound(self._K, psi0, self._projection, psi2, self._noise, self._data)

    def rough_weights(self) -> Array:
        """The bound's weights to a few digits, for a tenth of its work."""
        system = self._psi2 + self._noise * add_jitter(self._K)
        add_diagonal(system, _ROUNDING * system.diagonal().max())
        return solve(system, self._projection)

    def _R(self, tile: Tile) -> Array:
        return self._rbf(self._Z[tile.rows], self._Z_inducing[tile.near])

    def _statistics(self, tile: Tile) -> tuple[Array, ...]:
        R = self._R(tile)
        X = self._data.block(tile.rows)
        ones = np.ones(len(R))
        return R, R.T @ R, R.T @ X, ones @ R, ones @ X

    def gradients(self) -> dict[str, Array]:
        """Gradients of the bound for theta, log_noise, Z and Z_inducing."""
        bound = self.bound.gradients()
        (d_psi2,) = bound.d_psi2
        d_cross = 2 * d_psi2.sum(axis=0)

        def backward(number: int) -> tuple[Array, Array, Array]:
            rows, near = tile = self._tiles[number]
            Z = self._Z[rows]
            R = self._kept[number] if self._kept else self._R(tile)
            d_R = R @ (2 * d_psi2.take(_pairs(near, len(d_psi2))))
            d_R += self._data.block(rows) @ bound.d_projection[near].T
            d_R += self._bias * d_cross[near]
            return self._rbf.backward(d_R, R, Z, self._Z_inducing[near])

        d_theta, d_inducing, _ = self._kernel.backward(bound.d_K, self._K, self._Z_inducing)
        d_theta += self._kernel.diag_backward(np.full(len(self._Z), bound.d_psi0[0]), self._Z)[0]
        d_Z = np.empty_like(self._Z)
        parts = self._workers.each(backward, range(len(self._tiles)))
        for (rows, near), (d_rbf, d_rows, d_near) in zip(self._tiles, parts, strict=True):
            d_theta[: len(d_rbf)] += d_rbf
            d_Z[rows] = d_rows
            d_inducing[near] += d_near
        if self._bias:
            d_bias = d_cross @ (self._R_sums + len(d_Z) * self._bias)
            d_bias += bound.d_projection.sum(axis=0) @ self._X_sums
            d_theta[-1] += self._bias * d_bias
        return {
            "theta": d_theta,
            "log_noise": np.array(bound.d_log_noise),
            "Z": d_Z,
            "Z_inducing": d_inducing,
        }
