"""refine=True, as users meet it."""

import pickle

import numpy as np
import pytest
from helpers import manifold, with_gaps
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.spatial.distance import cdist, pdist
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_lvbo import GPLVM, BayesianGPLVM, LatentBayesOptimizer, SparseGPLVM, VAEReducer

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

# Four dimensions, of which the reducers keep two.
DATA = manifold(320, q=4, d=16)
X, TARGETS = DATA[:300], DATA[300:]


def refiner(data=X, reducer=None, **options):
    options = {"refine": True, "random_state": 0} | options
    return LatentBayesOptimizer(reducer or PCA(2), **options).fit(data)


def distance_to(target):
    return lambda sample: float(np.linalg.norm(sample - target))


def origins(result):
    return [trial.origin for trial in result.trials]


@pytest.mark.slow
def test_garments_get_sharper_than_the_decoder_or_any_example(garments, fashion):
    targets = fashion.test_data[:6]
    results = [garments.set_params(refine=True).search(target) for target in targets]
    refined = np.mean([result.fun for result in results])
    assert refined < 0.68 * np.mean([result.reconstruction_distance for result in results])
    assert refined < 0.75 * cdist(targets, fashion.data[:800]).min(axis=1).mean()


@pytest.mark.parametrize(
    "reducer",
    [
        PCA(2),
        GPLVM(max_iter=20),
        SparseGPLVM(n_active=30, max_iter=2),
        BayesianGPLVM(n_inducing=15, max_iter=30),
        VAEReducer(hidden_layer_sizes=(16,), max_iter=30),
    ],
    ids=lambda reducer: type(reducer).__name__,
)
def test_any_reducer_is_passed(reducer):
    result = refiner(X[:120], reducer).search(TARGETS[0])
    assert result.fun < 0.5 * result.reconstruction_distance
    assert result.fun == distance_to(TARGETS[0])(result.best_sample)


def test_search_is_blind_and_score_and_blend_refine():
    optimizer = refiner(n_iter=15)
    searched = optimizer.search(TARGETS[0])
    minimized = optimizer.minimize(distance_to(TARGETS[0]))
    assert searched.func_vals.tolist() == minimized.func_vals.tolist()
    assert optimizer.score(TARGETS[:1]) == -searched.fun
    blended = optimizer.blend(TARGETS[:2])
    assert blended.fun < optimizer.set_params(refine=False).blend(TARGETS[:2]).fun


def test_the_budget_does_not_shape_the_trials_and_they_are_marked():
    short, long = (refiner(n_iter=n).search(TARGETS[0]) for n in (9, 20))
    assert short.func_vals.tolist() == long.func_vals[:14].tolist()
    assert origins(short) == ["proposed"] * 10 + ["refined"] * 4
    assert short.refined.tolist() == [False] * 10 + [True] * 4
    np.testing.assert_allclose(short.x_iters[-1], refiner().reducer_.transform(short.samples)[-1])


@pytest.mark.parametrize("change", [lambda y: 1e9 * y, lambda y: 1e-9 * y, lambda y: y + 1e6])
def test_the_objectives_units_do_not_matter(change):
    distance = distance_to(TARGETS[1])
    result = refiner().minimize(lambda sample: change(distance(sample)))
    assert distance(result.best_sample) < 0.4 * refiner(refine=False).search(TARGETS[1]).fun


def test_an_objective_that_is_no_distance_passes_every_example():
    def quality(sample):
        return -sample[0] * np.exp(-(sample[1] ** 2)) + np.cos(2 * sample[2]) + sample[3] ** 2

    result = refiner(clip=True, n_iter=45).minimize(quality)
    assert result.fun < min(map(quality, X)) - 0.1


def test_a_reopened_study_goes_on_exactly(tmp_path):
    def objective(sample):
        return np.nan if sample[0] > 0.8 else distance_to(TARGETS[2])(sample)

    def run(reopen, path):
        study = refiner().create_study(path, constraints=lambda x: 0.5 - x[1])
        for _ in range(9):
            if reopen:
                study = refiner(random_state=None).create_study(
                    path, constraints=lambda x: 0.5 - x[1]
                )
            for trial in study.ask(3)[:2]:  # one of each batch stays pending
                study.tell(trial, objective(trial.sample))
        return np.array([trial.sample for trial in study.trials])

    np.testing.assert_array_equal(run(True, tmp_path / "a.db"), run(False, tmp_path / "b.db"))


def test_a_pickled_optimizer_makes_the_same_trials():
    optimizer = refiner(reducer=PCA(2, svd_solver="randomized"), n_iter=15)
    first, second = (
        o.search(TARGETS[0]) for o in (optimizer, pickle.loads(pickle.dumps(optimizer)))
    )
    np.testing.assert_array_equal(first.samples, second.samples)


def test_a_batch_is_spread_out_and_still_gains():
    result = refiner(n_iter=35).minimize(distance_to(TARGETS[0]), batch_size=5)
    assert result.fun < 0.4 * refiner(refine=False).search(TARGETS[0]).fun
    assert pdist(result.samples[10:15]).min() > 0.1


def test_outside_observations_start_refinement_at_the_best_of_them():
    distance = distance_to(TARGETS[3])
    values = [distance(sample) for sample in X[:40]]
    result = refiner(n_iter=10).minimize(distance, x0=X[:40], y0=values)
    assert origins(result)[40] == "refined" and result.fun < 0.5 * min(values)


def test_far_outside_observations_are_accepted():
    distance = distance_to(TARGETS[0])
    for refine in (False, True):
        far = 1e4 * X[0] + X[:3]
        result = refiner(refine=refine).minimize(distance, x0=far, y0=[5.0, np.nan, 5.1])
        assert result.fun < 1.05 * refiner(refine=False).search(TARGETS[0]).fun


@pytest.mark.parametrize(
    ("constraint", "slack"),
    [
        (lambda x: [x[0] - 0.3, -0.2 - x[1]], 1.1),
        (lambda x: 0.25 - (x[0] - 0.8) ** 2 - (x[1] + 0.7) ** 2, 1.15),
        (lambda x: bool(x[0] > 0.3), 1.5),
    ],
    ids=["planes", "disc", "yes or no"],
)
def test_it_slides_along_a_constraint(constraint, slack):
    target = TARGETS[np.argmin(TARGETS[:, 0] - TARGETS[:, 1])]
    result = refiner(n_iter=45).minimize(distance_to(target), constraints=constraint)
    assert all(np.min(constraint(x)) >= 0 and constraint(x) is not False for x in result.samples)
    smooth = (lambda x: x[0] - 0.3) if constraint(target) is False else constraint
    optimum = minimize(distance_to(target), X[0], constraints={"type": "ineq", "fun": smooth})
    assert 0 < optimum.fun <= result.fun + 1e-6 < slack * optimum.fun


def test_it_works_where_no_decoded_sample_is_feasible():
    def excess(centre, target, **start):
        def in_the_ball(sample):
            return 0.25 - np.sum((sample - centre) ** 2)

        result = refiner().minimize(distance_to(target), constraints=in_the_ball, **start)
        assert result.eligible.all() and "proposed" not in origins(result)
        return result.fun - (distance_to(target)(centre) - 0.5)

    pca = PCA(2).fit(X)
    remote = np.argsort(-np.linalg.norm(X - pca.inverse_transform(pca.transform(X)), axis=1))
    assert np.mean([excess(X[k], TARGETS[0]) for k in remote[:3]]) < 0.01
    outside = 2 * X[remote[0]]
    assert excess(outside, TARGETS[0], x0=[outside]) < 0.05


@pytest.mark.slow
def test_fine_detail_that_matters_is_found():
    spreads = np.geomspace(1, 0.01, 12)
    targets, data = np.split(np.random.default_rng(0).normal(size=(400, 12)) * spreads, [4])
    optimizer = refiner(data, n_iter=45, metric=lambda a, b: np.linalg.norm((a - b) / spreads))
    assert optimizer.score(targets) > -0.6


@pytest.mark.parametrize("seed", range(5))
def test_clip_acts_inside_the_search_and_leaves_no_feature_at_the_wrong_end(seed):
    corner = np.where(np.arange(16) % 2, X.min(axis=0), X.max(axis=0))
    optimizer = refiner(clip=True, n_iter=55, random_state=seed)
    result = optimizer.minimize(lambda sample: -sample @ np.sign(corner))
    assert (result.samples >= X.min(axis=0)).all() and (result.samples <= X.max(axis=0)).all()
    assert result.fun < -0.97 * np.abs(corner).sum()


@pytest.mark.slow
def test_it_closes_in_on_a_failing_edge():
    refined, latent, failures = [], [], []
    for target in TARGETS[TARGETS[:, 0] > 0][:4]:

        def objective(sample, target=target):
            return np.nan if sample[0] > target[0] - 0.2 else distance_to(target)(sample)

        result = refiner(n_iter=45).minimize(objective)
        refined.append(result.fun)
        failures.append(np.isnan(result.func_vals[20:]).mean())
        latent.append(refiner(n_iter=45, refine=False).minimize(objective).fun)
    assert np.mean(refined) < 0.5 * np.mean(latent) and np.mean(failures) < 0.5


@pytest.mark.slow
def test_noise_is_found_and_the_pick_is_truly_good():
    truths = []
    for seed, target in enumerate(TARGETS[:3]):
        rng = np.random.default_rng(seed)
        distance = distance_to(target)
        result = refiner(n_iter=55).minimize(lambda x, d=distance, g=rng: d(x) + 0.2 * g.normal())
        assert result.noisy
        truths.append(distance(result.best_sample))
    assert np.mean(truths) < 0.5 * -refiner(refine=False).score(TARGETS[:3])


@pytest.mark.slow
def test_a_plateau_is_not_the_end():
    def steps_left(target, refine):
        optimizer = refiner(n_iter=45, refine=refine)
        return optimizer.minimize(lambda sample: np.floor(4 * distance_to(target)(sample))).fun

    refined, latent = ([steps_left(t, refine) for t in TARGETS[:6]] for refine in (True, False))
    assert np.mean(refined) < 0.3 * np.mean(latent)


def test_a_wrong_basin_is_not_the_end():
    # Ten observations around a shallow minimum hide the opening, which would find the deep one.
    Z = refiner().embedding_
    shallow, deep = X[Z[:, 0].argmin()], X[Z[:, 0].argmax()]

    def objective(sample):
        return min(3 + distance_to(shallow)(sample), distance_to(deep)(sample))

    known = X[np.argsort(cdist([shallow], X)[0])[:10]]
    result = refiner(n_iter=55).minimize(objective, x0=known, y0=list(map(objective, known)))
    assert result.fun < 1


@pytest.mark.slow
def test_a_far_point_that_the_model_prefers_need_not_wait_for_a_stall():
    # The observations show one basin's floor, and only the flanks of a deeper one.
    escapes = 0
    for deep in X[:16]:
        shallow = X[cdist([deep], X).argmax()]

        def objective(sample, shallow=shallow, deep=deep):
            return min(2 + distance_to(shallow)(sample) / 2, distance_to(deep)(sample))

        floor = X[np.argsort(cdist([shallow], X)[0])[:20]]
        known = np.vstack([floor, X[cdist([deep], X)[0] > 2.1][:30]])
        result = refiner(n_iter=10).minimize(objective, x0=known, y0=list(map(objective, known)))
        escapes += result.fun < 1.9 and "proposed" in origins(result)
    assert escapes >= 4


def test_behind_a_scaler_units_change_nothing():
    units = np.r_[1e4, 1e-3, np.ones(14)]
    results = [
        refiner(X * u, make_pipeline(StandardScaler(), PCA(2)), n_iter=8).minimize(
            lambda sample, u=u: distance_to(TARGETS[0])(sample / u)
        )
        for u in (1, units)
    ]
    np.testing.assert_allclose(results[0].samples, results[1].samples / units, atol=0.01)


@settings(max_examples=6)
@given(seed=st.integers(0, 1000), clip=st.booleans(), scaled=st.booleans())
def test_constant_columns_and_shared_sums_are_kept(seed, clip, scaled):
    rng = np.random.default_rng(seed)
    mixtures = [100 * rng.dirichlet(np.ones(4), 60), rng.dirichlet(np.ones(3), 60)]
    data = np.column_stack([*mixtures, np.full(60, 28.1)])
    reducer = make_pipeline(StandardScaler(), PCA(2)) if scaled else PCA(2)
    weights = rng.normal(size=8) / (data.std(axis=0) + 0.1)
    result = refiner(data, reducer, clip=clip, n_iter=15).minimize(lambda x: x @ weights)
    refined = result.samples[result.refined]
    assert len(refined) > 5 and (refined[:, 7] == 28.1).all()
    np.testing.assert_allclose(refined[:, :4].sum(axis=1), 100, rtol=1e-9)
    np.testing.assert_allclose(refined[:, 4:7].sum(axis=1), 1, rtol=1e-9)


@pytest.mark.parametrize("reach", [0.3, 2.0])
def test_reach_holds_and_novelty_measures_it(reach):
    free = refiner().minimize(np.sum)
    held = refiner(reach=reach).minimize(np.sum)
    spacing = np.median(np.sort(cdist(X, X), axis=1)[:, 1])
    novelties = cdist(held.samples, X).min(axis=1) / spacing
    assert 0.9 * reach < held.novelty <= reach < 2.5 < free.novelty
    assert novelties.max() < 1.0001 * reach and held.fun < X.sum(axis=1).min() + 0.5
    assert held.novelty == pytest.approx(novelties[held.func_vals.argmin()], rel=1e-4)
    assert ("example" in origins(held)) == (reach < 1)


def test_examples_with_gaps_or_copies_or_one_column():
    gappy = refiner(with_gaps(X[:120], 0.1), BayesianGPLVM(n_inducing=15, max_iter=30))
    for optimizer in (gappy, refiner(np.repeat(X[:100], 3, axis=0))):
        result = optimizer.search(TARGETS[0])
        assert result.fun < 0.5 * result.reconstruction_distance and 0 < result.novelty < 3
    line = refiner(X[:, :1], PCA(1)).minimize(lambda sample: abs(sample[0] - 2))
    assert line.fun < 0.05


def test_the_examples_that_are_kept_do_not_grow_with_the_rows():
    data = np.random.default_rng(0).normal(size=(40_000, 50))
    small, large = (len(pickle.dumps(refiner(data[:n]))) for n in (10_000, 40_000))
    latents = 30_000 * 2 * 8
    assert large - small < 1.01 * latents


def test_a_converged_latent_search_names_refine():
    distance = distance_to(TARGETS[0])
    latent = refiner(refine=False)
    assert "converged. refine=True" in latent.minimize(distance).message
    assert "refine" not in latent.minimize(distance, candidates=X).message
    falling = iter(range(30, 0, -1))
    assert "refine" not in latent.minimize(lambda sample: next(falling)).message
    assert "refine" not in refiner().minimize(distance).message


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"surrogate": "forest"}, "needs surrogate='gp'"),
        ({"distance": "euclidean"}, "needs distance='decoded'"),
        ({"reencode": True}, "needs reencode=False"),
        ({"refine": False, "reach": 1}, "Pass refine=True"),
        ({"reach": 0}, "reach"),
        ({"reach": np.nan}, "reach"),
        ({"refine": "yes"}, "refine"),
    ],
)
def test_options_that_cannot_serve_are_refused_at_fit(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        refiner(**options)


def test_a_catalogue_and_a_loop_of_your_own_are_refused():
    with pytest.raises(ValueError, match="Drop one"):
        refiner().create_study(candidates=X)
    with pytest.raises(ValueError, match="cannot refine"):
        refiner().to_skopt()


def test_bounds_hold_the_latent_proposals():
    result = refiner(bounds=[(0, 1), (0, 1)]).search(TARGETS[0])
    latent = np.array(result.x_iters)[~result.refined]
    assert ((latent >= 0) & (latent <= 1)).all() and result.refined.sum() > 10
