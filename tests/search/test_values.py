"""Values that would mislead a model: stand-ins, wild ones, steep ones, rough and noisy ones."""

import numpy as np
import pandas as pd
import pytest
from helpers import assert_close, manifold
from hypothesis import example, given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist
from sklearn.decomposition import PCA

from sklearn_lvbo import LatentBayesOptimizer
from sklearn_lvbo._search.models.warp import Warp
from sklearn_lvbo._search.objectives.outcome import find_penalties

X, OTHERS = np.split(manifold(noise=0.01), [60])
PLANE = LatentBayesOptimizer(PCA(2)).fit(X)
TARGETS = PLANE.inverse_transform(PLANE.reducer_.transform(OTHERS))  # each can be reached


def searches(through, seeds, n_iter=25, **options):
    """For each seed, a search of ``through(distance, sample, rng)`` and the distances it tried."""
    for seed in seeds:
        rng = np.random.default_rng(seed)

        def func(sample, target=TARGETS[seed], rng=rng):
            return through(np.linalg.norm(sample - target), sample, rng)

        result = PLANE.set_params(n_iter=n_iter, random_state=seed).minimize(func, **options)
        result.distance = np.linalg.norm(result.best_sample - TARGETS[seed])
        result.distances = np.linalg.norm(result.samples - TARGETS[seed], axis=1)
        yield result


@pytest.mark.parametrize(
    ("values", "count"),
    [
        ([1, 2, 3, 1e9], 1),
        ([1, 2, 1e9, 1e9, 1e9], 3),
        ([1, 2, 1e9, 2e9, 1.7e308], 3),
        ([1, 2, 99999999], 1),
        ([0.1, 0.2, 0.3, 0.35, 0.5, 999], 1),
        ([1, 2, 3, 4, 5, 1e6 + 17.3, 1e6 + 321.5], 2),
        ([0, 0, 1, 1], 0),
        ([10, 10.001, 12], 0),
        ([-3, -3.0000001, 5, 5], 0),
        ([0, 0.001, 2], 0),
        ([1, 10, 100, 1e3, 1e4, 1e5], 0),
        ([1e-12, 2e-12, 1e-3, 0.5, 1, 2], 0),
        (np.exp([1, 2, 6, 11, 13, 40, 65]), 0),
    ],
)
def test_only_stand_ins_are_penalties(values, count):
    assert find_penalties(np.array(values, dtype=float)).sum() == count


@given(st.integers(0, 1000), st.floats(-0.5, 2), st.sampled_from([1, 20]), st.sampled_from([1, -1]))
@example(seed=0, power=5e-324, steepness=1, sign=1)
def test_warp_keeps_order_and_is_undone(seed, power, steepness, sign):
    y = np.sort(sign * np.random.default_rng(seed).lognormal(sigma=steepness, size=12)) * 1e9
    warp = Warp(y)
    assert (np.diff(warp(power)) >= 0).all() and len(np.unique(warp(power))) > 8
    assert_close(warp.undo(power, warp(power), np.zeros(12))[0], y, 1e-6)


@pytest.mark.parametrize("missing", [np.ma.masked, np.ma.array([2.0], mask=True), pd.NA])
def test_a_missing_value_is_a_failure(missing):
    study = PLANE.create_study()
    study.tell(study.ask()[0], missing)
    study.add(X[0], missing)
    assert [trial.state for trial in study.trials] == ["failed", "failed"]


@pytest.mark.parametrize("y0", [np.ma.array([1, 2], mask=[0, 1]), [1, pd.NA], pd.array([1, None])])
def test_a_missing_known_value_is_a_failure(y0):
    result = PLANE.set_params(n_iter=0).minimize(np.sum, x0=X[:2], y0=y0)
    np.testing.assert_array_equal(result.func_vals[:2], [1, np.nan])


@pytest.mark.parametrize("missing", [np.ma.masked, pd.NA, np.nan])
def test_a_constraint_without_an_answer_is_broken(missing):
    result = PLANE.set_params(n_iter=3).minimize(
        lambda x: x[0], constraints=lambda x: missing if x[0] < 0 else 1.0
    )
    assert result.samples[:, 0].min() >= 0


@pytest.mark.parametrize(
    ("steep", "reach"),
    [
        (lambda d, *_: np.exp(20 * d), 0.05),
        (lambda d, *_: np.exp(8 * d**2) - 50, 0.05),
        (lambda d, *_: -np.exp(-10 * d), 0.05),
    ],
)
@pytest.mark.slow
def test_a_steep_objective_is_searched_as_its_logarithm(steep, reach):
    results = list(searches(steep, range(6)))
    assert np.median([result.distance for result in results]) < reach
    assert not any("huge" in result.message for result in results)


def test_wild_values_are_left_out_and_never_the_best():
    def wild(distance, sample, rng):
        return distance**2 + (60 * rng.random() + 1 if rng.random() < 0.1 else 0)

    results = list(searches(wild, range(8)))
    assert max(result.fun for result in results) < 0.01
    assert sum("left out of the model" in result.message for result in results) >= 6
    for result in searches(wild, range(3), noisy=True):
        assert result.fun == pytest.approx(result.distance**2)


def test_a_rough_but_exact_objective_gives_its_lowest_trial():
    def rough(distance, sample, rng):
        return distance + 0.4 * np.sin(90 * sample[0]) + 0.4 * np.cos(70 * sample[5])

    repeated = 0
    for result in searches(rough, range(6), n_iter=35):
        assert result.fun == result.func_vals.min() and not result.noisy
        gaps = pdist(result.samples)
        assert gaps.min() > 0 and np.count_nonzero(gaps < 4e-4) <= 3
        repeated += gaps.min() < 4e-4
    assert repeated >= 3  # the scatter was seen, and looked into


def test_a_smooth_objective_spends_nothing_on_repeats():
    for result in searches(lambda distance, *_: distance**2 + 1, range(3), n_iter=15):
        assert pdist(result.samples).min() > 4e-4


def noisy(distance, sample, rng):
    return distance**2 + 0.5 * rng.normal()


@pytest.mark.slow
def test_the_noisy_pick_is_truly_better_than_the_luckiest():
    results = list(searches(noisy, range(20), n_iter=30))
    assert sum(result.noisy and "posterior mean" in result.message for result in results) >= 18
    picked = np.mean([result.distance**2 for result in results])
    luckiest = np.mean([result.distances[result.func_vals.argmin()] ** 2 for result in results])
    assert picked < luckiest
    for result in (result for result in results if result.noisy):
        assert result.expected_fun > result.func_vals.min()  # the lowest value is partly luck
        assert result.expected_fun == pytest.approx(result.models[0].predict([result.x])[0])


def test_scatter_that_nothing_explains_gets_a_remark():
    rng = np.random.default_rng(0)
    study = PLANE.create_study()
    for sample in PLANE.inverse_transform(rng.uniform(-1, 1, (80, 2))):
        study.add(sample, noisy(np.linalg.norm(sample), sample, rng))
    assert not study.result().noisy and "pass noisy=True" in study.result().message
    study.add(sample, study.trials[-1].value + 0.5)
    assert study.result().noisy
