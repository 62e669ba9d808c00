"""The experts: the parameter `expert`. Expert i ≥ 1 is born at step i, unless all are given."""

import numpy as np

from simulate.jit import Compiled
from simulate.jit.lanes import Lanes, aligned

LARGEST_BANK = 500_000_000  # numbers


class Experts(Compiled):
    """All the experts of one series.

    What they need in order to forecast lies in a *bank* that the caller holds, with one expert to
    a column, so that neighbours fill lanes.
    """

    #: Whether a forecast may be NaN, which is to sleep.
    sleep = False
    #: The rows of a bank.
    size: int
    #: Whether an expert must forecast every step from its birth on, because it learns from them.
    learn: bool
    #: How many are there from the first step, or 0 where one is born at each.
    given: int

    def admit(self, bank: np.ndarray, slot: int, expert: int) -> None:
        """Put an expert, as it is at its birth, in a slot."""
        raise NotImplementedError

    def forecast(self, bank: np.ndarray, at: int, t: int) -> Lanes:
        """Return the forecasts for step t of the slots from `at` on, which then learn that step."""
        raise NotImplementedError

    def born_by(self, t: int) -> int:
        """Return how many experts there are at step t ≥ 1."""
        return self.given if self.given else t

    def new_bank(self, slots: int) -> np.ndarray:
        """Return a bank with no expert in it."""
        if self.size * slots > LARGEST_BANK:
            raise ValueError(
                f"these experts would need {self.size * slots * 8e-9:,.0f} GB, and the limit is "
                f"{LARGEST_BANK * 8e-9:g}. Set a pool, or use fewer signals"
            )
        return aligned(self.size, slots)
