"""refine=True beside the latent search, and beside other optimizers on principal components."""

import argparse

import matplotlib.pyplot as plt
import numpy as np
import problems
from common import header, row
from joblib import Memory, Parallel, delayed
from peers import botorch_trust_region, cma_es, optuna_gp

from sklearn_lvbo import BayesianGPLVM, LatentBayesOptimizer

BUDGET = 150
SHOWN = np.array([30, 40, 75, 150])
WIDTHS = (5, 12, 30)
PEERS = {"CMA-ES": cma_es, "Optuna GPSampler": optuna_gp, "BoTorch TuRBO": botorch_trust_region}
N_SEEDS = 10
N_PEER_SEEDS = 5


def all_problems():
    """A problem for each seed, by name."""
    others = [problems.airfoil(), problems.classifier(), problems.noisy(), problems.heat_sink()]
    garments = [problems.garment(seed) for seed in range(N_SEEDS)]
    return {"garment": garments} | {problem.name: [problem] * N_SEEDS for problem in others}


def curve(problem, samples):
    """The lowest true value so far. Under noise, that spares every optimizer the final pick."""
    return np.fmin.accumulate([problem.truth(sample) for sample in samples[:BUDGET]])


def run_ours(optimizer, problem, seed, refine):
    optimizer.set_params(random_state=seed, refine=refine)
    result = optimizer.minimize(problem.objective(seed), constraints=problem.constraint)
    return curve(problem, result.samples)


def run_peer(name, problem, peer, width, seed):
    """A peer starts from five feasible examples, and its samples are clipped as ours are.

    For a failure it is told the worst value so far.
    """
    decode, bounds, start = problems.on_principal_components(problem, width, seed)
    func = problem.objective(seed)
    samples = []
    values = []

    def objective(z):
        samples.append(decode(z))
        value = func(samples[-1])
        values.append(max(values, default=0.0) if np.isnan(value) else value)
        return values[-1]

    PEERS[peer](objective, bounds, start, BUDGET, seed)
    return curve(problem, samples)


def median_of(runs):
    curves = np.array(Parallel(-1)(runs))
    return np.median(np.where(np.isnan(curves), np.inf, curves), axis=0)


def peer_curves(name, instances, cache):
    """Each peer's median curve, at the width where it ends best."""
    run = delayed(cache.cache(run_peer, ignore=["problem"]))
    curves = {}
    for peer in PEERS:
        by_width = {
            width: median_of(run(name, instances[s], peer, width, s) for s in range(N_PEER_SEEDS))
            for width in WIDTHS
        }
        width = min(WIDTHS, key=lambda width: by_width[width][-1])
        curves[f"{peer}, {width} PCs"] = by_width[width]
    return curves


def compare(name, instances, cache):
    """Print and return the median curves. Where ours meet the peers', the seeds are the same."""
    reducer = BayesianGPLVM(2 if name == "garment" else 5)
    optimizer = LatentBayesOptimizer(
        reducer, n_iter=BUDGET - 5, clip=name != "airfoil", memory=cache, random_state=0
    ).fit(instances[0].X)

    def ours(refine, count):
        run = delayed(run_ours)
        return median_of(run(optimizer, instances[s], s, refine) for s in range(count))

    peers = peer_curves(name, instances, cache)
    curves = {"refine=True": ours(True, N_PEER_SEEDS), "latent search": ours(False, N_PEER_SEEDS)}
    curves |= peers
    row(name, *SHOWN)
    for label, values in curves.items():
        row(f"  {label}", *values[SHOWN - 1].tolist())
    reached = curves["refine=True"] <= min(values[-1] for values in peers.values())
    row("  evaluations to the best peer's end", 1 + reached.argmax() if reached.any() else "never")
    if name == "airfoil":
        for label, refine in (("refine=True", True), ("latent search", False)):
            row(f"  {label}, {N_SEEDS} seeds", *ours(refine, N_SEEDS)[SHOWN - 1].tolist())
    return curves


def draw(results, path):
    figure, axes = plt.subplots(2, 3, figsize=(11, 6), layout="constrained")
    for ax, (name, curves) in zip(axes.flat, results.items(), strict=False):
        for label, values in curves.items():
            ax.plot(np.arange(10, BUDGET + 1), values[9:], label=label.partition(",")[0])
        ax.set(title=name, xlabel="Evaluations", ylabel="Median best value")
    axes.flat[-1].legend(*axes.flat[0].get_legend_handles_labels(), loc="center", frameon=False)
    axes.flat[-1].axis("off")
    figure.savefig(path, dpi=80)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", help="a folder that keeps the peers' runs, which are slow")
    parser.add_argument("--out", default="refinement.png")
    options = parser.parse_args()
    header("cma", "optuna", "botorch", "neuralfoil")
    cache = Memory(options.cache, verbose=0)
    results = {name: compare(name, each, cache) for name, each in all_problems().items()}
    draw(results, options.out)
