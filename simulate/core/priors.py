"""The prior weights π_i of the experts: the parameter `weight`."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from simulate.core.formula import Formula
from simulate.core.schedules import schedule

#: A sum of float64 weights that comes this close to 1 is 1.
ROUND_OFF = 1e-15


def _power(i: np.ndarray, p: float, divisor: int) -> np.ndarray:
    from scipy.special import zeta

    return i**-p / (zeta(p) if p > 1 else divisor)


def _default(i: np.ndarray, *_: float) -> np.ndarray:
    return 1 / ((i + 1) * np.log(i + 1) ** 2) / 2.109742801236892  # the infinite sum


def _loglog(i: np.ndarray, *_: float) -> np.ndarray:
    return 1 / ((i + 4) * np.log(i + 4) * np.log(np.log(i + 4)) ** 2) / 2.4131111428857377


NAMED: dict[str, Callable[[np.ndarray, float, int], np.ndarray]] = {
    "default": _default,
    "loglog": _loglog,
    "constant": _power,
    "power": _power,
}


@dataclass(frozen=True)
class Prior:
    """A named prior with its exponent, or a formula in `i`."""

    shape: str | Formula
    power: float = 0.0

    @property
    def needs_length(self) -> bool:
        """Say whether the weights have no infinite sum, and so are divided by C."""
        return self.shape in ("constant", "power") and self.power <= 1


@schedule
def weights(prior: Prior, horizon: int, length: int) -> np.ndarray:
    """Return π_1 … π_horizon."""
    i = np.arange(1.0, horizon + 1)
    if isinstance(prior.shape, Formula):
        return prior.shape(i)
    return NAMED[prior.shape](i, prior.power, max(2 * length, horizon))


@schedule
def births(prior: Prior, horizon: int, length: int) -> np.ndarray:
    """Return how the unborn mass is divided at each step t, as `divide` does."""
    masses = weights(prior, horizon, length)
    beyond = -math.fsum(np.append(masses, -1.0))
    # Summed from the far end, because 1 − Σ born would cancel.
    unborn = np.cumsum(np.append(masses, beyond if beyond > ROUND_OFF else 0.0)[::-1])[::-1]
    return np.vstack([np.zeros(3), divide(masses, unborn[1:])])


def divide(masses: np.ndarray, unborn: np.ndarray) -> np.ndarray:
    """Given π_t and the prior mass still unborn after it, return three columns.

    They are the share of the unborn mass that expert t takes, the share that stays unborn, and the
    least prior mass that any born expert, or the unborn together, hold.
    """
    before = np.where(masses + unborn > 0, masses + unborn, 1.0)
    least = np.minimum(np.minimum.accumulate(masses), unborn)
    return np.column_stack([masses / before, unborn / before, least])
