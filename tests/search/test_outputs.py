"""Black boxes with named outputs: objectives, limits, fronts, and what is stored."""

import datetime
import pickle
import sqlite3
from contextlib import closing

import matplotlib.pyplot as plt
import moocore
import numpy as np
import pandas as pd
import pytest
from helpers import assert_close, manifold
from scipy.spatial.distance import pdist
from sklearn.decomposition import PCA

from sklearn_lvbo import LatentBayesOptimizer, plotting

X = manifold(200, q=3, noise=0.05)
A, B, C = X[:3]
BOTH = {"a": "min", "b": "min"}
GAP = np.linalg.norm(A - B)


def distances(x):
    return {name: np.linalg.norm(x - end) for name, end in zip("abc", X, strict=False)}


def make(refine=False, n_iter=25, seed=0, **options):
    return LatentBayesOptimizer(
        PCA(3), refine=refine, n_iter=n_iter, random_state=seed, **options
    ).fit(X[3:])


def volume(outputs):
    costs = np.array([[own["a"], own["b"]] for own in outputs])
    return moocore.hypervolume(costs, ref=[GAP, GAP])


def told(study, func, n, batch=1):
    for _ in range(n // batch):
        for trial in study.ask(batch):
            study.tell(trial, func(trial.sample))
    return study


either = pytest.mark.parametrize("refine", [False, True])


@either
def test_one_objective_gives_the_trials_of_minimize(refine):
    optimizer = make(refine, n_iter=15)
    plain = optimizer.minimize(lambda x: distances(x)["a"])
    named = optimizer.optimize(distances, objectives={"a": "min"})
    raised = optimizer.optimize(lambda x: {"up": -distances(x)["a"]}, objectives={"up": "max"})
    for result in (named, raised):
        np.testing.assert_array_equal(result.samples, plain.samples)
        assert result.fun == plain.fun and [t.value for t in result.pareto] == [plain.fun]
    assert raised.best_outputs == {"up": -plain.fun} and "up=-" in repr(raised)


@either
def test_the_best_sample_lies_at_the_limit_and_never_past_it(refine):
    result = make(refine).optimize(
        distances, objectives={"a": "min"}, limits={"b": (None, GAP / 2)}
    )
    examples = [own["a"] for own in map(distances, X[3:]) if own["b"] <= GAP / 2]
    assert 0.93 * GAP / 2 < distances(result.best_sample)["b"] <= GAP / 2
    assert result.fun < min(examples) and result.closest is None
    assert result.eligible.tolist() == [own["b"] <= GAP / 2 for own in result.outputs]


@either
@pytest.mark.slow
def test_the_search_heads_for_a_small_feasible_region(refine):
    limits = {"b": (None, 0.8), "sum": (B.sum() - 0.2, B.sum() + 0.2)}
    for seed in range(3):
        result = make(refine, seed=seed, n_iter=20).optimize(
            lambda x: distances(x) | {"sum": x.sum()}, objectives={"a": "min"}, limits=limits
        )
        assert not result.eligible[:5].any() and result.success


def test_if_no_trial_meets_the_limits_the_closest_is_named():
    with pytest.warns(UserWarning, match="No trial met the limits"):
        result = make().optimize(distances, objectives={"a": "min"}, limits={"b": (None, -1)})
    lowest = min(own["b"] for own in result.outputs)
    assert result.best_sample is None and not result.success and result.pareto == []
    assert (
        result.closest.outputs["b"]
        == lowest
        < 0.5 * np.median([o["b"] for o in result.outputs[:5]])
    )
    assert f"Trial {result.closest.id} came closest" in result.message


@either
def test_an_objective_can_aim_at_a_number(refine):
    result = make(refine).optimize(lambda x: {"sum": 1e3 * x.sum()}, objectives={"sum": 700})
    assert result.fun == abs(result.best_outputs["sum"] - 700) < 5  # the sums spread by thousands


@pytest.mark.parametrize(("refine", "batch_size"), [(False, 1), (True, 1), (True, 4)])
def test_a_front_beats_all_the_examples(refine, batch_size):
    result = make(refine, n_iter=35).optimize(distances, objectives=BOTH, batch_size=batch_size)
    assert volume(result.outputs) > volume(map(distances, X[3:]))
    costs = np.array([[own["a"], own["b"]] for own in result.outputs])
    front = [trial.id for trial in result.pareto]
    assert sorted(front) == np.flatnonzero(moocore.is_nondominated(costs)).tolist()
    assert (np.diff(costs[front, 0]) > 0).all() and len(front) >= 10
    assert abs(result.best_outputs["a"] - result.best_outputs["b"]) < 0.25 * GAP


@pytest.mark.slow
def test_refinement_works_all_along_the_front():
    latent, refined = (
        make(r, n_iter=45).optimize(distances, objectives=BOTH) for r in (False, True)
    )
    assert volume(refined.outputs) > volume(latent.outputs)
    along = [trial.outputs["a"] / GAP for trial in refined.pareto if trial.origin == "refined"]
    assert (np.histogram(along, [0, 0.33, 0.66, 1.2])[0] >= 2).all()


def test_four_objectives_beat_chance():
    def outputs(x):
        return distances(x) | {"d": -np.linalg.norm(x - X[5])}

    def volume_of(rows):
        costs = [np.abs(list(outputs(x).values())) for x in rows]
        return moocore.hypervolume(costs, ref=np.full(4, 4.0))

    objectives = dict.fromkeys("abc", "min") | {"d": "max"}
    assert volume_of(make().optimize(outputs, objectives=objectives).samples) > volume_of(X[6:66])


@either
def test_units_change_nothing(refine):
    def in_other_units(x):
        own = distances(x)
        return {"a": own["a"] * 2.0**30, "b": -own["b"] / 2.0**30, "c": own["c"] * 2.0**10}

    optimizer = make(refine, n_iter=12)
    plain = optimizer.optimize(distances, objectives=BOTH, limits={"c": (1, 3)})
    other = optimizer.optimize(
        in_other_units, objectives={"a": "min", "b": "max"}, limits={"c": (1024, 3072)}
    )
    assert_close(other.samples, plain.samples, 1e-6)
    assert_close(other.best_sample, plain.best_sample, 1e-6)


def test_a_catalogues_front_is_found_early():
    result = make(n_iter=25).optimize(distances, objectives=BOTH, candidates=X[3:])
    assert volume(result.outputs) > 0.98 * volume(map(distances, X[3:]))
    assert all((trial.sample == X[3 + trial.index]).all() for trial in result.pareto)


@either
def test_a_batch_spreads_along_the_front(refine):
    study = told(make(refine).create_study(objectives=BOTH), distances, 15)
    assert pdist([trial.sample for trial in study.ask(4)]).min() > 0.03 * GAP


@either
def test_an_output_that_fails_in_a_region_is_avoided_and_the_rest_is_kept(refine):
    def outputs(x):
        own = distances(x)
        return own if own["b"] > GAP / 2 else {"a": own["a"], "c": own["c"]}

    result = make(refine, n_iter=35).optimize(outputs, objectives=BOTH)
    lacking = ["b" not in own for own in result.outputs]
    assert 0 < sum(lacking[20:]) < 14 and "lack an output" in result.message
    assert not result.eligible[lacking].any() and np.isfinite(result.func_vals).all()


def test_predictions_use_every_output_that_a_trial_has():
    study = make().create_study(objectives={"a": "max", "b": 1.0}, limits={"c": (1, None)})
    with pytest.raises(ValueError, match="no model yet"):
        study.predict(X[:2])
    for k, x in enumerate(X[3:93]):  # no trial has all three
        study.add(x, {n: np.nan if "abc"[k % 3] == n else v for n, v in distances(x).items()})
    predictions = study.predict(X[100:])
    for name, (mean, std) in predictions.items():
        errors = mean - [distances(x)[name] for x in X[100:]]
        assert np.abs(errors).mean() < 0.1 and np.mean(np.abs(errors) < 2 * std) > 0.7
    assert list(predictions) == ["a", "b", "c"] and not study.result().success


@either
def test_a_plain_study_predicts_real_samples(refine):
    study = told(make(refine).create_study(), lambda x: x @ A, 25)
    assert np.corrcoef(study.predict(X[100:])["value"].mean, X[100:] @ A)[0, 1] > 0.95


def test_failures_are_recorded_and_never_on_the_front():
    def outputs(x):
        if x[0] > 0.5:
            raise RuntimeError("diverged")
        return np.nan if x[0] < -0.6 else distances(x)

    result = make().optimize(outputs, objectives=BOTH, on_error="record")
    failed = [trial for trial in result.trials if trial.state == "failed"]
    assert failed and all(not -0.6 <= trial.sample[0] <= 0.5 for trial in failed)
    assert all(trial.state == "complete" for trial in result.pareto) and result.nfev == 30


@pytest.mark.slow
def test_under_noise_the_pick_is_truly_better_than_the_luckiest():
    gains = []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        result = make(seed=seed, n_iter=35).optimize(
            lambda x, rng=rng: distances(x) | {"a": distances(x)["a"] + 0.5 * rng.normal()},
            objectives={"a": "min"},
            limits={"b": (None, GAP)},
            noisy=True,
        )
        luckiest = result.samples[np.where(result.eligible, result.func_vals, np.inf).argmin()]
        gains.append(distances(luckiest)["a"] - distances(result.best_sample)["a"])
        assert result.noisy and result.best_outputs["b"] <= GAP
    assert np.mean(gains) > 0


@either
def test_a_stored_study_resumes_exactly_with_its_own_goals(refine, tmp_path):
    goals = {"objectives": {"a": "min", "b": 1.5}, "limits": {"c": (1, None)}}
    whole = told(make(refine).create_study(**goals), distances, 20, batch=2)
    told(make(refine).create_study(tmp_path / "db", **goals), distances, 16, batch=2)
    resumed = told(make(refine, seed=9).create_study(tmp_path / "db"), distances, 4, batch=2)
    np.testing.assert_array_equal(resumed.result().samples, whole.result().samples)
    with pytest.raises(ValueError, match="Resume it with optimize"):
        make().minimize(np.sum, storage=tmp_path / "db")


def test_a_study_reopens_with_other_goals_over_the_outputs_that_it_holds(tmp_path):
    first = make(n_iter=5).optimize(distances, objectives=BOTH, storage=tmp_path / "db")
    other = make().create_study(tmp_path / "db", objectives={"c": "max"}).result()
    assert other.best_outputs["c"] == max(own["c"] for own in first.outputs)
    assert other.models[0].predict([other.x])[0] == pytest.approx(other.fun, abs=0.2)
    limited = make().create_study(tmp_path / "db", limits={"c": (None, -1)}).result()
    assert limited.objectives == BOTH and limited.closest is not None
    with pytest.raises(ValueError, match=r"no output 'd'.*'a', 'b', 'c'"):
        make().create_study(tmp_path / "db", objectives={"d": "min"})


@pytest.mark.parametrize("stored", [False, True])
def test_other_outputs_are_kept_as_they_were_told(stored, tmp_path):
    study = make().create_study(tmp_path / "db" if stored else None, objectives={"a": "min"})
    (trial,) = study.ask()
    extras = {"note": "=rained 'é'\0", "n": 3, "ok": True, "none": None, "nested": {"x": [1, 2]}}
    arrays = {"a": np.array([1.5]), "curve": np.arange(3), "day": datetime.date(2020, 1, 2)}
    study.tell(trial, extras | arrays)
    study.trials[0].outputs["nested"]["x"].clear()
    (kept,) = (make().create_study(tmp_path / "db") if stored else study).trials
    assert kept.outputs == extras | {"a": [1.5], "curve": [0, 1, 2], "day": "2020-01-02"}
    assert kept.value == 1.5 and kept.state == "complete"
    with pytest.warns(UserWarning, match="corrected from .*rained"):
        study.tell(trial, pd.Series({"a": pd.NA, "note": "lost"}))
    assert study.trials[0].state == "failed"


def test_changed_outputs_are_found_and_corrected_ones_are_kept(tmp_path):
    study = told(make().create_study(tmp_path / "db", objectives=BOTH), distances, 2)
    with pytest.warns(UserWarning, match="corrected"):
        study.tell(0, {"a": 1, "b": 2})
    with closing(sqlite3.connect(tmp_path / "db")) as db, db:
        assert '"c":' in db.execute("SELECT old_outputs FROM corrections").fetchone()[0]
        db.execute("UPDATE trials SET outputs = replace(outputs, '2', '3') WHERE id = 0")
    with pytest.raises(ValueError, match="damaged at trial 0"):
        make().create_study(tmp_path / "db")


def test_a_misspelt_output_is_an_error_and_the_evaluation_is_kept(tmp_path):
    options = {"objectives": {"a": "min"}, "storage": tmp_path / "db", "on_error": "record"}
    with pytest.raises(ValueError, match=r"no output 'bee'.*'a', 'b', 'c'") as caught:
        make().optimize(distances, limits={"bee": (0, 9)}, **options)
    assert caught.value.result.outputs == [distances(caught.value.result.samples[0])]
    calls = []
    make(n_iter=1).optimize(
        lambda x: calls.append(x) or distances(x), limits={"b": (0, 9)}, **options
    )
    assert len(calls) == 5


@pytest.mark.parametrize(
    ("bad", "message"),
    [({"lift": 1, "Drag": 2}, "no output 'drag'"), ({"lift": "1,5", "drag": 2}, "one number")],
)
def test_a_later_slip_is_an_error_but_a_gap_is_none(bad, message):
    study = make().create_study(objectives={"lift": "max", "drag": "min"})
    for trial, outputs in zip(
        study.ask(3),
        [{"note": "spilt"}, {"lift": 1, "drag": 1}, {"lift": 2, "heat": 3}],
        strict=True,
    ):
        study.tell(trial, outputs)
    with pytest.raises(ValueError, match=message):
        study.add(A, bad)
    assert study.trials[-1].outputs == bad


def test_an_output_that_never_comes_is_an_error_soon():
    with pytest.raises(ValueError, match="no output 'b'") as caught:
        make().optimize(lambda x: {"a": x[0]}, objectives=BOTH)
    assert caught.value.result.nfev == 3


@pytest.mark.parametrize("convert", [list, pd.DataFrame, lambda y: pd.DataFrame(y).to_dict("list")])
def test_known_outputs_cost_nothing_and_are_stored_once(convert, tmp_path):
    known = list(map(distances, X[3:9]))
    options = {"objectives": BOTH, "x0": X[3:9], "y0": convert(known), "storage": tmp_path / "db"}
    for _ in range(2):
        result = make(n_iter=0).optimize(distances, **options)
    assert result.outputs[:6] == known and len(result.trials) == 11


@pytest.mark.slow
def test_workers_return_outputs_and_results_pickle():
    def func(x):
        return {"a": x[0], "b": x[1], "note": "far"}

    result = make(n_iter=3, n_jobs=2).optimize(func, objectives=BOTH, batch_size=4)
    assert pickle.loads(pickle.dumps(result)).best_outputs["note"] == "far"


@pytest.mark.parametrize("surrogate", ["forest", "bayesian_gplvm"])
def test_other_surrogates_find_a_front(surrogate):
    result = make(surrogate=surrogate, n_iter=20).optimize(distances, objectives=BOTH)
    assert volume(result.outputs) > volume(map(distances, X[3:28]))


def test_an_output_that_never_varies_does_no_harm():
    result = make().optimize(
        lambda x: distances(x) | {"ok": True}, objectives={"a": "min"}, limits={"ok": (1, None)}
    )
    assert result.fun < 1.1 * make().search(A).fun


@pytest.mark.parametrize(
    ("goals", "message"),
    [
        ({"objectives": ["a"]}, "dict by output name"),
        ({"objectives": {}}, "1 to 4"),
        ({"objectives": dict.fromkeys("abcde", "min")}, "1 to 4"),
        ({"objectives": {"a": "maximise"}}, "'min', 'max' or a number"),
        ({"objectives": {"a": True}}, "'min', 'max' or a number"),
        ({"objectives": BOTH, "limits": {"c": 3}}, "limit on 'c'"),
        ({"objectives": BOTH, "limits": {"c": (2, 1)}}, "low < high"),
        ({"objectives": BOTH, "limits": {"c": (None, None)}}, "limit on 'c'"),
        ({"limits": {"c": (0, 1)}}, "limits need objectives"),
    ],
)
def test_bad_goals(goals, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make().create_study(**goals)


def test_values_of_the_wrong_kind_name_the_cure():
    with pytest.raises(TypeError, match="call optimize"):
        make().minimize(distances)
    with pytest.raises(TypeError, match="needs a dict with 'a', 'b'"):
        make().optimize(np.sum, objectives=BOTH)
    with pytest.raises(ValueError, match="acquisition='ei'"):
        make(acquisition="lcb").optimize(distances, objectives=BOTH)


def test_the_front_is_drawn_with_its_samples():
    result = make(n_iter=10).optimize(distances, objectives=BOTH, limits={"c": (None, 3)})
    ax = plotting.plot_pareto_front(result, n_samples=3, kind="curve")
    (front,) = (dots for dots in ax.collections if dots.get_label() == "Front")
    assert front.get_offsets().tolist() == [[t.outputs["a"], t.outputs["b"]] for t in result.pareto]
    assert len(ax.child_axes[0].collections[0].get_paths()) == len(ax.texts) == 3
    assert plotting.plot_pareto_front(result, ("c", "a")).get_xlabel() == "c"
    assert plotting.plot_acquisition(result).images and plotting.plot_search_path(result).has_data()
    with pytest.raises(ValueError, match="known outputs"):
        plotting.plot_pareto_front(result, ("a", "d"))
    with pytest.raises(ValueError, match="plot_pareto_front"):
        plotting.plot_convergence(result)
    plt.close("all")


def test_the_closest_trial_is_judged_in_each_outputs_own_spread():
    limits = {"grams": (None, 0), "share": (None, 0)}
    rows = manifold()[:3]
    study = (
        LatentBayesOptimizer(PCA(2))
        .fit(manifold())
        .create_study(objectives={"y": "min"}, limits=limits)
    )
    study.extend(rows, {"y": [0, 0, 0], "grams": [10, 20, 9000], "share": [0.9, 0.1, 0.1]})
    assert study.result().closest.id == 1
