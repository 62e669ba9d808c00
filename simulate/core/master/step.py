"""One step of a team of masters, in one pass over their weights.

The pass finishes the last step's mixing update, takes both sums of the forecast, and makes the loss
update. It visits the slots a chunk at a time, so that the team reads the tables from cache.

Weights never fall below FLOOR, which keeps slow subnormal numbers out. The mass that the floor adds
is a *debt*: it can grow no faster than 1/Z, and it is forgiven once mixing gives every expert so
much weight that the debt is lost in rounding. If it ever comes near one of the sums, the cell is
marked doubtful, and is computed again in logarithms.
"""

import math
from typing import Any

import numpy as np

from simulate.core.master.past import fold, is_full, recall, remember
from simulate.core.master.rules import learning_rate, note_loss, substitute
from simulate.core.master.state import (
    ADAPTIVE,
    ONE_SUM,
    RECURRENCE,
    START,
    TWO_SUMS,
    Masters,
    Panel,
    Steps,
    slot_of,
    slots_in_use,
)
from simulate.core.master.tables import ABOVE, BELOW, LOSS, uses_vovk
from simulate.jit import compiled, inlined
from simulate.jit.elementary import exp
from simulate.jit.lanes import WIDTH, Lanes, fma, load, spread, store, total

FLOOR = 1e-300
NEGLIGIBLE = 1e-17
CHUNK = 48 * WIDTH
#: After a cell's three sums comes the mixed weight of its first slots.
UNBORN = 3


@compiled
def step(steps: Steps, panel: Panel, masters: Masters, team: int, t: int, page: int) -> None:
    """Take step t for one team, from a page of the tables."""
    first, stop = masters.teams[team], masters.teams[team + 1]
    k, size = t - steps.origin, slots_in_use(t, panel.pool)
    tables, sums = panel.tables[page], masters.sums
    for c in range(first, stop):
        cell = masters.cells[c]
        cell.eta = learning_rate(cell, panel.rule, steps.upper[k] - steps.lower[k])
        give_birth(steps, masters.weights, cell, cell.row, t, panel.pool, FLOOR)
        for which in range(UNBORN):
            store(sums[c - first, which], 0, spread(FLOOR))

    chunks = (size + CHUNK - 1) // CHUNK
    for chunk in range(chunks):
        # Back and forth, so that a step starts on the weights that are still in cache.
        begin = CHUNK * (chunks - 1 - chunk if t & 1 else chunk)
        end = min(begin + CHUNK, size)
        for c in range(first, stop):
            cell, own, factors = masters.cells[c], sums[c - first], tables[LOSS]
            if panel.rule == ADAPTIVE:
                factors = panel.own_table
                for at in range(begin, end, WIDTH):
                    store(factors, at, exp(load(tables[LOSS], at) * -cell.eta))
            if cell.memory == START:
                _visit(masters, START, cell, own, tables, factors, (begin, end), t)
            elif cell.memory == ONE_SUM:
                _visit(masters, ONE_SUM, cell, own, tables, factors, (begin, end), t)
            elif cell.memory == TWO_SUMS:
                _visit(masters, TWO_SUMS, cell, own, tables, factors, (begin, end), t)
            else:
                _visit(masters, RECURRENCE, cell, own, tables, factors, (begin, end), t)

    for c in range(first, stop):
        cell = masters.cells[c]
        steps.forecasts[c, k] = _conclude(steps, panel, masters, cell, sums[c - first], k, page)
        cell.debt += 4 * size * FLOOR
        if is_full(cell, t - 1):
            fold(masters, cell, size, FLOOR)


@inlined
def give_birth(
    steps: Steps, weights: np.ndarray, cell: Any, row: int, t: int, pool: int, floor: float
) -> None:
    """Move the newborn's share of the unborn mass to its slot, in the cell's rows from `row` on."""
    k, slot = t - steps.origin, slot_of(t, pool)
    taken, left = steps.births[cell.prior, k, 0], steps.births[cell.prior, k, 1]
    for r in range(row, cell.row + cell.rows):
        # An empty slot holds only what the floor has grown into, which mixing never outweighs.
        inherited = weights[r, slot] if t > pool else 0.0
        weights[r, slot] = inherited + taken * weights[r, 0] + floor
        weights[r, 0] = left * weights[r, 0] + floor


@inlined
def mix(keep: float, updated: Lanes, share: float, past: Lanes) -> Lanes:
    """Return the mixing update, v = (1 − α) w̃ + α m."""
    return fma(keep, updated, fma(share, past, FLOOR))


@inlined
def _visit(
    masters: Masters,
    memory: int,
    cell: Any,
    sums: np.ndarray,
    tables: np.ndarray,
    factors: np.ndarray,
    chunk: tuple[int, int],
    t: int,
) -> None:
    """Pass over one chunk of one cell's weights."""
    weights, stride = masters.weights, masters.weights.shape[1]
    own, pasts = cell.row * stride, cell.past_row * stride
    keep, share, scheme = cell.keep, cell.share, cell.scheme
    above, below, updated = load(sums[ABOVE], 0), load(sums[BELOW], 0), load(sums[LOSS], 0)
    w, (begin, at) = spread(0.0), chunk
    while at > begin:
        at -= WIDTH
        past = recall(masters, memory, scheme, pasts + at, t - 1)
        w = mix(keep, load(weights, own + at), share, past)
        remember(masters, memory, pasts + at, t - 1, past, w)
        above = fma(w, load(tables[ABOVE], at), above)
        below = fma(w, load(tables[BELOW], at), below)
        after_loss = fma(w, load(factors, at), FLOOR)
        store(weights, own + at, after_loss)
        updated = updated + after_loss
    store(sums[ABOVE], 0, above)
    store(sums[BELOW], 0, below)
    store(sums[LOSS], 0, updated)
    if begin == 0:
        store(sums[UNBORN], 0, w)


@inlined
def _conclude(
    steps: Steps, panel: Panel, masters: Masters, cell: Any, sums: np.ndarray, k: int, page: int
) -> float:
    """Forecast from the sums, and prepare the mixing update. Return the forecast."""
    above, below = total(load(sums[ABOVE], 0)), total(load(sums[BELOW], 0))
    shifts, smallest_sum = panel.shifts[page], below
    if uses_vovk(steps, panel, k):
        shift, log_ratio = shifts[BELOW] - shifts[ABOVE], math.log(above / below)
        forecast = substitute(steps.lower[k], steps.upper[k], cell.eta, log_ratio, shift)
        smallest_sum = min(above, below)
    else:
        forecast = above / below
    loss = (forecast - steps.responses[k]) ** 2
    note_loss(cell, loss)

    # The unborn suffer the master's loss. Like the tables, this factor and Z are shifted.
    factor = math.exp(min(max(cell.eta * (shifts[LOSS] - loss), -690.0), 690.0))
    unborn = sums[UNBORN, 0] * factor
    masters.weights[cell.row, 0] = unborn + FLOOR
    inverse_z = 1 / (total(load(sums[LOSS], 0)) + unborn)
    alpha, (past_total, beta) = steps.alphas[cell.alpha, k], steps.shares[cell.scheme, k]
    cell.keep = (1 - alpha) * inverse_z
    cell.share = alpha / past_total if alpha > FLOOR * past_total else 0.0

    debt = cell.debt * max(factor, 1.0) * inverse_z
    if not (cell.debt < NEGLIGIBLE * smallest_sum and debt < NEGLIGIBLE):
        cell.doubtful = 1
    forgiven = debt < NEGLIGIBLE * alpha * beta * steps.births[cell.prior, k, 2]
    cell.debt = (0.0 if forgiven else debt) + FLOOR * past_total * cell.rows
    return forecast
