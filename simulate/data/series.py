"""From a table to a series: a target and its features as arrays, oldest row first."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class UserSeries:
    """A user's series, oldest row first, with NaN where a value is missing."""

    target: str
    features: tuple[str, ...]
    time: str | None
    times: pd.Index | None
    signals: np.ndarray
    responses: np.ndarray
    sha256: str
    notes: tuple[str, ...]


def read_series(
    source: str | Path | pd.DataFrame,
    target: str,
    features: Sequence[str] | None = None,
    time: str | None = None,
) -> UserSeries:
    """Read a clean comma-separated file or a DataFrame."""
    frame = source if isinstance(source, pd.DataFrame) else pd.read_csv(source)
    if features is None:
        features = [name for name in frame.select_dtypes("number") if name not in (target, time)]
    used = frame[[target, *features]].to_numpy(np.float64)
    return UserSeries(
        target=target,
        features=tuple(features),
        time=time,
        times=None if time is None else pd.Index(pd.to_datetime(frame[time])),
        signals=np.ascontiguousarray(used[:, 1:]),
        responses=used[:, 0].copy(),
        sha256=hashlib.sha256(used.tobytes()).hexdigest(),
        notes=(),
    )
