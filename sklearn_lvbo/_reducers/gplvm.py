"""The exact GPLVM."""

from contextlib import nullcontext
from typing import Any

import numpy as np

from .._core import Array
from .._core.data.missing import Data
from .._core.gplvm.decoder import GPDecoder
from .._core.gplvm.objectives import ExactModel, Schedule
from .._core.kernels.latent import Kernel
from .._core.numerics.memory import exact_fit_bytes, require_memory
from .._core.numerics.optimize import Parameters
from .._core.numerics.parallel import Workers, single_threaded_blas
from .._persistence import public
from .docs import with_shared_docs
from .gp_base import BaseGPReducer


@public
@with_shared_docs
class GPLVM(BaseGPReducer):
    """Gaussian process latent variable model, fitted exactly.

    The model of Lawrence (2005): the most probable latents and kernel, with a bias and a noise
    term. It is the most accurate on up to a few thousand rows. Time grows with the cube of the
    rows and memory with the square.

    Parameters
    ----------
    n_components : int, default=2
        The dimension of the latent space.
    max_iter : int, default=200
        The most iterations of the solver.
    $parameters

    Attributes
    ----------
    $attributes

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_lvbo import GPLVM
    >>> GPLVM(random_state=0).fit(load_iris().data).embedding_.shape
    (150, 2)
    """

    def __init__(
        self,
        n_components: int = 2,
        *,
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
        self.max_iter = max_iter
        self.kernel = kernel
        self.init = init
        self.solver = solver
        self.tol = tol
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.random_state = random_state

    def _check_size(self, n_rows: int, n_features: int, gaps: int) -> None:
        require_memory(
            exact_fit_bytes(n_rows, n_features),
            f"GPLVM on {n_rows:,} rows",
            "Use SparseGPLVM or BayesianGPLVM, whose memory is linear in the rows.",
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
        # NumPy and SciPy each bring a BLAS, and their idle threads fight over small matrices.
        with single_threaded_blas() if len(data.X) < 2500 else nullcontext():
            return ExactModel(data, kernel).train(start, schedule)

    def _finish(
        self, data: Data, kernel: Kernel, parameters: Parameters, distinct: Array, workers: Workers
    ) -> GPDecoder:
        return ExactModel(data, kernel).decoder(parameters)
