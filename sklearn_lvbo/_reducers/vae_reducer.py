"""The variational autoencoder."""

import warnings
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state
from tqdm.auto import tqdm

from .._core import Array
from .._core.data.scaling import ColumnSummary
from .._core.gplvm.encoder import Posterior
from .._core.numerics.linalg import spread_indices
from .._core.numerics.memory import curvature_bytes, require_memory
from .._core.numerics.parallel import blocks, count_threads
from .._core.vae.model import VAE, layer_sizes
from .._core.vae.network import count_parameters
from .._core.vae.training import Trainer, build_vae, new_state
from .._persistence import public
from .._validation import check_amount, check_count, check_flag, check_option, check_table
from .base import BaseReducer, Encode

LIKELIHOODS = ("auto", "bernoulli", "gaussian")

_EPOCHS = 50  # Siddique (2018), Table 7
_FEWEST_STEPS = 1000
_NOISE_ROWS = 200
_SETTLING_SHARE = 1 / 3  # of the epochs, in which the rate falls to zero


def _looks_like_images(X: Array, low: float, high: float) -> bool:
    """Whether many values sit at a shared floor of zero, in any unit of brightness."""
    sample = X[spread_indices(len(X), 500)]
    values = sample[~np.isnan(sample)]
    common_ceiling = np.median(np.fmax.reduce(sample, axis=1, initial=0)) > 0.5 * high
    return bool(low == 0 and X.shape[1] >= 100 and np.mean(values == 0) > 0.2 and common_ceiling)


@public
class VAEReducer(BaseReducer):
    """Variational autoencoder (Kingma and Welling 2013), trained with Adam in NumPy.

    It suits many rows, and encodes a complete row in one pass. On a few hundred rows the GP
    models are more accurate.

    Parameters
    ----------
    n_components : int, default=2
        The dimension of the latent space.
    hidden_layer_sizes : sequence of int, default=(400, 400)
        The encoder's ReLU layers. The decoder mirrors them.
    likelihood : {"auto", "bernoulli", "gaussian"}, default="auto"
        "bernoulli" takes values from zero to the largest in training as probabilities. "auto"
        picks it for data like images on a black ground: at least 100 non-negative columns, over
        a fifth of the values zero, and most rows reaching half the largest value.
    batch_size : int, default=100
        Rows in a minibatch.
    learning_rate_init : float, default=3e-3
        Adam's step size. ``fit`` lowers it over the last third of the epochs.
    max_iter : int or None, default=None
        The most epochs. None means 50, or as many as make 1,000 steps if that is more.
    tol : float, default=1e-6
        With ``early_stopping``, the least gain for each value that counts as progress.
    early_stopping : bool, default=False
        Whether ``fit`` holds out rows, stops when their loss stalls, and keeps the best weights.
    validation_fraction : float, default=0.1
        The share of rows held out.
    n_iter_no_change : int, default=10
        The epochs without progress to wait for, and at least ten times as many steps.
    verbose : int, default=0
        Whether to show a progress bar.
    random_state : int, RandomState or None, default=None
        Seeds the weights, the minibatches and the latent draws.

    Attributes
    ----------
    embedding_ : ndarray of shape (n_samples, n_components)
        The latents of the rows last given to ``fit`` or ``partial_fit``.
    likelihood_ : str
        The likelihood used in training.
    feature_sensitivity_ : ndarray of shape (n_components, n_features)
        How far a feature typically moves, in its own units, when a component moves by its
        deviation.
    noise_variance_ : float
        The variance of the residuals, in squared units of the training data. ``fit`` measures it
        on rows that it holds back until the rate falls. Deviations and scores use a
        Gaussian of this variance whatever the likelihood, so they can be compared.
    n_iter_ : int
        Epochs run.
    loss_curve_ : list of float
        The mean training loss of a row in each epoch, in nats.
    validation_loss_curve_ : list of float
        The same for the held-out rows. Empty without ``early_stopping``.
    n_features_in_ : int
        The number of columns seen in ``fit``.
    feature_names_in_ : ndarray of str
        Their names, if ``X`` had any.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from sklearn_lvbo import VAEReducer
    >>> model = VAEReducer(hidden_layer_sizes=(64,), random_state=0)
    >>> model.fit_transform(load_digits().data).shape
    (1797, 2)
    """

    def __init__(
        self,
        n_components: int = 2,
        *,
        hidden_layer_sizes: Sequence[int] = (400, 400),
        likelihood: str = "auto",
        batch_size: int = 100,
        learning_rate_init: float = 3e-3,
        max_iter: int | None = None,
        tol: float = 1e-6,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 10,
        verbose: int = 0,
        random_state: Any = None,
    ) -> None:
        self.n_components = n_components
        self.hidden_layer_sizes = hidden_layer_sizes
        self.likelihood = likelihood
        self.batch_size = batch_size
        self.learning_rate_init = learning_rate_init
        self.max_iter = max_iter
        self.tol = tol
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.verbose = verbose
        self.random_state = random_state

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_option("likelihood", self.likelihood, LIKELIHOODS)
        check_amount("learning_rate_init", self.learning_rate_init)
        check_amount("validation_fraction", self.validation_fraction, below=1)
        check_flag("early_stopping", self.early_stopping)
        check_count("batch_size", self.batch_size)
        check_count("n_iter_no_change", self.n_iter_no_change)
        if self.max_iter is not None:
            check_count("max_iter", self.max_iter)
        for size in np.ravel(self.hidden_layer_sizes):
            check_count("Each of hidden_layer_sizes", size)

    def _sizes(self, n_features: int) -> tuple[list[int], list[int]]:
        hidden = [int(size) for size in np.ravel(self.hidden_layer_sizes)]
        return layer_sizes(n_features, hidden, int(self.n_components))

    def _check_size(self, n_rows: int, n_features: int, gaps: int) -> None:
        sizes = self._sizes(n_features)
        batch = min(self.batch_size, n_rows) * sum(sizes[0] + sizes[1])
        require_memory(
            5.0 * n_rows * n_features
            + 32 * sum(map(count_parameters, sizes))
            + 24 * batch
            + curvature_bytes(self.n_components),
            f"VAEReducer on {n_rows:,} x {n_features:,} values",
            "Lower n_components, hidden_layer_sizes or batch_size, or give parts to partial_fit.",
        )

    def _start(self, X: Array, columns: ColumnSummary) -> None:
        low, high = (
            float(columns.low[self._varying].min()),
            float(columns.high[self._varying].max()),
        )
        self.likelihood_ = self.likelihood
        if self.likelihood == "auto":
            self.likelihood_ = "bernoulli" if _looks_like_images(X, low, high) else "gaussian"
        if self.likelihood_ == "bernoulli" and low < 0:
            raise ValueError(
                f"likelihood='bernoulli' needs non-negative values, but X goes down to {low:g}. "
                "Use likelihood='gaussian'."
            )
        self._state = new_state(
            self._sizes(int(self._varying.sum())),
            -self._offset[self._varying] / self._scale if self.likelihood_ == "bernoulli" else None,
            high / self._scale,
            check_random_state(self.random_state),
        )
        self.loss_curve_ = []
        self.validation_loss_curve_: list[float] = []

    def _decoder(self) -> VAE:
        return build_vae(self._state, np.float64)  # in single precision, rows depend on their batch

    def _encoder(self) -> tuple[Encode, int, int]:
        vae, anchors = self._decoder(), self._state["anchors"]

        def encode(X: Array, observed: Array | None) -> Posterior:
            return vae.encode(X, observed, anchors)

        return encode, 512, count_threads(None)

    def _fit(self, X: Array, distinct: Array, columns: ColumnSummary) -> Array:
        self._start(X, columns)
        state, n = self._state, len(distinct)
        data, observed = self._scaling.apply_all(X, distinct, np.float32)
        trainer = Trainer(state, data, observed, self.batch_size, self._scale)
        n_held = self.validation_fraction * n if self.early_stopping else min(n / 5, _NOISE_ROWS)
        order = np.random.default_rng(state["seed"]).permutation(n)
        held_out, rest = np.split(order, [min(int(np.ceil(n_held)), n - 1)])
        n_batches = len(blocks(n, self.batch_size))
        epochs = self.max_iter or max(_EPOCHS, -(-_FEWEST_STEPS // n_batches))
        patience = self.n_iter_no_change * max(1, 10 // n_batches)

        best, best_epoch, kept = np.inf, 0, {}
        for epoch in tqdm(range(epochs), desc=type(self).__name__, disable=not self.verbose):
            share = min(1.0, (1 - epoch / epochs) / _SETTLING_SHARE)
            rate = self.learning_rate_init * share
            # A network can fit its own rows to any precision, so the noise is learned from rows
            # that it has not seen. They join in once the rate falls.
            holding = self.early_stopping or share == 1
            self.loss_curve_.append(trainer.run(rest if holding else order, rate)[0])
            if holding:
                trainer.follow(trainer.run(held_out, spread=0)[1], len(rest))
            if self.early_stopping:
                loss = trainer.run(held_out)[0]
                self.validation_loss_curve_.append(loss)
                if loss < best - self.tol * data.shape[1]:
                    best, best_epoch = loss, epoch
                    kept = {"weights": state["weights"].copy(), "noise": state["noise"]}
                elif epoch - best_epoch >= patience:
                    break
        else:
            self._warn_if_unfinished(data.shape[1])
        state.update(kept)
        return self._conclude(data, observed)

    def _conclude(self, X: Array, observed: Array | None) -> Array:
        vae, parts = self._decoder(), blocks(len(X), 1024)
        Z = np.vstack([vae.latent_moments(X[rows].astype(np.float64))[0] for rows in parts])
        self._state["anchors"] = anchors = Z[spread_indices(len(Z), 1000)]
        if observed is not None:
            Z = np.vstack([vae.encode(X[r] * observed[r], observed[r], anchors).Z for r in parts])
        self.noise_variance_ = self._state["noise"] * self._scale**2
        self.n_iter_ = len(self.loss_curve_)
        return Z

    def partial_fit(self, X: ArrayLike, y: object = None) -> Self:
        """Train for one epoch on these rows.

        The first call fixes the scaling, the likelihood and which columns are constant, so give
        it rows that are typical of the rest.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Training rows. NaN means missing.
        y : None
            Ignored.

        Returns
        -------
        self
            The updated reducer.
        """
        self._check_parameters()
        first = not self.__sklearn_is_fitted__()
        data = check_table(self, X, reset=first)
        if first:
            self._start(data, self._learn_scaling(data)[0])
        else:
            self._warn_if_outside_first_part(data)
            # A model loaded from a memory map is read-only.
            self._state |= {name: np.array(self._state[name]) for name in ("weights", "moments")}
        rows = np.arange(len(data))
        scaled, observed = self._scaling.apply_all(data, rows, np.float32)
        if self.likelihood_ == "bernoulli":
            np.clip(
                scaled, self._state["low"], self._state["low"] + self._state["span"], out=scaled
            )
        trainer = Trainer(self._state, scaled, observed, self.batch_size, self._scale)
        loss, error = trainer.run(rows, self.learning_rate_init)
        trainer.follow(error, len(rows))
        self.loss_curve_.append(loss)
        self.embedding_ = self._conclude(scaled, observed)
        return self

    def _warn_if_outside_first_part(self, X: Array) -> None:
        constant = ~self._varying
        moved = np.zeros_like(constant)
        deviation = np.nan_to_num(X[:, constant] - self._offset[constant])
        moved[constant] = np.sqrt(np.mean(deviation**2, axis=0)) > 0.5 * self._scale
        if moved.any():
            warnings.warn(
                f"Column {self._name_columns(moved)} was constant in the first call to "
                "partial_fit and is not modelled, but it varies now. Start with more typical rows.",
                stacklevel=3,
            )
