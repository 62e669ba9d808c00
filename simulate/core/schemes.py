"""The mixing schemes: what each makes of the past weight vectors v_0 … v_(t−1)."""

from dataclasses import dataclass

import numpy as np

from simulate.core.schedules import schedule

GREATEST_GAMMA = 32.0

#: For each name, the sign of γ in the age's exponent. `start` has no past but v_0.
SIGNS = {"start": None, "uniform_past": 0, "increasing_past": 1, "decaying_past": -1}


@dataclass(frozen=True)
class Scheme:
    """m_t is the mean of the past vectors v_q weighted by (t − q)^exponent, or v_0 for None."""

    exponent: float | None


@schedule
def shares(scheme: Scheme, steps: int) -> np.ndarray:
    """Return, for each step t, the sum of the past's weights, and β_t: the share on v_0."""
    if scheme.exponent is None:
        return np.ones((steps, 2))
    by_age = np.arange(1.0, steps) ** scheme.exponent
    sums = np.cumsum(by_age)
    return np.vstack([np.ones(2), np.column_stack([sums, by_age / sums])])
