"""The parts of a search: which are picked, and what changes none of their proposals."""

import numpy as np
import pandas as pd
import pytest
from helpers import encoding_reducer, manifold, recipes, taste
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_lvbo import Column, LatentBayesOptimizer, create_study
from sklearn_lvbo._search.models.gp import GPSurrogate

pytestmark = pytest.mark.filterwarnings("ignore:A proposal lies outside")

X = pd.DataFrame(manifold(200, q=3, d=5, noise=0.05), columns=list("abcde"))


def fitted(X=X, reducer=None, **options):
    options = {"as_frame": True, "random_state": 0} | options
    return LatentBayesOptimizer(reducer or PCA(2), **options).fit(X)


def height(x):
    return np.sin(3 * x["a"]) + x["b"] ** 2 + x["c"] * x["d"]


STUDIES = {
    "latent": lambda **goals: fitted().create_study(**goals),
    "catalogue": lambda **goals: fitted().create_study(candidates=X, **goals),
    "refined": lambda **goals: fitted(refine=True).create_study(**goals),
    "by column": lambda **goals: fitted(refine=True).create_study(
        columns={"a": Column(step=0.1)}, **goals
    ),
    "declared": lambda **goals: create_study(
        columns=dict.fromkeys(X, Column(-2, 2)), random_state=0, **goals
    ),
}


def proposals(study, n):
    return np.array([trial.sample for trial in study.ask(n)])


@pytest.mark.parametrize(
    ("kind", "parts"),
    [
        ("latent", ["space: latent, 2 components", "features: decoded", "scikit-optimize"]),
        ("catalogue", ["space: catalogue, 200 rows", "model: gp", "greedy plates"]),
        ("refined", ["near the examples", "features: local", "trust region after 10"]),
        ("by column", ["features: by column", "evolution", "acquisition: ei"]),
        ("declared", ["space: declared, 5 columns", "first design of 10", "minimise the value"]),
    ],
)
def test_repr_names_the_parts(kind, parts):
    text = repr(STUDIES[kind]())
    assert [part for part in parts if part not in text] == []


@pytest.mark.parametrize("kind", STUDIES)
def test_a_batch_takes_one_fit_for_each_output_and_one_for_the_failures(kind, monkeypatch):
    study = STUDIES[kind](objectives={"height": "min", "e": "max"})
    study.extend(X[:20], {"height": height(X[:20]), "e": X["e"][:20]})
    study.add(X.iloc[20], np.nan)
    fits = []
    fit = GPSurrogate.__init__
    monkeypatch.setattr(GPSurrogate, "__init__", lambda *given: fits.append(fit(*given)))
    assert len(np.unique(proposals(study, 8), axis=0)) == 8 and len(fits) == 3


@pytest.mark.parametrize("kind", STUDIES)
def test_the_order_of_known_rows_changes_nothing(kind):
    rows = X[:150].assign(y=height(X).mask(X["e"] > 0.8, np.inf))

    def outcome(seed):
        study = STUDIES[kind]()
        shuffled = rows.sample(frac=1, random_state=seed)
        trials = study.extend(shuffled[list(X)], shuffled["y"])
        assert [trial.value for trial in study.result().trials] == [t.value for t in trials]
        assert study.result().samples.to_numpy().tolist() == shuffled[list(X)].to_numpy().tolist()
        return proposals(study, 3)

    np.testing.assert_array_equal(outcome(0), outcome(1))


@pytest.mark.parametrize("refine", [False, True])
@pytest.mark.parametrize("clip", [False, True])
def test_a_column_that_restricts_nothing_changes_no_proposal(refine, clip):
    optimizer = fitted(refine=refine, clip=clip, n_iter=15)
    idle = Column(X["b"].min(), X["b"].max()) if clip else Column(-1e3, 1e3)
    expected = optimizer.minimize(height).samples
    for columns in ({"a": Column()}, {"b": idle}, {"b": Column(low=idle.low)}):
        pd.testing.assert_frame_equal(optimizer.minimize(height, columns=columns).samples, expected)


def test_nor_does_one_that_repeats_the_columns_kind():
    optimizer = fitted(recipes(), encoding_reducer(), refine=True, n_iter=10)
    columns = {"eggs": Column(step=1), "fat": Column(choices=["oil", "lard", "butter"])}
    expected = optimizer.minimize(taste).samples
    pd.testing.assert_frame_equal(optimizer.minimize(taste, columns=columns).samples, expected)


def test_a_range_that_holds_all_examples_still_bounds_refinement():
    columns = {"a": Column(low=-1.2)}
    result = fitted(refine=True, n_iter=35).minimize(
        lambda x: x["a"] + x["b"] ** 2, columns=columns
    )
    assert result.samples["a"].min() == -1.2 and result.fun < -1.19


def test_a_logarithm_is_not_ignored_beside_a_reducer():
    with pytest.raises(ValueError, match="logarithmic scaler"):
        fitted().create_study(columns={"a": Column(0.1, 1, log=True)})


CONFOUNDED = pd.DataFrame(np.random.default_rng(0).uniform(1, 5, (40, 4)), columns=list("awxy"))
CONFOUNDED = CONFOUNDED.assign(b=2 * CONFOUNDED["a"], z=10 - CONFOUNDED["x"] - CONFOUNDED["y"])


def confounded(**rules):
    optimizer = fitted(CONFOUNDED, make_pipeline(StandardScaler(), PCA(2)), refine=True, n_iter=15)
    return optimizer.minimize(lambda x: (x["a"] - 1) ** 2 + (x["b"] - 8) ** 2, **rules)


def test_a_relation_that_is_kept_is_named():
    with pytest.warns(UserWarning, match=r"2\*a - b = 0.*keep that.*create_study") as caught:
        samples = confounded().samples
    assert "x + y + z = 10" in str(caught[0].message)
    np.testing.assert_allclose(samples["b"], 2 * samples["a"])
    assert "2*a - b = 0" in repr(fitted(CONFOUNDED, refine=True).create_study())
    assert "inferred" not in repr(fitted(CONFOUNDED).create_study())


@pytest.mark.filterwarnings("ignore:.*so proposals keep that")
def test_a_relation_gives_way_to_ranges_and_the_others_stay():
    with pytest.warns(UserWarning, match=r"sum, 2\*a - b = 0\. The declared rules leave no room"):
        result = confounded(columns={"a": Column(1, 2), "b": Column(6, 10)})
    assert result.fun < 0.01
    refined = result.samples[result.refined]
    assert refined["x"].between(CONFOUNDED["x"].min(), CONFOUNDED["x"].max()).all()
    np.testing.assert_allclose(result.samples[["x", "y", "z"]].sum(axis=1), 10)


def test_a_relation_gives_way_to_constraints():
    with pytest.warns(UserWarning, match=r"2\*a - b = 0.*leave no room"):
        result = confounded(constraints=lambda x: x["b"] - 2 * x["a"] - 1)
    assert result.fun < 0.1 and (result.samples["b"] >= 2 * result.samples["a"] + 1).all()


@pytest.mark.filterwarnings("ignore:.*so proposals keep that")
@pytest.mark.filterwarnings("ignore:All 20 objective values were equal")
def test_steps_that_break_a_relation_are_warned_of():
    with pytest.warns(UserWarning, match="the steps or choices of the columns keep"):
        confounded(columns={"a": Column(choices=[2.0]), "b": Column(3, 9, 2)})
