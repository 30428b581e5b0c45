"""The optimizer's methods for matching targets."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._core import Array
from .objectives.targets import Objective, blend_of, distance_to
from .options import Settings
from .space.samples import check_target
from .space.schema import Form
from .space.summary import Summary, accepts_nan
from .study.driver import check_callbacks, run
from .study.engine import Engine
from .study.result import SearchResult


class MatchingMixin(ABC):
    """Searches whose objective is a distance to given samples."""

    metric: str | Callable[[Array, Array], float]
    verbose: int
    reducer_: Any
    _summary: Summary

    @abstractmethod
    def _settings(self, columns: Any = None) -> Settings: ...

    @abstractmethod
    def _validate(self, X: Any, *, reset: bool) -> tuple[Array, tuple[int, ...]]: ...

    def _check_target(self, given: Any, form: Form) -> Array:
        if form.has_text:  # unknown text differs from every proposal alike, so it is ignored
            given = form.numbers(given, known_only=False)[0]
        return check_target(given, form.shape, self._summary, form.names)

    def _match(
        self, settings: Settings, func: Objective, target: Array, candidates: Any, callback: Any
    ) -> SearchResult:
        form = settings.form
        if candidates is not None and not form.has_text:  # flat rows suit any target's shape
            candidates = form.check(candidates, "candidates")
        settings = settings.shaped(target.shape)
        engine = Engine(settings, candidates=candidates, noisy=False, matches_a_target=True)
        return run(engine, func, callbacks=check_callbacks(callback), verbose=self.verbose)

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
        settings = self._settings()
        space = settings.space
        target = self._check_target(target_image, settings.form)
        distance = distance_to(target, self.metric, settings.form)
        result = self._match(settings, distance, target, candidates, callback)
        result.reconstruction_distance = np.nan
        if accepts_nan(self.reducer_) or not np.isnan(target).any():
            reconstruction = space.decode(space.encode(target.reshape(1, -1)))[0]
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
        settings = self._settings()
        framed = hasattr(target_images, "columns")
        given: Any = target_images
        if framed:
            given = settings.form.many(self._validate(target_images, reset=False)[0])
            given = np.asarray(given, dtype=object if settings.form.has_text else np.float64)
        targets = [self._check_target(image, settings.form) for image in given]
        if not targets:
            raise ValueError("target_images is empty. Pass a list of at least one target.")
        distances = [distance_to(target, self.metric, settings.form) for target in targets]
        return self._match(settings, blend_of(distances, weights), targets[0], None, callback)
