"""The `[data]` table of a study: a user's own series in place of the synthetic one."""

import logging
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from simulate.errors import InputError, suggestion
from simulate.study.study import Data

log = logging.getLogger("gmpp")

KEYS = ("path", "target", "features", "time")
#: A path that starts with this names one of the data sets that statsmodels ships.
SHIPPED = "statsmodels:"


def load(table: Mapping[str, Any], folder: Path) -> tuple[Data, tuple[np.ndarray, np.ndarray]]:
    """Read the series that `table` names. From Python, its `path` may be a DataFrame."""
    import pandas as pd

    from simulate.data import read_series

    for key in table.keys() - KEYS:
        raise InputError(f"{key!r} is not a key of [data]. {suggestion(str(key).lower(), KEYS)}")
    source, target, features, time = (table.get(key) for key in KEYS)
    if not isinstance(source, str | os.PathLike | pd.DataFrame):
        raise InputError('[data] needs a path, as in path = "sales.csv".')
    if not isinstance(target, str):
        raise InputError('[data] needs the name of the column to forecast, as in target = "sales".')
    if not isinstance(features, list | tuple | None):
        raise InputError('features must be a list of names, as in features = ["price", "season"].')
    if not isinstance(time, str | None):
        raise InputError('time must be the name of a column, as in time = "date".')

    if isinstance(source, pd.DataFrame):
        path = None
    elif (path := os.fspath(source)).startswith(SHIPPED):
        source = _shipped(path.removeprefix(SHIPPED))
    else:
        source = path = str((folder / Path(path).expanduser()).resolve())
    series = read_series(source, target, features and [*map(str, features)], time)
    for note in series.notes:
        log.info(note)
    rows = int(np.count_nonzero(~np.isnan(series.responses)))
    data = Data(path, series.target, list(series.features), time, rows, series.sha256)
    return data, (series.signals, series.responses)


def _shipped(name: str) -> Any:
    from statsmodels import datasets

    known = [key for key, module in vars(datasets).items() if hasattr(module, "load_pandas")]
    if name not in known:
        raise InputError(f"statsmodels ships no data set {name!r}. {suggestion(name, known)}")
    return getattr(datasets, name).load_pandas().data
