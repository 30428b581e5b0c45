"""A study of declared columns, with no reducer and no examples."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from .options import Options
from .space.column import Column
from .space.declared import as_stored, declared_domain
from .space.domain import Domain
from .study.engine import Engine
from .study.file_format import read_declared
from .study.study import Study

# The first design has two trials for each free column, within these limits.
_DESIGN_PER_COLUMN = 2
_DESIGN_SIZES = (5, 10)


def study_of(domain: Domain, storage: Any, seed: int, **options: Any) -> Study:
    """Over a declared domain. ``options`` are fields of ``Options``."""
    size = int(np.clip(_DESIGN_PER_COLUMN * domain.scale.n_varying, *_DESIGN_SIZES))
    return Study(Engine(Options(domain, seed, n_initial_points=size, **options), storage))


def create_study(
    storage: Any = None,
    *,
    columns: Mapping[str, Column] | None = None,
    objectives: Mapping[str, str | float] | None = None,
    limits: Mapping[str, Any] | None = None,
    constraints: Any = None,
    noisy: bool | str = "auto",
    random_state: Any = None,
) -> Study:
    """Start or reopen a search over columns that you declare. It needs no examples.

    It opens with a space-filling design of five to ten trials, among which your own observations
    count. Then a GP models the columns, and learns how much each one matters.

    Parameters
    ----------
    storage : path, optional
        An SQLite file, made if absent. A reopened study keeps its trials and its seed; pass the
        same ``constraints`` again.
    columns : dict, optional
        By name, up to 200 of :class:`Column`, each with ``low`` and ``high``, or ``choices``, or
        ``fixed``. A sample is a Series with these names. None means those of the file.
    objectives, limits, constraints, noisy
        As in :meth:`LatentBayesOptimizer.create_study`.
    random_state : int, RandomState or None, default=None
        Seeds a new study.

    Returns
    -------
    Study
        The study.

    Examples
    --------
    >>> from sklearn_lvbo import Column, create_study
    >>> columns = {"heat": Column(low=20, high=90, step=5), "base": Column(choices=["KOH", "CsOH"])}
    >>> study = create_study(columns=columns, objectives={"crop": "max"}, random_state=0)
    >>> for _ in range(4):
    ...     for trial in study.ask(3):
    ...         heat, base = trial.sample
    ...         study.tell(trial, 80 - (heat - 65) ** 2 / 40 + 9 * (base == "CsOH"))
    >>> study.result().best_sample.to_dict()
    {'heat': 65, 'base': 'CsOH'}
    """
    if columns is None:
        if not (stored := read_declared(storage).get("space")):
            raise ValueError(
                "create_study needs columns, such as {'heat': Column(low=20, high=90)}, or a file "
                "that holds them. An optimizer's file opens with that optimizer's create_study."
            )
        columns = {name: Column(**arguments) for name, arguments in stored.items()}
    domain = declared_domain(columns, constraints)
    seed = int(check_random_state(random_state).randint(2**31 - 1))
    goals = {"objectives": objectives, "limits": limits, "noisy": noisy}
    return study_of(domain, storage, seed, declared={"space": as_stored(columns)}, **goals)
