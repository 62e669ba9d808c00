"""The `[data]` table of a study: a user's own series in place of the synthetic one."""

import logging
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from simulate.core.series import Rows
from simulate.errors import InputError, suggestion
from simulate.study.study import DATA_KEYS, Data

log = logging.getLogger("gmpp")


def load(table: Mapping[str, Any], folder: Path) -> tuple[Data, Rows]:
    """Read the series that `table` names. From Python, its `path` may be a DataFrame."""
    import pandas as pd

    from simulate.data import SHIPPED, read_series

    for key in table.keys() - DATA_KEYS:
        hint = suggestion(str(key).lower(), DATA_KEYS)
        raise InputError(f"{key!r} is not a key of [data]. {hint}")
    source, target, features, time, experts, missing = (table.get(key) for key in DATA_KEYS)
    if not isinstance(source, str | os.PathLike | pd.DataFrame):
        raise InputError('[data] needs a path, as in path = "sales.csv".')
    if not isinstance(target, str):
        raise InputError('[data] needs the name of the column to forecast, as in target = "sales".')
    for key in ("features", "experts"):
        if not isinstance(table.get(key), list | tuple | None):
            raise InputError(f'{key} must be a list of names, as in {key} = ["a", "b"].')
    if not isinstance(time, str | None):
        raise InputError('time must be the name of a column, as in time = "date".')

    path = None if isinstance(source, pd.DataFrame) else os.fspath(source)
    if path is not None and not path.startswith(SHIPPED):
        source = path = str((folder / Path(path).expanduser()).resolve())
    features, experts = (names and [*map(str, names)] for names in (features, experts))
    series = read_series(source, target, features, time, experts=experts or None, missing=missing)
    for note in series.notes:
        log.info(note)
    columns = series.signals, series.responses, series.features
    given = series.forecasts if series.experts else None
    rows = Rows(*columns, series.calendar.positions, series.calendar.periods, given)
    described = series.target, list(series.features), time, int(rows.known.sum()), series.sha256
    codes = missing if isinstance(missing, str | None) else np.ravel(missing).tolist()
    return Data(path, *described, list(series.experts), codes), rows
