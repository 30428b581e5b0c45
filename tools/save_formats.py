"""Save small files of the current formats, which all later releases must open."""

import json
import pickle
from pathlib import Path

import numpy as np

from sklearn_lvbo import GPLVM, BayesianGPLVM, LatentBayesOptimizer, SparseGPLVM, VAEReducer
from sklearn_lvbo._persistence import STATE_VERSION
from sklearn_lvbo._search.study.schema import FORMAT_VERSION

saved = Path(__file__).parents[1] / "tests" / "saved"
rng = np.random.default_rng(0)
X = np.sin(rng.uniform(-1, 1, (20, 2)) @ rng.normal(size=(2, 4))) + 0.05 * rng.normal(size=(20, 4))
gappy = np.where(rng.random(X.shape) < 0.1, np.nan, X)
optimizer = LatentBayesOptimizer(BayesianGPLVM(n_inducing=5), n_iter=3, random_state=0).fit(X)

if not (folder := saved / f"state_{STATE_VERSION}").exists():
    folder.mkdir(parents=True)
    models = {
        "BayesianGPLVM": BayesianGPLVM(n_inducing=5, random_state=0).fit(gappy),
        "GPLVM": GPLVM(max_iter=40, random_state=0).fit(gappy),
        "SparseGPLVM": SparseGPLVM(n_active=8, kernel="matern52", random_state=0).fit(X),
        "VAEReducer": VAEReducer(hidden_layer_sizes=(8,), random_state=0).fit(X),
        "LatentBayesOptimizer": optimizer,
    }
    expected = {}
    for name, model in models.items():
        (folder / f"{name}.pkl").write_bytes(pickle.dumps(model, protocol=4))
        reducer = getattr(model, "reducer_", model)
        Z = reducer.transform(X[:3])
        decoded, std = reducer.inverse_transform(Z, return_std=True)
        arrays = {"X": X[:3], "Z": Z, "decoded": decoded, "std": std}
        expected[name] = {key: array.tolist() for key, array in arrays.items()}
    (folder / "expected.json").write_text(json.dumps(expected) + "\n")

if not (path := saved / f"study_{FORMAT_VERSION}.db").exists():
    # The tests open every study file with the first pickle, so its latents must be that one's.
    first = pickle.loads((saved / "state_1" / "LatentBayesOptimizer.pkl").read_bytes())
    study = first.create_study(path)
    for trial, value in zip(study.ask(4), [1.5, np.nan, 20.0], strict=False):
        study.tell(trial, value)
    study.tell(2, 2.0)
    study.add([0.1, 0.2, 0.3, 0.4], 0.5)
