"""A part of each kind that the package does not have, to show that it takes no other change."""

import numpy as np

from sklearn_lvbo import Column, create_study
from sklearn_lvbo._core.kernels.correlations import ByAxis
from sklearn_lvbo._search import parts
from sklearn_lvbo._search.features import FeatureMap
from sklearn_lvbo._search.objectives import Objective
from sklearn_lvbo._search.objectives.outcome import Outcome
from sklearn_lvbo._search.space.declared import DeclaredSpace

COLUMNS = {"a": Column(-1, 1), "b": Column(-1, 1)}


def searched(func):
    study = create_study(columns=COLUMNS, random_state=0)
    for _ in range(20):
        (trial,) = study.ask()
        study.tell(trial, func(trial.sample))
    return study


def test_a_feature_map(monkeypatch):
    class Radius(FeatureMap):
        name = "radius"

        def __init__(self, domain, profile):
            super().__init__(domain, ByAxis(profile, 1))

        def transform(self, X, Z=None):
            return np.linalg.norm(X, axis=1, keepdims=True)

    monkeypatch.setattr(parts, "ColumnFeatures", Radius)
    study = searched(lambda x: (np.hypot(*x) - 0.5) ** 2)
    mean, _ = study.predict([[0.5, 0], [-0.3, -0.4]])["value"]
    assert "features: radius" in repr(study) and mean[0] == mean[1] < 1e-4


def test_a_space(monkeypatch):
    class Circle(DeclaredSpace):
        def valid(self, X):
            return X / np.linalg.norm(X, axis=1, keepdims=True)

    monkeypatch.setattr(parts, "DeclaredSpace", Circle)
    result = searched(lambda x: 3 * x["a"] + 4 * x["b"]).result()
    np.testing.assert_allclose(np.hypot(*result.samples.T.to_numpy()), 1)
    np.testing.assert_allclose(result.best_sample, [-0.6, -0.8], atol=0.02)


def test_an_objective(monkeypatch):
    class Worst(Objective):
        name = "the worst of several"

        def outcome_of(self, given):
            return Outcome(max(given))

    monkeypatch.setattr(parts, "Objective", Worst)
    study = searched(lambda x: [(x["a"] - 0.5) ** 2 + x["b"] ** 2, (x["a"] + 0.5) ** 2])
    assert study.result().fun < 0.3 and "the worst of several" in repr(study)
