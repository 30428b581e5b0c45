"""The experiments of Siddique (2018): Tables 1 and 3-6, budgets, starts and baselines."""

import argparse

import numpy as np
from common import header, neighbour_mistakes, rate, row, timed
from joblib import Parallel, delayed
from scipy.stats import rankdata
from sklearn.frozen import FrozenEstimator
from sklearn.preprocessing import FunctionTransformer

from sklearn_lvbo import BayesianGPLVM, LatentBayesOptimizer, VAEReducer
from sklearn_lvbo.datasets import load_fashion_sample

SURROGATES = ("gp", "bayesian_gplvm")
DISTANCES = ("euclidean", "hellinger", "geodesic", "jeffreys", "wasserstein", "decoded")


def curves(optimizer, targets):
    """The best distance after each evaluation, shape (targets, evaluations)."""

    def part(seeds):
        searches = (optimizer.set_params(random_state=int(k)).search(targets[k]) for k in seeds)
        return [np.minimum.accumulate(result.func_vals) for result in searches]

    return np.vstack(Parallel(-1)(map(delayed(part), np.array_split(range(len(targets)), 2))))


def table_1(fashion, models):
    mistakes = [
        neighbour_mistakes(
            m.embedding_, fashion.target, m.transform(fashion.test_data), fashion.test_target
        )
        for m in models
    ]
    row("Table 1: error, %", *(type(model).__name__ for model in models))
    for label, name in enumerate(fashion.target_names):
        row(f"  {name}", *(rate(wrong[fashion.test_target == label]) for wrong in mistakes))
    row("  all", *map(rate, mistakes))


def baselines(fashion, targets):
    """Our loop over all 784 pixels, and over a random plane clipped to them; and no loop at all."""
    rng, plain = np.random.default_rng(0), {"distance": "euclidean", "init": "random"}
    pixels = LatentBayesOptimizer(FunctionTransformer(), bounds=[(0, 1)] * 784, **plain)
    plane = rng.normal(size=(2, 784))
    embedding = FunctionTransformer(
        lambda X: (2 * X - 1) @ np.linalg.pinv(plane),
        lambda Z: np.clip((Z @ plane + 1) / 2, 0, 1),
        check_inverse=False,
    )
    rembo = LatentBayesOptimizer(embedding, bounds=[(-np.sqrt(2), np.sqrt(2))] * 2, **plain)
    # Both are fitted on noise, since a search draws candidates from its training rows.
    draws = rng.integers(len(fashion.data), size=(len(targets), 30))
    return {
        "all 784 pixels": curves(pixels.fit(rng.random((64, 784))), targets)[:, -1],
        "random linear embedding": curves(
            rembo.fit(embedding.inverse_transform(rng.uniform(-1, 1, (256, 2)))), targets
        )[:, -1],
        "random training images": np.linalg.norm(
            fashion.data[draws] - targets[:, None], axis=2
        ).min(1),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--targets", type=int, default=100)
    fashion = load_fashion_sample()
    targets = fashion.test_data[: parser.parse_args().targets]
    header()
    reducer = BayesianGPLVM(random_state=0).fit(fashion.data)
    table_1(fashion, [VAEReducer(random_state=0).fit(fashion.data), reducer])
    B = np.linalg.norm(reducer.inverse_transform(reducer.transform(targets)) - targets, axis=1)
    fitted = LatentBayesOptimizer(FrozenEstimator(reducer)).fit(fashion.data)
    defaults = fitted.get_params(deep=False)

    def optimizer(**options):
        return fitted.set_params(**defaults | options)

    def success(A):
        return rate(A <= 1.1 * B)

    row(f"Table 3: % within 10% of B = {B.mean():.2f}", *SURROGATES, "gp, rbf", "b_gplvm, rbf")
    reached = {}
    for distance in DISTANCES:
        cells = []
        for kernel in ("matern52", "rbf") if distance in DISTANCES[:3] else ("matern52",):
            for surrogate in SURROGATES:
                options = {"distance": distance, "surrogate": surrogate, "kernel": kernel}
                reached[distance, surrogate, kernel] = curves(optimizer(**options), targets)[:, -1]
                cells.append(success(reached[distance, surrogate, kernel]))
        row(f"  {distance}", *cells)

    for number, surrogate in enumerate(SURROGATES, 4):
        row(f"Table {number}: rank with {surrogate}, %", "best", "second", "worst")
        ranks = rankdata([reached[d, surrogate, "matern52"] for d in DISTANCES[:3]], "min", axis=0)
        for distance, rank in zip(DISTANCES, ranks, strict=False):
            row(f"  {distance}", *(rate(rank == place) for place in (1, 2, 3)))

    # The settings take turns, so that a slow spell of the machine falls on all alike.
    cells = [(d, s) for d in DISTANCES for s in (*SURROGATES, "forest")]
    times = [
        [
            timed(optimizer(distance=d, surrogate=s, random_state=0).search, target)[0]
            for d, s in cells
        ]
        for target in targets[:7]
    ]
    times = np.median(times, axis=0).reshape(len(DISTANCES), -1)
    row(f"Table 6: time over {times[0, 0]:.2f} s", *SURROGATES, "forest")
    for distance, ratios in zip(DISTANCES, times / times[0, 0], strict=True):
        row(f"  {distance}", *(f"{ratio:.1f}" for ratio in ratios))

    row("Iterations after 5 initial points", 10, 25, 50)
    for distance in ("euclidean", "decoded"):
        for init in ("training", "random"):
            best = curves(optimizer(distance=distance, init=init, n_iter=50), targets)
            row(f"  {distance}, init={init}", *(success(best[:, 4 + n]) for n in (10, 25, 50)))

    row("30 evaluations", "within 10%", "mean A", "+- (95%)")
    others = {
        "decoded": reached["decoded", "gp", "matern52"],
        "decoded, forest": curves(optimizer(surrogate="forest"), targets)[:, -1],
        "euclidean, reencode": curves(optimizer(distance="euclidean", reencode=True), targets)[
            :, -1
        ],
        "random training latents": np.array(
            [
                np.linalg.norm(
                    reducer.inverse_transform(reducer.embedding_[rows]) - target, axis=1
                ).min()
                for rows, target in zip(
                    np.random.default_rng(1).integers(5000, size=(len(targets), 30)),
                    targets,
                    strict=True,
                )
            ]
        ),
    }
    for name, A in (others | baselines(fashion, targets)).items():
        row(f"  {name}", success(A), A.mean(), 1.96 * A.std(ddof=1) / np.sqrt(len(A)))
