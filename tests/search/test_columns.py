"""Rules for the columns of a proposal."""

import warnings

import numpy as np
import pandas as pd
import pytest
from helpers import encoding_reducer, manifold, recipes, taste
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_lvbo import Column, LatentBayesOptimizer
from sklearn_lvbo._search.space.column import Rule

RULES = {
    "flour": Column(low=252, high=450, step=5),
    "sugar": Column(step=0.1),
    "fat": Column(choices=["oil", "lard"]),
    "oven": Column(fixed="gas"),
}


def fit(X, reducer=None, **options):
    options = {"as_frame": True, "clip": True, "n_iter": 15, "random_state": 0} | options
    reducer = reducer or make_pipeline(StandardScaler(), PCA(2))
    return LatentBayesOptimizer(reducer, **options).fit(X)


def amounts(n=60):
    return recipes(n)[["flour", "sugar"]].assign(milk=recipes(n, seed=1)["flour"])


@pytest.mark.parametrize("refine", [False, True])
def test_every_proposal_meets_the_rules_exactly_and_none_repeats(refine):
    optimizer = fit(recipes(), encoding_reducer(), refine=refine)
    samples = optimizer.minimize(taste, columns=RULES, batch_size=4).samples
    assert len(samples.drop_duplicates()) == 20
    assert samples["flour"].isin(range(252, 451, 5)).all()
    assert (samples["sugar"] == samples["sugar"].round(1)).all()
    assert set(samples["fat"]) <= {"oil", "lard"}
    assert set(samples["oven"]) == {"gas"}
    assert (samples["eggs"].dtype, samples["glazed"].dtype) == (np.int64, bool)


@given(st.floats(-1e4, 1e4), st.integers(-99, 99), st.sampled_from([0.001, 0.1, 0.25, 3]))
def test_snapping_gives_the_nearest_allowed_value(value, tenths, step):
    low = tenths / 10
    rule = Rule(low, low + 10, step, low)
    (snapped,) = rule.snap(np.array([value]))
    allowed = (low + step * np.arange(int(10 / step) + 1)).round(3)
    assert snapped in allowed
    assert abs(snapped - value) == pytest.approx(np.abs(allowed - value).min())


def test_refinement_finds_the_best_of_a_mixed_table():
    optimizer = fit(recipes(), encoding_reducer(PCA(2)), n_iter=30, refine=True)
    values = [
        optimizer.set_params(random_state=s).minimize(taste, columns=RULES).fun for s in range(3)
    ]
    assert np.median(values) < 0.02


def test_a_length_scale_for_each_column_finds_the_few_that_matter():
    X = pd.DataFrame(np.random.default_rng(0).random((80, 12))).add_prefix("c")
    y = np.sin(7 * X["c0"]) * np.cos(5 * X["c1"])
    study = fit(X, refine=True).create_study(columns={"c11": Column(step=0.01)})
    for row in range(60):
        study.add(X.iloc[row], y[row])
    mean, _ = study.predict(X[60:])["value"]
    assert np.abs(mean - y[60:]).mean() < 0.25 * y.std()


def test_a_slope_carries_beyond_the_known_rows():
    X = pd.DataFrame(np.random.default_rng(0).random((200, 6))).add_prefix("c")
    study = fit(X, refine=True).create_study(columns={"c0": Column(step=0.01)})
    y = X.sum(axis=1) + 0.5 * np.sin(9 * X["c0"]) * np.sin(9 * X["c1"])
    study.extend(X[:60], y[:60])
    mean, _ = study.predict(np.zeros(6))["value"]
    assert abs(mean[0]) < 0.25


@pytest.mark.parametrize("refine", [False, True])
@pytest.mark.parametrize("how", ["columns", "constraints"])
def test_a_batch_stays_diverse_under_tight_rules(refine, how):
    X = amounts()
    rules = {
        "columns": {"flour": Column(300, 360), "sugar": Column(20, 60), "milk": Column(high=380)},
        "constraints": lambda x: [
            x["flour"] - 300,
            360 - x["flour"],
            60 - x["sugar"],
            380 - x["milk"],
        ],
    }
    study = fit(X, make_pipeline(StandardScaler(), PCA(3)), refine=refine).create_study(
        **{how: rules[how]}
    )
    for _, row in X.iterrows():
        study.add(row, np.square((row - [330, 40, 300]) / X.std()).sum())
    batch = pd.DataFrame([trial.sample for trial in study.ask(5)])
    assert pdist(batch / X.std()).min() > 0.15


@pytest.mark.parametrize("refine", [False, True])
def test_a_shared_sum_survives_steps_and_a_fixed_column(refine):
    X = pd.DataFrame(100 * np.random.default_rng(0).dirichlet([3] * 5, 40), columns=list("abcde"))
    columns = dict.fromkeys("abc", Column(step=1)) | {"d": Column(step=5), "e": Column(fixed=12)}
    samples = fit(X, refine=refine).minimize(lambda x: (x["a"] - 30) ** 2, columns=columns).samples
    assert (samples.sum(axis=1) == 100).all()
    assert (samples["d"] % 5 == 0).all()
    with pytest.warns(UserWarning, match="share a sum"):
        fit(X).create_study(columns=dict.fromkeys("abcde", Column(high=10))).ask()


@pytest.mark.parametrize("refine", [False, True])
def test_a_search_ends_when_the_rules_leave_nothing_new(refine):
    columns = {
        "flour": Column(choices=[300, 400]),
        "sugar": Column(20, 60, 40),
        "milk": Column(fixed=1),
    }
    with pytest.warns(UserWarning, match="no untried sample"):
        result = fit(amounts(), refine=refine).minimize(lambda x: x.sum(), columns=columns)
    assert result.nfev == len(result.samples.drop_duplicates()) == 4
    assert "no untried sample" in result.message


@pytest.mark.parametrize("refine", [False, True])
def test_a_rule_may_reach_beyond_the_examples_and_clip(refine):
    optimizer = fit(amounts(), refine=refine)
    result = optimizer.minimize(lambda x: -x["sugar"], columns={"flour": Column(low=600)})
    assert (result.samples["flour"] >= 600).all()


def test_rules_hold_on_wide_unnamed_data():
    optimizer = fit(manifold(d=80), as_frame=False, refine=True)
    result = optimizer.minimize(np.sum, columns={3: Column(fixed=0.25), 4: Column(step=0.5)})
    assert result.refined.any()
    assert set(result.samples[:, 3]) == {0.25}
    assert (result.samples[:, 4] % 0.5 == 0).all()


def test_known_rows_and_catalogues_are_judged_by_the_rules():
    X = amounts()
    columns = {"flour": Column(low=300, step=5)}
    optimizer = fit(X, n_iter=1)
    study = optimizer.create_study(columns=columns)
    study.add([250, 10, 300], 0.0)
    study.add([301, 10, 300], 1.0)
    assert study.result().fun == 1
    result = optimizer.minimize(np.sum, candidates=X, columns={"flour": Column(low=400)})
    assert (result.samples["flour"] >= 400).all()
    with pytest.raises(ValueError, match="Row 0 of x0 breaks"):
        optimizer.minimize(np.sum, x0=[[250, 10, 300]], columns=columns)


@pytest.mark.parametrize("refine", [False, True])
def test_a_unit_changes_nothing_behind_a_scaler(refine):
    def batch(unit):
        X = amounts() * [1, unit, 1]
        study = fit(X, refine=refine).create_study(columns={"flour": Column(step=5)})
        for _, row in X[:30].iterrows():
            study.add(row, np.sin(row["flour"] / 80) + np.cos(row["sugar"] / unit / 30))
        return np.array([trial.sample for trial in study.ask(5)]) / [1, unit, 1]

    np.testing.assert_allclose(batch(1000), batch(1), rtol=1e-6)


def test_a_study_with_rules_resumes_exactly(tmp_path):
    optimizer = fit(recipes(), encoding_reducer(), refine=True)
    whole = optimizer.minimize(taste, columns=RULES)
    for n_iter in (9, 15):
        optimizer.set_params(n_iter=n_iter)
        resumed = optimizer.minimize(taste, columns=RULES, storage=tmp_path / "study.db")
    pd.testing.assert_frame_equal(resumed.samples, whole.samples)


@pytest.mark.parametrize("named", [True, False])
def test_a_value_that_no_example_has_gets_one_warning(named):
    X = amounts() if named else amounts().to_numpy()
    optimizer = fit(X, make_pipeline(StandardScaler(), PCA(3)), clip=False, as_frame=False)
    with pytest.warns(UserWarning, match=r"outside the range.*clip=True.*columns") as caught:
        optimizer.minimize(lambda x: x[1])
    assert len(caught) == 1
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        optimizer.minimize(lambda x: x[1], columns=dict.fromkeys(range(3), Column(-50, 900)))
        optimizer.set_params(clip=True).minimize(lambda x: x[1])


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        (lambda: {"flower": Column(0)}, "no column 'flower'.*'flour'"),
        (lambda: {"flour": (0, 1)}, "must be a dict such as"),
        (lambda: {"flour": Column(2, 1)}, "must not exceed"),
        (lambda: {"flour": Column(step=0)}, "above zero"),
        (lambda: {"flour": Column(low=np.nan)}, "finite"),
        (lambda: {"flour": Column(low=0, fixed=1)}, "or fixed"),
        (lambda: {"flour": Column(fixed="lots")}, "holds numbers"),
        (lambda: {"eggs": Column(1.2, 1.8)}, "No value of the column 'eggs'"),
        (lambda: {"fat": Column(choices="oil")}, "list of values"),
        (lambda: {"fat": Column(fixed="ghee")}, "had no 'ghee'"),
        (lambda: {"fat": Column(low=0)}, "holds text"),
    ],
)
def test_a_bad_rule_is_named(columns, message):
    with pytest.raises((TypeError, ValueError), match=message):
        fit(recipes(), encoding_reducer()).create_study(columns=columns())
