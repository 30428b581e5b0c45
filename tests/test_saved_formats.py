"""Files that earlier releases wrote. They are never regenerated."""

import io
import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import manifold, with_gaps

import sklearn_lvbo
from sklearn_lvbo._persistence import STATE_VERSION
from sklearn_lvbo._search.study.sqlite import FORMAT_VERSION

SAVED = Path(__file__).parent / "saved"
NAMES = ["BayesianGPLVM", "GPLVM", "SparseGPLVM", "VAEReducer", "LatentBayesOptimizer"]


def load(version, name):
    return pickle.loads((SAVED / f"state_{version}" / f"{name}.pkl").read_bytes())


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("version", range(1, STATE_VERSION + 1))
def test_pickles(version, name):
    model = load(version, name)
    expected = json.loads((SAVED / f"state_{version}" / "expected.json").read_text())[name]
    reducer = getattr(model, "reducer_", model)
    np.testing.assert_allclose(reducer.transform(expected["X"]), expected["Z"], atol=1e-3)
    decoded = reducer.inverse_transform(expected["Z"], return_std=True)
    np.testing.assert_allclose(decoded, [expected["decoded"], expected["std"]], atol=1e-7)
    assert np.isfinite(model.score(expected["X"])) and repr(model).startswith(name)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_study_files(version, tmp_path):
    path = shutil.copy(SAVED / f"study_{version}.db", tmp_path)
    study = load(1, "LatentBayesOptimizer").create_study(path)
    assert [t.state for t in study.trials] == [
        "complete",
        "failed",
        "complete",
        "pending",
        "complete",
    ]
    np.testing.assert_array_equal([t.value for t in study.trials], [1.5, np.nan, 2, np.nan, 0.5])
    study.tell(3, 1.0)
    assert study.ask()[0].id == 5 and study.result().best_sample.tolist() == [0.1, 0.2, 0.3, 0.4]


def test_a_newer_pickle_is_refused():
    model = sklearn_lvbo.GPLVM()
    with pytest.raises(ValueError, match="Upgrade"):
        model.__setstate__(model.__getstate__() | {"_state_version": STATE_VERSION + 1})


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("name", NAMES[:4])
def test_pickles_name_only_public_classes_and_numpy(name):
    class Strict(pickle.Unpickler):
        def find_class(self, module, name):
            assert module == "sklearn_lvbo" or module.startswith("numpy"), module
            return super().find_class(module, name)

    options = {} if name == "VAEReducer" else {"kernel": "matern32"}
    reducer = getattr(sklearn_lvbo, name)(max_iter=2, **options)
    optimizer = sklearn_lvbo.LatentBayesOptimizer(reducer, n_iter=1).fit(with_gaps(manifold(30)))
    optimizer.search(manifold()[0])
    assert Strict(io.BytesIO(pickle.dumps(optimizer))).load().embedding_.shape == (30, 2)
