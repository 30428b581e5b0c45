"""Training one model: rounds of gradient steps, with a restart of stuck rows between them."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from ..numerics.optimize import Parameters, minimize_scaled
from .decoder import GPDecoder
from .objectives import LatentModel, S

# Rounds stay short while a restart gains more than the steps after it. Otherwise they lengthen,
# since a solver must learn the curvature anew in each.
_SHORT_ROUND = 6
_LONG_ROUND = 15
_LONG_SHARE = 1 / 3  # of the iterations so far
_LAST_ROUND = 1.5  # a round stretches this much rather than leave a stub


@dataclass(frozen=True)
class Schedule:
    """How long to train, with what, and whom to tell each iteration's loss for each value."""

    max_iter: int
    tol: float
    solver: str
    report: Callable[[float], None] = lambda loss: None


def take_steps(
    model: LatentModel[S], state: S, decoder: GPDecoder, schedule: Schedule
) -> tuple[S, list[float]]:
    """One round, scaled by the decoder's curvature. Also returns its losses for each value."""
    n_values = model.data.n_values
    losses: list[float] = []

    def objective(parameters: Parameters) -> tuple[float, Parameters]:
        return model.objective(replace(state, **parameters))

    def report(loss: float) -> None:
        losses.append(loss / n_values)
        schedule.report(losses[-1])

    found = minimize_scaled(
        objective,
        state.parameters,
        model.steps(state, decoder),
        max_iter=schedule.max_iter,
        tol=schedule.tol * n_values,
        solver=schedule.solver,
        report=report,
    )
    return replace(state, **found), losses


def descend(model: LatentModel[S], state: S, schedule: Schedule) -> S:
    """Train until the iterations are spent, or a whole round gains less than ``tol`` for each."""
    losses: list[float] = []
    length = _SHORT_ROUND
    while left := schedule.max_iter - len(losses):
        decoder = model.decoder(state)
        if losses:
            state = model.restart(state, decoder)
        count = left if left < _LAST_ROUND * length else length
        state, new = take_steps(model, state, decoder, replace(schedule, max_iter=count))
        if not (new or losses):
            schedule.report(model.objective(state)[0] / model.data.n_values)
        if not new or (losses and abs(losses[-1] - new[-1]) < schedule.tol * len(new)):
            break
        restart_paid = not losses or losses[-1] - new[0] > new[0] - new[-1]
        losses += new
        length = _SHORT_ROUND if restart_paid else max(_LONG_ROUND, int(_LONG_SHARE * len(losses)))
        if len(losses) > schedule.max_iter:  # SCG counts in its own way
            break
    return state
