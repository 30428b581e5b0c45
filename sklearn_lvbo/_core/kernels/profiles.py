"""How a correlation falls with squared distance."""

from collections.abc import Callable

import numpy as np

from .. import Array
from .latent import MIN_EXPONENT

# From a squared distance: the correlation, and its derivative.
Profile = Callable[[Array], tuple[Array, Array]]


def rbf(squared: Array) -> tuple[Array, Array]:
    """Siddique (2018), eq. 38."""
    value = np.exp(np.maximum(-0.5 * squared, MIN_EXPONENT))
    return value, -0.5 * value


def matern52(squared: Array) -> tuple[Array, Array]:
    """(1 + r + r^2 / 3) exp(-r), where r is the distance times the root of five."""
    r = np.sqrt(5 * squared)
    decay = np.exp(np.maximum(-r, MIN_EXPONENT))
    near = (1 + r) * decay
    return near + (5 / 3) * squared * decay, (-5 / 6) * near


PROFILES: dict[str, Profile] = {"matern52": matern52, "rbf": rbf}
