"""The arrays that the kernel works on.

Weights lie in the experts' slots. Slot 0 holds all the unborn experts as one mass: they all suffer
the master's loss, so they move together, and each newborn takes its share of that slot.
"""

from dataclasses import dataclass

import numpy as np

from simulate.core.exponential_weights.recurrence import Recurrence
from simulate.core.exponential_weights.rules import VOVK
from simulate.jit import Compiled, inlined
from simulate.jit.lanes import padded

#: How a scheme keeps its past: v_0 alone, a running sum, two nested ones, or a `Recurrence`.
START, ONE_SUM, TWO_SUMS, RECURRENCE = range(4)

#: One cell's master. Its first row holds w_i e^(−η l_i) from the last step, and the next rows its
#: past. Mixing is left until the weights are next read: v = keep × first row + share × past.
CELL = np.dtype(
    [
        *((name, np.int64) for name in ("memory", "row", "rows", "past_row")),
        *((name, np.int64) for name in ("scheme", "prior", "alpha")),
        *((name, np.float64) for name in ("rate", "eta", "keep", "share")),
        ("recent_loss", np.float64),  # a fading sum of the master's losses, for the adaptive rule
        ("recent_steps", np.float64),  # the same sum of ones
        ("floor_error", np.float64),  # a bound on the mass that the weights' floor has added
        ("underflowed", np.int64),  # whether that may ever have mattered
    ]
)


@dataclass
class Steps(Compiled):
    """The series and its schedules, by step t. Constant bounds and shares have one row."""

    rule: int
    rate: float
    capacity: int  # the most experts alive at once
    responses: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    evictions: np.ndarray  # see `pools.evictions`
    alphas: np.ndarray  # [alpha, t]
    births: np.ndarray  # [prior, t]: see `priors.divide_unborn`
    shares: np.ndarray  # [scheme, t]: see `schemes.shares`
    forecasts: np.ndarray  # [cell, t]: the result

    def bounds(self, t: int) -> tuple[float, float]:
        at = min(t, len(self.lower) - 1)
        return self.lower[at], self.upper[at]

    def share(self, scheme: int, t: int) -> tuple[float, float]:
        at = min(t, self.shares.shape[1] - 1)
        return self.shares[scheme, at, 0], self.shares[scheme, at, 1]

    def uses_vovk(self, t: int) -> bool:
        """Say whether step t takes Vovk's formula, which needs b > a."""
        lower, upper = self.bounds(t)
        return self.rule == VOVK and upper > lower


@dataclass
class Tables(Compiled):
    """The living experts, and what all cells need to know of them for the next few steps."""

    bank: np.ndarray
    forecasts: np.ndarray  # the experts' at the latest step
    values: np.ndarray  # [step, which, slot]: see `tables.tabulate`
    shifts: np.ndarray  # [step, which]
    own_factors: np.ndarray  # room for one adaptive cell's e^(−ηl)


@dataclass
class Cells(Compiled):
    """The cells' masters. A *tile* is a run of cells whose weights fit in the cache together."""

    records: np.ndarray
    tiles: np.ndarray  # the first cell of each, and then the end
    weights: np.ndarray  # [row, slot]
    sums: np.ndarray  # [cell of a tile, which, lane]
    recurrences: list[Recurrence]  # one for each scheme, though a simple one does not use it


@inlined
def slots_in_use(t: int, capacity: int) -> int:
    """Return how many slots step t works on, in whole lanes."""
    return padded(1 + min(t, capacity))
