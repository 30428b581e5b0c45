"""BayesianGPLVM beside GPy on the thesis data: 50 inducing points, centred, the same threads."""

import warnings

import GPy
import numpy as np
from common import (
    header,
    median_time,
    neighbour_mistakes,
    peak_megabytes,
    quality,
    row,
    timed,
    umap_seconds,
)
from sklearn.metrics import pairwise_distances_argmin_min

from sklearn_lvbo import BayesianGPLVM
from sklearn_lvbo._core.data.missing import Data
from sklearn_lvbo._core.gplvm.objectives import BayesianModel
from sklearn_lvbo._core.gplvm.state import BayesianState
from sklearn_lvbo._core.numerics.parallel import Workers, count_threads, single_threaded_blas
from sklearn_lvbo.datasets import fetch_fashion_mnist, load_fashion_sample

LOAD = "from sklearn_lvbo.datasets import load_fashion_sample as f; X = f().data\n"


def gradient_seconds(model):
    """One gradient, and the matrix products and exponentials in it with nothing else."""
    state = model._state
    log_noise = np.log(state["noise"])
    at = BayesianState(
        state["Z"], state["theta"], log_noise, state["support"], np.log(state["Z_var"])
    )
    X, weights, rng = state["X"], state["weights"], np.random.default_rng(0)
    psi1, left, right = rng.random((len(X), 50)), -rng.random((len(X), 5)), rng.random((5, 1275))

    def bare(rows):
        psi1[rows].T @ X[rows], X[rows] @ weights.T
        for start in range(rows.start, rows.stop, 51):
            block = left[start : min(start + 51, rows.stop)]
            for _ in ("forward", "backward"):
                values = block @ right
                np.exp(values, out=values)
            block[:, :1].T @ values, values @ right.T, block.T @ values

    with Workers(count_threads(None)) as workers, single_threaded_blas():
        data = Data(X)
        kernel = model._decoder().kernel
        whole = median_time(lambda: BayesianModel(data, kernel, workers).objective(at), 21)
        return whole, median_time(lambda: list(workers.map(bare, len(X), 640)), 21)


def misses_of_transform(model):
    """Of 2,000 held-out images, those that a grid over the latent space fits over 1% closer."""
    X = fetch_fashion_mnist().test_data[-2000:]
    axes = np.linspace(model.embedding_.min(axis=0), model.embedding_.max(axis=0), 200).T
    grid = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2)
    _, best = pairwise_distances_argmin_min(X, model.inverse_transform(grid))
    found = np.linalg.norm(model.inverse_transform(model.transform(X)) - X, axis=1)
    return int(np.sum(found > 1.01 * best))


def seconds_to_bound(X, bound):
    """The whole of the shortest fit that reaches the bound, set-up included."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for max_iter in range(2, 201, 2):
            seconds, model = timed(BayesianGPLVM(max_iter=max_iter, random_state=0).fit, X)
            if model.lower_bound_ >= bound:
                return seconds
    return np.inf


if __name__ == "__main__":
    header("GPy")
    fashion = load_fashion_sample()
    mean = fashion.data.mean(axis=0)
    np.random.seed(0)  # noqa: NPY002 (GPy's start comes from the global generator)
    peer = GPy.models.BayesianGPLVM(fashion.data - mean, 2, num_inducing=50)
    peer_fit, _ = timed(peer.optimize, "lbfgsb", max_iters=200)
    peer_bound, optimum = peer.log_likelihood().item(), peer.optimizer_array.copy()
    nudges = iter(np.arange(1, 6) * 1e-9)  # a new point each time, or GPy answers from its cache
    peer_gradient = median_time(lambda: peer._objective_grads(optimum + next(nudges)))
    peer_transform, (inferred, _) = timed(peer.infer_newX, fashion.test_data - mean)
    Z = np.array(inferred.mean)
    mistakes = neighbour_mistakes(np.array(peer.X.mean), fashion.target, Z, fashion.test_target)
    peer_trip = np.linalg.norm(peer.predict(Z)[0] + mean - fashion.test_data, axis=1).mean()

    fit, model = timed(BayesianGPLVM(random_state=0).fit, fashion.data)
    gradient, bare = gradient_seconds(model)
    error, trip = quality(model, fashion)
    row("", "ours", "GPy", "GPy / ours")
    row("error, %", error, 100 * mistakes.mean())
    row("round trip", trip, peer_trip)
    row("bound after 200 iterations", round(model.lower_bound_), round(peer_bound))
    for name, ours, theirs in [
        ("200 iterations, s", fit, peer_fit),
        ("one gradient, s", gradient, peer_gradient),
        ("to GPy's bound, s", seconds_to_bound(fashion.data, peer_bound), peer_fit),
        (
            "transform 500 rows, s",
            median_time(lambda: model.transform(fashion.test_data)),
            peer_transform,
        ),
        (
            "peak memory, MB",
            peak_megabytes(LOAD + "import sklearn_lvbo; sklearn_lvbo.BayesianGPLVM().fit(X)"),
            peak_megabytes(
                LOAD + "import GPy\n"
                "GPy.models.BayesianGPLVM(X - X.mean(0), 2, num_inducing=50).optimize(max_iters=5)"
            ),
        ),
    ]:
        row(name, ours, theirs, theirs / ours)
    row("transform's misses in 2,000", misses_of_transform(model))
    row("UMAP, compiled, s", umap_seconds(fashion.data))
    row("gradient / its products and exps", gradient / bare)
