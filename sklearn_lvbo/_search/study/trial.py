"""One evaluation of a study."""

from dataclasses import dataclass, field

from ..._core import Array
from ..._persistence import public
from .record import Record


@public
@dataclass(frozen=True, eq=False)
class Trial:
    """One sample of a study and its value. ``pandas.DataFrame`` reads a list of them.

    Attributes
    ----------
    id : int
        Its number in the study, from 0.
    state : {"pending", "complete", "failed"}
        A trial told NaN or infinity has failed.
    value : float
        As it was told; NaN while pending.
    origin : {"proposed", "refined", "example", "catalogue", "given", "added", "reencoded"}
        A decoded latent point; a step of refinement; a training example, where no decoded sample
        is allowed; a row of ``candidates``; a row of ``x0`` that was evaluated; an
        outside observation, which cost the study nothing; or a stored proposal of another reducer.
    latent : ndarray of shape (n_components,)
        Its place in the latent space.
    sample : ndarray
        What to evaluate, in the units and shape of the training samples.
    index : int or None
        Its row in ``candidates``.
    error : str or None
        The exception that made it fail, if one was recorded.
    """

    id: int
    state: str
    value: float
    origin: str
    latent: Array = field(repr=False)
    sample: Array = field(repr=False)
    index: int | None = None
    error: str | None = None


def trial_of(record: Record, sample_shape: tuple[int, ...]) -> Trial:
    """A record as users see it, with arrays of its own."""
    point = record.point
    return Trial(
        id=record.id,
        state=record.state,
        value=record.value,
        origin=point.origin,
        latent=point.latent.copy(),
        sample=point.sample.reshape(sample_shape).copy(),
        index=point.row,
        error=record.error,
    )
