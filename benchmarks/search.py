"""The default search on the thesis data: its success, and its speed beside other optimizers."""

import numpy as np
from common import header, rate, row, timed
from joblib import Parallel, delayed
from peers import PEERS, optuna_study

from sklearn_lvbo import BayesianGPLVM, LatentBayesOptimizer, VAEReducer
from sklearn_lvbo.datasets import load_fashion_sample

N_TARGETS, N_TIMED = 100, 10


def one_search(optimizer, targets, seed):
    result = optimizer.set_params(random_state=seed).search(targets[seed])
    return result.fun, result.reconstruction_distance


def success(name, optimizer, targets):
    def part(seeds):
        return [one_search(optimizer, targets, int(seed)) for seed in seeds]

    A, B = np.vstack(Parallel(-1)(map(delayed(part), np.array_split(range(len(targets)), 4)))).T
    decoded = optimizer.inverse_transform(optimizer.reducer_.transform(fashion.test_data))
    trip = np.linalg.norm(decoded - fashion.test_data, axis=1).mean()
    row(name, rate(A <= 1.1 * B), rate(A <= 1.01 * B), trip)


def speed(optimizer, targets):
    """Peers get our first five points, and a decoder without scikit-learn's checks, as ours has."""
    decode, seconds, ratios = optimizer._reducer().decode, {}, {}
    for seed, target in enumerate(targets):
        spent, result = timed(optimizer.set_params(random_state=seed).search, target)
        runs = {"sklearn_lvbo": (spent, result.fun)}
        for name, peer in PEERS.items():

            def distance(z, target=target):
                return float(np.linalg.norm(decode(z[None])[0] - target))

            start = np.array(result.x_iters[:5])
            spent, (_, values) = timed(peer, distance, optimizer.bounds_, start, 30, seed)
            runs[name] = spent, values.min()
        for name, (spent, best) in runs.items():
            seconds.setdefault(name, []).append(spent)
            ratios.setdefault(name, []).append(best / result.reconstruction_distance)
    row(f"{len(targets)} targets", "median s", "/ ours", "within 10%", "within 1%")
    for name, times in seconds.items():
        slower = np.median(times) / np.median(seconds["sklearn_lvbo"])
        hits = (int(np.sum(np.array(ratios[name]) <= limit)) for limit in (1.1, 1.01))
        row(f"  {name}", np.median(times), slower, *hits)


def proposal_speed(optimizer, target):
    """Both get the same 300 trials, then take turns to ask and tell."""
    import optuna

    ours, (theirs, space) = optimizer.create_study(), optuna_study(optimizer.bounds_, 5, 0)
    for _ in range(300):
        (trial,) = ours.ask()
        ours.tell(trial, value := np.linalg.norm(trial.sample - target))
        parameters = dict(zip(space, trial.latent.tolist(), strict=True))
        theirs.add_trial(optuna.create_trial(params=parameters, distributions=space, value=value))
    times = []
    for _ in range(7):
        (a, (trial,)), (b, other) = timed(ours.ask), timed(theirs.ask, space)
        ours.tell(trial, np.linalg.norm(trial.sample - target))
        sample = optimizer.inverse_transform([[other.params[name] for name in space]])[0]
        theirs.tell(other, np.linalg.norm(sample - target))
        times.append((a, b))
    a, b = np.median(times, axis=0).tolist()
    row("300 trials, 10 components", "ours", "Optuna", "ratio")
    row("  one proposal, s", a, b, b / a)


if __name__ == "__main__":
    header("scikit-optimize", "optuna", "botorch")
    fashion = load_fashion_sample()
    targets = fashion.test_data[:N_TARGETS]
    default = LatentBayesOptimizer(random_state=0).fit(fashion.data)
    wide = LatentBayesOptimizer(BayesianGPLVM(10, n_inducing=100), n_iter=55, random_state=0)
    vae = LatentBayesOptimizer(VAEReducer(), random_state=0)
    row(f"{N_TARGETS} targets, % (95% interval)", "within 10%", "within 1%", "round trip")
    success("  default, 30 evaluations", default, targets)
    success("  10 components, 60 evaluations", wide.fit(fashion.data), targets)
    success("  VAEReducer, 30 evaluations", vae.fit(fashion.data), targets)
    speed(default, targets[:N_TIMED])
    proposal_speed(wide, targets[0])
