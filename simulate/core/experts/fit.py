"""Fitting the experts: expert i on the `window` rows before step i.

An expert is a row of numbers: its slopes, its intercept, and three for its ARMA(1, 1) errors, which
are zero for a plain regression. A row of the *design* is a signal followed by a 1.
"""

import math
from typing import NamedTuple

import numpy as np

from simulate.core import progress
from simulate.core.experts import arma
from simulate.core.experts.least_squares import System, dot, solve, subtract, system
from simulate.jit import compiled, kernel
from simulate.jit.lanes import padded

# An expert's last entries. CARRY is its forecast of its own next error, and GAIN is φ + θ.
INTERCEPT, PHI, GAIN, CARRY = -4, -3, -2, -1
#: A direction this much shorter than the longest counts as absent. A user's columns carry the
#: round-off of their own units and offsets, so they need the wider margin.
TOLERANCE, OWN_TOLERANCE = 1e-10, 1e-7
#: An ARMA expert alternates this often between its errors' model and its regression.
ARMA_ROUNDS = 2


class _Job(NamedTuple):
    design: np.ndarray
    responses: np.ndarray
    scales: np.ndarray
    experts: np.ndarray
    window: int
    ridge: float
    arma: bool
    tolerance: float
    problem: System
    scratch: np.ndarray  # two numbers for each column of the problem
    residuals: np.ndarray


def with_lags(signals: np.ndarray, responses: np.ndarray, lags: int) -> np.ndarray:
    """Return the design: each signal, the `lags` responses before it, and a 1."""
    earlier = np.maximum(np.arange(len(signals))[:, None] - np.arange(1, lags + 1), 0)
    return np.ascontiguousarray(
        np.hstack([signals, responses[earlier], np.ones((len(signals), 1))])
    )


def fit_experts(
    design: np.ndarray,
    responses: np.ndarray,
    window: int,
    scales: np.ndarray | None = None,
    penalty: float = 0.0,
    with_arma: bool = False,
    first: int = 0,
) -> np.ndarray:
    """Return the experts born at the steps from `first` on, a row each. Step 0 has a row of zeros.

    `scales`, a row for each of those experts, standardise the signals of a user's own series.
    """
    features, rows = design.shape[1] - 1, min(window, len(design))
    extra = min(rows, features) if penalty else 0
    problem = system(features + extra + 1, rows + extra)
    job = _Job(
        design,
        responses,
        np.ones((1, features)) if scales is None else scales,
        np.zeros((len(design) - first, features - INTERCEPT)),
        window,
        float(penalty),
        with_arma,
        TOLERANCE if scales is None else OWN_TOLERANCE,
        problem,
        np.zeros((features + extra + 2, 2)),
        np.zeros(rows),
    )
    work = 20 + rows * features * min(rows, features) / 400
    for births in progress.stretches("experts", len(design), 1, work):
        _fit_all(job, first, births)
    return job.experts


@kernel
def _fit_all(job: _Job, first: int, births: tuple[int, int]) -> None:
    features = job.design.shape[1] - 1
    for birth in range(max(first, births[0]), births[1]):
        expert, begin = birth - first, max(0, birth - job.window)
        rows = birth - begin
        _regress(job, expert, begin, rows, 0.0, 0.0)
        if not job.arma or rows < 2 * features + 12:
            continue
        if _residuals(job, expert, begin, rows) <= job.tolerance**2:
            continue  # an exact fit has no errors to model
        phi = theta = carry = 0.0
        for _ in range(ARMA_ROUNDS):
            phi, theta = arma.estimate(job.residuals, rows)
            _regress(job, expert, begin, rows, phi, theta)
            _residuals(job, expert, begin, rows)
        for row in range(rows):
            carry = phi * carry + (phi + theta) * (job.residuals[row] - carry)
        job.experts[expert, PHI] = phi
        job.experts[expert, GAIN] = phi + theta
        job.experts[expert, CARRY] = carry


@compiled
def _regress(job: _Job, expert: int, begin: int, rows: int, phi: float, theta: float) -> None:
    """Fit one expert's slopes and intercept, given the model of its errors."""
    features = job.design.shape[1] - 1
    vectors, scales = job.problem.columns.vectors, job.scales[min(expert, len(job.scales) - 1)]
    # A penalty is an extra equation √λ slope = 0 for each slope. With fewer rows than slopes it is
    # cheaper as an extra unknown for each row, since [X, √λ I] has the same shortest solution.
    dual = job.ridge > 0 and rows < features
    unknowns = features + rows if dual else features
    equations = rows + features if job.ridge and not dual else rows
    target, ones = unknowns, unknowns + 1

    # Measured from the window's first row, a column that is constant there is exactly zero.
    for j in range(features):
        for row in range(rows):
            vectors[j, row] = (job.design[begin + row, j] - job.design[begin, j]) * scales[j]
    for row in range(rows):
        vectors[target, row] = job.responses[begin + row] - job.responses[begin]
        vectors[ones, row] = 1.0
    for j in range(unknowns + 2):
        for row in range(0 if features <= j < unknowns else rows, padded(equations)):
            vectors[j, row] = 0.0
    if phi or theta:
        arma.whiten(vectors, job.scratch, rows, phi, theta)

    # Centring takes out each column's part along the ones.
    means, weight = job.scratch, dot(vectors, ones, ones, rows)
    for j in range(unknowns + 1):
        means[j, 0] = dot(vectors, j, ones, rows) / weight
        subtract(vectors, j, means[j, 0], ones, rows)
    for j in range(equations - rows):
        vectors[j, rows + j] = math.sqrt(job.ridge)
    for row in range(unknowns - features):
        vectors[features + row, row] = math.sqrt(job.ridge)
    solve(job.problem, unknowns, equations, job.tolerance)

    intercept = job.responses[begin] + means[target, 0]
    for j in range(features):
        job.experts[expert, j] = job.problem.solution[j] * scales[j]
        intercept -= job.problem.solution[j] * (job.design[begin, j] * scales[j] + means[j, 0])
    job.experts[expert, INTERCEPT] = intercept


@compiled
def _residuals(job: _Job, expert: int, begin: int, rows: int) -> float:
    """Fill in the regression's residuals, and return their share of the responses' variation."""
    left = variation = 0.0
    for row in range(rows):
        residual = job.responses[begin + row]
        for j in range(job.design.shape[1]):
            residual -= job.experts[expert, j] * job.design[begin + row, j]
        job.residuals[row] = residual
        left += residual**2
        variation += (job.responses[begin + row] - job.responses[begin]) ** 2
    return left / variation if variation else 0.0
