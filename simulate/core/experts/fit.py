"""Fitting the experts: expert i on the `window` rows before step i.

An expert is a row of numbers: its slopes, its intercept and, if it has ARMA(1, 1) errors, three for
those. A row of the *design* is a signal followed by a 1.
"""

import math

import numpy as np

from simulate.core import progress
from simulate.core.experts import arma
from simulate.core.experts.least_squares import System, interpolate, solve
from simulate.core.experts.windows import Windows, fit_regular
from simulate.jit import Compiled, compiled, inlined, kernel
from simulate.jit.lanes import padded

# An ARMA expert's last entries. CARRY is its forecast of its own next error, and GAIN is φ + θ.
PHI, GAIN, CARRY = -3, -2, -1
#: A direction this much shorter than the longest counts as absent. A user's columns carry the
#: round-off of their own units and offsets, so they need the wider margin.
TOLERANCE, OWN_TOLERANCE = 1e-10, 1e-7
#: An ARMA expert alternates this often between its errors' model and its regression.
ARMA_ROUNDS = 2
#: Windows up to this long share too little to repay compiling `Windows`.
SHORT_WINDOW = 16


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
    dropped: int = 0,
) -> np.ndarray:
    """Return the experts born at the steps from `first` on, a row each. Step 0 has a row of zeros.

    `scales`, a row for each of those experts, standardise the signals of a user's own series.
    A stream that says how many earlier rows it has `dropped` gets the bits of the whole series.
    """
    fits = (_ArmaFits if with_arma else _Fits)(design, responses, window, scales, penalty, first)
    rows, features = min(window, len(design)), fits.features
    # Most long windows have one best fit, which `Windows` finds far faster.
    long = window > max(features, SHORT_WINDOW) and not (penalty or with_arma)
    windows = Windows(design, responses, window, fits.scales, dropped) if long else None
    fitted = np.zeros(len(fits.experts), bool)
    work = 20 + rows * features * min(rows, features) / 400
    for births in progress.stretches("experts", len(design), 1, work):
        if windows:
            fit_regular(windows, births, fits.tolerance, fits.experts, fitted)
        _fit_all(fits, births, fitted)
    return fits.experts


class _Fits(Compiled):
    """The experts, and room to fit them one by one."""

    EXTRA = 0

    def __init__(
        self,
        design: np.ndarray,
        responses: np.ndarray,
        window: int,
        scales: np.ndarray | None,
        penalty: float,
        first: int,
    ) -> None:
        self.design, self.responses, self.ridge = design, responses, float(penalty)
        self.features = features = design.shape[1] - 1
        self.window, self.first = min(window, len(design)), first
        self.scales = np.ones((1, features)) if scales is None else scales
        self.tolerance = TOLERANCE if scales is None else OWN_TOLERANCE
        self.experts = np.zeros((len(design) - first, features + 1 + self.EXTRA))
        extra = min(self.window, features) if penalty else 0
        self.problem = System(features + extra + 1, self.window + extra)
        #: Two numbers for each column of the problem, and one for each row.
        self.scratch, self.residuals = np.zeros((features + extra + 2, 2)), np.zeros(self.window)

    def fit(self, expert: int, begin: int, rows: int) -> None:
        _regress(self, expert, begin, rows)

    def whiten(self, expert: int, rows: int) -> None:
        """Filter the problem's columns so that the errors become independent."""


class _ArmaFits(_Fits):
    EXTRA = -PHI

    def fit(self, expert: int, begin: int, rows: int) -> None:
        fitted = self.experts[expert]
        for rounds_left in range(ARMA_ROUNDS, -1, -1):
            _regress(self, expert, begin, rows)
            if rows < 2 * self.features + 12:
                return
            unexplained = self._find_residuals(fitted, begin, rows)
            if rounds_left == ARMA_ROUNDS and unexplained <= self.tolerance**2:
                return  # an exact fit has no errors to model
            if rounds_left:
                phi, theta = arma.estimate(self.residuals, rows)
                fitted[PHI], fitted[GAIN] = phi, phi + theta
        for row in range(rows):
            error = self.residuals[row] - fitted[CARRY]
            fitted[CARRY] = fitted[PHI] * fitted[CARRY] + fitted[GAIN] * error

    def whiten(self, expert: int, rows: int) -> None:
        phi, gain = self.experts[expert, PHI], self.experts[expert, GAIN]
        if phi or gain:
            arma.whiten(self.problem.columns.vectors, self.scratch, rows, phi, gain - phi)

    def _find_residuals(self, fitted: np.ndarray, begin: int, rows: int) -> float:
        """Fill in the residuals, and return their share of the responses' variation."""
        left = variation = 0.0
        for row in range(rows):
            residual = self.responses[begin + row]
            for j in range(self.features + 1):
                residual -= fitted[j] * self.design[begin + row, j]
            self.residuals[row] = residual
            left += residual**2
            variation += (self.responses[begin + row] - self.responses[begin]) ** 2
        return left / variation if variation else 0.0


@kernel
def _fit_all(fits: _Fits, births: tuple[int, int], fitted: np.ndarray) -> None:
    for birth in range(max(fits.first, births[0]), births[1]):
        if not fitted[birth - fits.first]:
            expert, rows = birth - fits.first, min(birth, fits.window)
            if (
                fits.ridge
                or rows > fits.features + 1
                or not _pass_through(fits, expert, birth - rows, rows)
            ):
                fits.fit(expert, birth - rows, rows)


@inlined
def _pass_through(fits: _Fits, expert: int, begin: int, rows: int) -> bool:
    """Fit a few rows exactly, in half the time, unless they are close to being dependent."""
    features, design, responses, problem = fits.features, fits.design, fits.responses, fits.problem
    equations, scales = problem.rows.vectors, fits.scales[min(expert, len(fits.scales) - 1)]
    for k in range(rows - 1):
        problem.rows.clear(k, features)
        for j in range(features):
            equations[k, j] = (design[begin + 1 + k, j] - design[begin, j]) * scales[j]
        equations[k, features] = responses[begin + 1 + k] - responses[begin]
    if not interpolate(problem, features, rows - 1, math.sqrt(fits.tolerance)):
        return False
    intercept = responses[begin]
    for j in range(features):
        fits.experts[expert, j] = problem.solution[j] * scales[j]
        intercept -= fits.experts[expert, j] * design[begin, j]
    fits.experts[expert, features] = intercept
    return True


@compiled
def _regress(fits: _Fits, expert: int, begin: int, rows: int) -> None:
    """Fit one expert's slopes and intercept, given the model of its errors."""
    features, design, responses = fits.features, fits.design, fits.responses
    columns, scales = fits.problem.columns, fits.scales[min(expert, len(fits.scales) - 1)]
    vectors, means, slopes = columns.vectors, fits.scratch, fits.problem.solution
    # A penalty is an extra equation √λ slope = 0 for each slope. With fewer rows than slopes it is
    # cheaper as an extra unknown for each row, since [X, √λ I] has the same shortest solution.
    dual = fits.ridge > 0 and rows < features
    unknowns = features + rows if dual else features
    equations = rows + features if fits.ridge and not dual else rows
    target, ones = unknowns, unknowns + 1

    for j in range(unknowns + 2):
        columns.clear(j, padded(equations))
    # Measured from the window's first row, a column that is constant there is exactly zero.
    for row in range(rows):
        for j in range(features):
            vectors[j, row] = (design[begin + row, j] - design[begin, j]) * scales[j]
        vectors[target, row] = responses[begin + row] - responses[begin]
        vectors[ones, row] = 1.0
    fits.whiten(expert, rows)

    # Centring takes out each column's part along the ones.
    weight = columns.dot(ones, ones, rows)
    for j in range(unknowns + 1):
        means[j, 0] = columns.dot(j, ones, rows) / weight
        columns.subtract(j, means[j, 0], ones, rows)
    for j in range(equations - rows):
        vectors[j, rows + j] = math.sqrt(fits.ridge)
    for row in range(unknowns - features):
        vectors[features + row, row] = math.sqrt(fits.ridge)
    solve(fits.problem, unknowns, equations, fits.tolerance)

    intercept = responses[begin] + means[target, 0]
    for j in range(features):
        fits.experts[expert, j] = slopes[j] * scales[j]
        intercept -= slopes[j] * (design[begin, j] * scales[j] + means[j, 0])
    fits.experts[expert, features] = intercept
