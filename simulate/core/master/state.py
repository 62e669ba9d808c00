"""The arrays that the master's kernel works on.

Weights lie in *slots*. Slot 0 holds all the unborn experts as one mass: they all suffer the
master's loss, so they move together, and each newborn takes its share of that slot. Expert t has
slot t or, once a pool is full, the slot of the oldest expert, whose weight it inherits.
"""

from typing import NamedTuple

import numpy as np

from simulate.jit import inlined
from simulate.jit.lanes import padded

VOVK, MEAN, ADAPTIVE = range(3)
RULES = {"vovk": VOVK, "mean": MEAN, "adaptive": ADAPTIVE}

#: How a scheme keeps its past: v_0 alone, a running sum, two nested ones, or a `Recurrence`.
START, ONE_SUM, TWO_SUMS, RECURRENCE = range(4)

#: One cell's aggregator. Its first row holds w_i e^(−η l_i) from the last step, and the next rows
#: its past. Mixing is left until the weights are next read: v = keep × first row + share × past.
CELL = np.dtype(
    [
        *((name, np.int64) for name in ("memory", "row", "rows", "past_row")),
        *((name, np.int64) for name in ("scheme", "prior", "alpha", "first_pair", "last_pair")),
        *((name, np.float64) for name in ("rate", "eta", "keep", "share")),
        ("lift", np.float64),  # in logarithms, the past is kept e^lift times too large
        ("recent_loss", np.float64),  # a fading sum of the master's losses, for the adaptive rule
        ("recent_steps", np.float64),  # the same sum of ones
        ("debt", np.float64),  # a bound on the error that the weights' floor has caused
        ("doubtful", np.int64),  # whether that error may ever have mattered
    ]
)


class Steps(NamedTuple):
    """A stretch of a series, with the schedules for it. Row k is step `origin` + k."""

    origin: int
    design: np.ndarray
    responses: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    experts: np.ndarray  # the one born at each step
    alphas: np.ndarray  # [alpha, k]
    births: np.ndarray  # [prior, k]: see `priors.divide`
    shares: np.ndarray  # [scheme, k]: see `schemes.shares`
    forecasts: np.ndarray  # [cell, k]: the result


class Panel(NamedTuple):
    """The living experts, and what all cells need to know of them for the next few steps."""

    rule: int
    rate: float
    pool: int
    filtering: bool  # whether the experts have ARMA errors
    in_logs: bool
    bank: np.ndarray
    forecasts: np.ndarray  # the experts' at the latest step
    tables: np.ndarray  # [step, which, slot]: see `tables.tabulate`
    shifts: np.ndarray  # [step, which]
    own_table: np.ndarray  # room for one adaptive cell's loss factors


class Masters(NamedTuple):
    """The cells' aggregators."""

    cells: np.ndarray
    teams: np.ndarray  # the first cell of each run of cells that fit in the cache, then the end
    weights: np.ndarray  # [row, slot]
    sums: np.ndarray  # [cell of a team, which, lane]
    # The schemes' recurrences, end to end.
    by_age: np.ndarray
    pairs: np.ndarray
    sources: np.ndarray
    factors: np.ndarray


@inlined
def slot_of(t: int, pool: int) -> int:
    """Return the slot of expert t."""
    return t if t <= pool else 1 + (t - 1) % pool


@inlined
def slots_in_use(t: int, pool: int) -> int:
    """Return how many slots step t works on, in whole lanes."""
    return padded(1 + min(t, pool))
