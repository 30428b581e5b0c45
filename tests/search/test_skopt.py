"""scikit-optimize's loop, callbacks and plots."""

import pickle
import time
import warnings

import joblib
import matplotlib.pyplot as plt
import numpy as np
import pytest
import skopt
from helpers import assert_close, manifold
from sklearn.decomposition import PCA
from sklearn.linear_model import BayesianRidge
from skopt import callbacks, plots

from sklearn_lvbo import LatentBayesOptimizer, plotting

X, TARGETS = np.split(manifold(noise=0.01), [60])


def distance(sample):
    return float(np.linalg.norm(sample - TARGETS[0]))


@pytest.fixture
def loops(monkeypatch):
    """Each Optimizer that is asked for a point, with its answer."""
    asked = []
    ask = skopt.Optimizer.ask

    def spy(self):
        asked.append((self, ask(self)))
        return asked[-1][1]

    monkeypatch.setattr(skopt.Optimizer, "ask", spy)
    return asked


def test_the_optimizer_holds_the_true_space_points_and_values(optimizer, loops):
    def smooth(sample):
        return distance(sample) ** 2

    result = optimizer.minimize(smooth, x0=3 * X[:1], y0=[smooth(3 * X[0])])
    assert [z for _, z in loops] == result.x_iters[5:]
    loop = loops[-1][0]
    assert loop.Xi == result.x_iters[:-1] and loop.yi == result.func_vals[:-1].tolist()
    np.testing.assert_array_equal(loop.space.bounds, optimizer.bounds_)
    assert loop.space.is_real


def test_spoiling_its_acquisition_spoils_the_search(garments, fashion, monkeypatch):
    def excess():
        results = [garments.search(image) for image in fashion.test_data[:6]]
        return np.mean([result.fun / result.reconstruction_distance - 1 for result in results])

    sound = excess()
    rng = np.random.default_rng(0)
    sizes = []

    def at_random(X, **_):
        sizes.append(len(X))
        return rng.random(len(X))

    monkeypatch.setattr(skopt.optimizer.optimizer, "_gaussian_acquisition", at_random)
    assert sound < 0.005 and excess() > 0.05 and min(sizes) >= 200


def test_the_surrogate_learns_from_what_the_optimizer_is_told(optimizer, monkeypatch):
    tell = skopt.Optimizer.tell
    monkeypatch.setattr(skopt.Optimizer, "tell", lambda self, Z, y: tell(self, Z, [-v for v in y]))
    values = optimizer.minimize(distance).func_vals
    assert values[-8:].mean() > values[:5].mean()


@pytest.mark.parametrize("acquisition", ["ei", "pi", "lcb"])
def test_to_skopt_in_a_users_loop(optimizer, acquisition):
    loop = optimizer.set_params(acquisition=acquisition).to_skopt()
    assert isinstance(loop, skopt.Optimizer) and loop.acq_func == acquisition.upper()
    result = loop.run(lambda z: 1e-6 * distance(optimizer.inverse_transform([z])[0]), n_iter=30)
    assert result.fun < 0.15e-6
    assert all(z in optimizer.embedding_.tolist() for z in loop.Xi[:5])
    assert len(np.unique(loop.Xi, axis=0)) == 30
    assert_close(loop.models[-1].predict(loop.Xi), loop.yi, 0.05)


def test_to_skopt_asks_batches_pickles_and_plots(optimizer):
    loop = optimizer.to_skopt()
    for _ in range(6):
        Z = loop.ask(n_points=3)
        assert len(np.unique(Z, axis=0)) == 3
        loop.tell(Z, [distance(sample) for sample in optimizer.inverse_transform(Z)])
    assert min(loop.yi) < 0.5 * min(loop.yi[:3])
    assert pickle.loads(pickle.dumps(loop)).ask() == loop.ask()
    assert plots.plot_objective(loop.get_result(), n_points=4, n_samples=4) is not None
    plt.close("all")
    with pytest.raises(ValueError, match="create_study takes NaN"):
        loop.tell(loop.ask(), np.nan)
    with pytest.raises(ValueError, match="reencode=False"):
        optimizer.set_params(reencode=True).to_skopt()


@pytest.mark.filterwarnings("error")
def test_a_tiny_latent_space_is_searched_as_well():
    tiny = LatentBayesOptimizer(PCA(2), n_iter=15, random_state=0).fit(1e-10 * X)
    result = tiny.search(1e-10 * TARGETS[0])
    assert result.fun < 1.01 * result.reconstruction_distance


class Grumbling(BayesianRidge):
    def fit(self, X, y):
        warnings.warn("from fit", stacklevel=1)
        return super().fit(X, y)

    def predict(self, X, return_std=False):
        if len(X) > 100:
            warnings.warn("from predict", stacklevel=1)
        return super().predict(X, return_std)


def test_warnings_of_surrogates_and_constraints_are_shown(optimizer):
    study = optimizer.set_params(surrogate=Grumbling()).create_study(
        constraints=lambda sample: warnings.warn("from the constraint", stacklevel=1) or True
    )
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("ignore")
        for trial in study.ask(5):
            study.tell(trial, distance(trial.sample))
        study.ask()
        assert not caught
        study.tell(5, 1.0)
        warnings.simplefilter("always")
        study.ask()
    messages = [str(warning.message) for warning in caught]
    assert {"from fit", "from predict"} < set(messages)
    assert messages.count("from the constraint") > 50


def test_skopt_plots_draw_the_true_surrogate(optimizer):
    result = optimizer.minimize(distance, constraints=lambda sample: True)
    result = pickle.loads(pickle.dumps(result))
    predicted = result.models[-1].predict(result.space.transform(result.x_iters))
    assert_close(predicted, result.func_vals, 0.05)
    line = plots.plot_convergence(result).lines[0]
    np.testing.assert_array_equal(line.get_ydata(), np.minimum.accumulate(result.func_vals))
    plots.plot_evaluations(result)
    plots.plot_objective(result, n_points=5, n_samples=5)
    plt.close("all")


def test_the_drawn_acquisition_is_the_one_that_proposes():
    plane = LatentBayesOptimizer(PCA(2), random_state=0).fit(X)
    study = plane.create_study(constraints=lambda sample: sample[1] < 0.5)
    for _ in range(20):
        (trial,) = study.ask()
        study.tell(trial, np.nan if trial.sample[0] < -0.2 else trial.sample[0])
    result = study.result()
    image = plotting.plot_acquisition(result).images[0]
    plt.close("all")
    left, right, bottom, top = image.get_extent()
    row, column = np.unravel_index(image.get_array().argmax(), (64, 64))
    peak = [left + (column + 0.5) / 64 * (right - left), top - (row + 0.5) / 64 * (top - bottom)]
    (sample,) = plane.inverse_transform([peak])
    assert sample[0] > -0.3 and sample[1] < 0.5

    Z = np.random.default_rng(0).uniform(*plane.bounds_.T, (2000, 2))
    acquisition = result.models[0].acquisition
    assert acquisition([study.ask()[0].latent])[0] > np.quantile(
        acquisition(Z), 0.99, method="lower"
    )
    assert np.isneginf(acquisition(Z)[plane.inverse_transform(Z)[:, 1] >= 0.5]).all()


def test_stock_callbacks(optimizer, tmp_path):
    saver = callbacks.CheckpointSaver(tmp_path / "result")
    timer = callbacks.TimerCallback()
    result = optimizer.search(TARGETS[0], callback=[callbacks.ThresholdStopper(0.3), saver, timer])
    assert result.func_vals[-1] <= 0.3 < result.func_vals[:-1].min()
    assert "callback" in result.message
    assert len(timer.iter_time) == result.nfev == joblib.load(tmp_path / "result").nfev


def test_delta_x_stopper_bears_a_sample_outside_the_box(optimizer):
    far = X[np.abs(optimizer.embedding_).max(axis=1).argmax()]
    optimizer.set_params(bounds=[(-0.5, 0.5)] * 2, n_iter=60)
    result = optimizer.minimize(distance, x0=[far], callback=callbacks.DeltaXStopper(0.05))
    assert np.abs(np.subtract(*result.x_iters[-2:])).sum() < 0.05 and result.nfev < 65


def test_hollow_iterations_stopper_fires_after_a_failure(optimizer):
    values = iter([np.nan, 3, 2, 5, np.nan, 6, 1])
    stopper = callbacks.HollowIterationsStopper(3)
    assert optimizer.minimize(lambda sample: next(values), callback=stopper).nfev == 6


def test_threshold_stopper_ignores_an_infeasible_value(optimizer):
    start = {"x0": X[:1], "y0": [-9], "constraints": lambda x: not np.array_equal(x, X[0])}
    result = optimizer.minimize(distance, callback=callbacks.ThresholdStopper(-1), **start)
    assert result.nfev == 20


def test_verbose_callback_prints_each_value_of_a_batch(optimizer, capsys):
    first = optimizer.create_study().ask()[0].sample

    def first_is_slowest(sample):
        time.sleep(0.3 * np.array_equal(sample, first))
        return distance(sample)

    with joblib.parallel_config("threading"):
        result = optimizer.set_params(n_iter=3, n_jobs=4).minimize(
            first_is_slowest, batch_size=4, callback=callbacks.VerboseCallback(8)
        )
    lines = capsys.readouterr().out.splitlines()
    printed = [float(line.split()[-1]) for line in lines if "value obtained" in line]
    np.testing.assert_allclose(sorted(printed), sorted(result.func_vals), atol=1e-4)
