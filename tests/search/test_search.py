"""Matching targets, with every reducer, surrogate and distance."""

from functools import cache

import joblib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from helpers import assert_close, manifold, with_gaps
from PIL import Image
from sklearn import config_context
from sklearn.decomposition import PCA, KernelPCA
from sklearn.frozen import FrozenEstimator
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.linear_model import LinearRegression
from sklearn.manifold import Isomap
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, StandardScaler
from skopt import plots

from sklearn_lvbo import GPLVM, BayesianGPLVM, LatentBayesOptimizer, SparseGPLVM, VAEReducer
from sklearn_lvbo._search.features.latent import DISTANCES
from sklearn_lvbo._search.models.model import SURROGATES
from sklearn_lvbo._search.objectives.targets import METRICS

X, TARGETS = np.split(manifold(noise=0.01), [60])
REDUCERS = {
    "bayesian": BayesianGPLVM(n_inducing=15, max_iter=30),
    "exact": GPLVM(max_iter=30),
    "sparse": SparseGPLVM(n_active=25, max_iter=3),
    "vae": VAEReducer(hidden_layer_sizes=(32,), learning_rate_init=1e-2, max_iter=200),
    "pca": PCA(2),
    "kernel_pca": KernelPCA(2, kernel="rbf", alpha=1e-3, fit_inverse_transform=True),
    "pipeline": make_pipeline(StandardScaler(), BayesianGPLVM(n_inducing=15, max_iter=30)),
}
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@cache
def frozen(name):
    return FrozenEstimator(LatentBayesOptimizer(REDUCERS[name], random_state=0).fit(X).reducer_)


# Every reducer meets every distance, and each of those meets every surrogate.
COMBINATIONS = [
    (reducer, list(SURROGATES)[(row + column) % len(SURROGATES)], distance)
    for row, reducer in enumerate(REDUCERS)
    for column, distance in enumerate(DISTANCES)
]


@pytest.mark.parametrize(("reducer", "surrogate", "distance"), COMBINATIONS)
@pytest.mark.slow
def test_every_combination_closes_in_on_the_best_match(reducer, surrogate, distance):
    optimizer = LatentBayesOptimizer(frozen(reducer), surrogate=surrogate, distance=distance)
    optimizer.set_params(n_iter=15).fit(X)
    gains = []
    late_values = []
    for seed in range(4 if surrogate == "forest" else 1):  # the forest's runs vary more
        result = optimizer.set_params(random_state=seed).search(TARGETS[seed])
        assert result.nfev == len(np.unique(result.x_iters, axis=0)) == 20
        gains.append(result.fun / result.func_vals[:5].min())
        late_values.append(np.median(result.func_vals[-6:]) / np.median(result.func_vals[:5]))
    assert np.mean(gains) < 0.7
    assert np.mean(late_values) < 0.5  # a blind search would improve its best too, but not these


@pytest.mark.parametrize(
    "option",
    [
        {"kernel": "rbf"},
        {"acquisition": "pi"},
        {"acquisition": "lcb"},
        {"init": "random"},
        {"distance": "euclidean"},
        {"surrogate": GaussianProcessRegressor(alpha=1e-6, optimizer=None)},
        {"reencode": True},
        {"reencode": True, "surrogate": "bayesian_gplvm", "distance": "hellinger"},
    ],
)
def test_each_option_changes_the_search_and_still_works(optimizer, option):
    plain = optimizer.set_params(n_iter=25).search(TARGETS[0])
    result = optimizer.set_params(**option).search(TARGETS[0])
    assert result.x_iters != plain.x_iters
    assert result.fun < 0.15  # training rows lie about 1.7 away


def test_a_subclass_is_decoded_in_its_own_way():
    class Rounded(GPLVM):
        def inverse_transform(self, Z):
            return super().inverse_transform(Z).round(1)

    result = LatentBayesOptimizer(Rounded(max_iter=9), n_iter=2).fit(X).search(TARGETS[0])
    np.testing.assert_array_equal(result.samples, result.samples.round(1))


def test_garments_are_matched(garments, fashion):
    results = [garments.search(image.reshape(28, 28)) for image in fashion.test_data[:10]]
    assert sum(r.fun < 1.01 * r.reconstruction_distance for r in results) >= 9
    best = results[0].best_sample
    assert best.shape == (28, 28)
    assert results[0].fun == pytest.approx(np.linalg.norm(best.ravel() - fashion.test_data[0]))
    assert_close(garments.inverse_transform([results[0].x])[0], best, 1e-9)


def test_search_is_minimize_on_the_distance(garments, fashion):
    target, before = fashion.test_data[3].reshape(28, 28), joblib.hash(garments)
    searched = garments.search(target)
    minimized = garments.minimize(lambda sample: np.linalg.norm(sample - target))
    np.testing.assert_array_equal(searched.func_vals, minimized.func_vals)
    assert searched.x_iters == minimized.x_iters and searched.x == minimized.x
    assert joblib.hash(garments) == before


def test_initial_points_are_training_latents(optimizer):
    result = optimizer.set_params(n_iter=0).search(TARGETS[0])
    assert all(z in optimizer.embedding_.tolist() for z in result.x_iters)


def test_reencoding_evaluates_the_encoded_point():
    reducer = make_pipeline(KernelPCA(2, kernel="rbf", fit_inverse_transform=True))  # it shrinks
    optimizer = LatentBayesOptimizer(reducer, n_iter=0, random_state=0).fit(X)
    first = optimizer.search(TARGETS[0]).trials[0]
    second = optimizer.set_params(reencode=True).search(TARGETS[0]).trials[0]
    assert_close(second.latent, optimizer.reducer_.transform([first.sample])[0], 1e-9)
    assert_close(second.sample, optimizer.inverse_transform([second.latent])[0], 1e-9)


def test_uint8_and_pil_targets(garments, fashion):
    pixels = np.rint(255 * fashion.test_data[0]).astype(np.uint8).reshape(28, 28)
    expected = garments.set_params(n_iter=3).search(pixels / 255).fun
    assert garments.search(Image.fromarray(pixels)).fun == expected
    with pytest.warns(UserWarning, match="from 0 to 255.*from 0 to 1"):
        garments.search(pixels)
    in_bytes = LatentBayesOptimizer(PCA(2), n_iter=3, random_state=0)
    in_bytes.fit(np.rint(255 * fashion.data[:200]).astype(np.uint8))
    assert in_bytes.search(pixels).fun == in_bytes.search(pixels.astype(float)).fun
    assert in_bytes.search(Image.fromarray(pixels)).fun == in_bytes.search(pixels).fun
    with pytest.warns(UserWarning, match="from 0 to 1,.*from 0 to 255"):
        in_bytes.search(pixels / 255)


@pytest.mark.parametrize("shape", [(32, 32), (28, 28, 3), (14, 56)])
def test_wrong_target_shape(garments, shape):
    with pytest.raises(ValueError, match=rf"\({shape[0]}, {shape[1]}.*\(28, 28\).*load_image"):
        garments.search(np.zeros(shape))


def test_target_with_gaps_is_matched_on_the_rest(garments, fashion):
    target = with_gaps(fashion.test_data[2], 0.6)
    result = garments.search(target)
    assert result.fun == pytest.approx(np.sqrt(np.nansum((result.best_sample - target) ** 2)))
    assert result.fun < 1.02 * result.reconstruction_distance
    with pytest.raises(ValueError, match="NaN"):
        garments.search(np.full(784, np.nan))


@pytest.mark.parametrize("metric", [*METRICS.values(), lambda a, b: np.abs(a - b).sum()])
def test_metrics(garments, fashion, metric):
    name = next((name for name, function in METRICS.items() if function is metric), metric)
    result = garments.set_params(metric=name, n_iter=10).search(fashion.test_data[2])
    assert result.fun == metric(
        result.best_sample.reshape(28, 28), fashion.test_data[2].reshape(28, 28)
    )
    assert result.fun < 0.6 * np.median(result.func_vals[:5])


def test_image_metric_needs_a_shape(optimizer):
    with pytest.raises(ValueError, match="Reshape"):
        optimizer.set_params(metric="tangent").search(TARGETS[0])


def test_blend_finds_the_weighted_mean(optimizer):
    result = optimizer.set_params(n_iter=25).blend(TARGETS[:2], weights=[3, 1])
    ideal = optimizer.inverse_transform(optimizer.reducer_.transform([[0.75, 0.25] @ TARGETS[:2]]))
    assert np.linalg.norm(result.best_sample - ideal) < 0.05
    assert result.fun == pytest.approx(
        [0.75, 0.25] @ np.sum((TARGETS[:2] - result.best_sample) ** 2, axis=1)
    )
    with pytest.raises(ValueError, match="weights"):
        optimizer.blend(TARGETS[:2], weights=[1, -1])


def test_transform_and_score_are_searches(optimizer):
    results = [optimizer.set_params(n_iter=4).search(target) for target in TARGETS[:3]]
    assert optimizer.transform(TARGETS[:3]).tolist() == [result.x for result in results]
    assert optimizer.score(TARGETS[:3]) == pytest.approx(-np.mean([r.fun for r in results]))


def test_clip_and_bounds(optimizer):
    result = optimizer.set_params(bounds=[(-7, 7), (-7, 7)], init="random", clip=True).search(
        TARGETS[0]
    )
    assert (result.samples >= X.min(axis=0)).all() and (result.samples <= X.max(axis=0)).all()
    assert [type(d).__name__ for d in result.space.dimensions] == ["Real", "Real"]
    assert (np.array(result.x_iters) % 1).any() and 3 < np.abs(result.x_iters).max() <= 7
    with pytest.warns(UserWarning, match="No training latent"):
        optimizer.set_params(bounds=[(8, 9), (8, 9)], init="training", clip=False).search(
            TARGETS[0]
        )


@pytest.mark.parametrize("distance", DISTANCES)
def test_axis_with_no_spread_is_held_fixed(distance):
    flat = X[:, :2] @ np.random.default_rng(0).normal(size=(2, 5))
    optimizer = LatentBayesOptimizer(PCA(3), distance=distance, n_iter=12, random_state=0).fit(
        flat[1:]
    )
    result = optimizer.search(flat[0])
    assert np.ptp(result.x_iters, axis=0)[2] == 0 and result.fun < 0.2
    assert plots.plot_objective(result, n_points=4, n_samples=4) is not None
    plt.close("all")


@pytest.mark.parametrize(
    ("reducer", "message"),
    [
        (Isomap(), r"Isomap\) has no inverse_transform"),
        (KernelPCA(2), "fit_inverse_transform=True"),
        (make_pipeline(Normalizer(), PCA(2)), "step 'normalizer'"),
    ],
)
def test_reducer_that_cannot_decode(reducer, message):
    with pytest.raises(TypeError, match=message):
        LatentBayesOptimizer(reducer).fit(X)


@pytest.mark.parametrize(
    "bad",
    [
        {"surrogate": LinearRegression()},
        {"distance": "cosine"},
        {"kernel": "linear"},
        {"acquisition": "EI"},
        {"n_initial_points": 0},
        {"bounds": [(1, 0), (0, 1)]},
        {"bounds": [(0, 1)]},
        {"metric": "l1"},
        {"clip": "yes"},
    ],
)
def test_bad_options(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        LatentBayesOptimizer(PCA(2), **bad).fit(X)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("output", ["pandas", "polars"])
def test_frames_give_the_same_results(output):
    frame = pd.DataFrame(X).add_prefix("x")
    options = {"n_iter": 4, "distance": "hellinger", "reencode": True, "random_state": 0}
    optimizer = LatentBayesOptimizer(make_pipeline(StandardScaler(), PCA(2)), **options)
    expected = optimizer.fit(X).search(X[0]).func_vals
    with config_context(transform_output=output):
        assert_close(optimizer.fit(frame).search(frame.iloc[0]).func_vals, expected, 1e-9)
        assert list(optimizer.transform(frame[:1]).columns) == list(
            optimizer.get_feature_names_out()
        )
    with pytest.raises(ValueError, match="feature names"):
        optimizer.search(frame.iloc[0, ::-1])


def test_as_a_pipelines_last_step_matches_come_back_in_the_original_units():
    pipeline = make_pipeline(StandardScaler(), LatentBayesOptimizer(PCA(2), random_state=0))
    pipeline.fit(100 * X + 5)
    matches = pipeline.inverse_transform(pipeline.transform(100 * TARGETS[:2] + 5))
    linear = make_pipeline(StandardScaler(), PCA(2)).fit(100 * X + 5)
    assert_close(matches, linear.inverse_transform(linear.transform(100 * TARGETS[:2] + 5)), 0.05)


def test_memory_fits_a_reducer_once_for_each_fold_and_setting(tmp_path):
    grid = {
        "surrogate": ["gp", "forest"],
        "distance": ["decoded", "euclidean"],
        "reducer__n_components": [1, 2],
    }
    optimizer = LatentBayesOptimizer(PCA(), n_iter=3, memory=str(tmp_path))
    folds = [(np.arange(5, 60), np.arange(3)), (np.arange(55), np.arange(57, 60))]
    GridSearchCV(optimizer, grid, cv=folds, refit=False, error_score="raise").fit(X)
    assert len(list(tmp_path.rglob("output.pkl"))) == 4
    assert LatentBayesOptimizer().set_params(reducer__n_components=3).reducer.n_components == 3


def test_result_is_readable(optimizer):
    result = optimizer.search(TARGETS[0])
    assert len(repr(result).splitlines()) < 10
    for text in (repr(result), str(result), result._repr_html_()):
        assert f"{result.fun:.6g}" in text and "Finished 20 evaluations" in text
