"""What the three GP reducers share."""

from abc import abstractmethod
from typing import Any

import numpy as np
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted
from tqdm.auto import tqdm

from .._core import Array
from .._core.data.missing import Data
from .._core.data.scaling import ColumnSummary
from .._core.gplvm.decoder import GPDecoder
from .._core.gplvm.encoder import PointEncoder, VariationalEncoder
from .._core.gplvm.objectives import Schedule, starting_parameters
from .._core.gplvm.untangle import SPARE_COMPONENTS, untangle
from .._core.kernels.gpy import GPY_KERNELS, GPyKernel
from .._core.kernels.latent import RBF, Biased, Kernel
from .._core.numerics.optimize import SOLVERS, Parameters
from .._core.numerics.parallel import Workers, count_threads, single_threaded_blas
from .._validation import check_count, check_n_jobs, check_option
from .base import BaseReducer, Encode
from .gpy_export import export_to_gpy
from .initialize import initial_latents

_DECODER_ARRAYS = (
    "support",
    "weights",
    "whitener",
    "group_precisions",
    "column_group",
    "observed",
)


def _make_kernel(option: Any, length_scale: Array, biased: bool) -> Kernel:
    kernel: Kernel
    if isinstance(option, str) and option == "rbf":
        kernel = RBF.starting_at(length_scale)
    else:
        kernel = GPyKernel.from_option(option, length_scale)
    return Biased(kernel) if biased else kernel


def _tidy(parameters: Parameters, kernel: Kernel) -> Parameters:
    """Standardise and order the components, as far as the kernel allows. No prediction changes."""
    kernel = kernel.with_theta(parameters["theta"])
    columns = {name: value for name, value in parameters.items() if value.ndim == 2}
    if "log_var" not in parameters:
        # Point latents shrink along with their length scales, which would hide an unused one.
        scale = np.maximum(np.sqrt(np.mean(parameters["Z"] ** 2, axis=0)), 1e-4)
        if (rescaled := kernel.rescaled(scale)) is not None:
            kernel, columns = rescaled, {name: value / scale for name, value in columns.items()}
    order = np.argsort(-kernel.sensitivity(), kind="stable")
    if (permuted := kernel.permuted(order)) is not None:
        kernel, columns = permuted, {k: np.take(v, order, axis=1) for k, v in columns.items()}
    return parameters | columns | {"theta": kernel.theta}


class BaseGPReducer(BaseReducer):
    """Starts, trains and stores a GP latent variable model."""

    kernel: Any
    init: Any
    solver: str
    max_iter: Any
    n_jobs: int | None
    verbose: int

    _point_latents = True  # such a model also has a bias term

    @abstractmethod
    def _train(
        self,
        data: Data,
        kernel: Kernel,
        start: Parameters,
        schedule: Schedule,
        workers: Workers,
        rng: np.random.RandomState,
    ) -> Parameters:
        """Return trained parameters, given starting latents and hyperparameters."""

    @abstractmethod
    def _finish(
        self, data: Data, kernel: Kernel, parameters: Parameters, distinct: Array, workers: Workers
    ) -> GPDecoder:
        """Set the model's own attributes from the final parameters, and return its decoder."""

    def _max_iter(self) -> int:
        return self.max_iter

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_count("max_iter", self._max_iter())
        check_option("solver", self.solver, SOLVERS)
        check_n_jobs(self.n_jobs)
        if isinstance(self.kernel, str) or not hasattr(self.kernel, "Kdiag"):
            check_option("kernel", self.kernel, ["rbf", *GPY_KERNELS], "a GPy kernel")
        if isinstance(self.init, str) or self.init is None:
            check_option("init", self.init, ["pca", "random"], "an array or a transformer")

    def _count_threads(self, kernel: Kernel) -> int:
        return count_threads(self.n_jobs) if kernel.thread_safe else 1

    def _initialize(
        self, data: Data, distinct: Array, n_rows: int, rng: np.random.RandomState
    ) -> tuple[Array, Array]:
        q, (n, d) = self.n_components, data.X.shape
        pca = isinstance(self.init, str) and self.init == "pca"
        curved = isinstance(self.kernel, str) and self.kernel != "linear"
        with single_threaded_blas():
            if not (
                self._point_latents and pca and curved and n >= 200 and d >= q + SPARE_COMPONENTS
            ):
                return initial_latents(self.init, data, distinct, (n_rows, q), rng)
        with Workers(count_threads(self.n_jobs)) as workers, single_threaded_blas():
            Z, scales = initial_latents("pca", data, distinct, (n_rows, q + SPARE_COMPONENTS), rng)
            Z = untangle(data, Z, scales, min(60, 4 * self._max_iter()), workers, rng)
        return Z, np.full(q, 0.5 * np.sqrt(q))

    def _fit(self, X: Array, distinct: Array, columns: ColumnSummary) -> Array:
        rng = check_random_state(self.random_state)
        dtype = np.float64 if X.dtype == np.float64 else np.float32
        data = Data(*self._scaling.apply_all(X, distinct, dtype))
        Z, length_scale = self._initialize(data, distinct, len(X), rng)
        kernel = _make_kernel(self.kernel, length_scale, self._point_latents)
        start = starting_parameters(Z, kernel)

        self.loss_curve_ = []
        bar = tqdm(desc=type(self).__name__, total=self._max_iter(), disable=not self.verbose)

        def report(loss: float) -> None:
            self.loss_curve_.append(loss + data.n_values * float(np.log(self._scale)))
            bar.set_postfix(loss=f"{self.loss_curve_[-1]:.6g}", refresh=False)
            bar.update()

        schedule = Schedule(self._max_iter(), self.tol, self.solver, report)
        with bar, Workers(self._count_threads(kernel)) as workers:
            parameters = _tidy(self._train(data, kernel, start, schedule, workers, rng), kernel)
            with single_threaded_blas():
                decoder = self._finish(data, kernel, parameters, distinct, workers)
            bar.total = bar.n

        self._state: dict[str, Any] = {name: getattr(decoder, name) for name in _DECODER_ARRAYS} | {
            "kernel": self.kernel if isinstance(self.kernel, str) else None,
            "theta": parameters["theta"],
            "noise": decoder.noise,
            "Z": parameters["Z"],
            "Z_var": np.exp(parameters["log_var"]) if "log_var" in parameters else None,
            "Z_inducing": parameters.get("Z_inducing"),
            "X": data.X,
            "X_observed": data.observed,
            "active": None if "Z_inducing" in parameters else parameters.get("active"),
        }
        sensitivity = np.maximum(decoder.kernel.sensitivity(), 1e-300)
        self.length_scale_ = sensitivity**-0.5
        self.relevance_ = sensitivity / sensitivity.sum()
        self.noise_variance_ = decoder.noise * self._scale**2
        self.n_iter_ = len(self.loss_curve_)
        # Rounds of an active set each change the objective, so their losses never settle.
        if self.n_iter_ >= self._max_iter() and self._state["active"] is None:
            self._warn_if_unfinished(data.n_values)
        return parameters["Z"]

    def _decoder(self) -> GPDecoder:
        state = self._state
        kernel = _make_kernel(
            state["kernel"] or self.kernel, self.length_scale_, self._point_latents
        )
        arrays = {name: state[name] for name in _DECODER_ARRAYS}
        return GPDecoder(kernel.with_theta(state["theta"]), state["noise"], **arrays)

    def _encoder(self) -> tuple[Encode, int, int]:
        decoder, Z = self._decoder(), self._state["Z"]
        with single_threaded_blas():
            encoder = (PointEncoder if self._point_latents else VariationalEncoder)(decoder, Z)
        return encoder.encode, encoder.block_rows, self._count_threads(decoder.kernel)

    def to_gpy(self) -> Any:
        """Build a GPy model with the same predictions.

        Its ``predict`` is in the units of the training data and matches
        :meth:`inverse_transform`. Its kernel, noise and ``log_likelihood()`` describe the centred
        data divided by one number; its ``normalizer`` holds that mean and scale.

        Returns
        -------
        GPy.Model
            An independent model, holding the distinct training rows (or the active set).
        """
        check_is_fitted(self)
        return export_to_gpy(self._decoder(), self._state, self._scaling)
