"""The sparse GPLVM."""

from functools import partial
from typing import Any

import numpy as np

from .._core import Array
from .._core.data.missing import Data
from .._core.gplvm.active_set import SELECTORS, train_active_set
from .._core.gplvm.decoder import GPDecoder
from .._core.gplvm.objectives import ExactModel, InducingModel, Schedule, noise_of
from .._core.kernels.latent import Kernel
from .._core.numerics.memory import require_memory, sparse_fit_bytes
from .._core.numerics.optimize import Parameters
from .._core.numerics.parallel import Workers, single_threaded_blas
from .._persistence import public
from .._validation import check_count, check_option
from .docs import with_shared_docs
from .gp_base import BaseGPReducer

# Each approximation, and the iterations that max_iter=None stands for.
APPROXIMATIONS = {"active_set": 15, "inducing": 300}


@public
@with_shared_docs
class SparseGPLVM(BaseGPReducer):
    """GPLVM that works through a few chosen rows, in time and memory linear in the rows.

    Parameters
    ----------
    n_components : int, default=2
        The dimension of the latent space.
    active_selector : {"ivm", "kmeans", "random"} or callable, default="ivm"
        How rows are chosen: by the informative vector machine, nearest to k-means centres of
        the latents, or at random. A callable gets ``(Z, n_active, random_state)``, where ``Z``
        holds the current latents of the distinct rows, and returns ``n_active`` row numbers.
    n_active : int, default=100
        How many rows to choose, at most all distinct rows.
    approximation : {"active_set", "inducing"}, default="active_set"
        "active_set" is the algorithm of Lawrence (2005): each round chooses rows, fits the
        kernel on them, and places every other row independently. "inducing" starts inducing
        points at the chosen rows and learns from all rows through the variational bound. It is
        slower and more accurate.
    max_iter : int or None, default=None
        The most rounds (None: 15), or for "inducing" the most solver iterations (None: 300).
    $parameters

    Attributes
    ----------
    active_indices_ : ndarray of shape (n_active,)
        The rows that the selector chose last.
    n_active_ : int
        Their number.
    $attributes

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_lvbo import SparseGPLVM
    >>> model = SparseGPLVM(n_active=30, random_state=0).fit(load_iris().data)
    >>> model.active_indices_.shape
    (30,)
    """

    def __init__(
        self,
        n_components: int = 2,
        *,
        active_selector: Any = "ivm",
        n_active: int = 100,
        approximation: str = "active_set",
        max_iter: int | None = None,
        kernel: Any = "rbf",
        init: Any = "pca",
        solver: str = "lbfgs",
        tol: float = 1e-6,
        n_jobs: int | None = None,
        verbose: int = 0,
        random_state: Any = None,
    ) -> None:
        self.n_components = n_components
        self.active_selector = active_selector
        self.n_active = n_active
        self.approximation = approximation
        self.max_iter = max_iter
        self.kernel = kernel
        self.init = init
        self.solver = solver
        self.tol = tol
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.random_state = random_state

    def _max_iter(self) -> int:
        return APPROXIMATIONS[self.approximation] if self.max_iter is None else self.max_iter

    def _check_parameters(self) -> None:
        check_option("approximation", self.approximation, APPROXIMATIONS)
        check_count("n_active", self.n_active)
        if not callable(self.active_selector):
            check_option("active_selector", self.active_selector, SELECTORS, "a callable")
        super()._check_parameters()

    def _check_size(self, n_rows: int, n_features: int, gaps: int) -> None:
        m = min(self.n_active, n_rows)
        require_memory(
            sparse_fit_bytes(n_rows, n_features, self.n_components, m, gaps, pairs=False)
            + 16 * n_rows * m,
            f"SparseGPLVM on {n_rows:,} x {n_features:,} values with {m:,} active rows",
            "Lower n_active, fit on fewer rows, or use VAEReducer.",
        )

    def _select(self, kernel: Kernel, parameters: Parameters, rng: np.random.RandomState) -> Array:
        Z, count = parameters["Z"], self.n_active_
        if not callable(self.active_selector):
            kernel, noise = kernel.with_theta(parameters["theta"]), noise_of(parameters)
            return SELECTORS[self.active_selector](Z, count, kernel, noise, rng)
        rows = np.asarray(self.active_selector(Z.copy(), count, rng))
        valid = rows.shape == (count,) and rows.dtype.kind in "iu"
        if not valid or len(np.intersect1d(rows, np.arange(len(Z)))) != count:
            raise ValueError(
                f"active_selector must return {count} distinct row numbers below {len(Z)}; "
                f"got {rows!r}."
            )
        return rows

    def _train(
        self,
        data: Data,
        kernel: Kernel,
        start: Parameters,
        schedule: Schedule,
        workers: Workers,
        rng: np.random.RandomState,
    ) -> Parameters:
        self.n_active_ = min(self.n_active, len(data.X))
        with single_threaded_blas():
            if self.approximation == "inducing":
                active = self._select(kernel, start, rng)
                start = start | {"Z_inducing": start["Z"][active], "active": active}
                return InducingModel(data, kernel, workers).train(start, schedule)
            select = partial(self._select, kernel, rng=rng)
            return train_active_set(data, kernel, start, select, schedule, workers)

    def _finish(
        self, data: Data, kernel: Kernel, parameters: Parameters, distinct: Array, workers: Workers
    ) -> GPDecoder:
        active = parameters["active"]
        self.active_indices_ = distinct[active]
        if self.approximation == "inducing":
            return InducingModel(data, kernel, workers).decoder(parameters)
        own = parameters | {"Z": parameters["Z"][active]}
        return ExactModel(data.subset(active), kernel).decoder(own)
