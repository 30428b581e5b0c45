"""One evaluation of a study."""

from copy import deepcopy
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import numpy as np

from ..._core import Array
from ..._persistence import public
from ..objectives.named import Goals
from ..space.schema import Form
from .record import FAILED, Record


@public
@dataclass(frozen=True, eq=False)
class Trial:
    """One sample of a study and its value. ``pandas.DataFrame`` reads a list of them.

    Attributes
    ----------
    id : int
        Its number in the study, from 0.
    state : {"pending", "complete", "failed"}
        A trial told NaN or infinity has failed, and so has one without any modelled output.
    value : float
        As it was told; NaN while pending. With ``objectives`` it is the first one as a cost: minus
        an output that is maximised, or the distance from a target.
    origin : str
        "proposed" for a decoded latent point; "refined" for a step of refinement; "example" for a
        training example that refinement shows or falls back on; "catalogue" for a row of
        ``candidates``; "given" for a row of ``x0`` that was evaluated; "added" for an outside
        observation, which cost the study nothing; "altered" for what was really made of a
        proposal; "reencoded" for a stored proposal of another reducer.
    latent : ndarray of shape (n_components,)
        Its place in the latent space.
    sample : ndarray or Series
        What to evaluate, in the units and shape of the training samples. See ``as_frame``.
    index : int or None
        Its row in ``candidates``.
    error : str or None
        The exception that made it fail, if one was recorded.
    outputs : dict
        All that was told, by name. A plain number is named "value".
    """

    id: int
    state: str
    value: float
    origin: str
    latent: Array = field(repr=False)
    sample: Any = field(repr=False)
    index: int | None = None
    error: str | None = None
    outputs: dict[str, Any] = field(default_factory=dict, repr=False)


def trial_of(record: Record, form: Form, goals: Goals) -> Trial:
    """A record as users see it, with arrays of its own."""
    point = record.point
    state = record.state
    value = record.value
    if not goals.is_plain and record.outcome is not None:
        values = record.values_for(goals)
        state = FAILED if np.isnan(values).all() else state
        value = float(goals.outputs[0].cost(values[0]))
    return Trial(
        id=record.id,
        state=state,
        value=value,
        origin=point.origin,
        latent=point.latent.copy(),
        sample=form.one(point.as_told),
        index=point.row,
        error=record.error,
        outputs=deepcopy(record.told),
    )


def id_of(trial_or_id: Any, demand: str) -> int:
    """The id that a user means. ``demand`` opens the error for anything else."""
    number = trial_or_id.id if isinstance(trial_or_id, Trial) else trial_or_id
    if isinstance(number, bool) or not isinstance(number, Integral):
        raise TypeError(f"{demand}; got {trial_or_id!r}.")
    return int(number)


def are_the_same(given: Any, own: Trial) -> bool:
    """The latent differs under another reducer, and the sample if the user changed it."""
    same_latent = np.array_equal(given.latent, own.latent)
    return same_latent or np.array_equal(np.ravel(given.sample), np.ravel(own.sample))
