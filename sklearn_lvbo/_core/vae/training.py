"""Training a variational autoencoder whose whole state is plain arrays and numbers."""

from typing import Any

import numpy as np

from .. import Array
from ..data.missing import take
from ..numerics.parallel import blocks
from .model import VAE, split_networks
from .network import adam_step, count_parameters

# A small starting noise and a slowly rising KL weight make the decoder use the latents before
# the prior can flatten them.
_FIRST_NOISE = 0.1
_WARM_UP_STEPS = 200
_NOISE_FLOOR = 1e-4


def new_state(
    sizes: tuple[list[int], list[int]], low: Array | None, span: float, rng: np.random.RandomState
) -> dict[str, Any]:
    """An untrained model. ``low`` and ``span`` are as in :class:`VAE`."""
    flat = np.empty(sum(map(count_parameters, sizes)), dtype=np.float32)
    encoder, decoder = split_networks(sizes, flat)
    encoder.initialize(rng)
    decoder.initialize(rng)
    encoder.layers[-1][1][sizes[1][0] :] = -3  # narrow posteriors carry signal at once
    for array in decoder.layers[0]:  # so few inputs must be loud to draw fine detail
        array *= 3
    if low is not None:
        share = np.clip(-low / span, 1e-3, 1 - 1e-3)
        decoder.layers[-1][1][:] = np.log(share / (1 - share))
    return {
        "sizes": sizes,
        "weights": flat,
        "moments": np.zeros((2, len(flat)), dtype=np.float32),
        "low": low,
        "span": span,
        "noise": _FIRST_NOISE,
        "step": 0,
        "seed": int(rng.randint(2**31 - 1)),
    }


def build_vae(state: dict[str, Any], dtype: type) -> VAE:
    """The model at a state. In single precision it shares the state's weights."""
    networks = split_networks(state["sizes"], state["weights"].astype(dtype, copy=False))
    low = None if state["low"] is None else state["low"].astype(dtype)
    return VAE(*networks, low, state["span"], state["noise"])


class Trainer:
    """Minibatch Adam in single precision. It updates the state, and the gaps of X, in place."""

    def __init__(
        self, state: dict[str, Any], X: Array, observed: Array | None, batch_size: int, scale: float
    ) -> None:
        self._state, self._X, self._observed, self._batch_size = state, X, observed, batch_size
        # A Gaussian's density depends on the units; a Bernoulli's probability does not.
        self._offset = float(np.log(scale)) if state["low"] is None else 0.0
        self._gradient = np.empty_like(state["weights"])

    def run(
        self, rows: Array, rate: float | None = None, spread: float = 1.0
    ) -> tuple[float, float]:
        """One pass: the mean loss of a row, and the mean squared residual.

        Without a rate nothing is learned, and the draws are always the same. Without
        ``spread`` each row is decoded from its latent mean.
        """
        state, vae = self._state, build_vae(self._state, np.float32)
        if rate is not None:
            # Unseen rows' errors are mostly the encoder's, and at full size would blur the fit.
            vae.noise /= 4
        rng = np.random.default_rng([state["seed"], 0 if rate is None else 1 + state["step"]])
        gradient = None if rate is None else split_networks(state["sizes"], self._gradient)
        order, total, squares, n_values = rng.permutation(rows), 0.0, 0.0, 0
        for block in blocks(len(order), self._batch_size):
            batch, seen = self._X[order[block]], take(self._observed, order[block])
            draws = rng.standard_normal((len(batch), state["sizes"][1][0]), dtype=np.float32)
            warmth = min(1.0, (1 + state["step"]) / _WARM_UP_STEPS)
            with np.errstate(all="ignore"):
                loss, residual = vae.loss(batch, seen, spread * draws, warmth, gradient)
                if rate is not None:
                    state["step"] += 1
                    adam_step(
                        state["weights"], self._gradient, state["moments"], state["step"], rate
                    )
            if not np.isfinite(loss):
                raise FloatingPointError("Training diverged. Lower learning_rate_init.")
            total, squares = total + loss, squares + float(np.vdot(residual, residual))
            n_values += batch.size if seen is None else int(seen.sum())
            if seen is not None:
                # The encoder needs something in the gaps; the likelihood never reads it.
                guess = vae.mean(vae.latent_moments(batch)[0])
                self._X[order[block]] = np.where(seen, batch, guess)
        error = squares / n_values if n_values else state["noise"]
        return (total + n_values * self._offset) / len(order), error

    def follow(self, error: float, n_rows: int) -> None:
        """Move the noise towards a residual variance, as far as training on n_rows earns."""
        share = 1 - 0.95 ** len(blocks(n_rows, self._batch_size))
        self._state["noise"] += share * (max(error, _NOISE_FLOOR) - self._state["noise"])
