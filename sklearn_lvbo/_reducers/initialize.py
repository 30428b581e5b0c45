"""Where a GP model's latents start."""

from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import check_array
from sklearn.utils.extmath import randomized_svd

from .._core import Array
from .._core.data.missing import Data
from .._core.data.scaling import row_blocks
from .._core.numerics.linalg import spread_indices
from .._seeding import seed_unseeded


def _principal_scores(data: Data, n_components: int, rng: np.random.RandomState) -> Array:
    sample = data.block(spread_indices(len(data.X), 2000))
    axes = randomized_svd(sample, min(n_components, *sample.shape), n_iter=4, random_state=rng)[2]
    scores = np.zeros((len(data.X), n_components))
    for rows in row_blocks(data.X):
        scores[rows, : len(axes)] = data.block(rows) @ axes.T
    return scores


def initial_latents(
    init: Any, data: Data, distinct: Array, shape: tuple[int, int], rng: np.random.RandomState
) -> tuple[Array, Array]:
    """Whitened latents for the distinct rows, and length scales that undo the whitening.

    ``shape`` is that of the embedding of all the user's rows.
    """
    n, q = len(distinct), shape[1]
    if isinstance(init, str):
        Z = _principal_scores(data, q, rng) if init == "pca" else rng.standard_normal((n, q))
    else:
        if hasattr(init, "fit_transform"):
            transformer = seed_unseeded(clone(init), rng.randint(2**31 - 1))
            if "n_components" in transformer.get_params(deep=False):
                transformer.set_params(n_components=q)
            init, distinct, shape = transformer.fit_transform(data.X.copy()), np.arange(n), (n, q)
        Z = check_array(init, dtype=np.float64, input_name="init")
        if Z.shape != shape:
            raise ValueError(f"init gives latents of shape {Z.shape}, but {shape} is needed.")
        Z = Z[distinct]

    Z = Z - Z.mean(axis=0)
    spread = Z.std(axis=0)
    flat = spread <= 1e-8 * spread.max()  # more components than the data carries
    Z[:, flat] = rng.standard_normal((n, flat.sum()))
    share = np.maximum(spread / spread.max(), 1e-2) if spread.any() else np.ones(q)
    return Z / Z.std(axis=0), 0.5 * np.sqrt(np.sum(share**2)) / share
