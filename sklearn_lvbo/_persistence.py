"""What pickles of the estimators hold."""

from typing import Any, ClassVar, TypeVar

from sklearn.base import BaseEstimator

STATE_VERSION = 3

T = TypeVar("T", bound=type)


def public(cls: T) -> T:
    """Make pickles name the class by its public path, so private modules stay free to move."""
    cls.__module__ = "sklearn_lvbo"
    return cls


class VersionedEstimator(BaseEstimator):
    """Stamps pickles with the state version. Fitted state is arrays, numbers and strings."""

    # The parameters that an older pickle may lack, with their defaults.
    _added_parameters: ClassVar[dict[str, Any]] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_state_version": STATE_VERSION}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        version = state.pop("_state_version")
        if version > STATE_VERSION:
            raise ValueError(
                f"This {type(self).__name__} was saved with state version {version}, and this "
                f"release reads up to {STATE_VERSION}. Upgrade sklearn_lvbo."
            )
        super().__setstate__({**self._added_parameters, **state})
