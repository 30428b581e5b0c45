"""The exact GPLVM."""

from contextlib import nullcontext
from typing import Any

from .._core.gplvm.decoder import GPDecoder
from .._core.gplvm.descent import descend
from .._core.gplvm.objectives import ExactModel
from .._core.gplvm.state import State
from .._core.numerics.memory import exact_fit_bytes, require_memory
from .._core.numerics.parallel import single_threaded_blas
from .._persistence import public
from .docs import with_shared_docs
from .gp_base import BaseGPReducer, Training

# NumPy and SciPy each bring a BLAS, and their idle threads fight over smaller matrices.
_ROWS_FOR_THREADS = 2500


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
        keep_data: bool = True,
        scale_by_relevance: bool = False,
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
        self.keep_data = keep_data
        self.scale_by_relevance = scale_by_relevance
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.random_state = random_state

    def _check_size(self, n_rows: int, n_features: int, gaps: int) -> None:
        require_memory(
            exact_fit_bytes(n_rows, n_features, self.n_components),
            f"GPLVM on {n_rows:,} rows with n_components={self.n_components:,}",
            "Lower n_components, or use SparseGPLVM or BayesianGPLVM, which suit many rows.",
        )

    def _fewest_rows(self, n_rows: int) -> int:
        return n_rows

    def _train(self, training: Training, start: State) -> tuple[State, GPDecoder]:
        model = ExactModel(training.sample.data, training.kernel)
        with single_threaded_blas() if len(start.Z) < _ROWS_FOR_THREADS else nullcontext():
            state = training.tidy(descend(model, start, training.schedule))
            return state, model.decoder(state)
