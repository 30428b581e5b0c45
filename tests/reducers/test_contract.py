"""What every reducer promises. Quality is judged on held-out rows."""

import pickle
import warnings
from functools import cache

import numpy as np
import pandas as pd
import pytest
from helpers import assert_close, manifold, numeric_gradient, round_trip, run_python, with_gaps
from scipy.sparse import csr_matrix
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV, ShuffleSplit

from sklearn_lvbo import GPLVM, BayesianGPLVM, SparseGPLVM, VAEReducer

REDUCERS = {
    "bayesian": BayesianGPLVM(n_inducing=25, max_iter=80),
    "exact": GPLVM(max_iter=80),
    "active_set": SparseGPLVM(n_active=40, max_iter=8),
    "inducing": SparseGPLVM(n_active=25, approximation="inducing", max_iter=80),
    "vae": VAEReducer(hidden_layer_sizes=(64,), learning_rate_init=5e-3),
}
X, HELD_OUT = np.split(manifold(), [60])
pytestmark = [
    pytest.mark.parametrize("name", REDUCERS),
    pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning"),
]


def make(name, **parameters):
    return clone(REDUCERS[name]).set_params(**{"random_state": 0} | parameters)


@cache
def fitted(name):
    return make(name).fit(X)


def good(name):
    """A round trip well under that of PCA, which is 0.115."""
    return 0.045 if name == "vae" else 0.015


def test_members(name):
    model = fitted(name)
    assert round_trip(model, HELD_OUT) < good(name)
    Z, Z_std = model.transform(HELD_OUT, return_std=True)
    decoded, std = model.inverse_transform(Z, return_std=True)
    assert Z.shape == Z_std.shape == (20, 2) and (Z_std > 0).all() and (Z_std < 0.5).all()
    assert decoded.shape == std.shape == HELD_OUT.shape and (std > 0).all()
    assert model.score(HELD_OUT) == pytest.approx(model.score_samples(HELD_OUT).mean())
    assert model.score(HELD_OUT) > model.score(HELD_OUT[:, ::-1]) + 10
    assert model.n_iter_ == len(model.loss_curve_) and model.loss_curve_[-1] < model.loss_curve_[0]
    samples = model.sample(200, random_state=0)
    np.testing.assert_array_equal(samples, model.sample(200, random_state=0))
    np.testing.assert_allclose(samples.std(axis=0), X.std(axis=0), rtol=0.3)


def test_metric_is_that_of_the_decoder_where_it_is_sure(name):
    model = fitted(name)
    z = model.embedding_[np.linalg.norm(model.embedding_, axis=1).argmin()]
    J = np.array(
        [numeric_gradient(lambda z, j=j: model.inverse_transform([z])[0, j], z) for j in range(12)]
    )
    assert_close(model.metric_tensor([z])[0], J.T @ J, 0.02)


@pytest.mark.parametrize(("scale", "shift"), [(1e8, 0), (1e-8, 0), (1, 1e6)])
def test_units(name, scale, shift):
    model, plain = make(name).fit(X * scale + shift), fitted(name)
    assert round_trip(model, HELD_OUT * scale + shift) / scale < good(name)
    stds = [m.inverse_transform(m.embedding_, return_std=True)[1].mean() for m in (model, plain)]
    assert 0.3 < stds[0] / scale / stds[1] < 3
    scores = model.score_samples(HELD_OUT * scale + shift) + 12 * np.log(scale)
    assert np.median(scores) == pytest.approx(np.median(plain.score_samples(HELD_OUT)), abs=10)
    metrics = [np.trace(m.metric_tensor(m.embedding_).mean(axis=0)) for m in (model, plain)]
    assert 0.5 < metrics[0] / scale**2 / metrics[1] < 2


@pytest.mark.parametrize("convert", [np.ndarray.tolist, pd.DataFrame, np.asfortranarray])
def test_containers_give_the_same_fit(name, convert):
    assert_close(make(name).fit(convert(X)).embedding_, fitted(name).embedding_, 1e-9)


def test_narrow_and_read_only_types(name):
    single, bytes_ = X.astype(np.float32), np.round(127 * (X + 1)).astype(np.uint8)
    single.flags.writeable = bytes_.flags.writeable = False
    assert round_trip(make(name).fit(single), HELD_OUT) < good(name)
    assert round_trip(make(name).fit(bytes_), 127 * (HELD_OUT + 1)) / 127 < good(name)
    fits = (make(name, random_state=seed).fit(bytes_) for seed in range(3))
    assert np.mean([round_trip(fit, 127 * (HELD_OUT + 1)) for fit in fits]) / 127 < good(name)


def test_repeated_rows_change_nothing(name):
    noisy = manifold(noise=0.05)
    once, thrice = make(name).fit(noisy[:60]), make(name).fit(np.repeat(noisy[:60], 3, axis=0))
    assert thrice.noise_variance_ == pytest.approx(once.noise_variance_, rel=0.3)
    assert round_trip(thrice, noisy[60:]) < 1.2 * round_trip(once, noisy[60:])
    np.testing.assert_array_equal(thrice.embedding_[::3], thrice.embedding_[1::3])


def test_constant_column(name):
    model = make(name).fit(np.insert(X, 3, 255, axis=1))
    decoded = model.inverse_transform(model.transform(np.insert(HELD_OUT, 3, 255, axis=1)))
    assert (decoded[:, 3] == 255).all()
    assert np.sqrt(np.mean((np.delete(decoded, 3, axis=1) - HELD_OUT) ** 2)) < good(name)


def test_warnings_name_a_far_row_and_a_dominant_column(name):
    with pytest.warns(UserWarning, match="Row 7 "):
        make(name, max_iter=2).fit(X + 1e4 * (np.arange(60) == 7)[:, None])
    with pytest.warns(UserWarning, match="Column 4 .*StandardScaler"):
        make(name, max_iter=2).fit(X * np.where(np.arange(12) == 4, 1e4, 1))


def test_convergence_warning_only_when_cut_short(name):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        make(name).fit(manifold(noise=0.05))
    if name != "active_set":  # its rounds each have another objective
        with pytest.warns(ConvergenceWarning, match="max_iter"):
            make(name, max_iter=3).fit(X)


def test_rows_are_independent(name):
    model, rows = fitted(name), np.vstack([HELD_OUT[:5], with_gaps(HELD_OUT[5:10])])
    together = model.transform(np.vstack([rows, np.full(12, 1e4), np.full(12, 1e300)]))
    assert np.isfinite(together).all()
    alone = np.vstack([model.transform(row[None]) for row in rows])
    np.testing.assert_allclose(together[:10], alone, atol=1e-6)


def test_training_rows_land_on_their_latents(name):
    model = fitted(name)
    np.testing.assert_allclose(model.transform(X + 1e-9), model.transform(X), atol=1e-4)
    np.testing.assert_allclose(model.transform(X + 1e-9), model.embedding_, atol=0.02)


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (np.ones((9, 3)), "rows of X are equal"),
        (X[:1], "1 sample"),
        (np.where(X > 0.9, np.inf, X), "infinity"),
        (X.astype(str), "text"),
        (csr_matrix(X), "[Ss]parse"),
        (np.insert(X, 2, np.nan, axis=1), "Column 2 .*NaN"),
    ],
)
def test_bad_data(name, bad, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make(name).fit(bad)


@pytest.mark.parametrize("bad", [{"n_components": 0}, {"max_iter": 1.5}, {"tol": -1}])
def test_bad_parameters(name, bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        make(name, **bad).fit(X)


def test_more_components_than_the_data_carries(name):
    model = make(name, n_components=6).fit(X[:, :4])
    assert round_trip(model, HELD_OUT[:, :4]) < 2 * good(name)
    assert np.isfinite(make(name, n_components=5, max_iter=5).fit_transform(X[:2])).all()


def test_one_component_and_far_latents(name):
    model = make(name, n_components=1).fit(X)
    decoded, std = model.inverse_transform([[-50], [50]], return_std=True)
    assert np.isfinite(decoded).all() and (std > 0).all()
    assert (model.metric_tensor([[-50], [50]]) >= 0).all()
    with pytest.raises(ValueError, match=r"3 columns.* 1 components"):
        model.inverse_transform(np.zeros((2, 3)))


def test_too_large_a_fit_is_refused(name, monkeypatch):
    monkeypatch.setenv("SKLEARN_LVBO_MEMORY_GB", "1e-5")
    with pytest.raises(MemoryError, match=r"GB.*(SparseGPLVM or|VAEReducer\.|partial_fit)"):
        make(name).fit(X)


def test_a_million_components_are_refused_by_name(name):
    with pytest.raises(MemoryError, match="n_components"):
        make(name, n_components=10**6).fit(X)


def test_feature_sensitivity_is_the_slope_times_the_spread_in_the_users_units(name):
    model = make(name).fit(np.insert(50 * X, 3, 7, axis=1))
    Z = model.embedding_
    for k, step in enumerate(np.diag(1e-3 * Z.std(axis=0))):
        change = 500 * (model.inverse_transform(Z + step) - model.inverse_transform(Z - step))
        assert_close(model.feature_sensitivity_[k], np.sqrt(np.mean(change**2, axis=0)), 0.02)
    assert (model.feature_sensitivity_[:, 3] == 0).all()


def test_latent_intervals_cover_the_point_that_made_a_row(name):
    train, test = np.split(manifold(400, noise=0.1, seed=3), [100])
    model = make(name).fit(train)
    Z = model.transform(test)
    rows = np.random.default_rng(0).normal(*model.inverse_transform(Z, return_std=True))
    found, std = model.transform(rows, return_std=True)
    assert 0.85 < np.mean(np.abs(found - Z) < 1.96 * std) < 0.995


def test_the_global_generator_plays_no_part(name):
    np.random.seed(123)  # noqa: NPY002
    np.testing.assert_array_equal(make(name).fit(X).embedding_, fitted(name).embedding_)
    assert np.random.random() == np.random.RandomState(123).random()  # noqa: NPY002


@pytest.mark.slow
def test_pickle_in_a_new_process(name, tmp_path):
    (tmp_path / "model").write_bytes(pickle.dumps((fitted(name), HELD_OUT)))
    code = "import pickle, sys; m, X = pickle.load(open(sys.argv[1], 'rb')); print(m.score(X))"
    assert float(run_python(code, tmp_path / "model")) == pytest.approx(
        fitted(name).score(HELD_OUT)
    )


def test_progress_bar_only_under_verbose(name, capsys):
    make(name, max_iter=2).fit(X)
    assert capsys.readouterr() == ("", "")
    make(name, max_iter=2, verbose=1).fit(X)
    assert "100%" in capsys.readouterr().err


def test_missing_values_are_inferred_with_honest_deviations(name):
    train, test = np.split(manifold(220, noise=0.03), [120])
    gappy = with_gaps(test, 0.4, seed=1)
    model, hidden = make(name).fit(with_gaps(train)), np.isnan(gappy)
    decoded, std = model.inverse_transform(model.transform(gappy), return_std=True)
    errors = np.abs(decoded - test)[hidden]
    assert errors.mean() < 0.06  # the column means are 0.35 off
    assert 0.75 < np.mean(errors < 1.96 * std[hidden]) < 0.995
    Z, Z_std = model.transform(np.full((1, 12), np.nan), return_std=True)
    assert (Z == 0).all() and (Z_std == 1).all()


def test_an_empty_training_row_does_no_harm(name):
    model = make(name).fit(np.vstack([X, np.full(12, np.nan)]))
    assert round_trip(model, HELD_OUT) < 1.5 * good(name)
    assert np.abs(model.embedding_[-1]).max() < 0.5


def test_grid_search_finds_the_dimension(name):
    split = ShuffleSplit(1, test_size=40, random_state=0)
    search = GridSearchCV(make(name), {"n_components": [1, 2, 3]}, cv=split, refit=False)
    assert search.fit(manifold(160, q=3, noise=0.02)).best_params_ == {"n_components": 3}
