"""A fitted reducer as a GPy model."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._core import Array
from .._core.data.scaling import Scaling, summarize_rows
from .._core.gplvm.decoder import GPDecoder
from .._core.kernels.latent import RBF
from .._core.numerics.linalg import JITTER, spread_indices

_FINGERPRINT_ROWS = 64
_FINGERPRINT_TOL = 1e-3  # well above single precision's rounding


def fingerprint(X: Array) -> float:
    """One number that tells scaled rows from others, or from the same in another order."""
    some = X[spread_indices(len(X), _FINGERPRINT_ROWS)]
    return float(np.mean(some * np.random.default_rng(0).normal(size=some.shape)) * some.size**0.5)


def training_rows(state: dict[str, Any], scaling: Scaling, given: Array | None) -> Array:
    """The scaled, distinct training rows: those that were kept, or else the user's."""
    if state["has_gaps"]:
        raise ValueError(
            "to_gpy needs a model fitted without NaN: GPy's GPLVM and BayesianGPLVM cannot hold "
            "a posterior for each column. Use inverse_transform, or fit on complete rows."
        )
    if given is None:
        if state["X"] is None:
            raise ValueError("This model was fitted with keep_data=False. Call to_gpy(X_train).")
        return state["X"]
    X, _ = scaling.apply_all(given, summarize_rows(given, scaling).distinct, np.float64)
    if len(X) != len(state["Z"]) or abs(fingerprint(X) - state["fingerprint"]) > _FINGERPRINT_TOL:
        raise ValueError("to_gpy needs the rows that were given to fit, in the same order.")
    return X


def _stretched(
    decoder: GPDecoder, state: dict[str, Any], stretch: Array
) -> tuple[GPDecoder, dict[str, Any]]:
    """The same model over latents that are multiplied by ``stretch``."""
    kernel = decoder.kernel.rescaled(1 / stretch)
    if kernel is None:
        raise ValueError(
            "This GPy kernel has no free scale for each component, so it cannot take scaled "
            "latents. Fit with scale_by_relevance=False to use to_gpy."
        )
    Z_var = None if state["Z_var"] is None else state["Z_var"] * stretch**2
    return (
        replace(decoder, kernel=kernel, support=decoder.support * stretch),
        state | {"Z": state["Z"] * stretch, "Z_var": Z_var},
    )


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


def export_to_gpy(
    decoder: GPDecoder, state: dict[str, Any], scaling: Scaling, X: Array, stretch: Array | None
) -> Any:
    """Rebuild the model in GPy, leaving the global generator as it was."""
    from GPy.inference.latent_function_inference.posterior import Posterior
    from GPy.util.normalizer import Standardize

    if stretch is not None:
        decoder, state = _stretched(decoder, state, stretch)
    rows = slice(None) if state["active"] is None else state["active"]
    unscaled = scaling._replace(scale=1.0)
    X = unscaled.widen(X[rows].astype(np.float64))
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
