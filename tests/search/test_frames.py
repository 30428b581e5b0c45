"""Named and mixed columns, and reducers that hold a ColumnTransformer."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import encoding_reducer, manifold, recipes, taste
from sklearn import config_context
from sklearn.compose import ColumnTransformer, make_column_selector, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.frozen import FrozenEstimator
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    MinMaxScaler,
    Normalizer,
    OneHotEncoder,
    OrdinalEncoder,
    PowerTransformer,
    StandardScaler,
    TargetEncoder,
)

from sklearn_lvbo import BayesianGPLVM, LatentBayesOptimizer

pytestmark = pytest.mark.filterwarnings("ignore:A proposal lies outside")


def fit(reducer, X, **options):
    options = {"as_frame": True, "n_iter": 5, "random_state": 0} | options
    return LatentBayesOptimizer(reducer, **options).fit(X)


def two_stages():
    numbers = make_column_selector(dtype_include="number")
    first = ColumnTransformer(
        [("scale", MinMaxScaler(), numbers)],
        remainder="passthrough",
        verbose_feature_names_out=False,
    )
    return make_pipeline(first.set_output(transform="pandas"), encoding_reducer(PCA()))


@pytest.mark.parametrize(
    "reducer",
    [
        encoding_reducer(PCA()),
        encoding_reducer(PCA(), OneHotEncoder(drop="first"), "passthrough"),
        encoding_reducer(PCA(), OrdinalEncoder(), PowerTransformer()),
        encoding_reducer(PCA(), make_pipeline(OrdinalEncoder(), StandardScaler())),
        two_stages(),
    ],
)
def test_a_lossless_pipeline_gives_back_the_table(reducer):
    X = recipes()
    optimizer = fit(reducer, X)
    np.testing.assert_allclose(optimizer.embedding_, optimizer.reducer_.transform(X), atol=1e-9)
    decoded = optimizer.inverse_transform(optimizer.embedding_)
    pd.testing.assert_frame_equal(decoded, X, check_dtype=False, check_exact=False, atol=1e-6)
    assert decoded["oven"].dtype == "category"


@pytest.mark.parametrize("refine", [False, True])
def test_the_objective_and_constraints_get_rows_with_real_categories(refine):
    X = recipes()
    optimizer = fit(encoding_reducer(), X, refine=refine, n_iter=20, clip=True)
    result = optimizer.minimize(taste, constraints=lambda row: row["oven"] == "fan")
    assert list(result.samples) == list(result.best_sample.index) == list(X)
    assert set(result.samples["oven"]) == {"fan"}
    assert result.best_sample["fat"] == "oil"
    assert result.fun == taste(result.best_sample) < X.apply(taste, axis=1).quantile(0.1)
    assert "fat='oil'" in repr(result)


def test_without_as_frame_a_mixed_sample_is_an_array_of_objects():
    (trial,) = fit(encoding_reducer(), recipes(), as_frame=False).create_study().ask()
    assert isinstance(trial.sample, np.ndarray)
    assert trial.sample[3] in {"butter", "lard", "oil"}


def test_as_frame_changes_only_the_look_of_plain_numbers():
    X = pd.DataFrame(manifold()).add_prefix("c")
    plain, framed = (
        fit(PCA(2), X, as_frame=flag).minimize(lambda x: np.square(x).sum())
        for flag in (False, True)
    )
    np.testing.assert_array_equal(plain.samples, framed.samples)
    (trial,) = fit(PCA(2), X.to_numpy()).create_study().ask()
    assert list(trial.sample.index[:2]) == ["x0", "x1"]
    with pytest.raises(ValueError, match="needs a table"):
        fit(PCA(2), X.to_numpy().reshape(-1, 3, 4))


@pytest.mark.parametrize("way", ["polars", "pandas output", "pickled", "frozen"])
def test_other_ways_give_the_same_trials(way):
    X = recipes().astype({"oven": str})
    reducer = encoding_reducer(encoder=OneHotEncoder(sparse_output=False))
    expected = fit(reducer, X).minimize(taste).samples
    with config_context(transform_output="pandas" if way == "pandas output" else "default"):
        if way == "frozen":
            reducer = FrozenEstimator(reducer.fit(X))
        optimizer = fit(reducer, pl.DataFrame(X.to_dict("list")) if way == "polars" else X)
        if way == "pickled":
            optimizer = pickle.loads(pickle.dumps(optimizer))
        pd.testing.assert_frame_equal(optimizer.minimize(taste).samples, expected)


@pytest.mark.parametrize("imputer", [SimpleImputer(add_indicator=True), KNNImputer()])
@pytest.mark.parametrize("blank", [None, np.nan, pd.NA])
def test_blanks_are_imputed_and_never_proposed(imputer, blank):
    X = recipes().astype({"fat": object, "eggs": "Int64"})
    X.loc[:5, "sugar"] = np.nan
    X.loc[3:8, "fat"] = blank
    X.loc[9, "eggs"] = pd.NA
    labels = make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder())
    reducer = encoding_reducer(encoder=labels, scaler=make_pipeline(imputer, StandardScaler()))
    optimizer = fit(reducer, X)
    assert not optimizer.minimize(taste).samples.isna().any(axis=None)


def test_an_imputer_may_lead_a_plain_pipeline():
    X = manifold()
    X[::7, 2] = np.nan
    optimizer = fit(make_pipeline(SimpleImputer(), PCA(2)), X, as_frame=False)
    np.testing.assert_allclose(optimizer.embedding_, optimizer.reducer_.transform(X), atol=1e-9)
    assert np.isfinite(optimizer.search(X[0]).reconstruction_distance)


@pytest.mark.parametrize("encoder", [OrdinalEncoder(), OneHotEncoder(handle_unknown="ignore")])
def test_encoded_numbers_keep_to_their_values(encoder):
    X = recipes()[["flour", "sugar"]].assign(tin=[18.0, 20.5, 26.0] * 20, grade=["1", "2"] * 30)
    columns = make_column_transformer((encoder, ["tin", "grade"]), remainder=StandardScaler())
    result = fit(make_pipeline(columns, PCA(3)), X).minimize(lambda row: row["flour"])
    assert set(result.samples["tin"]) <= {18, 20.5, 26}
    assert set(result.samples["grade"]) <= {"1", "2"}


def test_a_step_that_needs_a_frame_gets_one_both_ways():
    def halve(X):
        return X.assign(flour=X["flour"] / 2)

    def double(X):
        return X.assign(flour=X["flour"] * 2)

    X = recipes()[["flour", "sugar"]]
    optimizer = fit(make_pipeline(FunctionTransformer(halve, double), PCA()), X)
    pd.testing.assert_frame_equal(optimizer.inverse_transform(optimizer.embedding_), X)


@pytest.mark.parametrize(
    ("scaler", "message"),
    [
        (Normalizer(), r"step 'remainder' \(Normalizer\) has no inverse_transform"),
        (PCA(2), "PCA cannot be undone.*mixes columns"),
        (FunctionTransformer(lambda X: np.cos(X.astype(float))), "FunctionTransformer.*folds"),
        ("drop", "drops the column 'flour'.*passthrough"),
    ],
)
def test_a_step_that_cannot_be_undone_is_named(scaler, message):
    with pytest.raises((TypeError, ValueError), match=message):
        fit(encoding_reducer(PCA(2), scaler=scaler), recipes())


def test_a_function_without_its_inverse_is_named_unless_it_changes_little():
    X = recipes()[["flour", "sugar"]]
    with pytest.raises(TypeError, match=r"functiontransformer.*inverse_func"):
        fit(make_pipeline(FunctionTransformer(np.log1p), PCA()), X)
    assert fit(make_pipeline(FunctionTransformer(np.round), PCA()), X).embedding_.shape == (60, 2)


@pytest.mark.parametrize(
    "ids", [{"lot": [f"B{k}" for k in range(60)]}, {"run": range(60)}, {"ID": range(0, 420, 7)}]
)
def test_an_id_is_named_with_the_cure(ids):
    with pytest.raises(ValueError, match=rf"set_index\('{next(iter(ids))}'\)"):
        fit(encoding_reducer(), recipes().assign(**ids))


def test_a_plain_frame_with_a_counter_still_fits():
    with pytest.warns(UserWarning, match="looks like an ID"):
        fit(PCA(2), recipes()[["flour", "sugar"]].assign(run=range(60)), as_frame=False)


def test_text_without_an_encoder_and_dates_are_named():
    with pytest.raises(ValueError, match=r"\['fat', 'oven'\] hold text.*OneHotEncoder"):
        fit(PCA(2), recipes())
    with pytest.raises(TypeError, match="'day' holds values such as"):
        fit(encoding_reducer(), recipes().assign(day=pd.Timestamp("2020-01-01")))


def test_samples_are_matched_by_name_and_unknown_text_is_named():
    X = recipes()
    study = fit(encoding_reducer(), X).create_study()
    row = X.iloc[0]
    for form in (row[::-1], dict(row), X.iloc[:1, ::-1], list(row)):
        assert study.add(form, 1.0).sample.equals(row)
    with pytest.raises(ValueError, match=r"'fat' had no 'ghee'.*'butter'"):
        study.add({**row, "fat": "ghee"}, 1.0)
    with pytest.raises(ValueError, match="'flour' must hold numbers"):
        study.add({**row, "flour": "lots"}, 1.0)


def test_a_study_file_keeps_its_text_when_the_categories_change(tmp_path):
    X = recipes()
    path = tmp_path / "study.db"
    first = fit(encoding_reducer(), X[X["fat"] != "butter"]).minimize(taste, storage=path)
    with pytest.warns(UserWarning, match="re-encoded"):
        study = fit(encoding_reducer(), X.iloc[:, ::-1]).create_study(path)
    assert [trial.sample["fat"] for trial in study.trials] == list(first.samples["fat"])
    study.add(X[X["fat"] == "butter"].iloc[0], 1.0)
    with pytest.raises(ValueError, match="'butter' in the column fat"):
        fit(encoding_reducer(), X[X["fat"] != "butter"]).create_study(path)


def test_a_search_matches_text_too_and_a_grid_search_runs():
    X = recipes(30)
    X[["flour", "sugar"]] /= 200
    reducer = encoding_reducer(PCA(6), OneHotEncoder(handle_unknown="ignore"))
    optimizer = fit(reducer, X, n_iter=25)
    assert optimizer.search(X.iloc[3]).best_sample["fat"] == X["fat"][3]
    assert optimizer.search(X.iloc[3], candidates=X[:8]).best_index == 3
    assert optimizer.set_params(n_iter=1).blend(X[:2]).success

    X.loc[0, "fat"] = "ghee"  # which one fold never sees
    grid = {"reducer__pca__n_components": [1, 5]}
    scores = GridSearchCV(optimizer, grid, cv=2, error_score="raise").fit(X[:12]).cv_results_
    assert (scores["mean_test_score"] < 0).all()


def test_under_pandas_output_decoded_rows_and_deviations_have_names():
    X = pd.DataFrame(manifold(30), index=range(100, 130)).add_prefix("c")
    reducer = BayesianGPLVM(n_inducing=8, max_iter=30, random_state=0).fit(X)
    plain = reducer.inverse_transform(reducer.transform(X), return_std=True)
    Z, Z_std = reducer.set_output(transform="pandas").transform(X, return_std=True)
    assert Z_std.columns.equals(Z.columns)
    assert Z_std.index.equals(X.index)
    for frame, array in zip(reducer.inverse_transform(Z, return_std=True), plain, strict=True):
        pd.testing.assert_frame_equal(frame, pd.DataFrame(array, X.index, X.columns))


def test_an_imputers_marker_is_a_blank_and_is_never_proposed():
    X = recipes()
    X.loc[[1, 7], "fat"] = "?"
    X.loc[[2, 9], "eggs"] = -1
    labels = make_pipeline(
        SimpleImputer(missing_values="?", strategy="most_frequent"), OneHotEncoder()
    )
    numbers = make_pipeline(SimpleImputer(missing_values=-1), StandardScaler())
    optimizer = fit(encoding_reducer(encoder=labels, scaler=numbers), X, refine=True, n_iter=15)
    np.testing.assert_allclose(optimizer.embedding_, optimizer.reducer_.transform(X), atol=1e-9)
    samples = optimizer.minimize(lambda row: row["eggs"] + (row["fat"] == "?")).samples
    assert set(samples["fat"]) == {"butter", "lard", "oil"} and samples["eggs"].min() == 1

    study = optimizer.create_study()
    study.extend(X[10:], X["eggs"][10:])
    assert 1 <= study.predict(X[2:3])["value"].mean[0] <= 5


def test_a_marker_applies_only_to_its_imputers_columns():
    X = manifold(d=3).round(1)
    X[::9, 0] = X[5, 1] = -2
    first = make_column_transformer(
        (SimpleImputer(missing_values=-2), [0]), remainder="passthrough"
    )
    optimizer = fit(make_pipeline(first, PCA(3)), X, as_frame=False, clip=True)
    decoded = optimizer.inverse_transform(optimizer.embedding_)
    assert decoded[:, 0].min() >= -1 and decoded[5, 1] == pytest.approx(-2)


@pytest.mark.parametrize("n_codes", [3, 70])
def test_codes_behind_a_target_encoder_are_proposed_only_as_they_were_seen(n_codes):
    codes = 10 * np.arange(1, n_codes + 1)
    X = recipes(420)[["flour", "sugar"]].assign(line=np.resize(codes, 420))
    first = make_column_transformer(
        (TargetEncoder(target_type="continuous"), ["line"]), remainder=StandardScaler()
    )
    y = np.where(X["line"] == 10, -3, X["line"] / codes[-1])
    optimizer = LatentBayesOptimizer(make_pipeline(first, PCA(3)), as_frame=True, random_state=0)
    assert set(optimizer.fit(X, y).minimize(lambda row: row["line"]).samples["line"]) <= set(codes)


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_an_ordered_category_and_integers_with_a_blank_keep_their_kind(library):
    kind = pd.CategoricalDtype(["lard", "oil", "unused", "butter"], ordered=True)
    columns = recipes().to_dict("list")
    columns["eggs"][0] = None
    X = pd.DataFrame(columns).astype({"fat": kind, "eggs": "Int64"})
    if library == "polars":
        X = pl.DataFrame(columns, schema_overrides={"fat": pl.Enum(list(kind.categories))})
    reducer = encoding_reducer(scaler=make_pipeline(SimpleImputer(), StandardScaler()))
    samples = fit(reducer, X).minimize(taste).samples
    assert (samples["fat"].dtype, samples["eggs"].dtype) == (kind, np.int64)
