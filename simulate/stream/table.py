"""Forecast a whole file or DataFrame, and compare the errors with the baselines'."""

import logging
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from simulate.data import read_series
from simulate.stream.forecaster import Forecaster

log = logging.getLogger("gmpp")

#: This many targets, or half of a shorter series, go by before errors count.
WARMUP = 50


def forecast(
    data: str | Path | pd.DataFrame,
    target: str,
    features: Sequence[str] | None = None,
    time: str | None = None,
    lags: int | None = None,
) -> pd.DataFrame:
    """Forecast each row's target from its features and the rows before it.

    The arguments are those of `simulate.data.read_series` and `Forecaster`. The result is oldest
    first and indexed by the time, if there is one. Its columns are the target, `forecast`, and the
    baselines' forecasts. How the data was read is logged.
    """
    series = read_series(data, target, features, time)
    model = Forecaster(series.features, lags)
    for note in series.notes:
        log.info(note)
    signals = pd.DataFrame(series.signals, columns=list(series.features))
    table = model.forecast_many(signals, series.responses)
    if model.lags:
        log.info(f"Lags of the target used as features: {model.lags}.")

    def unique(name: str) -> str:
        return f"{name} (input)" if name in table else name

    table.insert(0, unique(series.target), series.responses)
    if series.time and series.times is not None:
        table.index = series.times.rename(unique(series.time))
    return table


def scored(table: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of a `forecast` that have a target, less the warm-up."""
    known = table[table.iloc[:, 0].notna()]
    return known.iloc[max(1, min(WARMUP, len(known) // 2)) :]


def mean_squared_errors(table: pd.DataFrame) -> pd.Series:
    """Return the forecast's and each baseline's, over the scored rows."""
    rows = scored(table)
    return (rows.iloc[:, 1:].sub(rows.iloc[:, 0], axis=0) ** 2).mean()
