"""How searchable the default latent space is, over the reducer's seeds. Targets are test images."""

import argparse

import numpy as np
from common import header, row
from sklearn.frozen import FrozenEstimator

from sklearn_lvbo import BayesianGPLVM, LatentBayesOptimizer
from sklearn_lvbo.datasets import load_fashion_sample

# Each search's options, and how far above B it may end.
SEARCHES = {
    "euclidean": ({"distance": "euclidean"}, 1.1),
    "+ random": ({"distance": "euclidean", "init": "random"}, 1.1),
    "forest": ({"surrogate": "forest"}, 1.1),
    "default, 1%": ({}, 1.01),
}


def reaches(optimizer, target, limit):
    """A search stops at the limit, since its best distance can only fall."""
    return optimizer.search(target, callback=lambda result: result.fun <= limit).fun <= limit


def rates(reducer, X, targets):
    """The percentage of targets that each search reaches."""
    B = np.linalg.norm(reducer.inverse_transform(reducer.transform(targets)) - targets, axis=1)
    optimizer = LatentBayesOptimizer(FrozenEstimator(reducer)).fit(X)
    defaults = optimizer.get_params(deep=False)
    for options, slack in SEARCHES.values():
        optimizer.set_params(**defaults | options)
        reached = [
            reaches(optimizer.set_params(random_state=seed), target, slack * B[seed])
            for seed, target in enumerate(targets)
        ]
        yield 100 * np.mean(reached)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=8)
    parser.add_argument("--targets", type=int, default=100)
    arguments = parser.parse_args()
    fashion = load_fashion_sample()
    header()
    row("30 evaluations: % within 10% of B", *SEARCHES)
    table = []
    for seed in range(arguments.seeds):
        reducer = BayesianGPLVM(random_state=seed).fit(fashion.data)
        table.append(list(rates(reducer, fashion.data, fashion.test_data[: arguments.targets])))
        row(f"  reducer seed {seed}", *table[-1])
    row("  mean", *np.mean(table, axis=0))
