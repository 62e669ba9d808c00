"""What a user's own series needs before experts can be fitted. All of it comes from the past alone.

Each function continues from where the last call left off, so a stream and a file give the same
numbers.
"""

import math
from typing import NamedTuple

import numpy as np

from simulate.core.experts.fit import OWN_TOLERANCE
from simulate.core.experts.least_squares import System, solve, system
from simulate.core.series import Series
from simulate.jit import kernel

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


def bounds(responses: np.ndarray, low: float = 0.0, high: float = 0.0) -> tuple[np.ndarray, ...]:
    """Return (a, b) for each step, given the range of the anchored responses before these."""
    lows = np.minimum.accumulate(np.append(low, responses[:-1]))
    highs = np.maximum.accumulate(np.append(high, responses[:-1]))
    return lows - MARGIN * (highs - lows), highs + MARGIN * (highs - lows)


def as_series(
    signals: np.ndarray,
    responses: np.ndarray,
    warmup: int,
    given_bounds: tuple[float, float] | None,
    length: int,
) -> Series:
    """Return the anchored rows that have a response. The others are neither learned nor scored."""
    known = ~np.isnan(responses)
    offset = responses[known][0]
    responses = responses[known] - offset
    if given_bounds:
        lower, upper = (np.full(len(responses), bound - offset) for bound in given_bounds)
    else:
        lower, upper = bounds(responses)
    extent = warmup, len(responses), length
    return Series(anchored(signals)[0][known], responses, lower, upper, *extent, offset=offset)


class Moments(NamedTuple):
    """The means of the design's columns and the response, and a square root of their covariance.

    The response takes the place of the design's last column, the ones. `root` is the triangular
    factor of the centred columns, which unlike their products does not square the condition number.
    """

    rows: np.ndarray
    means: np.ndarray
    root: np.ndarray  # [column, row]

    @classmethod
    def empty(cls, width: int) -> "Moments":
        return cls(np.zeros(1), np.zeros(width), np.zeros((width, width)))


def absorb(moments: Moments, design: np.ndarray, responses: np.ndarray) -> tuple[np.ndarray, ...]:
    """Add rows to `moments`, and return two things that each row's past gives.

    They are the scales that standardise the signals, and the forecast of one regression on it all.
    """
    features = design.shape[1] - 1
    scales, forecasts = np.zeros((len(design), features)), np.zeros(len(design))
    _absorb(moments, design, responses, system(features, features), scales, forecasts)
    return scales, forecasts


@kernel
def _absorb(
    moments: Moments,
    design: np.ndarray,
    responses: np.ndarray,
    problem: System,
    scales: np.ndarray,
    forecasts: np.ndarray,
) -> None:
    rows, means, root = moments
    features, columns, deviations = scales.shape[1], problem.columns.vectors, problem.solution
    for t in range(len(design)):
        scale = scales[t]
        for j in range(features):
            squares = 0.0
            for i in range(j + 1):
                squares += root[j, i] ** 2
            scale[j] = math.sqrt(rows[0] / squares) if squares > 0 else 0.0
        for j in range(features + 1):
            for i in range(features):
                columns[j, i] = root[j, i] * (scale[j] if j < features else 1.0)
        solve(problem, features, features, OWN_TOLERANCE)
        forecasts[t] = means[features]
        for j in range(features):
            forecasts[t] += problem.solution[j] * scale[j] * (design[t, j] - means[j])

        # Welford's update, whose new row is rotated into the factor.
        rows[0] += 1
        for j in range(features + 1):
            deviations[j] = (design[t, j] if j < features else responses[t]) - means[j]
            means[j] += deviations[j] / rows[0]
            deviations[j] *= math.sqrt(1 - 1 / rows[0])
        for i in range(features):
            if not deviations[i]:
                continue
            length = math.hypot(root[i, i], deviations[i])
            cosine, sine = root[i, i] / length, deviations[i] / length
            for j in range(i, features + 1):
                old, new = root[j, i], deviations[j]
                root[j, i], deviations[j] = cosine * old + sine * new, cosine * new - sine * old
