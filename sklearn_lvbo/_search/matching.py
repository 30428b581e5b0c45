"""The optimizer's methods for matching targets."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from numpy.typing import ArrayLike

from .._core import Array
from .._validation import check_functions
from .black_box import BlackBoxMixin
from .objectives.targets import Distance, blend_of, check_target, distance_to
from .options import Options
from .space.summary import Summary, accepts_nan
from .study.driver import run
from .study.engine import Engine
from .study.result import SearchResult


def for_matching(options: Options, shape: tuple[int, ...]) -> Options:
    """For exact distances, and samples in a target's shape."""
    domain = replace(options.domain, schema=replace(options.domain.schema, shape=shape))
    return replace(options, domain=domain, noisy=False, warns=False)


def _search_part(options: Options, metric: Any, X: Array) -> list[list[float]]:
    found = []
    for row in X:
        result = run(
            Engine(options), distance_to(row.astype(np.float64), metric, options.domain.schema)
        )
        if not result.success:
            raise ValueError("The metric gave no finite distance for a row of X.")
        found.append([*result.x, result.fun])
    return found


def search_rows(options: Options, metric: Any, X: Array, n_jobs: int | None) -> tuple[Array, Array]:
    """For each row, the latent point that its search finds and the distance that it reaches."""
    # A few large tasks, since each one carries the reducer to its worker.
    parts = np.array_split(X, min(len(X), 2 * effective_n_jobs(n_jobs)))
    found = np.vstack(Parallel(n_jobs)(delayed(_search_part)(options, metric, p) for p in parts))
    return found[:, :-1], found[:, -1]


class MatchingMixin(BlackBoxMixin):
    """Searches whose objective is a distance to given samples."""

    metric: str | Callable[[Array, Array], float]
    reducer_: Any
    _summary: Summary

    @abstractmethod
    def _validate(self, X: Any, *, reset: bool) -> tuple[Array, tuple[int, ...]]: ...

    def _match(
        self, options: Options, func: Distance, target: Array, callback: Any
    ) -> SearchResult:
        engine = Engine(for_matching(options, target.shape))
        return run(
            engine, func, callbacks=check_functions("callback", callback), verbose=self.verbose
        )

    def search(
        self, target_image: Any, *, candidates: ArrayLike | None = None, callback: Any = None
    ) -> SearchResult:
        """Find the closest match to a target, seeing it only through the distances paid for.

        Parameters
        ----------
        target_image : array-like or PIL image
            Flat or shaped, in the units of the training data. NaN values are ignored. An 8-bit
            PIL image is divided by 255 if the training data lay within [0, 1].
        candidates : array-like, optional
            A catalogue to choose from. The result's ``best_index`` is the best row.
        callback : callable or list of callables, optional
            As in :meth:`minimize`.

        Returns
        -------
        SearchResult
            ``best_sample`` has the target's shape, ``fun`` is its distance, and
            ``reconstruction_distance`` is what ``reducer_`` reaches by seeing the target.
        """
        options = self._options(None, None, candidates)
        reducer = options.domain.reducer
        target = check_target(target_image, options.domain.schema, self._summary)
        distance = distance_to(target, self.metric, options.domain.schema)
        result = self._match(options, distance, target, callback)
        result.reconstruction_distance = np.nan
        if reducer and (accepts_nan(self.reducer_) or not np.isnan(target).any()):
            reconstruction = reducer.decode(reducer.encode(target.reshape(1, -1)))[0]
            result.reconstruction_distance = float(distance(reconstruction))
        return result

    def blend(
        self,
        target_images: Sequence[Any],
        weights: ArrayLike | None = None,
        *,
        callback: Any = None,
    ) -> SearchResult:
        """Find the best hybrid of several targets.

        Parameters
        ----------
        target_images : sequence of array-like or PIL images
            Each as in :meth:`search`.
        weights : array-like of shape (n_targets,), optional
            Non-negative weights. None means equal ones.
        callback : callable or list of callables, optional
            As in :meth:`minimize`.

        Returns
        -------
        SearchResult
            ``fun`` is the weighted mean of the squared distances to the targets.
        """
        options = self._options(None, None, None)
        schema = options.domain.schema
        framed = hasattr(target_images, "columns")
        given: Any = target_images
        if framed:
            given = schema.many(self._validate(target_images, reset=False)[0])
            given = np.asarray(given, dtype=object if schema.has_text else np.float64)
        targets = [check_target(image, schema, self._summary) for image in given]
        if not targets:
            raise ValueError("target_images is empty. Pass a list of at least one target.")
        distances = [distance_to(target, self.metric, schema) for target in targets]
        return self._match(options, blend_of(distances, weights), targets[0], callback)
