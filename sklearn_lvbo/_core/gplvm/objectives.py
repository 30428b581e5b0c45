"""The objectives of the GP latent variable models, and the loop that trains them."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from .. import Array
from ..data.missing import Data, take
from ..gp.collapsed import SparseGP, kl_from_prior
from ..gp.exact import marginal_likelihood
from ..kernels.latent import Kernel
from ..numerics.linalg import (
    LOG_2PI,
    add_diagonal,
    inverse_factor,
    semidefinite_root,
    spread_indices,
)
from ..numerics.optimize import Parameters, minimize_scaled
from ..numerics.parallel import SERIAL, Workers
from ..numerics.rowwise import minimize_rows
from .decoder import GPDecoder
from .encoder import Encoder, PointEncoder, VariationalEncoder, mismatch

NOISE_FLOOR = 1e-6  # of the data's variance
HYPERPRIOR_STD = 2.0
SAMPLE_ROWS = 8000

_BY_ROW = ("Z", "log_var")


def noise_of(parameters: Parameters) -> float:
    """The noise variance: ``log_noise`` sets its excess over the floor."""
    return NOISE_FLOOR + float(np.exp(parameters["log_noise"]))


def starting_parameters(Z: Array, kernel: Kernel) -> Parameters:
    """Latents, the kernel as it is, and noise at a tenth of the data's variance."""
    return {"Z": Z, "theta": kernel.theta, "log_noise": np.array(np.log(0.1))}


def _noise_chain(parameters: Parameters) -> float:
    return 1 - NOISE_FLOOR / noise_of(parameters)


@dataclass(frozen=True)
class Schedule:
    """How long to train, with what, and whom to tell each iteration's loss."""

    max_iter: int
    tol: float
    solver: str
    report: Callable[[float], None]
    restart_often: bool = False


class LatentModel(ABC):
    """A loss over named parameters, and the decoder that they imply."""

    encoder_type: type[Encoder] = PointEncoder

    def __init__(self, data: Data, kernel: Kernel, workers: Workers = SERIAL) -> None:
        self.data, self.kernel, self.workers = data, kernel, workers

    @abstractmethod
    def objective(self, parameters: Parameters) -> tuple[float, Parameters]:
        """The loss and its gradients."""

    @abstractmethod
    def decoder(self, parameters: Parameters) -> GPDecoder:
        """The predictor at these parameters."""

    @abstractmethod
    def restart(self, parameters: Parameters, decoder: GPDecoder) -> Parameters:
        """Move rows that are explained better elsewhere, where no gradient would take them."""

    def _with_priors(
        self, parameters: Parameters, value: float, gradients: Parameters
    ) -> tuple[float, Parameters]:
        """The negative log posterior of a model with point latents."""
        Z, shift = parameters["Z"], (parameters["theta"] - self.kernel.theta) / HYPERPRIOR_STD
        gradients["Z"] = gradients["Z"] - Z
        gradients["theta"] = gradients["theta"] - shift / HYPERPRIOR_STD
        gradients["log_noise"] = gradients["log_noise"] * _noise_chain(parameters)
        prior = -0.5 * (np.vdot(Z, Z) + Z.size * LOG_2PI + shift @ shift)
        return -float(value + prior), {name: -gradient for name, gradient in gradients.items()}

    def steps(self, parameters: Parameters, decoder: GPDecoder) -> dict[str, Array | float]:
        """About one over the root of the loss's curvature in each parameter."""
        (n, d), m = self.data.X.shape, len(decoder.support)
        G = decoder.metric(parameters["Z"][spread_indices(n, 256)], expected=False)
        step = (1 + np.einsum("nii->i", G) / (len(G) * decoder.noise)) ** -0.5
        steps: dict[str, Array | float] = {
            "Z": step,
            "theta": (d * min(m, 100)) ** -0.5,
            "log_noise": (self.data.n_values / 2) ** -0.5,
        }
        if "log_var" in parameters:
            steps["log_var"] = 1.0
        if "Z_inducing" in parameters:
            steps["Z_inducing"] = 3 * step * (m / n) ** 0.5
        return steps

    def train(self, parameters: Parameters, schedule: Schedule) -> Parameters:
        """Rounds of gradient steps, each rescaled, with a restart of stuck rows between."""
        losses: list[float] = []

        def report(loss: float) -> None:
            losses.append(loss)
            schedule.report(loss)

        tol = schedule.tol * self.data.n_values
        # Wide data pins latents so tightly that its first restart gains more than any steps.
        wide = self.data.X.shape[1] >= 100
        length = 6 if wide else 15
        while (done := len(losses)) < schedule.max_iter:
            decoder = self.decoder(parameters)
            if done:
                parameters = self.restart(parameters, decoder)
            left = schedule.max_iter - done
            parameters = minimize_scaled(
                self.objective,
                parameters,
                self.steps(parameters, decoder),
                max_iter=left if left < 1.5 * length else length,
                tol=tol,
                solver=schedule.solver,
                report=report,
            )
            ran = len(losses) - done
            if not ran or (done and abs(losses[done - 1] - losses[-1]) < tol * ran):
                break
            if not (wide and schedule.restart_often):
                length = max(15, len(losses) // 3)
        if not losses:
            report(self.objective(parameters)[0])
        return parameters


class InducingModel(LatentModel):
    """Point latents, with the variational bound in place of the likelihood."""

    def train(self, parameters: Parameters, schedule: Schedule) -> Parameters:
        """With many rows, most iterations go on a sample: they move the layout just as far."""
        n, early = len(self.data.X), 3 * schedule.max_iter // 4
        if n <= 1.5 * SAMPLE_ROWS or not early:
            return super().train(parameters, schedule)
        # Many rows pin the decoder, so it is rows changing places that moves the layout.
        schedule = replace(schedule, restart_often=True)
        rows = np.sort(np.random.default_rng(0).choice(n, SAMPLE_ROWS, replace=False))
        model = type(self)(self.data.subset(rows), self.kernel, self.workers)
        losses: list[float] = []

        def report(loss: float) -> None:
            losses.append(loss)
            schedule.report(loss * n / SAMPLE_ROWS)

        start = parameters | {k: parameters[k][rows] for k in _BY_ROW if k in parameters}
        found = model.train(start, replace(schedule, max_iter=early, report=report))
        parameters = parameters | {k: v for k, v in found.items() if k not in _BY_ROW}
        parameters = self._reencode(parameters, model.decoder(found), found["Z"], max_iter=20)
        return super().train(
            parameters, replace(schedule, max_iter=schedule.max_iter - len(losses))
        )

    def _gp(self, parameters: Parameters) -> SparseGP:
        return SparseGP(
            self.data,
            self.kernel.with_theta(parameters["theta"]),
            noise_of(parameters),
            parameters["Z"],
            np.exp(parameters["log_var"]) if "log_var" in parameters else None,
            parameters["Z_inducing"],
            self.workers,
        )

    def objective(self, parameters: Parameters) -> tuple[float, Parameters]:
        gp = self._gp(parameters)
        return self._with_priors(parameters, gp.bound.value, gp.gradients())

    def decoder(self, parameters: Parameters) -> GPDecoder:
        bound, columns = self._gp(parameters).bound, self.data.columns
        group = np.empty(self.data.X.shape[1], dtype=np.intp)
        for g, members in enumerate(columns):
            group[members] = g
        shares = np.bincount(group) / len(group)
        return GPDecoder(
            self.kernel.with_theta(parameters["theta"]),
            noise_of(parameters),
            parameters["Z_inducing"],
            bound.weights,
            semidefinite_root(np.tensordot(shares, bound.precisions, axes=1)),
            *((bound.precisions, group) if len(columns) > 1 else (None, None)),
        )

    def restart(self, parameters: Parameters, decoder: GPDecoder) -> Parameters:
        return self._reencode(parameters, decoder, parameters["Z"], max_iter=3)

    def _reencode(
        self, parameters: Parameters, decoder: GPDecoder, anchors: Array, max_iter: int
    ) -> Parameters:
        """Encode each row afresh, and keep whichever of the old and the new is better."""
        names = [name for name in _BY_ROW if name in parameters]
        current = np.hstack([parameters[name] for name in names])
        encoder = self.encoder_type(decoder, anchors)

        def improve(rows: slice) -> Array:
            X, observed = self.data.block(rows), take(self.data.observed, rows)
            found = encoder.encode(X, observed, max_iter)
            moved = np.hstack([found.Z, np.log(found.Z_var)][: len(names)])
            loss, every = encoder.loss(X, observed), np.arange(len(X))
            better = loss(moved, every)[0] < loss(current[rows], every)[0]
            return np.where(better[:, None], moved, current[rows])

        moved = np.vstack(list(self.workers.map(improve, len(current), encoder.block_rows)))
        return parameters | dict(zip(names, np.hsplit(moved, len(names)), strict=True))


class BayesianModel(InducingModel):
    """Gaussian latents. The loss is minus the bound (Siddique 2018, eq. 24)."""

    encoder_type = VariationalEncoder

    def objective(self, parameters: Parameters) -> tuple[float, Parameters]:
        gp, Z, Z_var = self._gp(parameters), parameters["Z"], np.exp(parameters["log_var"])
        gradients = gp.gradients()
        return float(kl_from_prior(Z, Z_var).sum()) - gp.bound.value, {
            "Z": Z - gradients["Z"],
            "log_var": 0.5 * (Z_var - 1) - Z_var * gradients["Z_var"],
            "Z_inducing": -gradients["Z_inducing"],
            "theta": -gradients["theta"],
            "log_noise": -gradients["log_noise"] * _noise_chain(parameters),
        }


class ExactModel(LatentModel):
    """Point latents under the exact likelihood (Siddique 2018, section 2.2.1)."""

    def objective(self, parameters: Parameters) -> tuple[float, Parameters]:
        kernel, Z = self.kernel.with_theta(parameters["theta"]), parameters["Z"]
        K = kernel(Z)
        fit = marginal_likelihood(K, noise_of(parameters), self._X, self.data.observed)
        d_theta, d_Z, _ = kernel.backward(fit.d_K, K, Z)
        gradients = {"Z": d_Z, "theta": d_theta, "log_noise": np.array(fit.d_log_noise)}
        return self._with_priors(parameters, fit.value, gradients)

    @property
    def _X(self) -> Array:
        return self.data.block(slice(None))

    def decoder(self, parameters: Parameters) -> GPDecoder:
        kernel, Z = self.kernel.with_theta(parameters["theta"]), parameters["Z"]
        noise, observed = noise_of(parameters), self.data.observed
        K = kernel(Z)
        fit = marginal_likelihood(K, noise, self._X, observed)
        if observed is None:
            whitener = inverse_factor(add_diagonal(K, noise)).T
        else:
            whitener = semidefinite_root(fit.precision)
        return GPDecoder(kernel, noise, Z, fit.weights, whitener, observed=observed)

    def restart(self, parameters: Parameters, decoder: GPDecoder) -> Parameters:
        # A row always explains itself, so each is judged by the GP of all the others.
        Z, X, observed = parameters["Z"], self._X, self.data.observed
        encoder, every = PointEncoder(decoder, Z), np.arange(len(Z))
        error = mismatch(X, observed, decoder.mean(Z))
        error[every, every] = np.inf
        loss = encoder.loss(X, observed, leave_out=every)
        current = loss(Z, every)[0]
        best, moved = current.copy(), Z.copy()
        for start in np.argpartition(error, 1, axis=1).T[:2]:
            H = np.linalg.inv(encoder.curvature(Z[start], observed))
            found, value = minimize_rows(loss, Z[start], H, max_iter=5)
            better = value < best - 0.5
            best[better], moved[better] = value[better], found[better]
        # Moves that help one by one can clash. Then keep the half that gains most.
        movers = np.argsort(best - current)[: np.count_nonzero(best < current)]
        before = self.objective(parameters)[0]
        while len(movers):
            trial = parameters | {"Z": Z.copy()}
            trial["Z"][movers] = moved[movers]
            if self.objective(trial)[0] < before:
                return trial
            movers = movers[: len(movers) // 2]
        return parameters
