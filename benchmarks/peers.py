"""Other optimizers over a box, each at its defaults. All return the points and values tried."""

import warnings

import numpy as np


def skopt_gp(objective, bounds, start, budget, seed):
    from skopt import gp_minimize

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        result = gp_minimize(
            lambda z: objective(np.array(z)),
            [tuple(pair) for pair in bounds.tolist()],
            x0=start.tolist(),
            n_initial_points=0,
            n_calls=budget,
            random_state=seed,
        )
    return np.array(result.x_iters), result.func_vals


def optuna_study(bounds, n_startup_trials, seed):
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    warnings.filterwarnings("ignore", category=optuna.exceptions.ExperimentalWarning)
    space = {
        f"z{k}": optuna.distributions.FloatDistribution(*pair)
        for k, pair in enumerate(bounds.tolist())
    }
    sampler = optuna.samplers.GPSampler(seed=seed, n_startup_trials=n_startup_trials)
    return optuna.create_study(sampler=sampler), space


def optuna_gp(objective, bounds, start, budget, seed):
    study, space = optuna_study(bounds, len(start), seed)
    for z in start:
        study.enqueue_trial(dict(zip(space, z.tolist(), strict=True)))
    points, values = [], []
    for _ in range(budget):
        trial = study.ask(space)
        points.append(np.array([trial.params[name] for name in space]))
        values.append(objective(points[-1]))
        study.tell(trial, values[-1])
    return np.array(points), np.array(values)


def botorch_log_ei(objective, bounds, start, budget, seed):
    import torch
    from botorch.acquisition import LogExpectedImprovement
    from botorch.fit import fit_gpytorch_mll
    from botorch.models import SingleTaskGP
    from botorch.models.transforms import Normalize
    from botorch.optim import optimize_acqf
    from gpytorch.mlls import ExactMarginalLogLikelihood

    torch.manual_seed(seed)
    box, points = torch.tensor(bounds.T), list(start)
    values = [objective(z) for z in points]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        while len(points) < budget:
            Z, gain = torch.tensor(np.array(points)), -torch.tensor(np.array(values))[:, None]
            model = SingleTaskGP(Z, gain, input_transform=Normalize(len(bounds), bounds=box))
            fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
            acquisition = LogExpectedImprovement(model, best_f=gain.max())
            z = optimize_acqf(acquisition, box, q=1, num_restarts=10, raw_samples=512)[0]
            points.append(z[0].numpy())
            values.append(objective(points[-1]))
    return np.array(points), np.array(values)


PEERS = {"gp_minimize": skopt_gp, "Optuna GPSampler": optuna_gp, "BoTorch LogEI": botorch_log_ei}
