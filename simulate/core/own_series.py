"""A user's own series as a `Series`. Its offsets and bounds come from the past alone.

`anchored` continues from where its last call left off, so a stream and a file agree.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from simulate.core.series import Rows, Series

#: Unless the user gives bounds, they are the range so far, widened by this much on each side.
MARGIN = 0.25


class Anchor(NamedTuple):
    """Each column's first value and its latest, or NaN while it has none."""

    first: np.ndarray
    latest: np.ndarray


def anchored(signals: np.ndarray, anchor: Anchor | None = None) -> tuple[np.ndarray, Anchor]:
    """Measure each column from its first value, so that a large offset costs no precision.

    A missing value repeats the latest one. Before its first value a column is 0, and has no effect.
    """
    table = np.vstack([*(anchor or np.full((2, signals.shape[1]), np.nan)), signals])
    known, columns = ~np.isnan(table), np.arange(table.shape[1])
    latest_row = np.maximum.accumulate(known * np.arange(len(table))[:, None])
    first, filled = table[known.argmax(axis=0), columns], table[latest_row, columns]
    shifted = filled[2:] - first
    return np.where(np.isnan(shifted), 0.0, shifted), Anchor(first, filled[-1])


def unanchored(series: Series) -> np.ndarray:
    """Return the steps' signals in the user's own numbers. Before its first value a column is 0."""
    rows = series.as_given()
    zeros = np.zeros(rows.signals.shape[1])
    return anchored(rows.signals, Anchor(zeros, zeros))[0][rows.known]


def bounds(responses: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return (a, b) for each step, from the range of the anchored responses before it."""
    lows = np.minimum.accumulate(np.append(0.0, responses[:-1]))
    highs = np.maximum.accumulate(np.append(0.0, responses[:-1]))
    return lows - MARGIN * (highs - lows), highs + MARGIN * (highs - lows)


def as_series(rows: Rows, settings: Mapping[str, Any], truth: np.ndarray | None = None) -> Series:
    """Return the anchored rows that have a response. The others are neither learned nor scored."""
    offset = rows.responses[rows.known][0]
    responses = rows.responses[rows.known] - offset
    if settings.get("lower") is None:
        lower, upper = bounds(responses)
    else:
        lower, upper = (np.full(len(responses), settings[n] - offset) for n in ("lower", "upper"))
    signals, _ = anchored(rows.signals)
    given = 0 if rows.forecasts is None else rows.forecasts.shape[1]
    return Series(
        *(signals[rows.known], responses, lower, upper),
        first_scored=settings["warmup"],
        horizon=max(len(responses), given),
        length=settings.get("length") or 0,
        truth=None if truth is None else truth - offset,
        rows=rows,
        offset=offset,
    )
