"""What a study's model has learned, and how far it can be trusted."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA

from sklearn_lvbo import Column, LatentBayesOptimizer, create_study, plotting

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.uniform(0, 1, (200, 3)), columns=["weak", "idle", "$strong$"])
Y = pd.DataFrame({"a": 3 * X["$strong$"] + X["weak"], "b": np.sin(3 * X["weak"])})
AIMS = {"a": "max", "b": "min"}


def fitted(**options):
    return LatentBayesOptimizer(PCA(3), as_frame=True, random_state=0, **options).fit(X)


STUDIES = {
    "declared": lambda **goals: create_study(columns=dict.fromkeys(X, Column(0, 1)), **goals),
    "catalogue": lambda **goals: create_study(candidates=X, **goals),
    "features": lambda **goals: create_study(candidates=X, features=PCA(3), **goals),
    "latent": lambda **goals: fitted().create_study(**goals),
    "refined": lambda **goals: fitted(refine=True).create_study(**goals),
}


def told(kind="catalogue", y=Y, n=40, objectives=AIMS):
    study = STUDIES[kind](objectives=objectives)
    study.extend(X[:n], y[:n])
    return study


@pytest.mark.parametrize("kind", STUDIES)
def test_importance_is_each_inputs_share_of_the_variance(kind):
    shares = told(kind).importance()
    expected = pd.DataFrame({"a": [0.1, 0, 0.9], "b": [1.0, 0, 0]}, X.columns)
    pd.testing.assert_frame_equal(shares, expected, atol=0.06)
    np.testing.assert_allclose(shares.sum(), 1)


@pytest.mark.filterwarnings("ignore:A proposal lies outside")
@pytest.mark.parametrize("kind", STUDIES)
def test_cross_validation_has_a_row_for_each_complete_trial(kind):
    study = told(kind)
    study.add(X.iloc[50], {"a": np.nan, "b": np.nan})
    study.ask()
    table = study.cross_validate()
    assert list(table) == ["a", "a_predicted", "a_std", "b", "b_predicted", "b_std"]
    np.testing.assert_array_equal(table[["a", "b"]], Y[:40])
    assert np.abs(table["a"] - table["a_predicted"]).mean() < 0.05


def test_a_trial_and_its_replicates_do_not_predict_themselves():
    noise = np.random.default_rng(1).normal(size=30)
    study = create_study(candidates=X, objectives={"a": "max"})
    study.extend(X[:30], noise)
    study.extend(X[:30], noise + 0.01, known="replicate")
    table = study.cross_validate()
    assert len(table) == 60 and table["a"].corr(table["a_predicted"]) < 0.4


def test_intervals_hold_noisy_measurements():
    y = Y["a"] + 0.3 * np.random.default_rng(1).normal(size=len(Y))
    table = told(y=y, n=100, objectives={"a": "max"}).cross_validate()
    assert np.mean(np.abs(table["a"] - table["a_predicted"]) <= 1.96 * table["a_std"]) >= 0.88
    assert 0.25 < table["a_std"].median() < 0.4


def test_a_bounded_result_is_predicted_within_its_bounds():
    y = (60 * Y["a"] - 70).clip(0, 100)
    study = told(y=y.rename("yield"), objectives={"yield": "max"})
    assert "yield" in repr(study).split("inferred")[1]
    inferred = study.predict(X)["yield"].mean
    assert (inferred.min(), inferred.max()) == (0, 100)
    assert study.cross_validate()["yield_predicted"].between(0, 100).all()
    declared = study.predict(X, ranges={"yield": (None, 90)})["yield"].mean
    assert declared.min() < 0 and declared.max() == 90


@pytest.mark.parametrize("ranges", [{"c": (0, 1)}, {"a": (1, 0)}, {"a": 3}])
def test_bad_ranges_are_named(ranges):
    with pytest.raises(ValueError, match="range"):
        told(n=6).predict(X, ranges=ranges)


@pytest.mark.parametrize("method", ["importance", "cross_validate"])
def test_an_empty_study_has_nothing_to_say(method):
    with pytest.raises(ValueError, match=r"trials|values"):
        getattr(STUDIES["catalogue"](), method)()


def test_the_plots_show_the_tables_and_names_stay_text():
    study = told()
    bars = plotting.plot_importance(study, n_inputs=2)
    assert [label.get_text() for label in bars.get_yticklabels()] == ["weak", "$strong$"]
    assert not any(label.get_parse_math() for label in bars.get_yticklabels())
    assert bars.patches[1].get_width() == study.importance().loc["$strong$", "a"]

    table = study.cross_validate()
    dots = plotting.plot_cross_validation(table, "b").collections[-1].get_offsets()
    np.testing.assert_array_equal(dots, table[["b", "b_predicted"]])
    with pytest.raises(ValueError, match="output must be one of"):
        plotting.plot_cross_validation(table, "c")
    with pytest.raises(TypeError, match="Pass a Study"):
        plotting.plot_importance(study.result())
    plt.close("all")
