"""The forecaster as users meet it: named features, checked before anything changes."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np
import pandas as pd

from simulate.data.table import MAX_FEATURES
from simulate.errors import InputError, suggestion
from simulate.stream.ensemble import Ensemble

#: The lags that stand in for features where there are none, and the most that may be asked for.
DEFAULT_LAGS, MAX_LAGS = 5, 200
#: Squares must neither overflow nor underflow. Larger values are refused, and smaller ones are 0.
LARGEST, SMALLEST = 1e100, 1e-100


class Forecaster:
    """One-step-ahead forecasts of a drifting series, with nothing to tune and in bounded memory.

    `features` names the features, which are otherwise those of the first row learned. `lags` adds
    that many earlier targets to them: by default none, or 5 if there are no features.

    A feature that is absent, None or NaN takes its last earlier value. Bad input raises
    `InputError`, and leaves the forecaster as it was.

    >>> model = Forecaster()
    >>> for day in range(100):
    ...     model.learn_one({"price": day % 7}, 50 - 3 * (day % 7))
    >>> round(model.predict_one({"price": 2.5}), 1)
    42.5
    """

    def __init__(self, features: Iterable[Hashable] | None = None, lags: int | None = None) -> None:
        if lags is not None and not (isinstance(lags, int | np.integer) and 0 <= lags <= MAX_LAGS):
            raise InputError(f"lags must be a whole number from 0 to {MAX_LAGS}, not {lags!r}.")
        #: Both stay None until the first row settles them, unless they were given.
        self.lags = lags
        self.features: tuple[Hashable, ...] | None = None
        if features is not None:
            self.features = _in_order([features] if isinstance(features, str) else features)
        self._ensemble: Ensemble | None = None

    def predict_one(self, x: Mapping[Any, Any] | None = None) -> float | None:
        """Forecast the next target, or return None before any is known. Nothing is changed."""
        _, signal = self._read_row(x)
        return self._ensemble.predict(signal) if self._ensemble else None

    def learn_one(self, x: Mapping[Any, Any] | None, y: float | None) -> None:
        """Learn the next row. If its target is missing, only its features are remembered."""
        features, signal = self._read_row(x)
        response = _read([[y]], [None])[0]
        self._settled(features).run(signal, response)

    def forecast_many(self, x: pd.DataFrame | None, y: Sequence[Any] | pd.Series) -> pd.DataFrame:
        """Forecast each row and then learn it, as the other two methods would, but much faster.

        Rows are paired by position. The result has the column `forecast`, then the baselines'.
        """
        if np.ndim(y) != 1 or not (x is None or isinstance(x, pd.DataFrame)):
            raise InputError("x must be a DataFrame or None, and y one column of targets.")
        if x is None:
            x = pd.DataFrame(index=pd.Series(y).index)
        if len(x) != len(y):
            raise InputError(f"x has {len(x):,} rows, but y has {len(y):,}.")
        if x.columns.has_duplicates:
            raise InputError(f"x has two columns named {x.columns[x.columns.duplicated()][0]!r}.")
        features = self._features_for(x.columns)
        signals = _read(x.reindex(columns=features).to_numpy(), features)
        responses = _read(pd.Series(y).to_numpy()[:, None], [None])[:, 0]
        ensemble = self._settled(features)
        forecasts = ensemble.run(signals, responses)
        return pd.DataFrame(forecasts, x.index, ["forecast", *ensemble.baselines])

    def _read_row(self, x: Mapping[Any, Any] | None) -> tuple[tuple[Hashable, ...], np.ndarray]:
        x = {} if x is None else x
        if not isinstance(x, Mapping):
            raise InputError(f"x must be a dict of features, not {type(x).__name__}.")
        features = self._features_for(x)
        return features, _read([[x.get(name) for name in features]], features)

    def _features_for(self, names: Iterable[Hashable]) -> tuple[Hashable, ...]:
        """Return the features that rows with these names are read by."""
        if self.features is None:
            return _in_order(names)
        for name in names:
            if name not in self.features:
                hint = suggestion(str(name), map(str, self.features)) if self.features else ""
                raise InputError(
                    f"{name!r} is a new feature. If the first row lacks some, name them all "
                    f"with Forecaster(features=[...]). {hint}".strip()
                )
        return self.features

    def _settled(self, features: tuple[Hashable, ...]) -> Ensemble:
        """Return the ensemble, which the first row sets up."""
        if self._ensemble is None:
            if self.lags is None:
                self.lags = 0 if features else DEFAULT_LAGS
            self.features, self._ensemble = features, Ensemble(len(features), int(self.lags))
        return self._ensemble


def _in_order(names: Iterable[Hashable]) -> tuple[Hashable, ...]:
    """Sort the features, so that not even round-off depends on the order in which they came."""
    features = tuple(sorted(set(names), key=lambda name: (str(name), type(name).__name__)))
    if len(features) > MAX_FEATURES:
        raise InputError(f"there are {len(features):,} features, and the limit is {MAX_FEATURES}.")
    return features


def _read(rows: Any, names: Sequence[Hashable]) -> np.ndarray:
    """Return rows as floats, with NaN where a value is missing. The target's name is None."""
    if isinstance(rows, np.ndarray) and rows.dtype.kind in "fiub":
        values = rows.astype(float, order="C")
        for row, column in np.argwhere(np.abs(values) > LARGEST):
            raise _refusal(values[row, column].item(), names[column])
    else:
        values = np.array([list(map(_number, row, names)) for row in rows])
    return np.where(np.abs(values) < SMALLEST, 0.0, values).reshape(len(rows), len(names))


def _number(value: Any, name: Hashable) -> float:
    if value is None or value is pd.NA:
        return np.nan
    value = value.item() if isinstance(value, np.number | np.bool_) else value
    value = float(value) if isinstance(value, Decimal | Fraction) else value
    if not isinstance(value, int | float) or abs(value) > LARGEST:
        raise _refusal(value, name)
    return float(value)


def _refusal(value: Any, name: Hashable) -> InputError:
    what = "the target" if name is None else f"the feature {name!r}"
    return InputError(f"{what} must be a number within ±{LARGEST:g} or missing, not {value!r}.")
