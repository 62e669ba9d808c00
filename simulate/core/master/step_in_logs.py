"""One step of one master with its weights as logarithms, for cells where they would underflow.

At a large rate with little mixing, a weight can fall to e^−5000 and still come back to lead. The
past needs no logarithms: it always holds v_0, so it stays within reach of the prior.
"""

import math
from typing import Any

import numpy as np

from simulate.core.master.past import fold, is_full, recall, remember
from simulate.core.master.rules import learning_rate, note_loss, substitute
from simulate.core.master.state import Masters, Panel, Steps, slot_of, slots_in_use
from simulate.core.master.step import give_birth
from simulate.core.master.tables import ABOVE, BELOW, LOSS, uses_vovk
from simulate.jit import compiled, inlined
from simulate.jit.elementary import LOG_ZERO, exp, log, log_add
from simulate.jit.lanes import (
    WIDTH,
    Lanes,
    fma,
    least,
    load,
    smallest,
    spread,
    store,
    total,
    where_less,
)


def lift(exponent: float | None) -> float:
    """Return the logarithm of the past's scale, at which even a subnormal prior stays precise.

    A decaying past needs room below, for v_0's tiny share, and an increasing one needs it above.
    """
    return 650.0 if exponent and exponent < 0 else 130.0


@compiled
def step_in_logs(steps: Steps, panel: Panel, masters: Masters, c: int, t: int, page: int) -> None:
    """Take step t for cell c. Its first row, `keep` and `share` are logarithms."""
    k, size, slot = t - steps.origin, slots_in_use(t, panel.pool), slot_of(t, panel.pool)
    cell, tables, shifts = masters.cells[c], panel.tables[page], panel.shifts[page]
    logs, lower, upper = masters.weights[cell.row], steps.lower[k], steps.upper[k]
    eta = learning_rate(cell, panel.rule, upper - lower)

    logs[slot] = np.logaddexp(logs[slot], logs[0] + _log(steps.births[cell.prior, k, 0]))
    logs[0] += _log(steps.births[cell.prior, k, 1])
    give_birth(steps, masters.weights, cell, cell.row + 1, t, panel.pool, 0.0)

    pasts = cell.past_row * masters.weights.shape[1]
    for at in range(0, size, WIDTH):
        past = recall(masters, cell.memory, cell.scheme, pasts + at, t - 1)
        mixed = mix_logs(cell, load(logs, at), past)
        store(logs, at, mixed)
        lifted = where_less(mixed + cell.lift, -700.0, 0.0, exp(mixed + cell.lift))
        remember(masters, cell.memory, pasts + at, t - 1, past, lifted)
    if is_full(cell, t - 1):
        fold(masters, cell, size, 0.0)

    unborn, logs[0] = logs[0], LOG_ZERO
    if uses_vovk(steps, panel, k):
        # A small η divides the ratio's round-off, so the weights' common size must not add to it.
        lead = _leader(logs, 0.0, tables[ABOVE], 0.0, size)[0]
        log_ratio = _weigh(logs, lead, tables[ABOVE], eta, size)[0]
        log_ratio -= _weigh(logs, lead, tables[BELOW], eta, size)[0]
        forecast = substitute(lower, upper, eta, log_ratio, shifts[BELOW] - shifts[ABOVE])
    else:
        forecast = _weigh(logs, 0.0, tables[ABOVE], 0.0, size)[1]
    steps.forecasts[c, k] = forecast
    loss = (forecast - steps.responses[k]) ** 2
    note_loss(cell, loss)

    # With losses measured from the new leader's, the leading logarithms keep their digits.
    logs[0], tables[LOSS, 0] = unborn, loss - shifts[LOSS]
    leading = _leader(logs, 0.0, tables[LOSS], eta, size)[1]
    for at in range(0, size, WIDTH):
        store(logs, at, fma(eta, leading - load(tables[LOSS], at), load(logs, at)))
    alpha = steps.alphas[cell.alpha, k]
    cell.keep = _log(1 - alpha) - _weigh(logs, 0.0, tables[BELOW], 0.0, size)[0]
    cell.share = _log(alpha) - _log(steps.shares[cell.scheme, k, 0]) - cell.lift


@inlined
def mix_logs(cell: Any, updated: Lanes, past: Lanes) -> Lanes:
    """Return the logarithm of the mixing update."""
    return log_add(updated + cell.keep, log(past) + cell.share)


@compiled
def _leader(
    logs: np.ndarray, lead: float, table: np.ndarray, eta: float, size: int
) -> tuple[float, float]:
    """Return the greatest of logs − lead − η table, and the table's entry there."""
    depth = entry = spread(np.inf)
    for at in range(0, size, WIDTH):
        own = fma(eta, load(table, at), lead - load(logs, at))
        entry, depth = where_less(own, depth, load(table, at), entry), least(own, depth)
    return -smallest(depth), smallest(where_less(smallest(depth), depth, np.inf, entry))


@compiled
def _weigh(
    logs: np.ndarray, lead: float, table: np.ndarray, eta: float, size: int
) -> tuple[float, float]:
    """For weights e^(logs − lead − η table), return the log of their sum and the table's mean."""
    top = _leader(logs, lead, table, eta, size)[0]
    mass = moment = spread(0.0)
    for at in range(0, size, WIDTH):
        weight = exp(fma(-eta, load(table, at), load(logs, at) - lead) - top)
        mass, moment = mass + weight, fma(weight, load(table, at), moment)
    return top + math.log(total(mass)), total(moment) / total(mass)


@inlined
def _log(x: float) -> float:
    return math.log(x) if x > 0 else LOG_ZERO
