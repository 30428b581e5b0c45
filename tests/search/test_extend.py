"""Tables of observations, samples as they were really made, and trials as a table."""

import sqlite3
from contextlib import closing, nullcontext

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import encoding_reducer, recipes, taste
from sklearn.decomposition import PCA

from sklearn_lvbo import LatentBayesOptimizer

pytestmark = pytest.mark.filterwarnings("error")

X = recipes(30)
Y = pd.DataFrame({"taste": X.apply(taste, axis=1), "cost": X["eggs"], "note": "fine"})
GOALS = {"objectives": {"taste": "min"}, "limits": {"cost": (None, 4)}}


@pytest.fixture(scope="module")
def optimizer():
    options = {"as_frame": True, "clip": True, "refine": True, "n_iter": 0, "random_state": 0}
    return LatentBayesOptimizer(encoding_reducer(), **options).fit(X)


@pytest.fixture(params=["memory", "file"])
def reopen(request, optimizer, tmp_path):
    """Gives the same study each time, from a file if it has one."""
    if request.param == "file":
        return lambda: optimizer.create_study(tmp_path / "study.db", **GOALS)
    study = optimizer.create_study(**GOALS)
    return lambda: study


def test_a_table_comes_back_whole_and_a_rerun_adds_nothing(reopen, tmp_path):
    reopen().extend(X, Y)
    X.join(Y).to_csv(tmp_path / "sheet.csv", index=False)
    sheet = pd.read_csv(tmp_path / "sheet.csv").astype({"cost": float})[::-1]
    Y_again = sheet[list(Y)].assign(taste=np.nextafter(sheet["taste"], 9))
    assert [t.id for t in reopen().extend(sheet[list(X)], Y_again)] == list(range(30))[::-1]
    expected = X.join(Y).assign(state="complete", origin="added").rename_axis("id")
    pd.testing.assert_frame_equal(reopen().to_frame(), expected)


def test_a_row_without_results_is_pending_until_they_come(reopen):
    reopen().extend(X, Y.assign(taste=Y["taste"][:20], cost=Y["cost"][:25]))
    assert repr(reopen()).splitlines()[0] == "Study(25 complete, 0 failed, 5 pending)"
    reopen().extend(X, Y)
    reopen().extend(X, Y.assign(taste=np.nan, cost=None))
    pd.testing.assert_series_equal(reopen().to_frame()["taste"], Y["taste"].rename_axis("id"))


def test_a_sheet_that_holds_the_proposals_tells_them(reopen):
    reopen().extend(X, Y)
    made = pd.DataFrame([trial.sample for trial in reopen().ask(2)])
    results = pd.DataFrame({"taste": [0.5, 0.6], "cost": 1})
    reopen().extend(pd.concat([X, made]), pd.concat([Y, results]))
    assert repr(reopen()).splitlines()[0] == "Study(32 complete, 0 failed, 0 pending)"
    assert reopen().result().nfev == 2


def test_another_value_is_a_replicate_unless_the_old_table_comes_again(reopen):
    reopen().extend(X, Y)
    assert reopen().extend(X[:1], Y[:1].assign(taste=9.0))[0].id == 30
    with pytest.warns(UserWarning, match="Trial 4 was corrected"):
        reopen().extend(X, Y.assign(taste=Y["taste"].mask(Y.index == 4, 7.0)))
    assert list(reopen().to_frame()["taste"][[0, 4, 30]]) == [Y["taste"][0], 7, 9]


def test_blank_features_stay_blank_and_still_inform_the_model(reopen):
    gappy = X.assign(sugar=X["sugar"][3:], fat=X["fat"][:-2], eggs=X["eggs"].drop(7))
    for _ in range(2):
        reopen().extend(gappy, Y)
    pd.testing.assert_frame_equal(reopen().to_frame()[list(X)], gappy.rename_axis("id"))
    mean, _ = reopen().predict(gappy[:3])["taste"]
    np.testing.assert_allclose(mean, Y["taste"][:3], atol=0.3)
    assert reopen().ask()[0].sample.notna().all()


def test_a_blank_is_estimated_from_similar_examples():
    rows = pd.DataFrame({"length": np.linspace(1, 2, 60), "weight": np.linspace(1, 2, 60) ** 3})
    study = LatentBayesOptimizer(PCA(2), random_state=0).fit(rows).create_study()
    study.extend(rows[::5], rows["weight"][::5])
    mean, _ = study.predict(rows.assign(weight=np.nan)[3:-3])["value"]
    np.testing.assert_allclose(mean, rows["weight"][3:-3], rtol=0.05)


def test_minimize_leaves_other_peoples_pending_rows_alone(optimizer, tmp_path):
    optimizer.create_study(tmp_path / "study.db").extend(X[:4], [1.0, None, np.nan, np.inf])
    result = optimizer.minimize(taste, storage=tmp_path / "study.db")
    assert [t.state for t in result.trials[:4]] == ["complete", "pending", "pending", "failed"]
    assert result.nfev == 5


@pytest.mark.parametrize(
    "y", [Y.to_dict("list"), Y.to_dict("records"), pl.DataFrame(Y.to_dict("list"))]
)
def test_results_may_come_in_other_forms(optimizer, y):
    trials = optimizer.create_study(**GOALS).extend(X, y)
    assert [trial.outputs for trial in trials] == Y.to_dict("records")


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (Y[:5], "y has 5 rows, but X has 30"),
        (Y.rename(columns={"taste": "tastes"}), "no output 'taste'.*'tastes'"),
        (Y.assign(cost=["n/a", *Y["cost"][1:]]), "'cost' must be a number.*row 0"),
    ],
)
def test_bad_results_are_named_and_nothing_is_added(optimizer, y, message):
    study = optimizer.create_study(**GOALS)
    with pytest.raises(ValueError, match=message):
        study.extend(X, y)
    assert study.to_frame().empty


def test_tell_records_what_was_really_made(reopen):
    first, second = reopen().ask(2)
    for _ in range(2):
        reopen().tell(first, {"taste": 1.0, "cost": 2}, sample={"flour": 333.3})
    reopen().tell(second, {"taste": 2.0, "cost": 2}, sample=second.sample)
    made = reopen().result()
    assert dict(made.best_sample) == {**first.sample, "flour": 333.3}
    assert [trial.origin for trial in made.trials] == ["altered", "proposed"]
    assert made.nfev == 2


def test_the_file_keeps_the_sample_that_was_replaced(optimizer, tmp_path):
    study = optimizer.create_study(tmp_path / "study.db")
    (trial,) = study.ask()
    study.tell(trial, 1.0, sample=X.iloc[0])
    with closing(sqlite3.connect(tmp_path / "study.db")) as db:
        ((old,),) = db.execute("SELECT old_sample FROM corrections")
    assert np.frombuffer(old)[0] == trial.sample["flour"]


def test_a_name_that_is_taken_gets_an_underscore(optimizer):
    study = optimizer.create_study(objectives={"flour": "min"})
    study.add(X.iloc[0], {"flour": -1.0, "state": "soggy"})
    row = study.to_frame().iloc[0]
    assert list(row[["flour", "flour_", "state", "state_"]]) == [
        X["flour"][0],
        -1,
        "soggy",
        "complete",
    ]


@pytest.mark.parametrize(("n_rows", "known"), [(30, "replicate"), (1, "correct")])
def test_known_says_what_another_value_is_whatever_the_guess(reopen, n_rows, known):
    reopen().extend(X, Y)
    again = Y[:n_rows].assign(taste=Y["taste"].mask(Y.index == 0, 9.0))
    with pytest.warns(UserWarning, match="corrected") if known == "correct" else nullcontext():
        first, *_ = reopen().extend(X[:n_rows], again, known=known)
    assert (first.id, len(reopen().trials)) == ((0, 30) if known == "correct" else (30, 31))
    assert first.outputs["taste"] == 9
    with pytest.raises(ValueError, match="known must be one of"):
        reopen().extend(X, Y, known="keep")


@pytest.mark.parametrize("form", [lambda Y: Y, lambda Y: Y["taste"], lambda Y: dict(Y.items())])
def test_values_are_paired_with_rows_by_their_index(optimizer, form):
    shuffled = form(Y.sort_values("taste"))
    trials = optimizer.create_study(objectives={"taste": "min"}).extend(X, shuffled)
    assert [trial.value for trial in trials] == list(Y["taste"])
    result = optimizer.optimize(taste, objectives={"taste": "min"}, x0=X, y0=shuffled)
    assert list(result.func_vals[:30]) == list(Y["taste"])


def test_an_index_that_may_mean_nothing_is_not_followed_in_silence(optimizer):
    shuffled = X.sample(frac=1, random_state=0)
    for rows, values in [(shuffled, Y["taste"]), (X[:20], Y["taste"][10:])]:
        with pytest.warns(UserWarning, match="different indexes, and were paired by position"):
            trials = optimizer.create_study().extend(rows, values)
        assert [trial.value for trial in trials] == list(values)
    optimizer.create_study().extend(X[::2], Y["taste"][::2].reset_index(drop=True))
