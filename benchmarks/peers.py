"""Other optimizers over a box, each at its defaults. All return the points and values tried."""

import time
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


def cma_es(objective, bounds, start, budget, seed):
    """From the best start, with a first step of a tenth of the box along each axis."""
    import cma

    points = list(start)
    values = [objective(z) for z in points]
    options = {"seed": seed + 1, "verbose": -9, "CMA_stds": np.ptp(bounds, axis=1)}
    strategy = cma.CMAEvolutionStrategy(points[np.argmin(values)], 0.1, options)
    while len(points) < budget:
        generation = strategy.ask()
        points += generation
        values += [objective(z) for z in generation]
        strategy.tell(generation, values[-len(generation) :])
    return np.array(points[:budget]), np.array(values[:budget])


def botorch_trust_region(objective, bounds, start, budget, seed):
    """Log EI in a box around the best point, with the rules of BoTorch's TuRBO tutorial.

    Each fit takes 20 iterations from the last one's hyperparameters.
    """
    import torch
    from botorch.acquisition import LogExpectedImprovement
    from botorch.models import SingleTaskGP
    from botorch.optim import optimize_acqf
    from botorch.optim.fit import fit_gpytorch_mll_scipy
    from gpytorch.mlls import ExactMarginalLogLikelihood

    torch.manual_seed(seed)
    low, width = bounds[:, 0], np.ptp(bounds, axis=1)
    points = list(start)
    values = [objective(z) for z in points]
    length, gains, misses, learned = 0.8, 0, 0, {}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        while len(points) < budget:
            U = torch.tensor((np.array(points) - low) / width)
            gain = -torch.tensor(np.array(values))[:, None]
            model = SingleTaskGP(U, gain)
            model.load_state_dict(model.state_dict() | learned, keep_transforms=False)
            likelihood = ExactMarginalLogLikelihood(model.likelihood, model).train()
            fit_gpytorch_mll_scipy(likelihood, options={"maxiter": 20})
            model.eval()
            learned = {name: value.detach() for name, value in model.named_parameters()}
            scales = model.covar_module.lengthscale.detach()[0]
            half = length / 2 * scales / scales.log().mean().exp()
            box = (U[gain.argmax()] + torch.stack([-half, half])).clamp(0, 1)
            acquisition = LogExpectedImprovement(model, best_f=gain.max())
            u = optimize_acqf(
                acquisition,
                box,
                q=1,
                num_restarts=4,
                raw_samples=256,
                options={"maxiter": 40},
                retry_on_optimization_warning=False,
            )[0]
            points.append(low + width * u[0].numpy())
            best = min(values)
            values.append(objective(points[-1]))
            gained = values[-1] < best - 1e-3 * abs(best)
            gains, misses = (gains + 1, 0) if gained else (0, misses + 1)
            if gains == 10:
                length, gains = min(2 * length, 1.6), 0
            elif misses == max(4, len(bounds)):
                length, misses = length / 2 if length > 0.5**7 else 0.8, 0
    return np.array(points), np.array(values)


def optuna_several(objective, bounds, start, budget, seed, reference):
    """``objective`` gives costs, and then excesses that must not be positive.

    There is a cost for each number in ``reference``, which Optuna infers for itself.
    """
    import optuna

    _, space = optuna_study(bounds, len(start), seed)
    count = len(reference)
    sampler = optuna.samplers.GPSampler(seed=seed, n_startup_trials=len(start))
    study = optuna.create_study(sampler=sampler, directions=["minimize"] * count)
    for z in start:
        study.enqueue_trial(dict(zip(space, z.tolist(), strict=True)))
    for _ in range(budget):
        trial = study.ask(space)
        values = objective(np.array([trial.params[name] for name in space]))
        for number, excess in enumerate(values[count:]):
            trial.set_constraint(str(number), excess)
        study.tell(trial, values[:count].tolist())


def botorch_nehvi(objective, bounds, start, budget, seed, reference):
    """qLogNEHVI, told the judge's reference point. Its inner loops are bounded as TuRBO's are."""
    import torch
    from botorch.acquisition.multi_objective.logei import qLogNoisyExpectedHypervolumeImprovement
    from botorch.models import SingleTaskGP
    from botorch.optim import optimize_acqf
    from botorch.optim.fit import fit_gpytorch_mll_scipy
    from botorch.sampling import SobolQMCNormalSampler
    from gpytorch.mlls import ExactMarginalLogLikelihood

    torch.manual_seed(seed)
    low, width = bounds[:, 0], np.ptp(bounds, axis=1)
    box = torch.tensor([[0.0], [1.0]], dtype=torch.float64).repeat(1, len(bounds))
    points = list(start)
    values = [objective(z) for z in points]
    learned = {}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        while len(points) < budget:
            U = torch.tensor((np.array(points) - low) / width)
            model = SingleTaskGP(U, -torch.tensor(np.array(values)))
            model.load_state_dict(model.state_dict() | learned, keep_transforms=False)
            likelihood = ExactMarginalLogLikelihood(model.likelihood, model).train()
            fit_gpytorch_mll_scipy(likelihood, options={"maxiter": 20})
            learned = {name: value.detach() for name, value in model.eval().named_parameters()}
            acquisition = qLogNoisyExpectedHypervolumeImprovement(
                model,
                (-np.array(reference)).tolist(),
                U,
                sampler=SobolQMCNormalSampler(torch.Size([32])),
                prune_baseline=True,
            )
            u, _ = optimize_acqf(
                acquisition,
                box,
                q=1,
                num_restarts=4,
                raw_samples=256,
                options={"maxiter": 40},
                retry_on_optimization_warning=False,
            )
            points.append(low + width * u[0].numpy())
            values.append(objective(points[-1]))


def botorch_batch(X, gains, bounds, size, seed):
    """A batch that raises the gains, by qLogEI with the settings of BoTorch's tutorials."""
    import torch
    from botorch.acquisition import qLogExpectedImprovement
    from botorch.fit import fit_gpytorch_mll
    from botorch.models import SingleTaskGP
    from botorch.models.transforms import Normalize
    from botorch.optim import optimize_acqf
    from gpytorch.mlls import ExactMarginalLogLikelihood

    torch.manual_seed(seed)
    box = torch.tensor(bounds.T)
    y = torch.tensor(gains)[:, None]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        model = SingleTaskGP(torch.tensor(X), y, input_transform=Normalize(len(bounds), bounds=box))
        fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
        acquisition = qLogExpectedImprovement(model, best_f=y.max())
        options = {"maxiter": 200}
        batch, _ = optimize_acqf(acquisition, box, size, 10, raw_samples=512, options=options)
    return batch.numpy()


def botorch_choices(pick, bounds, start, n_rounds, seed):
    """PairwiseGP with qEUBO. ``pick`` gives the place of the chosen one among some points.

    A round shows the favourite and new points, and the chosen one beats each of the others.
    Returns the last favourite, and the seconds of each proposal.
    """
    import torch
    from botorch.acquisition.preference import qExpectedUtilityOfBestOption
    from botorch.models.pairwise_gp import PairwiseGP, PairwiseLaplaceMarginalLogLikelihood
    from botorch.optim import optimize_acqf
    from botorch.optim.fit import fit_gpytorch_mll_scipy
    from botorch.sampling import SobolQMCNormalSampler

    torch.manual_seed(seed)
    low, width = bounds[:, 0], np.ptp(bounds, axis=1)
    U = torch.tensor((start - low) / width)
    cube = torch.tensor([[0.0], [1.0]]).double().repeat(1, len(bounds))
    shown = list(range(len(start)))
    pairs, seconds = [], []
    with warnings.catch_warnings(action="ignore"):
        while True:
            favourite = shown[pick(low + width * U[shown].numpy())]
            pairs += [(favourite, other) for other in shown if other != favourite]
            if len(seconds) == n_rounds - 1:
                return low + width * U[favourite].numpy(), seconds
            began = time.perf_counter()
            model = PairwiseGP(U, torch.tensor(pairs))
            likelihood = PairwiseLaplaceMarginalLogLikelihood(model.likelihood, model)
            fit_gpytorch_mll_scipy(likelihood.train(), options={"maxiter": 20})
            acquisition = qExpectedUtilityOfBestOption(
                model.eval(),
                sampler=SobolQMCNormalSampler(torch.Size([128])),
                X_pending=U[[favourite]],
            )
            new = optimize_acqf(
                acquisition,
                cube,
                q=len(start) - 1,
                num_restarts=4,
                raw_samples=128,
                options={"maxiter": 40},
                retry_on_optimization_warning=False,
            )[0]
            seconds.append(time.perf_counter() - began)
            shown = [favourite, *range(len(U), len(U) + len(new))]
            U = torch.cat([U, new])
