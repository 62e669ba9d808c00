"""The three tables of a step, which every cell with the same experts, rule and rate shares."""

import numpy as np

from simulate.core.experts.bank import admit, forecast, observe
from simulate.core.master.rules import fixed_eta
from simulate.core.master.state import ADAPTIVE, VOVK, Panel, Steps, slot_of, slots_in_use
from simulate.jit import compiled, inlined
from simulate.jit.elementary import exp
from simulate.jit.lanes import WIDTH, least, load, most, smallest, spread, store

#: The forecast comes from Σ w × ABOVE / Σ w × BELOW, and the loss update multiplies w by LOSS.
ABOVE, BELOW, LOSS = range(3)


@inlined
def uses_vovk(steps: Steps, panel: Panel, k: int) -> bool:
    """Say whether row k takes Vovk's formula, which needs b > a."""
    return panel.rule == VOVK and steps.upper[k] > steps.lower[k]


@compiled
def tabulate(steps: Steps, panel: Panel, t: int, page: int) -> None:
    """Admit expert t, and fill one page of the tables.

    ========  =============  ================
    table     Vovk's rule    the mean rules
    ========  =============  ================
    ABOVE     e^(−η(b−f)²)   f
    BELOW     e^(−η(a−f)²)   1
    LOSS      e^(−η(y−f)²)   e^(−η(y−f)²)
    ========  =============  ================

    Each square has the least of its table, the shift, taken off. Where cells need the square
    itself (in logarithms, or with their own η), it is left as it is.
    """
    k, size = t - steps.origin, slots_in_use(t, panel.pool)
    bank, forecasts, tables = panel.bank, panel.forecasts, panel.tables[page]
    lower, upper, response = steps.lower[k], steps.upper[k], steps.responses[k]

    admit(bank, slot_of(t, panel.pool), steps.experts, k)
    for at in range(0, size, WIDTH):
        value = forecast(bank, at, steps.design, k)
        store(forecasts, at, value)
        if panel.filtering:
            observe(bank, at, response - value)
    # Slots with no expert repeat a real forecast, so that they cannot set a shift.
    forecasts[0] = forecasts[1]
    for slot in range(1 + min(t, panel.pool), size):
        forecasts[slot] = forecasts[1]

    eta = 0.0 if panel.in_logs else fixed_eta(panel.rate, upper - lower)
    if uses_vovk(steps, panel, k):
        panel.shifts[page, ABOVE] = _fill(tables[ABOVE], forecasts, size, upper, eta)
        panel.shifts[page, BELOW] = _fill(tables[BELOW], forecasts, size, lower, eta)
    else:
        for at in range(0, size, WIDTH):
            store(tables[ABOVE], at, least(most(load(forecasts, at), lower), upper))
            store(tables[BELOW], at, spread(1.0))
        forecasts = tables[ABOVE]
    eta = 0.0 if panel.rule == ADAPTIVE else eta
    panel.shifts[page, LOSS] = _fill(tables[LOSS], forecasts, size, response, eta)
    # Neither the unborn nor an empty slot, which holds only the weights' floor, is in any sum.
    for slots in (range(1), range(1 + min(t, panel.pool), size)):
        for slot in slots:
            tables[ABOVE, slot] = tables[BELOW, slot] = 0.0
            tables[LOSS, slot] = 0.0 if eta else 1e250


@compiled
def _fill(table: np.ndarray, forecasts: np.ndarray, size: int, target: float, eta: float) -> float:
    """Fill one table, with the shifted squares themselves if `eta` is 0, and return the shift."""
    nearest = spread(np.inf)
    for at in range(0, size, WIDTH):
        gap = load(forecasts, at) - target
        nearest = least(nearest, gap * gap)
    shift = smallest(nearest)
    for at in range(0, size, WIDTH):
        gap = load(forecasts, at) - target
        square = gap * gap - shift
        store(table, at, exp(square * -eta) if eta else square)
    return shift
