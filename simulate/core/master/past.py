"""A cell's past weight vectors: reading their weighted sum, and adding a new one.

`memory` is the cell's way of keeping them. It is an argument of its own so that a caller can make
it a constant, and get a loop with no branches.
"""

from typing import Any

import numpy as np

from simulate.core.master.recurrence import RECENT
from simulate.core.master.state import ONE_SUM, RECURRENCE, TWO_SUMS, Masters
from simulate.jit import compiled, inlined
from simulate.jit.lanes import WIDTH, Lanes, fma, load, spread, store

#: A fold works on this many slots at a time, and may pass the last one by nearly as many.
FOLDED = 3 * WIDTH


@inlined
def recall(masters: Masters, memory: int, scheme: int, at: int, t: int) -> Lanes:
    """Return the weighted sum of v_0 … v_(t−1). `at` points into the past's first row."""
    weights, stride = masters.weights, masters.weights.shape[1]
    if memory != RECURRENCE:
        return load(weights, at)
    turn = t & (RECENT - 1)
    past = load(weights, at + turn * stride)
    for row in range(turn):
        past = fma(masters.by_age[scheme, turn - row], load(weights, at + row * stride), past)
    return past


@inlined
def remember(masters: Masters, memory: int, at: int, t: int, past: Lanes, v: Lanes) -> None:
    """Add v_t to the `past` that was just recalled."""
    weights, stride = masters.weights, masters.weights.shape[1]
    if memory == ONE_SUM:
        store(weights, at, past + v)
    elif memory == TWO_SUMS:
        plain_sum = load(weights, at + stride) + v
        store(weights, at + stride, plain_sum)
        store(weights, at, past + plain_sum)
    elif memory == RECURRENCE:
        store(weights, at + (t & (RECENT - 1)) * stride, v)


@inlined
def is_full(cell: Any, t: int) -> bool:
    """Say whether v_t took the last of the recent rows, so that they need a fold."""
    return cell.memory == RECURRENCE and t & (RECENT - 1) == RECENT - 1


@compiled
def fold(masters: Masters, cell: Any, size: int, floor: float) -> None:
    """Fold the recent rows into the running sums, as the cell's `Recurrence` says.

    It is a small matrix product, with two rows of three lanes held in registers.
    """
    weights, stride = masters.weights, masters.weights.shape[1]
    pairs, sources, factors = masters.pairs, masters.sources, masters.factors
    for at in range(cell.past_row * stride, cell.past_row * stride + size, FOLDED):
        for pair in range(cell.first_pair, cell.last_pair):
            a0 = a1 = a2 = b0 = b1 = b2 = spread(floor)
            for term in range(np.uint64(pairs[pair, 2]), np.uint64(pairs[pair, 3])):
                source, a, b = at + sources[term] * stride, factors[term, 0], factors[term, 1]
                x0 = load(weights, source)
                x1 = load(weights, source + WIDTH)
                x2 = load(weights, source + 2 * WIDTH)
                a0, a1, a2 = fma(a, x0, a0), fma(a, x1, a1), fma(a, x2, a2)
                b0, b1, b2 = fma(b, x0, b0), fma(b, x1, b1), fma(b, x2, b2)
            _put(weights, at + pairs[pair, 0] * stride, a0, a1, a2)
            _put(weights, at + pairs[pair, 1] * stride, b0, b1, b2)


@inlined
def _put(weights: np.ndarray, at: int, first: Lanes, second: Lanes, third: Lanes) -> None:
    store(weights, at, first)
    store(weights, at + WIDTH, second)
    store(weights, at + 2 * WIDTH, third)
