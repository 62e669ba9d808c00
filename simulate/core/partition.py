"""The best partition: the sequence of experts that the master is compared with."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from simulate.core.experts.bank import admit, forecast, observe
from simulate.core.experts.least_squares import Basis, basis, orthogonalise
from simulate.jit import kernel
from simulate.jit.lanes import (
    WIDTH,
    aligned,
    fma,
    least,
    load,
    padded,
    smallest,
    spread,
    store,
    where_less,
)


class Field(NamedTuple):
    """A series and all its experts."""

    design: np.ndarray
    responses: np.ndarray
    experts: np.ndarray
    filtering: bool  # whether the experts have ARMA errors


@dataclass(frozen=True)
class Partition:
    """Segments of the scored steps, each with one expert."""

    edges: np.ndarray
    experts: np.ndarray
    losses: np.ndarray  # at each scored step
    #: Where the segments are given, each one's loss with the best expert born before it, and with
    #: the expert born at its first step.
    earlier_losses: np.ndarray | None = None
    newborn_losses: np.ndarray | None = None


def on_segments(field: Field, edges: np.ndarray) -> Partition:
    """Find for each segment the best expert born by its first step."""
    starts = edges[:-1]
    scored, row_edges = (field, edges) if field.filtering else _compressed(field, edges)
    earlier = np.zeros(len(starts), np.int64)
    room = aligned(field.experts.shape[1], WIDTH), np.zeros(WIDTH), np.full(len(starts), np.inf)
    _best_earlier(scored, row_edges, starts, earlier, *room)

    paths = [_losses(field, experts, edges) for experts in (earlier, starts)]
    earlier_losses, newborn_losses = (np.add.reduceat(path, starts - edges[0]) for path in paths)
    earlier_losses[earlier == 0] = np.inf  # nobody is born before step 1
    newborn_wins = newborn_losses < earlier_losses
    losses = np.where(np.repeat(newborn_wins, np.diff(edges)), paths[1], paths[0])
    experts = np.where(newborn_wins, starts, earlier)
    return Partition(edges, experts, losses, earlier_losses, newborn_losses)


def with_switches(field: Field, first: int, switches: int) -> Partition:
    """Find the best sequence of experts already born, from step `first`, with few switches."""
    steps = len(field.responses)
    best = np.zeros((steps, switches + 1))
    last_expert = np.zeros_like(best)
    costs = aligned(switches + 2, padded(steps))
    costs[:] = np.inf
    bank, births = aligned(field.experts.shape[1], padded(steps)), np.arange(float(padded(steps)))
    _best_sequences(field, first, bank, births, costs, best, last_expert)

    # Walk back: the last expert took over where it and the best sequence before it lose least.
    edges, experts = [steps], list[int]()
    while edges[0] > first:
        allowed = switches - len(experts)
        expert = int(last_expert[edges[0] - 1, allowed])
        start = max(expert, first)
        if allowed:
            own = _losses(field, np.array([expert]), np.array([start, edges[0]]))
            before = best[start - 1 : edges[0] - 1, allowed - 1]
            start += int(np.argmin(before + np.cumsum(own[::-1])[::-1]))
        edges.insert(0, start)
        experts.insert(0, expert)
    switched = np.append(np.diff(experts, prepend=0) != 0, True)
    chosen, kept_edges = np.array(experts)[switched[:-1]], np.array(edges)[switched]
    return Partition(kept_edges, chosen, _losses(field, chosen, kept_edges))


def _losses(field: Field, experts: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Return the loss at each step when experts[j] forecasts from edges[j] to edges[j + 1]."""
    forecasts = np.zeros(edges[-1] - edges[0])
    _follow(field, experts, edges, aligned(field.experts.shape[1], WIDTH), forecasts)
    return (forecasts - field.responses[edges[0] : edges[-1]]) ** 2


def _compressed(field: Field, edges: np.ndarray) -> tuple[Field, np.ndarray]:
    """Replace each segment's rows by a few on which every plain regression has the same loss.

    They are the triangular factor of its Gram matrix, which unlike that matrix does not cancel.
    """
    table = np.column_stack([field.design, field.responses])
    factors = []
    for start, stop in pairwise(edges.tolist()):
        space = basis(table.shape[1], stop - start)
        space.vectors[:, : stop - start] = table[start:stop].T
        factors.append(space.coordinates[: _factorise(space, stop - start), : table.shape[1]])
    rows = np.vstack(factors)
    row_edges = np.cumsum([0, *map(len, factors)])
    return field._replace(design=rows[:, :-1].copy(), responses=rows[:, -1].copy()), row_edges


@kernel
def _factorise(space: Basis, length: int) -> int:
    return orthogonalise(space, len(space.vectors), 0, length, 0.0)


@kernel
def _follow(
    field: Field, experts: np.ndarray, edges: np.ndarray, bank: np.ndarray, forecasts: np.ndarray
) -> None:
    for segment in range(len(experts)):
        for lane in range(WIDTH):
            admit(bank, lane, field.experts, experts[segment])
        for t in range(experts[segment] if field.filtering else edges[segment], edges[segment + 1]):
            value = forecast(bank, 0, field.design, t)
            observe(bank, 0, field.responses[t] - value)
            if t >= edges[segment]:
                forecasts[t - edges[0]] = smallest(value)


@kernel
def _best_earlier(
    field: Field,
    row_edges: np.ndarray,
    starts: np.ndarray,
    winners: np.ndarray,
    bank: np.ndarray,
    losses: np.ndarray,
    records: np.ndarray,
) -> None:
    """Find for each segment the best expert born before it, trying a lane's worth at a time."""
    for oldest in range(1, starts[-1], WIDTH):
        for lane in range(WIDTH):
            admit(bank, lane, field.experts, min(oldest + lane, starts[-1]))
        row = oldest  # ARMA experts must see every row from their birth on
        for segment in range(len(starts)):
            if starts[segment] <= oldest:
                continue
            loss = spread(0.0)
            for r in range(row if field.filtering else row_edges[segment], row_edges[segment + 1]):
                if field.filtering and r - oldest < WIDTH:
                    admit(bank, r - oldest, field.experts, r)
                error = field.responses[r] - forecast(bank, 0, field.design, r)
                if r >= row_edges[segment]:
                    loss = fma(error, error, loss)
                if field.filtering:
                    observe(bank, 0, error)
                elif smallest(loss) > records[segment]:
                    break
            row = row_edges[segment + 1]
            if smallest(loss) < records[segment]:
                store(losses, 0, loss)
                for lane in range(min(WIDTH, starts[segment] - oldest)):
                    if losses[lane] < records[segment]:
                        records[segment], winners[segment] = losses[lane], oldest + lane


@kernel
def _best_sequences(
    field: Field,
    first: int,
    bank: np.ndarray,
    births: np.ndarray,
    costs: np.ndarray,
    best: np.ndarray,
    last_expert: np.ndarray,
) -> None:
    """Fill in best[t, k], the least loss up to step t with at most k switches, and its last expert.

    costs[k, i] is the least such loss that ends on expert i:
    costs[k, i] ← l_i + min(costs[k, i], best[t − 1, k − 1]).
    """
    losses = costs[-1]
    for t in range(1, len(field.responses)):
        admit(bank, t, field.experts, t)
        for at in range(0, t + 1, WIDTH):
            error = field.responses[t] - forecast(bank, at, field.design, t)
            if field.filtering:
                observe(bank, at, error)
            store(losses, at, where_less(t, load(births, at), np.inf, error * error))
        losses[0] = np.inf
        if t < first:
            continue
        for k in range(best.shape[1]):
            entry = best[t - 1, k - 1] if k or t == first else np.inf
            lowest, holder = spread(np.inf), spread(0.0)
            for at in range(0, t + 1, WIDTH):
                cost = least(load(costs[k], at), entry) + load(losses, at)
                store(costs[k], at, cost)
                holder = where_less(cost, lowest, load(births, at), holder)
                lowest = least(cost, lowest)
            best[t, k] = smallest(lowest)
            last_expert[t, k] = smallest(where_less(best[t, k], lowest, np.inf, holder))
