"""An optimizer's options, checked and looked up."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from .._core import Array
from .._core.kernels.profiles import PROFILES
from .._validation import check_amount, check_count, check_flag, check_n_jobs, check_option
from .acquisition.criteria import ACQUISITIONS
from .features.latent import DISTANCES
from .models.fitter import SURROGATES, ModelOptions
from .models.regressors import RegressorSurrogate, predicts_std
from .objectives.targets import METRICS
from .samplers.design import INITS
from .space.constraints import Constraints
from .space.domain import Domain
from .space.examples import Examples
from .space.latent import Box
from .space.near_examples import SampleSpace
from .space.reducer import LatentSpace
from .space.schema import Form
from .space.summary import Summary
from .space.table import Table

_NEEDED_TO_REFINE = {"surrogate": "gp", "distance": "decoded", "reencode": False}


def check_options(options: Any) -> None:
    """Refuse bad options of a LatentBayesOptimizer, as far as possible without a reducer."""
    if not predicts_std(options.surrogate):
        other = "a regressor whose predict takes return_std=True"
        check_option("surrogate", options.surrogate, SURROGATES, other)
    if not callable(options.metric):
        check_option("metric", options.metric, METRICS, "a callable")
    check_option("distance", options.distance, DISTANCES)
    check_option("kernel", options.kernel, PROFILES)
    check_option("acquisition", options.acquisition, ACQUISITIONS)
    check_option("init", options.init, INITS)
    check_count("n_initial_points", options.n_initial_points)
    check_count("n_iter", options.n_iter, least=0)
    check_flag("reencode", options.reencode)
    check_flag("clip", options.clip)
    check_flag("as_frame", options.as_frame)
    check_n_jobs(options.n_jobs)
    if options.bounds is not None:
        _check_bounds(options.bounds)
    _check_refinement(options)


def _check_refinement(options: Any) -> None:
    check_flag("refine", options.refine)
    if options.reach is not None:
        check_amount("reach", options.reach)
        if not options.refine:
            raise ValueError("reach limits refinement. Pass refine=True too, or reach=None.")
    for name, needed in _NEEDED_TO_REFINE.items():
        if options.refine and getattr(options, name) != needed:
            raise ValueError(
                f"refine=True models and proposes the samples themselves, so it needs "
                f"{name}={needed!r}; got {getattr(options, name)!r}."
            )


def _check_bounds(given: Any) -> Array:
    try:
        bounds = np.array(given, dtype=np.float64)
    except (TypeError, ValueError):
        bounds = np.empty(0)
    paired = bounds.ndim == 2 and bounds.shape[1] == 2 and np.isfinite(bounds).all()
    if not paired or (bounds[:, 0] > bounds[:, 1]).any() or (bounds[:, 0] == bounds[:, 1]).all():
        raise ValueError(
            "bounds must hold a finite pair (low, high) for each component, with low <= high "
            f"and at least one axis free; got {given!r}."
        )
    return bounds


def resolve_bounds(given: Any, space: LatentSpace) -> Array:
    """The search box, shape (n_components, 2)."""
    if given is None:
        if not space.spread.any():
            raise ValueError("The reducer maps all training rows to one point: nothing to search.")
        return space.default_bounds()
    bounds = _check_bounds(given)
    if len(bounds) != len(space.centre):
        raise ValueError(
            f"bounds has {len(bounds)} pairs, but the latent space has {len(space.centre)} "
            "components."
        )
    return bounds


def check_can_be_framed(shape: tuple[int, ...]) -> None:
    """Refuse ``as_frame`` for samples that are not rows."""
    if len(shape) > 1:
        raise ValueError(f"as_frame=True needs a table, but the samples have shape {shape}.")


def form_of(options: Any, summary: Summary) -> Form:
    """How a fitted LatentBayesOptimizer's samples look."""
    if options.as_frame:
        check_can_be_framed(options.sample_shape_)
    table = None
    if (columns := summary["route"]["columns"]) is not None:
        table = Table(columns)
    elif hasattr(options, "feature_names_in_"):  # state version 1 kept no kinds
        table = Table.of_numbers(options.feature_names_in_)
    return Form(options.sample_shape_, table, options.as_frame)


def _sample_space(options: Any, space: LatentSpace) -> SampleSpace | None:
    stored = space.summary["examples"]
    if stored is not None:
        return SampleSpace(space, Examples(stored), options.reach)
    if options.refine:
        raise ValueError(
            "This optimizer was saved by a release that kept no training examples, and refine=True "
            "needs them. Fit it again; reducer=FrozenEstimator(optimizer.reducer_) keeps its space."
        )
    return None


@dataclass(frozen=True)
class Settings:
    """All that a study needs of its optimizer, fixed when the study is made."""

    space: LatentSpace
    box: Box
    form: Form
    samples: SampleSpace | None  # None for a pickle of state version 1
    refine: bool
    model: ModelOptions
    init: str
    n_initial_points: int
    budget: int
    seed: int

    @classmethod
    def from_options(cls, options: Any, space: LatentSpace, seed: int) -> "Settings":
        """Look up a fitted LatentBayesOptimizer's options."""
        check_options(options)
        surrogate = options.surrogate
        named = isinstance(surrogate, str)
        model = ModelOptions(
            surrogate=SURROGATES[surrogate] if named else partial(RegressorSurrogate, surrogate),
            distance=DISTANCES[options.distance],
            profile=PROFILES[options.kernel],
            criterion=ACQUISITIONS[options.acquisition],
            reencode=options.reencode,
        )
        return cls(
            space=space,
            box=Box(space, resolve_bounds(options.bounds, space), options.bounds is not None),
            form=form_of(options, space.summary),
            samples=_sample_space(options, space),
            refine=options.refine,
            model=model,
            init=options.init,
            n_initial_points=options.n_initial_points,
            budget=options.n_initial_points + options.n_iter,
            seed=seed,
        )

    def domain(self, constraints: Any, candidates: Any) -> Domain:
        """What a study may propose, under the user's constraints and catalogue."""
        if self.refine and candidates is not None:
            raise ValueError(
                "refine=True makes new samples, and candidates allows only its rows. Drop one."
            )
        return Domain(
            self.space,
            self.box,
            Constraints(constraints, self.form),
            None if candidates is None else self.form.check(candidates, "candidates"),
            self.model.reencode,
            self.samples if self.refine else None,
        )

    def shaped(self, shape: tuple[int, ...]) -> "Settings":
        """The same, for samples in a target's shape."""
        return replace(self, form=replace(self.form, shape=shape))
