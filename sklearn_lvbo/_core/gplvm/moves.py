"""Moving many rows at once to where a decoder's mean fits them best, in single precision.

Each row goes to the best of some thousand anchors, and then one Gauss-Newton step on from there.
That needs no kernel evaluation of its own, so it is far cheaper than encoding.
"""

import numpy as np

from .. import Array
from ..data.missing import Data
from ..gp.local import ROUGH_REACH, Tile, split_rbf, tiles_of
from ..numerics.linalg import add_diagonal, row_dots, spread_indices
from ..numerics.parallel import Workers, blocks
from .decoder import GPDecoder

_FEWEST_ANCHORS = 2000
_ANCHORS_PER_INDUCING_POINT = 3
_LONGEST_STEP = 0.5  # length scales; the decoder is about linear that far
_BLOCK_ROWS = 1024
_CACHED_ROWS = 64  # whose errors at all anchors stay in the processor's cache


class Mover:
    """For an RBF decoder and complete rows. The anchors are some of the latents ``Z``."""

    def __init__(self, decoder: GPDecoder, Z: Array, workers: Workers) -> None:
        parts = split_rbf(decoder.kernel)
        assert parts is not None
        self._rbf, bias = parts
        self._decoder = decoder
        self._offset = bias * decoder.weights.sum(axis=0)
        self._workers = workers

        count = max(_FEWEST_ANCHORS, _ANCHORS_PER_INDUCING_POINT * len(decoder.support))
        Z = Z[spread_indices(len(Z), count)]
        tiles = self._tiles(Z)
        self._anchors = np.vstack([Z[tile.rows] for tile in tiles])
        linearised = workers.each(lambda tile: self._linearise(Z[tile.rows], tile.near), tiles)
        decoded, jacobians = map(np.concatenate, zip(*linearised, strict=True))
        curvatures = add_diagonal(jacobians @ jacobians.transpose(0, 2, 1), decoder.noise)
        self._inverse_curvatures = np.linalg.inv(curvatures)
        self._decoded = decoded.astype(np.float32)
        self._jacobians = jacobians.astype(np.float32)
        self._half_squares = row_dots(self._decoded, self._decoded) / 2

    def _tiles(self, Z: Array) -> list[Tile]:
        return tiles_of(Z, self._decoder.support, self._rbf, ROUGH_REACH)

    def _mean(self, Z: Array, near: Array) -> Array:
        K = self._rbf(Z, self._decoder.support[near])
        return K @ self._decoder.weights[near] + self._offset

    def _linearise(self, Z: Array, near: Array) -> tuple[Array, Array]:
        slopes, _ = self._rbf.derivatives(Z, self._decoder.support[near])
        jacobian = slopes.reshape(Z.size, -1) @ self._decoder.weights[near]
        return self._mean(Z, near), jacobian.reshape(*Z.shape, -1)

    def _place_block(self, X: Array) -> Array:
        best = np.empty(len(X), dtype=np.intp)
        for rows in blocks(len(X), _CACHED_ROWS):
            fits = X[rows] @ self._decoded.T
            fits -= self._half_squares
            best[rows] = fits.argmax(axis=1)
        anchors = self._anchors[best]
        pull = row_dots(self._jacobians[best], (X - self._decoded[best])[:, None, :])
        pull = pull - self._decoder.noise * anchors  # the prior's
        steps = row_dots(self._inverse_curvatures[best], pull[:, None, :])
        lengths = np.linalg.norm(steps / self._rbf.length_scale, axis=1, keepdims=True)
        return anchors + steps / np.maximum(1, lengths / _LONGEST_STEP)

    def place(self, data: Data) -> Array:
        """A latent for each row."""

        def place_block(rows: slice) -> Array:
            return self._place_block(np.asarray(data.X[rows], dtype=np.float32))

        return np.vstack(list(self._workers.map(place_block, len(data), _BLOCK_ROWS)))

    def squared_errors(self, data: Data, Z: Array) -> Array:
        """Each row's, at the given latents."""

        def of_tile(tile: Tile) -> Array:
            residual = self._mean(Z[tile.rows], tile.near) - data.X[tile.rows]
            return row_dots(residual, residual)

        errors = np.empty(len(Z))
        tiles = self._tiles(Z)
        for tile, own in zip(tiles, self._workers.each(of_tile, tiles), strict=True):
            errors[tile.rows] = own
        return errors

    def improve(self, data: Data, Z: Array) -> tuple[Array, float]:
        """Each row's new place, or its old one if that is better, and the total squared error."""
        moved = self.place(data)
        old = self.squared_errors(data, Z)
        new = self.squared_errors(data, moved)
        prior_cost = self._decoder.noise * (row_dots(moved, moved) - row_dots(Z, Z))
        better = new + prior_cost < old
        return np.where(better[:, None], moved, Z), float(np.where(better, new, old).sum())
