"""How a fitted expert forecasts.

An expert is a row of numbers: its slopes, its intercept, and three for its ARMA(1, 1) errors, which
are zero for a plain regression. A *bank* holds experts side by side, one to a column, so that
neighbours fill lanes. A row of the *design* is a signal followed by a 1.
"""

import numpy as np

from simulate.jit import inlined
from simulate.jit.lanes import Lanes, fma, load, store

# An expert's last entries. CARRY is its forecast of its own next error, and GAIN is φ + θ.
INTERCEPT, PHI, GAIN, CARRY = -4, -3, -2, -1


@inlined
def admit(bank: np.ndarray, slot: int, experts: np.ndarray, expert: int) -> None:
    """Put one of the experts in a slot of the bank."""
    for j in range(len(bank)):
        bank[j, slot] = experts[expert, j]


@inlined
def forecast(bank: np.ndarray, at: int, design: np.ndarray, row: int) -> Lanes:
    """Return the forecasts of the experts from slot `at` on, for one row of the design."""
    stride = bank.shape[1]
    value = load(bank, (len(bank) + CARRY) * stride + at)
    for j in range(design.shape[1]):
        value = fma(design[row, j], load(bank, j * stride + at), value)
    return value


@inlined
def observe(bank: np.ndarray, at: int, errors: Lanes) -> None:
    """Let ARMA experts filter their newest errors, the response less their forecasts."""
    stride = bank.shape[1]
    end = len(bank) * stride + at
    phi, gain = load(bank, end + PHI * stride), load(bank, end + GAIN * stride)
    store(bank, end + CARRY * stride, fma(gain, errors, phi * load(bank, end + CARRY * stride)))


def first_forecasts(experts: np.ndarray, design: np.ndarray) -> np.ndarray:
    """Return each expert's forecast at the step of its birth: a rolling regression's."""
    return (experts[:, :PHI] * design).sum(axis=1) + experts[:, CARRY]
