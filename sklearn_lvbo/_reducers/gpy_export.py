"""A fitted reducer as a GPy model."""

from typing import Any

import numpy as np

from .._core import Array
from .._core.data.scaling import Scaling
from .._core.gplvm.decoder import GPDecoder
from .._core.kernels.latent import RBF
from .._core.numerics.linalg import JITTER


def _build(decoder: GPDecoder, state: dict[str, Any], X: Array) -> Any:
    import GPy

    kernel, Z, Z_var = decoder.kernel.to_gpy(), state["Z"].copy(), state["Z_var"]
    q = Z.shape[1]
    if state["Z_inducing"] is None:
        return GPy.models.GPLVM(X, q, X=decoder.support.copy(), kernel=kernel)
    Z_inducing = decoder.support.copy()
    if Z_var is not None and isinstance(decoder.kernel, RBF):
        model = GPy.models.BayesianGPLVM(
            X, q, X=Z, X_variance=Z_var.copy(), Z=Z_inducing, kernel=kernel
        )
    else:
        # GPy has psi statistics for few kernels, so the others get the latent means.
        model = GPy.models.SparseGPLVM(X, q, X=Z, kernel=kernel, num_inducing=len(Z_inducing))
    model.inference_method.const_jitter = JITTER * decoder.kernel.diag(Z_inducing).mean()
    return model


def export_to_gpy(decoder: GPDecoder, state: dict[str, Any], scaling: Scaling) -> Any:
    """Rebuild the model in GPy, leaving the global generator as it was."""
    from GPy.inference.latent_function_inference.posterior import Posterior
    from GPy.util.normalizer import Standardize

    if state["X_observed"] is not None:
        raise ValueError(
            "to_gpy needs a model fitted without NaN: GPy's GPLVM and BayesianGPLVM cannot hold "
            "a posterior for each column. Use inverse_transform, or fit on complete rows."
        )
    rows = slice(None) if state["active"] is None else state["active"]
    unscaled = scaling._replace(scale=1.0)
    X = unscaled.widen(state["X"][rows].astype(np.float64))
    generator = np.random.get_state()  # noqa: NPY002
    try:
        model = _build(decoder, state, X)
    finally:
        np.random.set_state(generator)  # noqa: NPY002
    model.likelihood.variance[:] = decoder.noise
    if state["Z_inducing"] is not None:
        model.Z[:] = decoder.support  # last, since GPy caches gradients until an input is set

    if state["Z_var"] is not None and not isinstance(decoder.kernel, RBF):
        # This keeps the latent variances in the predictions, until a parameter is changed.
        model.posterior = Posterior(
            woodbury_inv=decoder.precision.copy(),
            woodbury_vector=unscaled.widen(decoder.weights),
            K=decoder.kernel(decoder.support),
        )
    model.normalizer = Standardize()
    model.normalizer.mean = scaling.offset.copy()
    model.normalizer.std = scaling.scale * scaling.varying
    return model
