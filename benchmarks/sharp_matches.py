"""refine=True on garments: its distances, its time beside Optuna's, and how its cost grows."""

import tracemalloc

import numpy as np
from common import header, row, timed
from joblib import Parallel, delayed
from peers import optuna_gp
from sklearn.decomposition import PCA

from sklearn_lvbo import LatentBayesOptimizer
from sklearn_lvbo.datasets import fetch_fashion_mnist, load_fashion_sample

N_TARGETS = 100
N_TIMED = 10
BUDGETS = np.array([30, 100])


def distances(optimizer, targets, refine):
    """The best distance at each budget. A shorter search is the start of a longer one."""

    def part(seeds):
        optimizer.set_params(n_iter=BUDGETS[-1] - 5, refine=refine)
        results = (optimizer.set_params(random_state=int(k)).search(targets[k]) for k in seeds)
        return [np.minimum.accumulate(result.func_vals)[BUDGETS - 1] for result in results]

    return np.vstack(Parallel(-1)(map(delayed(part), np.array_split(range(len(targets)), 4))))


def quality(optimizer, targets, examples):
    latent, refined = (distances(optimizer, targets, refine) for refine in (False, True))
    nearest = [np.linalg.norm(examples - target, axis=1).min() for target in targets]
    row(f"{len(targets)} targets, evaluations", *BUDGETS)
    row("  latent search, mean distance", *latent.mean(axis=0).tolist())
    row("  refine=True", *refined.mean(axis=0).tolist())
    row("  ratio", *(refined.mean(axis=0) / latent.mean(axis=0)).tolist())
    row("  targets where it is closer", *(refined < latent).sum(axis=0))
    row("  the nearest training image", float(np.mean(nearest)))


def speed(optimizer, targets):
    """Optuna gets the latent box, our first five points and a decoder without checks."""
    decode = optimizer._reducer().decode
    times = []
    for seed, target in enumerate(targets):
        optimizer.set_params(n_iter=25, refine=True, random_state=seed)
        ours, result = timed(optimizer.search, target)

        def distance(z, target=target):
            return float(np.linalg.norm(decode(z[None])[0] - target))

        start = np.array(result.x_iters[:5])
        times.append((ours, timed(optuna_gp, distance, optimizer.bounds_, start, 30, seed)[0]))
    ours, theirs = np.median(times, axis=0).tolist()
    row("30 evaluations", "refine", "Optuna", "ratio")
    row("  median s", ours, theirs, ours / theirs)


def cost(X, target):
    """The seconds and the peak of new allocations of one refined search."""
    optimizer = LatentBayesOptimizer(PCA(2), refine=True, random_state=0).fit(X)
    seconds = min(timed(optimizer.search, target)[0] for _ in range(3))
    tracemalloc.start()
    optimizer.search(target)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return np.array([seconds, peak])


def growth(target):
    X = fetch_fashion_mnist().data
    base = cost(X[:500], target)
    row("Ten times the", "time", "memory")
    row("  features", *(cost(np.tile(X[:500], 10), np.tile(target, 10)) / base).tolist())
    more = cost(X[:5000], target)
    row("  examples, from 500", *(more / base).tolist())
    row("  examples, from 5,000", *(cost(X[:50_000], target) / more).tolist())


if __name__ == "__main__":
    header("optuna")
    fashion = load_fashion_sample()
    default = LatentBayesOptimizer(random_state=0).fit(fashion.data)
    speed(default, fashion.test_data[:N_TIMED])
    growth(fashion.test_data[0])
    quality(default, fashion.test_data[:N_TARGETS], fashion.data)
