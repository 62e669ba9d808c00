"""A short recurrence for the sum Σ_q (t − q)^γ v_q, which taken directly would make a cell cubic.

For γ < 0 the weight of age d is a mixture of exponentials λ^d, and each exponential is a running
sum that decays. For γ > 0 the same is true of the weights' ⌈γ⌉-th differences, so ⌈γ⌉ nested
running sums follow. Every coefficient is positive, so nothing cancels, and the sum has the same
small *relative* error as the weights, however many orders of magnitude the v_q span.
"""

import functools
import math
import threading
from decimal import Decimal, localcontext
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from simulate.jit import compiled, inlined
from simulate.jit.lanes import WIDTH, Lanes, fma, load, spread, store

TOLERANCE = 1e-10
#: The newest vectors are kept as they are, and folded into the running sums this many at a time.
RECENT = 8
#: A fold works on this many columns at a time, and may pass the last one by nearly as many.
FOLDED = 3 * WIDTH

_one_thread = threading.Lock()


class Recurrence(NamedTuple):
    """How to update a past of `RECENT` recent rows and then `sums` rows of running sums.

    Recent row j holds the older past's part of the sum until its turn comes, and then that turn's
    vector. The fold is a list of pairs of rows, each to be replaced by a combination of rows.
    """

    sums: int
    by_age: np.ndarray  # the exact weights of the ages below RECENT
    pairs: np.ndarray  # two rows to replace, and the range of terms that they take
    sources: np.ndarray  # each term's row
    factors: np.ndarray  # each term's factor in the first and the second row of its pair


@functools.lru_cache(maxsize=256)
def recurrence(exponent: float, horizon: int) -> Recurrence:
    """Return the recurrence for weights age^exponent, at ages up to `horizon`."""
    # LAPACK's last bits depend on its number of threads, and a cell's must not.
    with _one_thread, threadpool_limits(1):
        step, read = _single_step(exponent, horizon)
        size = len(read)
        powers = [np.linalg.matrix_power(step[:, 1:], k) for k in range(RECENT + 1)]
        absorb = np.column_stack([powers[k] @ step[:, 0] for k in reversed(range(RECENT))])
        update = np.zeros((RECENT + size, RECENT + size))
        update[RECENT:] = np.hstack([absorb, powers[RECENT]])
        update[:RECENT, RECENT:] = [read @ power for power in powers[:RECENT]]
    update[update < 1e-290] = 0.0

    # A sum needs the old values of those before it, so the last goes first. The recent rows come
    # after them all, since they need the new values.
    rows = [(row, max(row - 1, RECENT)) for row in range(RECENT + size - 1, RECENT - 1, -2)]
    rows += [(row, row + 1) for row in range(0, RECENT, 2)]
    sources = [np.flatnonzero(update[[*pair]].any(axis=0)) for pair in rows]
    stops = np.cumsum([len(terms) for terms in sources])
    return Recurrence(
        sums=size,
        by_age=np.append(0.0, np.arange(1.0, RECENT) ** exponent),
        pairs=np.column_stack([rows, np.append(0, stops[:-1]), stops]),
        sources=np.concatenate(sources),
        factors=np.vstack(
            [update[[*pair]].T[terms] for pair, terms in zip(rows, sources, strict=True)]
        ).copy(order="C"),
    )


@inlined
def recall(rows: np.ndarray, by_age: np.ndarray, at: int, t: int) -> Lanes:
    """Return the weighted sum of v_0 … v_(t−1). `at` points into the past's first row."""
    turn, stride = t & (RECENT - 1), rows.shape[1]
    past = load(rows, at + turn * stride)
    for row in range(turn):
        past = fma(by_age[turn - row], load(rows, at + row * stride), past)
    return past


@compiled
def fold(
    rows: np.ndarray, plan: Any, pairs: tuple[int, int], first_row: int, size: int, floor: float
) -> None:
    """Fold the recent rows into the running sums, by this range of a plan's pairs.

    It is a small matrix product, with two rows of three lanes held in registers.
    """
    stride, sources, factors = rows.shape[1], plan.sources, plan.factors
    for at in range(first_row * stride, first_row * stride + size, FOLDED):
        for pair in range(pairs[0], pairs[1]):
            a0 = a1 = a2 = b0 = b1 = b2 = spread(floor)
            for term in range(np.uint64(plan.pairs[pair, 2]), np.uint64(plan.pairs[pair, 3])):
                source, a, b = at + sources[term] * stride, factors[term, 0], factors[term, 1]
                x0 = load(rows, source)
                x1 = load(rows, source + WIDTH)
                x2 = load(rows, source + 2 * WIDTH)
                a0, a1, a2 = fma(a, x0, a0), fma(a, x1, a1), fma(a, x2, a2)
                b0, b1, b2 = fma(b, x0, b0), fma(b, x1, b1), fma(b, x2, b2)
            _put(rows, at + plan.pairs[pair, 0] * stride, a0, a1, a2)
            _put(rows, at + plan.pairs[pair, 1] * stride, b0, b1, b2)


@inlined
def _put(rows: np.ndarray, at: int, first: Lanes, second: Lanes, third: Lanes) -> None:
    store(rows, at, first)
    store(rows, at + WIDTH, second)
    store(rows, at + 2 * WIDTH, third)


def _single_step(exponent: float, horizon: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the matrix that takes (v, state) to the next state, and the row that reads the sum.

    The state is the last `order` vectors, the decaying sums of the older ones, and the nested sums.
    """
    order = max(0, math.ceil(exponent))
    if exponent == order:
        decays, masses = np.ones(1), np.array([float(math.factorial(order))])
    else:
        decays, masses = _exponentials(exponent, order, horizon)
    inner = order + len(decays)
    step = np.zeros((inner + order, 1 + inner + order))
    step[:order, :order] = np.eye(order)
    step[order:inner, order] = 1.0
    step[order:inner, 1 + order : 1 + inner] = np.diag(decays)
    differences = np.concatenate([_first_differences(exponent, order), masses])
    if order == 0:
        return step, differences
    step[inner:] = differences @ step[:inner]
    step[inner:, 1 + inner :] = np.tri(order)
    return step, np.eye(len(step))[-1]


def _first_differences(exponent: float, order: int) -> list[float]:
    """Return the `order`-th differences of age^exponent at ages 1 … order. They cancel badly."""
    with localcontext(prec=80):
        values = np.array([Decimal(age) ** Decimal(exponent) for age in range(1, order + 1)])
        return [float(value) for value in np.diff(values, order, prepend=[0] * order)]


def _exponentials(exponent: float, order: int, horizon: int) -> tuple[np.ndarray, np.ndarray]:
    """Return few λ and c such that Σ c λ^k is the `order`-th difference at age order + 1 + k."""
    # That difference is ∫ (1 − e^−s)^order s^(−exponent−1) e^(−s(k+1)) ds / |Γ(−exponent)|.
    # The trapezoid rule in ln s gets it to round-off, with a few hundred terms.
    near_zero = order - exponent
    spacing = 0.25 / math.sqrt(1 + near_zero / 4)
    s = np.exp(np.arange(math.log(60 + 3 * near_zero), math.log(1e-13 / horizon), -spacing))
    lost = -np.expm1(-s)
    masses = spacing * (lost / s) ** order * s**near_zero * np.exp(-s) / abs(math.gamma(-exponent))
    masses[-1] /= -math.expm1(-near_zero * spacing)  # the geometric series of all smaller s

    # Projected on their leading singular vectors, the terms become about 25 others.
    k = np.unique(np.round(np.geomspace(1, horizon, 400))) - 1
    k = np.union1d(k, np.arange(64))
    terms = masses[:, None] * np.exp(-np.outer(s, k))
    exact = terms.sum(axis=0)
    basis = np.linalg.svd(np.sqrt(terms / exact), full_matrices=False)[0]
    for count in range(4, min(64, basis.shape[1])):
        projected = np.sqrt(lost)[:, None] * basis[:, :count]
        _, roots, rotation = np.linalg.svd(projected, full_matrices=False)
        decays = np.clip(1 - roots**2, 0, 1)
        guess = (rotation @ basis[:, :count].T @ np.sqrt(masses)) ** 2
        relative = guess * decays ** k[:, None] / exact[:, None]
        correction = np.linalg.lstsq(relative, np.ones(len(k)))[0]
        if correction.min() > 0 and np.abs(relative @ correction - 1).max() < TOLERANCE:
            return decays, guess * correction
    return np.exp(-s), masses  # a steep γ: slower, and still exact
