"""All of Fashion-MNIST beside UMAP, and growth in rows, features and evaluations."""

import argparse
import tracemalloc
import warnings

import numpy as np
from common import header, neighbour_mistakes, peak_megabytes, quality, row, timed
from sklearn.utils import Bunch

from sklearn_lvbo import BayesianGPLVM, LatentBayesOptimizer, SparseGPLVM, VAEReducer
from sklearn_lvbo.datasets import fetch_fashion_mnist

N_DECODED = 500  # UMAP's inverse is too slow for all the test images


def first(fashion, n_train, n_test):
    return Bunch(
        data=fashion.data[:n_train],
        target=fashion.target[:n_train],
        test_data=fashion.test_data[:n_test],
        test_target=fashion.test_target[:n_test],
    )


def measure(model, fashion, against_a_tenth=True):
    small = timed(model.fit, fashion.data[:6000])[0] if against_a_tenth else np.nan
    large = timed(model.fit, fashion.data)[0]
    trip = quality(model, first(fashion, None, N_DECODED))[1]
    row(f"  {' '.join(str(model).split())}", quality(model, fashion)[0], trip, large, large / small)


def full_size(fashion):
    import umap

    row("60,000 images", "error, %", "round trip", "seconds", "/ 6,000")
    for seed in range(3):  # the error depends on the layout that a fit falls into
        measure(BayesianGPLVM(random_state=seed), fashion)
    measure(SparseGPLVM(random_state=0), fashion)
    measure(VAEReducer(max_iter=10, random_state=0), fashion)
    sharpest = SparseGPLVM(approximation="inducing", n_active=500, max_iter=100, random_state=0)
    measure(sharpest, fashion, against_a_tenth=False)

    seconds, peer = timed(umap.UMAP().fit, fashion.data)
    Z = peer.transform(fashion.test_data)
    error = 100 * neighbour_mistakes(peer.embedding_, fashion.target, Z, fashion.test_target).mean()
    decoded = peer.inverse_transform(Z[:N_DECODED])
    row(
        "  UMAP",
        error,
        np.linalg.norm(decoded - fashion.test_data[:N_DECODED], axis=1).mean(),
        seconds,
    )
    code = (
        "from sklearn_lvbo import *; from sklearn_lvbo.datasets import *\n"
        "f = fetch_fashion_mnist(); BayesianGPLVM().fit(f.data).transform(f.test_data)"
    )
    row("BayesianGPLVM() peak with the data, MB", peak_megabytes(code))


def cost(function):
    """Seconds, then in a second run the peak of new allocations."""
    seconds = timed(function)[0]
    tracemalloc.start()
    function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return np.array([seconds, peak])


def growth(fashion):
    X = fashion.data[:1000]
    noise = np.random.default_rng(0).normal(0, 0.01, (len(X), 7840))
    sizes = {"rows": fashion.data[:10000], "features": np.tile(X, 10) + noise}
    row("Ten times as many", "time", "memory")
    for model in (BayesianGPLVM(max_iter=20), SparseGPLVM(max_iter=3), VAEReducer(max_iter=3)):
        model.set_params(tol=0, random_state=0)
        base = cost(lambda model=model: model.fit(X))
        for name, larger in sizes.items():
            ratios = cost(lambda model=model, X=larger: model.fit(X)) / base
            row(f"  {name}, {type(model).__name__}", *ratios.tolist())
    optimizer = LatentBayesOptimizer(random_state=0).fit(X)
    few, many = (
        cost(lambda n=n: optimizer.set_params(n_iter=n - 5).search(fashion.test_data[0]))
        for n in (30, 300)
    )
    row("  evaluations, search", *(many / few).tolist())


if __name__ == "__main__":
    parts = {"full_size": full_size, "growth": growth}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    only = parser.parse_args().only
    header("umap-learn")
    warnings.simplefilter("ignore")
    for name in [only] if only else parts:
        parts[name](fetch_fashion_mnist())
