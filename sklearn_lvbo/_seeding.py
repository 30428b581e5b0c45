"""Passing one seed down to estimators that the user left unseeded."""

from typing import Any


def seed_unseeded(estimator: Any, seed: int) -> Any:
    """Set every ``random_state`` that is None, at any depth, in place."""
    parameters = estimator.get_params() if hasattr(estimator, "get_params") else {}
    unseeded = {
        name: seed
        for name, value in parameters.items()
        if name.rpartition("__")[2] == "random_state" and value is None
    }
    return estimator.set_params(**unseeded) if unseeded else estimator
