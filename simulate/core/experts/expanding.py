"""One regression on all the past: a baseline, and the scales that standardise a user's signals."""

import math
from typing import NamedTuple

import numpy as np

from simulate.core.experts.fit import OWN_TOLERANCE
from simulate.core.experts.least_squares import System, solve
from simulate.jit import kernel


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


def fit(design: np.ndarray, responses: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return each step's scales, and its forecast by a regression on all the earlier rows."""
    scales, coefficients = absorb(Moments.empty(design.shape[1]), design, responses)
    return scales, (coefficients * design).sum(axis=1)


def absorb(moments: Moments, design: np.ndarray, responses: np.ndarray) -> tuple[np.ndarray, ...]:
    """Add rows to `moments`, and return two things that each row's past gives.

    They are the scales that standardise the signals, and the slopes and intercept of a fit on it.
    """
    features = design.shape[1] - 1
    scales, coefficients = np.zeros((len(design), features)), np.zeros(design.shape)
    _absorb(moments, design, responses, System(features, features), scales, coefficients)
    return scales, coefficients


@kernel
def _absorb(
    moments: Moments,
    design: np.ndarray,
    responses: np.ndarray,
    problem: System,
    scales: np.ndarray,
    coefficients: np.ndarray,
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
        coefficients[t, features] = means[features]
        for j in range(features):
            coefficients[t, j] = problem.solution[j] * scale[j]
            coefficients[t, features] -= coefficients[t, j] * means[j]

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
