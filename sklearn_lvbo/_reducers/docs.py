"""Docstring entries that the GP reducers share."""

from typing import TypeVar

T = TypeVar("T", bound=type)

_PARAMETERS = """kernel : str or GPy kernel, default="rbf"
    "rbf" is the tuned one. "matern32", "matern52", "linear" and "mlp" run through GPy, on one
    thread. Each has a scale for each component. A GPy kernel is copied, and sees data of unit
    variance.
init : {"pca", "random"}, array-like or transformer, default="pca"
    The starting latents, which are standardised before use. A transformer such as Isomap is
    cloned and given this model's ``n_components``.
solver : {"lbfgs", "scg"}, default="lbfgs"
    L-BFGS from SciPy, or scaled conjugate gradients from paramz.
tol : float, default=1e-6
    Training stops when an iteration gains less than this for each value in the data.
keep_data : bool, default=True
    Whether the fitted model holds its training rows. Only ``to_gpy`` needs them. An exact
    model's weights reveal the rows in any case.
scale_by_relevance : bool, default=False
    Whether to multiply each component by the root of its relevance, in all latents that the
    model takes and gives. Then an unused component adds nothing to distances.
n_jobs : int or None, default=None
    Threads for blocks of rows. None takes as many as BLAS may use. Results do not depend on it.
verbose : int, default=0
    Whether to show a progress bar.
random_state : int, RandomState or None, default=None
    Seeds the start, and any choice of rows."""

_ATTRIBUTES = """embedding_ : ndarray of shape (n_samples, n_components)
    The training latents, most relevant component first.
length_scale_ : ndarray of shape (n_components,)
    For a kernel without length scales, one over the root of its weight on each component.
    They describe the latents before ``scale_by_relevance``.
relevance_ : ndarray of shape (n_components,)
    Inverse squared length scales, summing to one.
feature_sensitivity_ : ndarray of shape (n_components, n_features)
    How far a feature typically moves, in its own units, when a component moves by its deviation.
noise_variance_ : float
    In squared units of the training data.
n_iter_ : int
    Iterations run.
loss_curve_ : list of float
    The loss after each iteration, in nats, for the data in its own units. While a large
    fit works on a sample, it is the sample's loss scaled up.
n_features_in_ : int
    The number of columns seen in ``fit``.
feature_names_in_ : ndarray of str
    Their names, if ``X`` had any."""


def with_shared_docs(cls: T) -> T:
    """Fill in ``$parameters`` and ``$attributes`` at the indentation where each stands."""
    for mark, text in (("$parameters", _PARAMETERS), ("$attributes", _ATTRIBUTES)):
        if cls.__doc__:  # absent under python -OO
            indent = cls.__doc__.partition(mark)[0].rpartition("\n")[2]
            cls.__doc__ = cls.__doc__.replace(mark, text.replace("\n", "\n" + indent))
    return cls
