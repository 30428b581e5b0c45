import matplotlib.pyplot as plt
import numpy as np
import pytest
from helpers import assert_close, manifold
from sklearn.decomposition import PCA

from sklearn_lvbo import LatentBayesOptimizer, SparseGPLVM, plotting

X = manifold(q=3, d=16)


@pytest.fixture
def ax(monkeypatch):
    monkeypatch.setattr(plt, "show", lambda: pytest.fail("show was called"))
    yield plt.subplots()[1]
    plt.close("all")


@pytest.fixture(scope="module", params=[1, 3])
def model(request):
    reducer = SparseGPLVM(request.param, n_active=15, max_iter=2)
    return LatentBayesOptimizer(reducer, n_iter=5, random_state=0).fit(X)


def test_every_plot_draws_on_the_axes_that_it_is_given(model, ax):
    result = model.minimize(lambda x: np.nan if x[0] > 0.3 else x @ x)
    arguments = {
        "plot_active_set": [model],
        "plot_decoded_grid": [model],
        "plot_geodesic_morph": [model, *model.embedding_[:2]],
        "plot_latent_space": [model, X[:, 0]],
        "plot_relevance": [model],
        "plot_samples": [X[:3]],
    }
    for name in plotting.__all__:
        plot, ax = getattr(plotting, name), plt.subplots()[1]
        assert plot(*arguments.get(name, [result]), ax=ax) is ax and ax.has_data()
        assert plot(*arguments.get(name, [result])).figure is not ax.figure
        ax.figure.canvas.draw()
        plt.close("all")


def test_latent_space_shows_the_chosen_components_by_class(ax):
    model, y = SparseGPLVM(3, n_active=15, max_iter=2).fit(X), np.arange(80) % 2
    plotting.plot_latent_space(model, y, components=(2, 0), target_names=["even", "odd"], ax=ax)
    assert_close(ax.collections[1].get_offsets().data, model.embedding_[1::2][:, [2, 0]], 1e-12)
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["even", "odd"]
    assert len(ax.images) == 1 and ax.get_xlabel() == "Component 2"
    with pytest.raises(ValueError, match="from 0 to 2"):
        plotting.plot_latent_space(model, components=(0, 3))


def test_surrogate_is_drawn_the_right_way_up(ax):
    model = LatentBayesOptimizer(PCA(2), random_state=0).fit(X)
    result = model.minimize(lambda x: model.reducer_.transform([x])[0] @ [1, 3])
    values = plotting.plot_surrogate(result, ax=ax).images[0].get_array()
    assert values[-1, 0] < values[-1, -1] < values[0, 0]  # the bottom left is lowest
    with pytest.raises(TypeError, match="GP reducers"):
        plotting.plot_relevance(model)


def test_convergence_draws_the_median_and_a_band(ax):
    runs = [{"func_vals": np.array(v)} for v in ([3, np.nan, 1], [5, 4, 6], [9, 2])]
    plotting.plot_convergence({"three": runs, "one": runs[0]}, ax=ax)
    assert [line.get_ydata().tolist() for line in ax.lines] == [[5, 3, 2], [3, 3, 1]]
    assert len(ax.collections) == 1


def test_samples_that_are_not_square_need_a_shape(ax):
    with pytest.raises(ValueError, match="image_shape"):
        plotting.plot_samples(X[:2, :12])
    plotting.plot_samples(X[:2, :12], image_shape=(3, 4), ax=ax)
    assert ax.images[0].get_array().shape == (3, 9, 4)
