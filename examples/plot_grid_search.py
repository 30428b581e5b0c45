"""
Grid search
===========

An optimizer's ``score`` runs a search for each test row, so keep the test folds small. With
``memory``, a reducer is fitted once for each fold and setting, however many search options
are tried on it.
"""

import tempfile
from pathlib import Path

import pandas as pd
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV, ShuffleSplit

from sklearn_lvbo import BayesianGPLVM, LatentBayesOptimizer

grid = {
    "reducer": [PCA(), BayesianGPLVM(n_inducing=30, max_iter=40)],
    "reducer__n_components": [2, 4],
    "surrogate": ["gp", "forest"],
    "distance": ["decoded", "euclidean"],
}
folds = ShuffleSplit(2, train_size=400, test_size=3, random_state=0)
with tempfile.TemporaryDirectory() as cache:
    optimizer = LatentBayesOptimizer(n_iter=15, memory=cache, random_state=0)
    search = GridSearchCV(optimizer, grid, cv=folds, n_jobs=2, refit=False).fit(load_digits().data)
    n_fits = len(list(Path(cache).rglob("output.pkl")))

print(f"{n_fits} fitted reducers served {2 * len(search.cv_results_['params'])} evaluations.")
assert n_fits == 8

# %%
table = pd.DataFrame(search.cv_results_["params"])
table["reducer"] = [type(reducer).__name__ for reducer in table["reducer"]]
table["mean distance"] = -search.cv_results_["mean_test_score"]
print(table.sort_values("mean distance").to_string(index=False))
