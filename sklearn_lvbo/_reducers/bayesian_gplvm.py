"""The Bayesian GPLVM."""

from typing import Any

import numpy as np

from .._core import Array
from .._core.data.missing import Data
from .._core.gplvm.active_set import cluster_centres
from .._core.gplvm.decoder import GPDecoder
from .._core.gplvm.objectives import BayesianModel, Schedule
from .._core.kernels.latent import Kernel
from .._core.numerics.memory import require_memory, sparse_fit_bytes
from .._core.numerics.optimize import Parameters
from .._core.numerics.parallel import Workers, single_threaded_blas
from .._persistence import public
from .._validation import check_count
from .docs import with_shared_docs
from .gp_base import BaseGPReducer


@public
@with_shared_docs
class BayesianGPLVM(BaseGPReducer):
    """Gaussian process latent variable model with a Gaussian posterior for each latent.

    The model of Titsias and Lawrence (2010). Its bound charges for each component that it
    uses, so it switches off those that the data does not need. Time is linear in the rows.

    Parameters
    ----------
    n_components : int, default=2
        The dimension of the latent space.
    n_inducing : int, default=50
        Inducing points, at most one for each distinct row. More give a sharper decoder; time
        grows with the square.
    max_iter : int, default=200
        The most iterations of the solver.
    $parameters

    Attributes
    ----------
    lower_bound_ : float
        A bound on the log-density of the training set in its own units. Repeated rows count
        once, and constant columns not at all.
    n_inducing_ : int
        The number of inducing points used.
    $attributes

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_lvbo import BayesianGPLVM
    >>> rng = np.random.default_rng(0)
    >>> X = np.sin(rng.uniform(-1, 1, (80, 2)) @ rng.normal(size=(2, 12)))
    >>> model = BayesianGPLVM(n_inducing=25, random_state=0).fit(X[:60])
    >>> Z, Z_std = model.transform(X[60:], return_std=True)
    >>> bool(np.abs(model.inverse_transform(Z) - X[60:]).mean() < 0.02)
    True
    """

    _point_latents = False

    def __init__(
        self,
        n_components: int = 2,
        *,
        n_inducing: int = 50,
        max_iter: int = 200,
        kernel: Any = "rbf",
        init: Any = "pca",
        solver: str = "lbfgs",
        tol: float = 1e-6,
        n_jobs: int | None = None,
        verbose: int = 0,
        random_state: Any = None,
    ) -> None:
        self.n_components = n_components
        self.n_inducing = n_inducing
        self.max_iter = max_iter
        self.kernel = kernel
        self.init = init
        self.solver = solver
        self.tol = tol
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.random_state = random_state

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_count("n_inducing", self.n_inducing)

    def _check_size(self, n_rows: int, n_features: int, gaps: int) -> None:
        m = min(self.n_inducing, n_rows)
        require_memory(
            sparse_fit_bytes(n_rows, n_features, self.n_components, m, gaps, pairs=True),
            f"BayesianGPLVM on {n_rows:,} x {n_features:,} values with {m:,} inducing points",
            "Lower n_inducing or n_components, fit on fewer rows, or use VAEReducer.",
        )

    def _train(
        self,
        data: Data,
        kernel: Kernel,
        start: Parameters,
        schedule: Schedule,
        workers: Workers,
        rng: np.random.RandomState,
    ) -> Parameters:
        Z = start["Z"]
        weight = np.sqrt(kernel.sensitivity())
        self.n_inducing_ = min(self.n_inducing, len(Z))
        with single_threaded_blas():
            start = start | {
                "log_var": np.full_like(Z, np.log(1 / max(100, data.X.shape[1]))),
                "Z_inducing": cluster_centres(Z * weight, self.n_inducing_, rng) / weight,
            }
            return BayesianModel(data, kernel, workers).train(start, schedule)

    def _finish(
        self, data: Data, kernel: Kernel, parameters: Parameters, distinct: Array, workers: Workers
    ) -> GPDecoder:
        model = BayesianModel(data, kernel, workers)
        loss = model.objective(parameters)[0]
        self.lower_bound_ = -loss - data.n_values * float(np.log(self._scale))
        return model.decoder(parameters)
