"""Least squares on every window of a series, with the work on common rows done once.

A run of neighbouring windows shares some rows, whose triangular factor is taken once. Each half of
the run shares more, and adds them to a copy, and so on down to single windows. So a fit costs
features² × log(window), and no row is ever taken out of a factor, which would lose digits.
"""

import math

import numpy as np

from simulate.jit import Compiled, compiled, kernel
from simulate.jit.lanes import WIDTH, aligned, fma, load, load_one, padded, spread, store, total

#: This many rows are added at a time, so that they stay in the cache.
_ROWS = 32
#: A smaller square may have lost digits to underflow.
_TINY = 1e-280


class Windows(Compiled):
    """A factor's columns are the ones, the signals and the response."""

    def __init__(
        self,
        design: np.ndarray,
        responses: np.ndarray,
        window: int,
        scales: np.ndarray,
        dropped: int,
    ) -> None:
        self.design, self.responses, self.scales = design, responses, scales
        self.window, self.dropped, self.unknowns = window, dropped, design.shape[1]
        #: Level k has the factor that a run of 2^k windows shares. Above them is an empty one.
        self.levels, width = self.window.bit_length(), padded(self.unknowns + 1)
        self.factors = aligned(self.levels + 1, self.unknowns, width)
        self.rows, self.reflector = aligned(_ROWS, width), np.zeros(_ROWS)
        self.solution, self.squares = aligned(2, width)


@kernel
def fit_regular(
    windows: Windows,
    births: tuple[int, int],
    tolerance: float,
    experts: np.ndarray,
    fitted: np.ndarray,
) -> None:
    """Fill in the next of `experts`, the series' last, and note which are far from singular."""
    first = len(windows.design) - len(experts)
    top, start = windows.levels - 1, max(first, births[0])
    for birth in range(start, births[1]):
        place = windows.dropped + birth - 1
        origin = birth - 1 - place % (1 << top)  # a row that the whole run has
        for level in range(top, -1, -1):
            size = 1 << level
            if place % size and birth > start:
                continue
            end = birth - place % size  # of the rows that the run shares
            begin = end + size - 1 - windows.window
            if level < top:  # the later half of a run has more new rows, and the other old ones
                begin, end = (end - size, end) if place & size else (begin, begin + size)
            _add_rows(windows, level, begin, end, origin)
        expert = birth - first
        # These are squares. Without pivoting, only so wide a margin shows that nothing is absent.
        fitted[expert] = _solve(windows, experts[expert], expert, origin) > tolerance


@compiled
def _add_rows(windows: Windows, level: int, begin: int, end: int, origin: int) -> None:
    """Make a level's factor from the one above and more rows, by Householder's reflections."""
    design, rows, reflector = windows.design, windows.rows, windows.reflector
    unknowns, width = windows.unknowns, rows.shape[1]
    old, new, begin = windows.factors[level + 1], windows.factors[level], max(begin, 0)
    for chunk in range(begin, max(end, begin + 1), _ROWS):
        count = min(end - chunk, _ROWS)
        for i in range(count):
            store(rows, (i + 1) * width - WIDTH, spread(0.0))  # an overflow must not linger there
            rows[i, 0] = 1.0
            for j in range(unknowns - 1):
                rows[i, j + 1] = design[chunk + i, j] - design[origin, j]
            rows[i, unknowns] = windows.responses[chunk + i] - windows.responses[origin]
        for j in range(unknowns):
            added, diagonal = 0.0, load_one(old, j * width + j)
            for i in range(count):
                reflector[i] = load_one(rows, i * width + j)
                added += load_one(reflector, i) ** 2
            length = math.copysign(math.sqrt(diagonal * diagonal + added), diagonal)
            lead = diagonal + length
            gain = -1 / (lead * length) if added > _TINY else 0.0
            for at in range(j // WIDTH * WIDTH, width, WIDTH):
                row = load(old, j * width + at)
                along = row * lead
                for i in range(count):
                    along = fma(load_one(reflector, i), load(rows, i * width + at), along)
                along = along * gain
                store(new, j * width + at, fma(lead, along, row))
                for i in range(count):
                    left = fma(load_one(reflector, i), along, load(rows, i * width + at))
                    store(rows, i * width + at, left)
        old = new


@compiled
def _solve(windows: Windows, fit: np.ndarray, expert: int, origin: int) -> float:
    """Substitute backwards in the lowest factor, and return its shortest column's square.

    That is what the earlier columns leave of it, as a share of the longest's square.
    """
    factor, solution, squares = windows.factors[0], windows.solution, windows.squares
    unknowns, width = windows.unknowns, len(solution)
    for at in range(0, width, WIDTH):
        store(solution, at, spread(0.0))
        store(squares, at, spread(0.0))
    solution[unknowns] = -1.0
    for j in range(unknowns - 1, -1, -1):
        known, inverse = spread(0.0), -1 / factor[j, j]
        for at in range(width - WIDTH, j - WIDTH, -WIDTH):
            row = load(factor, j * width + at)
            known = fma(row, load(solution, at), known)
            if j:  # the first row holds the means
                store(squares, at, fma(row, row, load(squares, at)))
        solution[j] = total(known) * inverse

    scales = windows.scales[min(expert, len(windows.scales) - 1)]
    intercept, longest, shortest = windows.responses[origin] + solution[0], 0.0, np.inf
    for j in range(1, unknowns):
        fit[j - 1] = solution[j]
        intercept -= solution[j] * windows.design[origin, j - 1]
        if not 1e40 * _TINY < factor[j, j] ** 2 < np.inf:
            return 0.0
        longest = max(longest, squares[j] * scales[j - 1] ** 2)
        shortest = min(shortest, (factor[j, j] * scales[j - 1]) ** 2)
    fit[unknowns - 1] = intercept
    return shortest / longest if unknowns > 1 else 1.0
