"""A lone value far outside all earlier ones, such as a typing error, counts as a milder one.

Under squared loss a wild response would spoil every regression that saw it, and stall the adaptive
rates. A wild feature would inflate its column's scale until the column counted as constant.
"""

from dataclasses import dataclass

import numpy as np

#: A column's fence stands this many times its range so far beyond each end of that range.
FEATURE_REACH, RESPONSE_REACH = 1000.0, 2.0
#: The range of fewer rows than this says too little.
LEAST_ROWS = 10


@dataclass(frozen=True)
class Fence:
    """The range of the anchored rows that were learned. The response is the last column."""

    rows: int
    low: np.ndarray
    high: np.ndarray
    just_crossed: np.ndarray

    @classmethod
    def empty(cls, width: int) -> "Fence":
        return cls(0, np.zeros(width), np.zeros(width), np.zeros(width, bool))


def tame(fence: Fence, signals: np.ndarray, responses: np.ndarray) -> tuple[np.ndarray, Fence]:
    """Return the rows with their outliers moved to the fence, and the fence after those rows."""
    table = np.column_stack([signals, responses])
    reach = np.array([FEATURE_REACH] * signals.shape[1] + [RESPONSE_REACH])
    low, high, crossed = fence.low, fence.high, fence.just_crossed
    for t, row in enumerate(table, fence.rows):
        span, excess = high - low, np.maximum(low - row, row - high)
        # A second crossing in a row is taken for a new level.
        crossed = (excess > reach * span) & ~crossed
        if crossed.any():
            crossed &= (span > 0) & (t >= LEAST_ROWS)
            # A feature that leaps as well may be the reason for the response.
            crossed[-1] &= not (excess > span)[:-1].any()
            row[crossed] = row.clip(low - reach * span, high + reach * span)[crossed]
        low, high = np.minimum(low, row), np.maximum(high, row)
    return table, Fence(fence.rows + len(table), low, high, crossed)
