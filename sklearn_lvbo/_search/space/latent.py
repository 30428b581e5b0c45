"""A fitted reducer as the search sees it. Only this module asks what a reducer offers."""

import warnings
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from ..._core import Array
from ..._core.linalg import spread_indices
from ..._core.parallel import blocks
from ..._reducers.base import BaseReducer
from ..._reducers.gp_base import BaseGPReducer

_REFERENCE_ROWS = 768


def _steps(reducer: Any, name: str = "reducer") -> list[tuple[str, Any]]:
    """The transformers that a reducer chains, with their names."""
    if isinstance(reducer, FrozenEstimator):
        return _steps(reducer.estimator, name)
    if isinstance(reducer, Pipeline):
        used = [(name, step) for name, step in reducer.steps if step not in (None, "passthrough")]
        return [leaf for name, step in used for leaf in _steps(step, f"pipeline step {name!r}")]
    return [(name, reducer)]


def check_reducer(reducer: Any) -> None:
    """Refuse a reducer that cannot both encode and decode."""
    for name, step in _steps(reducer):
        needed = [
            method for method in ("transform", "inverse_transform") if not hasattr(step, method)
        ]
        if not getattr(step, "fit_inverse_transform", True):
            needed = ["inverse_transform unless fit_inverse_transform=True"]
        if needed:
            raise TypeError(
                f"The {name} ({type(step).__name__}) has no {needed[0]}, and a search must "
                "encode and decode. Replace it, or apply it to the data beforehand."
            )


def accepts_nan(reducer: Any) -> bool:
    """Whether missing values survive every step, or an imputer removes them first."""
    for _, step in _steps(reducer):
        if not (hasattr(step, "__sklearn_tags__") and get_tags(step).input_tags.allow_nan):
            return False
        if isinstance(step, BaseReducer) or hasattr(step, "missing_values"):
            break
    return True


def _call(method: Callable[..., Any], array: Array) -> Array:
    with warnings.catch_warnings():
        # The optimizer has checked the names; from here on there are only arrays.
        warnings.filterwarnings("ignore", "X does not have valid feature names")
        result = method(array.copy())  # a step may work in place
    return np.ascontiguousarray(result, dtype=np.float64)


def fit_reducer(reducer: Any, X: Any, y: Any, data: Array) -> tuple[Any, dict[str, Any]]:
    """Fit a clone on ``X``, and summarise its latent space in plain arrays.

    ``data`` holds the same rows as an array.
    """
    reducer = clone(reducer, safe=False)
    in_place = any(getattr(step, "copy", True) is False for _, step in _steps(reducer))
    reducer.fit(X.copy() if in_place else X, y)
    Z = np.vstack([_call(reducer.transform, data[rows]) for rows in blocks(len(data), 2048)])
    rows = spread_indices(len(data), 2000)
    decoded = _call(reducer.inverse_transform, Z[rows])
    if decoded.shape != data[rows].shape or not np.isfinite(decoded).all():
        raise ValueError(
            f"The reducer must decode to finite rows of {data.shape[1]} values, but gave shape "
            f"{decoded.shape} with {np.count_nonzero(~np.isfinite(decoded))} that are not finite."
        )
    low, high = (f.reduce(data, axis=0).astype(np.float64) for f in (np.fmin, np.fmax))
    floor = 1e-6 * float(decoded.var(axis=0).mean())
    summary = {
        "embedding": Z,
        "low": low,
        "high": high,
        "noise": max(float(np.nanmean((decoded - data[rows]) ** 2)), floor),
        "usual_peak": float(np.quantile(np.fmax.reduce(data[rows], axis=1, initial=0), 0.05)),
    }
    return reducer, summary


class LatentSpace:
    """Encodes, decodes and measures, in the user's units, for any reducer."""

    def __init__(self, reducer: Any, summary: dict[str, Any], clip: bool) -> None:
        self.reducer, self.embedding, self._summary = reducer, summary["embedding"], summary
        self._clip = clip
        self.reference = self.embedding[spread_indices(len(self.embedding), _REFERENCE_ROWS)]
        self.centre, spread = self.embedding.mean(axis=0), self.embedding.std(axis=0)
        self.spread = np.where(spread > 1e-10 * spread.max(), spread, 0)
        steps = [step for _, step in _steps(reducer)]
        # A subclass that decodes in its own way must be asked like any other transformer.
        decodes = getattr(type(steps[-1]), "inverse_transform", None) if steps else None
        self._own: BaseReducer | None = (
            steps[-1] if decodes is BaseReducer.inverse_transform else None
        )
        self._direct = self._own is not None and len(steps) == 1

    @cached_property
    def _decoder(self) -> Any:
        assert self._own is not None
        return self._own._decoder()

    def encode(self, X: Array) -> Array:
        """Latent means."""
        return _call(self.reducer.transform, X)

    def encoded_variance(self, X: Array) -> Array | None:
        """Latent variances by the reducer's own inference, if it has any."""
        if self._own is None:
            return None
        for _, step in _steps(self.reducer)[:-1]:
            X = _call(step.transform, X)
        own = self._own
        return _call(lambda X: own.transform(X, return_std=True)[1], X) ** 2

    def _unclipped(self, Z: Array) -> Array:
        if self._own is not None and self._direct:
            scaling = self._own._scaling  # skips validation, which costs more than one decoding
            return scaling.widen(self._decoder.mean(Z)) + scaling.offset
        return _call(self.reducer.inverse_transform, Z)

    def decode(self, Z: Array) -> Array:
        """The samples that an objective would be given."""
        X = self._unclipped(Z)
        return np.clip(X, self._summary["low"], self._summary["high"], out=X) if self._clip else X

    def decodes_to(self, z: Array, sample: Array) -> bool:
        """Whether this space could have made the sample, up to another machine's rounding."""
        width = np.nanmax(self._summary["high"] - self._summary["low"])
        return bool(np.allclose(self.decode(z[None])[0], sample, rtol=1e-12, atol=1e-6 * width))

    def features(self, Z: Array) -> Array:
        """Vectors as far apart as the decoded samples up to one factor, short if possible."""
        if self._direct and isinstance(self._own, BaseGPReducer) and not self._clip:
            return self._decoder.features(Z)
        return self.decode(Z)

    def _differenced_metric(self, Z: Array) -> Array:
        (n, q), h = Z.shape, 1e-3 * np.where(self.spread > 0, self.spread, self.spread.max() or 1)
        G = np.empty((n, q, q))
        for rows in blocks(n, 2**20 // (2 * q * len(self._summary["low"]))):
            points = Z[rows, None, :] + np.vstack([np.diag(h), -np.diag(h)])
            decoded = self._unclipped(points.reshape(-1, q)).reshape(len(points), 2, q, -1)
            jacobian = (decoded[:, 0] - decoded[:, 1]) / (2 * h[:, None])
            G[rows] = jacobian @ jacobian.transpose(0, 2, 1)
        return G

    def metric(self, Z: Array) -> Array:
        """The metric in the user's units: the reducer's own, or else by finite differences."""
        if self._own is not None and self._direct:
            return self._own.metric_tensor(Z)
        return self._differenced_metric(Z)

    def information(self, Z: Array) -> Array:
        """The metric over the noise variance: what one sample tells of its latent point."""
        if self._own is not None:
            return self._decoder.metric(Z) / self._decoder.noise
        return self._differenced_metric(Z) / (self._summary["noise"] or 1)

    def variance(self, Z: Array) -> Array:
        """The posterior variance that a sample decoded from each point would be encoded with."""
        prior = self.spread**2 if self._own is None else np.ones_like(self.spread)
        return prior / (1 + prior * np.einsum("nii->ni", self.information(Z)))

    @cached_property
    def units(self) -> Array:
        """Steps along each axis that change a sample about equally.

        In these units the training latents have a total variance of one, so a length scale of
        one grows with the root of the dimension.
        """
        sensitivity = np.einsum("nii->i", self.information(self.reference[::12]))
        sensitivity = np.maximum(sensitivity, 1e-12 * sensitivity.max() or 1)
        return np.sqrt((sensitivity @ self.spread**2 or 1) / sensitivity)

    def default_bounds(self) -> Array:
        """The box of the training latents with a margin. An axis with no spread is one point."""
        low, high = self.embedding.min(axis=0), self.embedding.max(axis=0)
        box = np.column_stack([low, high]) + 0.1 * np.outer(high - low, [-1, 1])
        return np.where(self.spread[:, None] > 0, box, self.centre[:, None])
