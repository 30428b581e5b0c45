"""The next experiments for a table of past ones, and how far the model can be trusted."""

from decimal import Decimal
from typing import Any

import numpy as np
from sklearn.metrics import r2_score

from .. import Column, Study
from .._search.create_study import study_of
from .._search.space.declared import declared_domain
from .._search.space.steps import is_an_id
from .._search.space.table import Table
from .sheets.experiments import Experiments

_DIGITS = 12  # significant ones; the rest is the rounding of formulas
_FOLDS = 5


def precision_of(values: Any) -> float:
    """The largest power of ten that divides them all, so that it changes with their unit."""
    numbers = (Decimal(f"{value:.{_DIGITS}g}").normalize() for value in values if value)
    return float(Decimal(10) ** min((int(n.as_tuple().exponent) for n in numbers), default=0))


def default_rule(column: Any, is_text: bool) -> Column:
    """A column keeps its labels, or its range and its precision."""
    values = column.dropna().unique()
    if is_text:
        return Column(choices=sorted(values))
    low, high = (float(f"{end:.{_DIGITS}g}") for end in (values.min(), values.max()))
    return Column(low, high, precision_of(values))


def check_for_ids(inputs: Any) -> None:
    """Refuse a column that only tells the rows apart."""
    # The sheet's numbers are all floats, so whole ones are tested as integers.
    whole = [name for name in inputs.select_dtypes("number") if (inputs[name] % 1 == 0).all()]
    table = Table.of_frame(inputs.astype(dict.fromkeys(whole, "int64")), has_encoder=True)
    for place, values in enumerate(table.encode(inputs).T):
        if is_an_id(table, place, values):
            name = table.names[place]
            raise ValueError(f"The column {name!r} looks like an ID. Pass --ignore {name!r}.")


def _steady_values(inputs: Any, columns: dict[str, Column]) -> dict[str, Any]:
    """The inputs that never change. They teach the model nothing, so they are only copied."""
    steady = {
        name: column.dropna().iloc[0] for name, column in inputs.items() if column.nunique() == 1
    }
    for name, value in steady.items():
        rule = columns[name]
        if rule.fixed not in (None, value) or rule.low != rule.high:
            raise ValueError(
                f"{name!r} is {value} in every row, so nothing is known of another value. Add a "
                "row that has one."
            )
    return steady


class Planner:
    """``goals`` are the objectives and the limits of a study."""

    def __init__(
        self, experiments: Experiments, goals: dict[str, Any], columns: dict[str, Column], seed: int
    ) -> None:
        self._steady = _steady_values(experiments.inputs, columns)
        inputs = self._inputs = experiments.inputs.drop(columns=list(self._steady))
        if inputs.columns.empty:
            raise ValueError("All rows have the same inputs, so there is nothing to learn from.")
        self._results = experiments.results
        self._seed = seed
        self._goals = goals
        self._domain = declared_domain({name: columns[name] for name in inputs}, past=inputs)

    @property
    def remarks(self) -> list[str]:
        """On the linear relations that all rows share."""
        rules = self._domain.rules
        fates = [
            (rules.relations, "and the new rows keep that"),
            (rules.overruled, "but the ranges leave no room for that"),
        ]
        names = list(self._inputs)
        return [f"Every row has {own.as_text(names)}, {fate}." for own, fate in fates if own]

    def _study(self, rows: Any) -> Study:
        study = study_of(self._domain, None, self._seed, **self._goals)
        study.extend(self._inputs[rows], self._results[rows])
        return study

    def propose(self, n: int) -> tuple[list[Any], dict[str, Any]]:
        """The next samples, and each output's predictions for them."""
        study = self._study(np.ones(len(self._inputs), dtype=bool))
        samples = [trial.sample for trial in study.ask(n)]
        if not samples:
            raise ValueError("The sheet holds every row that the ranges and steps allow.")
        return [{**sample, **self._steady} for sample in samples], study.predict(samples)

    def held_out_scores(self) -> dict[str, tuple[float, float]]:
        """Each output's R squared and root mean square error, on rows left out of its model."""
        # Replicates stay together, or each would give away the other.
        recipes = self._inputs.groupby(list(self._inputs), dropna=False, sort=False).ngroup()
        folds = np.random.default_rng(self._seed).permutation(recipes.max() + 1)[recipes] % _FOLDS
        predicted = self._results * np.nan
        for fold in np.unique(folds):
            held = folds == fold
            taught = self._results[~held]
            if taught.count().all() and (taught.nunique() > 1).any():
                for name, (mean, _) in self._study(~held).predict(self._inputs[held]).items():
                    predicted.loc[held, name] = mean
        scores = {}
        for name, true in self._results.items():
            known = true.notna() & predicted[name].notna()
            if true[known].nunique() > 1:
                error = float(np.sqrt(np.mean((true - predicted[name])[known] ** 2)))
                scores[name] = r2_score(true[known], predicted[name][known]), error
        return scores
