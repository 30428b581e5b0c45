"""
Pipelines
=========

Three places for the package in a scikit-learn pipeline, on a table whose columns have very
different units.
"""

import numpy as np
from sklearn.datasets import load_wine
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_lvbo import BayesianGPLVM, LatentBayesOptimizer

X, X_test, y, y_test = train_test_split(*load_wine(return_X_y=True), random_state=0)
reducer = BayesianGPLVM(3, n_inducing=20, random_state=0)
np.set_printoptions(precision=1, suppress=True, linewidth=100)

# %%
# A reducer between a scaler and a classifier.
classifier = make_pipeline(StandardScaler(), reducer, KNeighborsClassifier()).fit(X, y)
accuracy = classifier.score(X_test, y_test)
print(f"Accuracy from three components: {accuracy:.0%}")
assert accuracy > 0.85

# %%
# A pipeline as the optimizer's reducer. Samples and distances are in the original units, so
# the last column, which is the largest, counts most.
optimizer = LatentBayesOptimizer(make_pipeline(StandardScaler(), reducer), random_state=0).fit(X)
match = optimizer.search(X_test[0]).best_sample
print(X_test[0], match, sep="\n")
assert abs(match[-1] - X_test[0, -1]) < 0.05 * X_test[0, -1]

# %%
# The optimizer as the last step. Distances are now in scaled units, so all columns count alike,
# and ``inverse_transform`` brings the matches back.
pipeline = make_pipeline(StandardScaler(), LatentBayesOptimizer(reducer, random_state=0)).fit(X)
matches = pipeline.inverse_transform(pipeline.transform(X_test[:5]))
print(X_test[0], matches[0], sep="\n")
assert np.mean(np.abs(matches - X_test[:5]) / X.std(axis=0)) < 0.6
