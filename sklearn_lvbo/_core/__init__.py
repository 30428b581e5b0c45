"""Mathematics on arrays. Nothing here knows an estimator.

``numerics`` and ``data`` serve all the rest. ``kernels`` and ``gp`` hold the Gaussian processes.
In ``gplvm``, a ``State`` is what training changes, ``objectives`` give its loss, ``descent`` and
``stages`` train it, and ``decoder`` and ``encoder`` use the result. ``vae`` stands beside it.

==============  =========  ==========================================================
``X``           (n, d)     data, centred and scaled; zero where a value is missing
``observed``    (n, d)     which values of ``X`` were seen, or None if all were
``Z``           (n, q)     latent points, or the means of latent Gaussians
``Z_var``       (n, q)     their variances, or None for points
``Z_inducing``  (m, q)     inducing points
``theta``       (p,)       a kernel's unconstrained parameters
``noise``                  the noise variance
``d_name``      as name    the gradient of the objective with respect to ``name``
==============  =========  ==========================================================
"""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
