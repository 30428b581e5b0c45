"""Black boxes that misbehave, constraints, catalogues and batches."""

import numpy as np
import pytest
from helpers import manifold
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_lvbo import LatentBayesOptimizer

X, TARGETS = np.split(manifold(noise=0.01), [60])


def distance(sample):
    return float(np.linalg.norm(sample - TARGETS[0]))


def in_bad_half(sample):
    return np.sign(sample[2]) != np.sign(TARGETS[0, 2])


class Counted:
    def __init__(self, fail_at=None, error=None):
        self.samples, self.fail_at, self.error = [], fail_at, error

    def __call__(self, sample):
        if len(self.samples) == self.fail_at:
            raise self.error
        self.samples.append(sample.copy())
        value = distance(sample)
        sample[:] = 0  # must not reach the history
        return value


@pytest.mark.parametrize("batch_size", [1, 3])
def test_exact_count(optimizer, batch_size):
    func = Counted()
    result = optimizer.minimize(func, batch_size=batch_size)
    assert len(func.samples) == result.nfev == len(result.func_vals) == 20
    np.testing.assert_array_equal(result.samples, func.samples)
    assert result.fun == min(result.func_vals) < 0.15 and not result.noisy


@pytest.mark.parametrize(("scale", "shift"), [(1e9, 0), (1e-9, 0), (1, 1e6)])
def test_units_of_the_objective(optimizer, scale, shift):
    result = optimizer.minimize(lambda sample: scale * distance(sample) + shift)
    assert result.fun == scale * distance(result.best_sample) + shift
    assert distance(result.best_sample) < 0.1


@pytest.mark.parametrize("surrogate", ["gp", "forest"])
@pytest.mark.parametrize("failure", [np.nan, np.inf, -np.inf, 1e9, ValueError("no")])
def test_failures_are_kept_and_avoided(optimizer, failure, surrogate):
    def func(sample):
        if in_bad_half(sample) and isinstance(failure, Exception):
            raise failure
        return failure if in_bad_half(sample) else distance(sample)

    result = optimizer.set_params(n_iter=25, surrogate=surrogate).minimize(func, on_error="record")
    bad = np.array([in_bad_half(sample) for sample in result.samples])
    assert result.nfev == 30 and bad.any() and bad[5:].mean() < 0.25
    assert 0 < result.fun < (0.15 if surrogate == "gp" else 0.4)
    if failure != 1e9:
        assert [trial.state == "failed" for trial in result.trials] == bad.tolist()
        assert np.isnan(result.func_vals[bad]).all() and f"{bad.sum()} failed" in result.message
    if isinstance(failure, Exception):
        assert result.trials[bad.argmax()].error == "ValueError: no"


@pytest.mark.parametrize("batch_size", [1, 3])
def test_an_optimum_among_the_failures_does_not_lure_the_search(batch_size):
    optimizer = LatentBayesOptimizer(PCA(2)).fit(X)
    Z = np.random.default_rng(0).uniform(*optimizer.bounds_.T, (20000, 2))
    grid, failures, regrets = optimizer.inverse_transform(Z), [], []
    for seed, target in enumerate(TARGETS[:5]):

        def func(samples, target=target):
            distances = np.linalg.norm(samples - target, axis=-1)
            return np.where(distances < 0.8, np.nan, distances)

        result = optimizer.set_params(random_state=seed).minimize(func, batch_size=batch_size)
        failures.append(np.isnan(result.func_vals[15:]).mean())
        regrets.append(result.fun - np.nanmin(func(grid)))
    assert np.mean(failures) < 0.65 and np.mean(regrets) < 0.08  # it homes in on the edge


def test_every_evaluation_fails(optimizer):
    with pytest.warns(UserWarning, match="Every evaluation failed.*ZeroDivisionError"):
        result = optimizer.minimize(lambda sample: 1 / 0, on_error="record")
    assert not result.success and result.best_sample is None and result.nfev == 20
    assert "No feasible sample" in repr(result)


@pytest.mark.parametrize("batch_size", [1, 4])
@pytest.mark.parametrize("error", [RuntimeError, KeyboardInterrupt])
def test_an_exception_carries_the_history(optimizer, error, batch_size):
    func = Counted(fail_at=10, error=error())
    with pytest.raises(error) as caught:
        optimizer.minimize(func, batch_size=batch_size)
    np.testing.assert_array_equal(caught.value.result.samples, func.samples)


def test_a_value_that_is_no_number_is_never_recorded_as_a_failure(optimizer):
    with pytest.raises(TypeError, match="one real number"):
        optimizer.minimize(lambda sample: sample, on_error="record")


def test_flat_and_stepped_objectives_spend_the_budget(optimizer):
    with pytest.warns(UserWarning, match="values were equal"):
        flat = optimizer.minimize(lambda sample: 3)
    stepped = optimizer.minimize(lambda sample: np.floor(2 * distance(sample)))
    for result in (flat, stepped):
        assert len(np.unique(result.x_iters, axis=0)) == 20
    assert stepped.fun == 0


def test_optimum_on_the_boundary():
    optimizer = LatentBayesOptimizer(PCA(2), random_state=0).fit(X)
    result = optimizer.minimize(lambda sample: optimizer.reducer_.transform([sample]).sum())
    np.testing.assert_allclose(result.x, optimizer.bounds_[:, 0], atol=0.01)
    assert (
        len(np.unique(np.round(result.x_iters, 6), axis=0)) == 30 and "boundary" in result.message
    )


def test_earlier_observations(optimizer):
    func, y0 = Counted(), [distance(sample) for sample in X[:20]]
    warm = optimizer.set_params(n_iter=0).minimize(func, x0=X[:20], y0=y0)
    assert warm.nfev == len(func.samples) == 5 and warm.func_vals[:20].tolist() == y0
    assert warm.fun < 0.5 * min(y0)
    func = Counted()
    assert optimizer.minimize(func, x0=X[:2]).nfev == 5
    np.testing.assert_array_equal(func.samples[:2], X[:2])
    with pytest.raises(ValueError, match="not latent"):
        optimizer.minimize(func, x0=np.zeros((3, 2)), y0=[1, 2, 3])
    with pytest.raises(ValueError, match="the budget is 5"):
        optimizer.minimize(func, x0=X[:6])
    with pytest.raises(ValueError, match="Row 0, 1 of x0 breaks"):
        optimizer.minimize(func, x0=X[:2], constraints=lambda sample: False)
    with pytest.raises(ValueError, match="y0 has 2 values"):
        optimizer.minimize(func, x0=X[:3], y0=[1, 2])


@pytest.mark.parametrize("name", ["decoded", "euclidean"])
def test_the_survey_keeps_away_from_outside_observations(optimizer, name):
    study = optimizer.set_params(distance=name).create_study()
    crowd = X[np.argsort(np.linalg.norm(X - TARGETS[0], axis=1))[:7]]
    known = np.array([study.add(sample, distance(sample)).latent for sample in crowd])
    gaps = cdist(np.vstack([study.ask()[0].latent, optimizer.embedding_]), known).min(axis=1)
    assert gaps[0] > np.median(gaps)


def test_observations_are_modelled_as_the_samples_that_they_are():
    optimizer = LatentBayesOptimizer(PCA(2), random_state=0).fit(X)
    on_plane = optimizer.inverse_transform(optimizer.embedding_[:15])
    aside = 3 * PCA(3).fit(X).components_[2]  # the same latents, but very different samples
    study = optimizer.create_study()
    for sample in on_plane:
        study.add(sample, sample[0])
        study.add(sample + aside, sample[0] + 5)
    predicted = study.result().models[0].predict(optimizer.embedding_[:15])
    np.testing.assert_allclose(predicted, on_plane[:, 0], atol=0.1)


@pytest.mark.parametrize(
    "rule", [lambda x: x[0] - 0.3, lambda x: x[0] >= 0.3, lambda x: [x[0] - 0.3, 1]]
)
def test_constraints_are_checked_before_any_evaluation(optimizer, rule):
    result = optimizer.minimize(
        lambda x: x[0], constraints=[rule], x0=X[[X[:, 0].argmin()]], y0=[-1]
    )
    assert (result.samples[1:, 0] >= 0.3).all() and 0.3 <= result.fun < 0.32


def test_a_rare_feasible_region_is_found_and_an_empty_one_is_an_error(optimizer):
    centre, func = optimizer.inverse_transform([[0.3, 0.4]])[0], Counted()
    result = optimizer.minimize(distance, constraints=lambda x: 0.01 - np.linalg.norm(x - centre))
    assert np.linalg.norm(result.samples - centre, axis=1).max() <= 0.01
    with pytest.raises(ValueError, match="no new feasible sample"):
        optimizer.minimize(func, constraints=lambda x: False)
    with pytest.raises(TypeError, match="constraint must return"):
        optimizer.minimize(func, constraints=lambda x: None)
    assert not func.samples


def test_catalogue(garments, fashion):
    catalogue = fashion.data[1000:2000]
    found = 0
    for k in range(5):
        result = garments.search(catalogue[k], candidates=catalogue)
        rows = [trial.index for trial in result.trials]
        assert len(set(rows)) == 30
        np.testing.assert_array_equal(result.samples, catalogue[rows])
        np.testing.assert_array_equal(result.best_sample, catalogue[result.best_index])
        found += result.best_index == k
    assert found >= 4  # by chance, three searches in a hundred would


def test_catalogue_runs_out(optimizer):
    func, catalogue = Counted(), X[:9]
    result = optimizer.minimize(
        func,
        candidates=catalogue,
        x0=catalogue[:1],
        y0=[9],
        batch_size=4,
        constraints=lambda x: not np.array_equal(x, catalogue[1]),
    )
    assert sorted(trial.index for trial in result.trials) == [0, *range(2, 9)]
    assert len(func.samples) == 7 and "Every feasible candidate" in result.message


def test_many_components():
    rng = np.random.default_rng(0)
    data = rng.normal(size=(300, 20)) @ rng.normal(size=(20, 40))
    result = LatentBayesOptimizer(PCA(20), n_iter=95, random_state=0).fit(data[1:]).search(data[0])
    assert result.fun < 0.3 * np.linalg.norm(data[1:] - data[0], axis=1).min()


@pytest.mark.parametrize("distance_name", ["decoded", "hellinger"])
@pytest.mark.parametrize("clip", [False, True])
def test_behind_a_scaler_a_columns_unit_changes_nothing(distance_name, clip):
    def search(units):
        reducer = make_pipeline(StandardScaler(), PCA(3))
        options = {"distance": distance_name, "clip": clip, "n_iter": 5, "random_state": 0}
        optimizer = LatentBayesOptimizer(reducer, **options).fit(X * units)
        start = {"x0": X[:1] * units, "y0": [distance(X[0])]}
        return optimizer.minimize(lambda sample: distance(sample / units), **start).func_vals

    np.testing.assert_allclose(search(np.r_[1e4, 1e-3, np.ones(10)]), search(1), atol=1e-4)
