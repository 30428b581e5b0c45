"""Fitting through an active set of rows (Haddad et al. 2020, section 3)."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from .. import Array
from ..data.missing import Data, take
from ..kernels.latent import Kernel
from ..numerics.linalg import spread_indices
from ..numerics.parallel import Workers
from .descent import Schedule, take_steps
from .encoder import PointEncoder
from .objectives import ExactModel
from .state import State

_STEPS = 6  # few, so that the active rows do not overfit and drift away from the others
_STEPS_IF_ALL_ACTIVE = 20
_ANCHORS = 1000
_PLACING_ITERATIONS = 4
_BLOCK_ROWS = 512


def train_active_set(
    data: Data,
    kernel: Kernel,
    state: State,
    select: Callable[[State], Array],
    schedule: Schedule,
    workers: Workers,
) -> tuple[State, Array]:
    """Each round: choose rows, fit an exact model to them, and place every other row.

    Returns the state and the rows chosen last.
    """
    previous = np.inf
    for _ in range(schedule.max_iter):
        active = np.sort(select(state))
        inactive = np.setdiff1d(np.arange(len(data)), active)
        model = ExactModel(data.subset(active), kernel)
        own = state.with_rows(state.Z[active])
        steps = Schedule(_STEPS if len(inactive) else _STEPS_IF_ALL_ACTIVE, 0, schedule.solver)
        own, _ = take_steps(model, own, model.decoder(own), steps)

        Z = state.Z.copy()
        Z[active] = own.Z
        encoder = PointEncoder(model.decoder(own), Z[spread_indices(len(Z), _ANCHORS)])
        score = _place(Z, inactive, data, encoder, workers)
        state = replace(own, Z=Z)
        loss = (model.objective(own)[0] - score) / data.n_values
        schedule.report(loss)
        if abs(previous - loss) < schedule.tol:
            break
        previous = loss
    return state, active


def _place(Z: Array, rows: Array, data: Data, encoder: PointEncoder, workers: Workers) -> float:
    """Encode rows afresh into Z: from where it lay, a row is stranded once the active ones move."""

    def place(block: slice) -> float:
        own = rows[block]
        found = encoder.encode(
            encoder.rows(data.block(own), take(data.observed, own)), _PLACING_ITERATIONS
        )
        Z[own] = found.Z
        return float(found.score.sum())

    return sum(workers.map(place, len(rows), _BLOCK_ROWS))
