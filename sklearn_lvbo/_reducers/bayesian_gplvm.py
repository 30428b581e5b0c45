"""The Bayesian GPLVM."""

from typing import Any

import numpy as np

from .._core import Array
from .._core.gplvm.decoder import GPDecoder
from .._core.gplvm.objectives import BayesianModel
from .._core.gplvm.selectors import cluster_centres
from .._core.gplvm.stages import Stages
from .._core.gplvm.state import BayesianState, State
from .._core.numerics.memory import require_memory, sparse_fit_bytes
from .._core.numerics.parallel import single_threaded_blas
from .._persistence import public
from .._validation import check_count
from .docs import with_shared_docs
from .gp_base import BaseGPReducer, Training

_FIRST_VARIANCE = 0.01  # of a latent; narrow posteriors carry signal at once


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
        keep_data: bool = True,
        scale_by_relevance: bool = False,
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
        self.keep_data = keep_data
        self.scale_by_relevance = scale_by_relevance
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

    def _fewest_rows(self, n_rows: int) -> int:
        return self.n_inducing

    def _train(self, training: Training, start: State) -> tuple[State, GPDecoder]:
        data = training.sample.data
        self.n_inducing_ = min(self.n_inducing, len(start.Z))

        def choose(state: State, count: int) -> Array:
            weight = np.sqrt(training.kernel.with_theta(state.theta).sensitivity())
            return cluster_centres(state.Z * weight, count, training.rng) / weight

        with single_threaded_blas():
            model = BayesianModel(data, training.kernel, training.workers)
            stages = Stages(model, training.sample, self.n_inducing_, training.schedule)
            state = start.through(choose(start, stages.n_first_inducing))
            if not stages.is_quick:
                variance = min(_FIRST_VARIANCE, 1 / data.n_columns)
                log_var = np.full_like(state.Z, np.log(variance))
                state = BayesianState(**state.parameters, log_var=log_var)
            state = training.tidy(stages.train(state, choose))
            self.lower_bound_ = -model.loss(state) - data.n_values * float(np.log(self._scale))
            return state, model.decoder(state)
