"""A stored study under other rules, columns and starting values."""

import sqlite3
from contextlib import closing

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from helpers import manifold
from sklearn.decomposition import PCA

from sklearn_lvbo import LatentBayesOptimizer, plotting

X = manifold(noise=0.01)[:60]
FRAME = pd.DataFrame(X).add_prefix("x")


def fitted(data=X, **options):
    return LatentBayesOptimizer(PCA(2), random_state=0, **{"n_iter": 7, **options}).fit(data)


def first(sample):
    return sample.flat[0]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "study.db"


POSITIVE = X[X[:, 0] > 0]
RULES = {
    "constraint": ({}, {"constraints": first}),
    "shorter catalogue": ({"candidates": X}, {"candidates": POSITIVE}),
    "new catalogue": ({}, {"candidates": POSITIVE}),
    "constrained catalogue": ({"candidates": X}, {"candidates": X, "constraints": first}),
}


@pytest.mark.parametrize(("before", "after"), RULES.values(), ids=RULES)
def test_every_trial_is_judged_by_todays_rules(path, before, after):
    fitted().minimize(first, storage=path, **before)
    left = fitted().create_study(path, **before).ask(3)
    broken = [trial.id for trial in left if first(trial.sample) < 0]
    assert broken

    seen = []
    result = fitted(n_iter=13).minimize(lambda x: seen.append(x[0]) or x[0], storage=path, **after)
    assert min(seen) >= 0 and len(seen) == 6
    assert all(result.trials[number].state == "pending" for number in broken)
    assert result.func_vals.min() < 0 <= result.fun == result.func_vals[result.eligible].min()
    assert "break today's" in result.message
    assert plotting.plot_convergence(result).lines[0].get_ydata()[-1] == result.fun
    captions = plotting.plot_match_evolution(result, image_shape=(3, 4)).get_xticklabels()
    assert captions[-1].get_text().endswith(f"{result.fun:.3g}")
    plt.close("all")


def test_narrower_bounds_rule_out_earlier_proposals(path):
    wide = fitted().minimize(first, storage=path)
    narrow = fitted(n_iter=12, bounds=[(-0.5, 0.5)] * 2).minimize(first, storage=path)
    assert np.abs(narrow.x).max() <= 0.5 < np.abs(wide.x).max()


@pytest.mark.filterwarnings("ignore:.*re-encoded")
def test_reordered_columns_are_matched_by_name(path):
    order = np.random.default_rng(0).permutation(12)
    place = list(order).index(0)
    before = fitted(FRAME).minimize(first, storage=path)
    shuffled = fitted(FRAME.iloc[:, order], n_iter=10).minimize(lambda x: x[place], storage=path)
    np.testing.assert_array_equal(shuffled.samples[:12], before.samples[:, order])
    again = fitted(FRAME).create_study(path).result()
    assert again.nfev == 15
    np.testing.assert_array_equal(again.samples[:, 0], again.func_vals)


def test_other_columns_are_refused_and_nameless_ones_warned_of(path):
    fitted(FRAME).minimize(first, storage=path)
    with pytest.raises(ValueError, match="has no column cost"):
        fitted(FRAME.rename(columns={"x3": "cost"})).create_study(path)
    with pytest.warns(UserWarning, match="taken by position: x0, x1"):
        fitted(X).create_study(path)


def test_a_transposed_shape_is_refused_and_a_flat_one_is_not(path):
    fitted(X).minimize(first, storage=path)
    assert fitted(X.reshape(-1, 3, 4), n_iter=8).minimize(first, storage=path).nfev == 13
    assert fitted(X).create_study(path).trials[0].sample.shape == (12,)
    with pytest.raises(ValueError, match=r"\(3, 4\).*\(4, 3\)"):
        fitted(X.reshape(-1, 4, 3)).create_study(path)


def test_a_list_of_series_is_not_read_by_position():
    optimizer = fitted(FRAME)
    rows = [FRAME.iloc[0], FRAME.iloc[1, ::-1]]
    np.testing.assert_array_equal(optimizer.minimize(first, x0=rows).samples[:2], X[:2])
    np.testing.assert_array_equal(
        optimizer.minimize(first, candidates=rows).samples.min(0), X[:2].min(0)
    )
    with pytest.raises(ValueError, match="feature names"):
        optimizer.score(rows)
    with pytest.raises(ValueError, match="feature names"):
        optimizer.minimize(first, x0=[rows[0], rows[1].rename(str.upper)])


def test_pandas_na_is_a_gap(optimizer):
    target = X[3].copy()
    target[1] = np.nan
    expected = optimizer.set_params(n_iter=2).search(target).fun
    listed = [pd.NA if np.isnan(value) else value for value in target]
    for form in (
        listed,
        np.array(listed),
        pd.Series(listed),
        pd.DataFrame([listed], dtype="Float64"),
    ):
        assert optimizer.search(form).fun == expected
    assert optimizer.score([listed]) == optimizer.score(pd.DataFrame([listed])) == -expected


def test_a_corrected_y0_replaces_the_stored_value(path):
    start = {"x0": X[[0, 1, 1]], "storage": path}
    fitted().minimize(first, y0=[-100, 5, 6], **start)
    with pytest.warns(UserWarning, match="corrected") as caught:
        result = fitted().minimize(first, y0=[4, 6, 5], **start)
    assert [str(w.message) for w in caught] == ["Trial 0 was corrected from -100.0 to 4.0."]
    assert result.func_vals[:3].tolist() == [4, 5, 6] and len(result.trials) == 15
    with closing(sqlite3.connect(path)) as db:
        assert db.execute("SELECT trial, old_value FROM corrections").fetchall() == [(0, -100)]


@pytest.mark.parametrize(
    "rounded",
    [lambda A: A.astype("f4"), np.vectorize(lambda value: float(f"{value:.15g}"))],
    ids=["single", "15 digits"],
)
@pytest.mark.parametrize("which", ["known", "catalogue"])
def test_rounded_catalogue_rows_are_recognised(rounded, which):
    known = rounded(X[:4]) if which == "known" else X[:4]
    catalogue = X[:9] if which == "known" else rounded(X[:9])
    result = fitted().minimize(first, candidates=catalogue, x0=known, y0=known[:, 0])
    assert result.nfev == 5 and sorted(trial.index for trial in result.trials) == [*range(9)]


def test_a_row_listed_twice_is_measured_once_and_close_rows_are_not_merged():
    assert fitted().minimize(first, candidates=X[[0, 1, 2, 1, 0, 3]]).nfev == 4
    assert fitted(X + 1e8).minimize(first, candidates=X[:6] + 1e8).nfev == 6
