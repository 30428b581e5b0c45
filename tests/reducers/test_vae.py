import numpy as np
import pytest
from helpers import manifold, round_trip
from sklearn.decomposition import PCA

from sklearn_lvbo import VAEReducer

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def small(**parameters):
    defaults = {"hidden_layer_sizes": (64,), "learning_rate_init": 5e-3, "random_state": 0}
    return VAEReducer(**defaults | parameters)


def test_auto_likelihood_is_as_good_in_any_unit(fashion):
    X, test = fashion.data[:1000], fashion.test_data
    errors = []
    for scale, shift, likelihood in [
        (1, 0, "bernoulli"),
        (255, 0, "bernoulli"),
        (2, -1, "gaussian"),
    ]:
        model = small(max_iter=25).fit(scale * X + shift)
        assert model.likelihood_ == likelihood
        errors.append(round_trip(model, scale * test + shift) / scale)
    assert max(errors) < 1.1 * min(errors)
    assert max(errors) < 0.95 * round_trip(PCA(2).fit(X), test)


@pytest.mark.slow
def test_default_network_does_not_collapse_on_a_small_table():
    X, held_out = np.split(manifold(), [60])
    model = VAEReducer(random_state=0).fit(X)
    assert round_trip(model, held_out) < 0.6 * round_trip(PCA(2).fit(X), held_out)
    assert (
        model.transform(X, return_std=True)[1].mean(axis=0) < 0.2 * model.embedding_.std(axis=0)
    ).all()


def test_early_stopping_ends_before_overfitting():
    X = manifold(60, d=30, noise=0.3)
    model = small(early_stopping=True, n_iter_no_change=3, max_iter=2000).fit(X)
    assert len(model.validation_loss_curve_) == model.n_iter_ < 500
    assert model.n_iter_ - 1 - np.argmin(model.validation_loss_curve_) == 30
    assert round_trip(model, manifold(60, d=30)) < 0.2  # it has learned the surface, not the noise


def test_partial_fit_learns_from_parts():
    X, held_out = np.split(manifold(340), [300])
    model = small()
    for part in 100 * np.split(X, 3):
        model.partial_fit(part)
    assert model.n_iter_ == 300
    assert round_trip(model, held_out) < 0.8 * round_trip(PCA(2).fit(X), held_out)


def test_partial_fit_warns_of_a_column_that_it_took_for_constant():
    X = manifold()
    model = small().partial_fit(X * (np.arange(12) != 3))
    with pytest.warns(UserWarning, match="Column 3 was constant"):
        model.partial_fit(X)


def test_errors():
    with pytest.raises(ValueError, match="non-negative"):
        small(likelihood="bernoulli").fit(manifold())
    with pytest.raises(ValueError, match="hidden_layer_sizes"):
        small(hidden_layer_sizes=(4, 0)).fit(manifold())
    with pytest.raises(FloatingPointError, match="learning_rate_init"):
        small(learning_rate_init=1e12).fit(manifold())
