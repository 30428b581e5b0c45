"""What every reducer shares: validation, the user's units, and the public methods."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from .._core import Array
from .._core.data.scaling import (
    ColumnSummary,
    RowSummary,
    Scaling,
    summarize_columns,
    summarize_rows,
)
from .._core.gplvm.encoder import Posterior, count_observed
from .._core.numerics.linalg import spread_indices
from .._core.numerics.parallel import Workers, blocks
from .._frames import gives_pandas, named
from .._persistence import VersionedEstimator
from .._validation import check_amount, check_count, check_latents, check_table, name_some
from .stretch import StretchedDecoder

Encode = Callable[[Array, Array | None], Posterior]

_PROBED_ROWS = 500
_PROBING_STEP = 0.01  # of a component's deviation
_COLLAPSED_SHARE = 0.01  # of the data's variance


class Decoding(NamedTuple):
    """A fitted decoder in scaled units, and the scaling that leads back to the user's."""

    decoder: Any
    scaling: Scaling
    prior_variance: Array  # of each component


class BaseReducer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, VersionedEstimator, ABC):
    """Subclasses see centred, scaled, distinct rows, and never the user's units."""

    n_components: int
    tol: float
    random_state: Any
    embedding_: Array
    loss_curve_: list[float]
    _stretch: Array | None = None  # multiplies the latents that users see

    @abstractmethod
    def _check_size(self, n_rows: int, n_features: int, gaps: int) -> None:
        """Refuse a fit that memory cannot hold. ``gaps`` counts the columns with missing values."""

    @abstractmethod
    def _fit(self, X: Array, distinct: Array, columns: ColumnSummary) -> Array:
        """Fit on the distinct rows of the user's data, and return their latents."""

    @abstractmethod
    def _encoder(self) -> tuple[Encode, int, int]:
        """A function that encodes scaled rows, the rows in a block, and the threads to use."""

    @abstractmethod
    def _decoder(self) -> Any:
        """An object with ``mean``, ``variance`` and ``metric``, in scaled units."""

    def _check_parameters(self) -> None:
        check_count("n_components", self.n_components)
        check_amount("tol", self.tol, zero=True)

    def _name_columns(self, mask: Array) -> str:
        return name_some(getattr(self, "feature_names_in_", np.arange(len(mask)))[mask])

    def _learn_scaling(self, X: Array) -> tuple[ColumnSummary, RowSummary]:
        """Fix the scaling, and refuse or warn of data that would spoil the fit."""
        columns = summarize_columns(X)
        if not columns.n_observed.all():
            raise ValueError(
                f"Column {self._name_columns(columns.n_observed == 0)} of X is NaN in every row. "
                "Drop it, since nothing can be learned about it."
            )
        if not columns.std.any():
            raise ValueError("All rows of X are equal, so there is no variation to learn from.")
        usual = np.quantile(columns.std[columns.std > 0], 0.5, method="lower")
        dominant = columns.std > 100 * usual
        if dominant.any():
            warnings.warn(
                f"Column {self._name_columns(dominant)} of X varies over 100 times more than a "
                "typical column and will dominate the fit. Unless the columns share a unit, put "
                "a scaler such as StandardScaler before the reducer.",
                stacklevel=3,
            )
        self._offset, self._scale, self._varying = columns.scaling()
        rows = summarize_rows(X, self._scaling)
        self._check_size(len(rows.distinct), X.shape[1], int((columns.n_observed < len(X)).sum()))
        if len(rows.outliers):
            warnings.warn(
                f"Row {name_some(rows.outliers)} of X lies over 10 times farther out than a "
                "typical row and may spoil the fit of the others. Remove it, or set its wrong "
                "values to NaN.",
                stacklevel=3,
            )
        return columns, rows

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Learn the latent space.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Training rows. NaN means missing. Repeated rows count once.
        y : None
            Ignored.

        Returns
        -------
        self
            The fitted reducer.
        """
        self._check_parameters()
        self.__dict__.pop("embedding_", None)  # a failed refit must not leave a mixed model
        data = check_table(self, X, reset=True)
        columns, rows = self._learn_scaling(data)
        Z = self._fit(data, rows.distinct, columns)
        self.embedding_ = (Z if self._stretch is None else Z * self._stretch)[rows.copy_of]
        self._warn_if_collapsed(Z)
        return self

    def _warn_if_collapsed(self, Z: Array) -> None:
        decoded = self._decoder().mean(Z[spread_indices(len(Z), _PROBED_ROWS)])
        if decoded.var(axis=0).mean() < _COLLAPSED_SHARE:  # the scaled data's variance is 1
            warnings.warn(
                f"{type(self).__name__} took all of X for noise, so every row decodes alike. Its "
                f"{len(Z):,} distinct rows are too few, or their columns unrelated, or training "
                "too short. Add rows, raise max_iter, or use PCA.",
                stacklevel=3,
            )

    @property
    def feature_sensitivity_(self) -> Array:
        """How far each feature typically moves when a component moves by its deviation."""
        check_is_fitted(self)
        Z = self.embedding_[spread_indices(len(self.embedding_), _PROBED_ROWS)]
        decoder = self._outer_decoder()
        steps = np.diag(_PROBING_STEP * self.embedding_.std(axis=0))
        changes = (decoder.mean(Z + step / 2) - decoder.mean(Z - step / 2) for step in steps)
        typical = np.array([np.sqrt(np.mean(change**2, axis=0)) for change in changes])
        return self._scaling.widen(typical / _PROBING_STEP)

    def _outer_decoder(self) -> Any:
        """The decoder for the latents that users see."""
        decoder = self._decoder()
        return decoder if self._stretch is None else StretchedDecoder(decoder, self._stretch)

    def _warn_if_unfinished(self, n_values: float) -> None:
        """Warn only if the last tenth of the iterations still made a large share of the gain."""
        curve, window = self.loss_curve_, max(1, len(self.loss_curve_) // 10)
        if len(curve) > window:
            recent = curve[-1 - window] - curve[-1]
            if recent < max(0.02 * n_values, 0.03 * (curve[0] - curve[-1])):
                return
        warnings.warn(
            f"{type(self).__name__} reached max_iter={len(curve)} while its loss was still "
            "falling quickly. Raise max_iter.",
            ConvergenceWarning,
            stacklevel=4,
        )

    @property
    def _scaling(self) -> Scaling:
        return Scaling(self._offset, self._scale, self._varying)

    @property
    def _n_features_out(self) -> int:
        return self.embedding_.shape[1]

    def _posterior(self, X: ArrayLike) -> Posterior:
        check_is_fitted(self)
        data = check_table(self, X, reset=False)
        return self.__lvbo_encoder__()(data)

    def __lvbo_encoder__(self) -> Callable[[Array], Posterior]:
        """Encodes rows without validation. The search keeps it; it is no public interface."""
        encode, block_rows, n_threads = self._encoder()

        def encode_block(X: Array) -> Posterior:
            scaled, observed = self._scaling.apply(X)
            Z, Z_var, score = encode(scaled, observed)
            counts = count_observed(scaled, observed)
            empty = counts == 0  # such a row keeps the prior
            Z[empty], Z_var[empty], score[empty] = 0, 1, 0
            if self._stretch is not None:
                Z *= self._stretch
                Z_var *= self._stretch**2
            return Posterior(Z, Z_var, score - counts * np.log(self._scale))

        def encode_all(X: Array) -> Posterior:
            with Workers(n_threads) as workers:
                parts = list(workers.map(lambda rows: encode_block(X[rows]), len(X), block_rows))
            return Posterior(*map(np.concatenate, zip(*parts, strict=True)))

        return encode_all

    def transform(self, X: ArrayLike, return_std: bool = False) -> Any:
        """Encode rows. A row's result does not depend on the other rows.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            NaN means missing. A row with nothing observed gets the prior.
        return_std : bool, default=False
            Whether to return standard deviations too.

        Returns
        -------
        Z : ndarray of shape (n_samples, n_components)
            Latent means.
        Z_std : ndarray of shape (n_samples, n_components)
            Latent standard deviations, if ``return_std``.
        """
        posterior = self._posterior(X)
        if not return_std:
            return posterior.Z
        Z_std = np.sqrt(posterior.Z_var)
        if gives_pandas(self):  # scikit-learn names only the first result
            Z_std = named(Z_std, self.get_feature_names_out(), X)
        return posterior.Z, Z_std

    def _latents(self, Z: ArrayLike) -> Array:
        check_is_fitted(self)
        return check_latents(Z, self._n_features_out)

    def inverse_transform(self, Z: ArrayLike, return_std: bool = False) -> Any:
        """Decode latent points. Under pandas output, named training columns give frames.

        Parameters
        ----------
        Z : array-like of shape (n_samples, n_components)
            Latent points.
        return_std : bool, default=False
            Whether to return standard deviations too.

        Returns
        -------
        X : ndarray of shape (n_samples, n_features)
            Decoded samples, in the units of the training data.
        X_std : ndarray of shape (n_samples, n_features)
            Standard deviations of a new observation, noise included, if ``return_std``.
        """
        points, decoder, scaling = self._latents(Z), self._outer_decoder(), self._scaling
        X = np.empty((len(points), len(scaling.offset)))
        X_std = np.empty_like(X) if return_std else None
        for rows in blocks(len(points), 2048):
            X[rows] = scaling.widen(decoder.mean(points[rows])) + scaling.offset
            if X_std is not None:
                X_std[rows] = scaling.widen(np.sqrt(decoder.variance(points[rows])))
        results = [X] if X_std is None else [X, X_std]
        if gives_pandas(self) and hasattr(self, "feature_names_in_"):
            results = [named(values, self.feature_names_in_, Z) for values in results]
        return tuple(results) if return_std else results[0]

    def metric_tensor(self, Z: ArrayLike) -> Array:
        """The expected metric: a latent step ``dz`` moves the sample by ``sqrt(dz @ G @ dz)``.

        Parameters
        ----------
        Z : array-like of shape (n_samples, n_components)
            Latent points.

        Returns
        -------
        ndarray of shape (n_samples, n_components, n_components)
            ``G`` at each point, in squared units of the training data.
        """
        points = self._latents(Z)
        return self._outer_decoder().metric(points) * self._scale**2

    def score_samples(self, X: ArrayLike) -> Array:
        """The approximate log-likelihood of each row, in the units of the training data.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Missing values, and columns that were constant in training, are left out.

        Returns
        -------
        ndarray of shape (n_samples,)
            A variational bound, or a Laplace approximation for models with point latents.
        """
        return self._posterior(X).score

    def score(self, X: ArrayLike, y: object = None) -> float:
        """The mean of :meth:`score_samples`, so that a grid search can compare settings.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Rows to score.
        y : None
            Ignored.

        Returns
        -------
        float
            Higher is better.
        """
        return float(self.score_samples(X).mean())

    def sample(self, n_samples: int = 1, random_state: Any = None) -> Array:
        """Decode new latent points, drawn from a density estimate of the training latents.

        Parameters
        ----------
        n_samples : int, default=1
            How many samples to draw.
        random_state : int, RandomState or None, default=None
            Seeds the draw.

        Returns
        -------
        ndarray of shape (n_samples, n_features)
            Samples, without observation noise.
        """
        check_is_fitted(self)
        check_count("n_samples", n_samples)
        rng, (n, q) = check_random_state(random_state), self.embedding_.shape
        # The prior has mass where no training row lies, and decodes poorly there.
        width = 0.5 * n ** (-1 / (q + 4)) * self.embedding_.std(axis=0)
        centres = self.embedding_[rng.randint(n, size=n_samples)]
        return self.inverse_transform(centres + width * rng.standard_normal((n_samples, q)))

    def __lvbo_decoding__(self) -> Decoding:
        """The search's way to decode without validation. It is no part of the public interface."""
        prior_std = np.ones(self._n_features_out) if self._stretch is None else self._stretch
        return Decoding(self._outer_decoder(), self._scaling, prior_std**2)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "embedding_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
