"""The best partition on given segments: for each, the best expert born by its first step."""

from itertools import pairwise
from typing import Any

import numpy as np

from simulate.core import progress
from simulate.core.experts.least_squares import Basis, basis, orthogonalise
from simulate.core.experts.regression import Regressions
from simulate.core.losses import Squared
from simulate.core.partition import ExpertLosses, Partition
from simulate.jit import Compiled, kernel
from simulate.jit.lanes import WIDTH, any_less, fma, load, spread, store

#: From this many plain regressions on, it pays to rule most of them out by their distance.
MANY_EXPERTS = 10_000


def on_segments(losses: ExpertLosses, edges: np.ndarray) -> Partition:
    """Find the best partition with these edges."""
    starts, (scored, row_edges) = edges[:-1], _compressed(losses, edges)
    earlier = np.zeros(len(starts), np.int64)
    room = losses.experts.new_bank(WIDTH), np.zeros(WIDTH), np.full(len(starts), np.inf)
    groups = -(-(int(starts[-1]) - 1) // WIDTH)  # of a lane's worth of experts
    work = (1 + losses.experts.size) * row_edges[-1] / 20
    bounds = _LowerBounds(
        scored, row_edges, useful=scored is not losses and starts[-1] > MANY_EXPERTS
    )
    for stretch in progress.stretches("partition", groups + 1, 1, work):
        _best_earlier(scored, bounds, stretch, row_edges, starts, earlier, *room)

    paths = [losses.along(experts, edges) for experts in (earlier, starts)]
    earlier_losses, newborn_losses = (np.add.reduceat(path, starts - edges[0]) for path in paths)
    earlier_losses[earlier == 0] = np.inf  # nobody is born before step 1
    newborn_wins = newborn_losses < earlier_losses
    path = np.where(np.repeat(newborn_wins, np.diff(edges)), paths[1], paths[0])
    experts = np.where(newborn_wins, starts, earlier)
    return Partition(edges, experts, path, earlier_losses, newborn_losses)


def _compressed(losses: ExpertLosses, edges: np.ndarray) -> tuple[ExpertLosses, np.ndarray]:
    """Replace each segment's rows by a few on which every plain regression has the same squares.

    They are the triangular factor of its Gram matrix, which unlike that matrix does not cancel.
    """
    experts = losses.experts
    if not isinstance(experts, Regressions) or experts.learn or type(losses.loss) is not Squared:
        return losses, edges
    width, factors = experts.design.shape[1] + 1, []
    for start, stop in pairwise(edges.tolist()):
        space = basis(width, stop - start)
        space.vectors[:-1, : stop - start] = experts.design[start:stop].T
        space.vectors[-1, : stop - start] = losses.responses[start:stop]
        factors.append(space.coordinates[: _factorise(space, stop - start), :width])
    rows = np.vstack(factors)
    design, responses = rows[:, :-1].copy(), rows[:, -1].copy()
    few = ExpertLosses(Regressions(design, responses, experts.coefficients), losses.loss, responses)
    return few, np.cumsum([0, *map(len, factors)])


class _LowerBounds(Compiled):
    """On a segment, coefficients β lose at least floor + σ² |β − centre|².

    The centre is the segment's own fit, which loses the floor, and σ its least singular value.
    """

    def __init__(self, compressed: Any, row_edges: np.ndarray, useful: bool) -> None:
        self.useful, segments = useful, len(row_edges) - 1
        width = compressed.experts.design.shape[1] if useful else 0
        self.centres, (self.floors, self.reach) = (
            np.zeros((segments, width)),
            np.zeros((2, segments)),
        )
        self.reach[:] = np.inf  # 1/σ²
        for k, rows in enumerate(map(slice, row_edges[:-1], row_edges[1:]) if useful else ()):
            design, responses = compressed.experts.design[rows], compressed.responses[rows]
            centre, floor, _, singular = np.linalg.lstsq(design, responses)
            if len(floor) and singular[-1] > 1e-3 * singular[0]:
                # The margins are far wider than round-off, so no winner is ever ruled out.
                self.centres[k], self.reach[k] = centre, 1.001 / singular[-1] ** 2
                self.floors[k] = floor[0] - 1e-9 * responses @ responses

    def rule_out(self, bank: np.ndarray, segment: int, record: float) -> bool:
        """Say whether none of a bank's first lanes of experts can lose less than `record`."""
        if not self.useful or self.reach[segment] == np.inf:
            return False
        distance = spread(0.0)
        for j in range(self.centres.shape[1]):
            gap = load(bank, j * WIDTH) - self.centres[segment, j]
            distance = fma(gap, gap, distance)
        return not any_less(distance, (record - self.floors[segment]) * self.reach[segment])


@kernel
def _factorise(space: Basis, length: int) -> int:
    return orthogonalise(space, len(space.vectors), 0, length, 0.0)


@kernel
def _best_earlier(
    losses: ExpertLosses,
    bounds: _LowerBounds,
    groups: tuple[int, int],
    row_edges: np.ndarray,
    starts: np.ndarray,
    winners: np.ndarray,
    bank: np.ndarray,
    sums: np.ndarray,
    records: np.ndarray,
) -> None:
    """Find for each segment the best expert born before it, trying a lane's worth at a time."""
    experts, learn, first = losses.experts, losses.experts.learn, 0
    for oldest in range(1 + (groups[0] - 1) * WIDTH, 1 + (groups[1] - 1) * WIDTH, WIDTH):
        for lane in range(WIDTH):
            experts.admit(bank, lane, min(oldest + lane, starts[-1]))
        while starts[first] <= oldest:
            first += 1
        row = oldest  # experts who learn must see every row from their birth on
        for segment in range(first, len(starts)):
            if bounds.rule_out(bank, segment, records[segment]):
                continue
            loss = spread(0.0)
            for r in range(row if learn else row_edges[segment], row_edges[segment + 1]):
                if learn and r - oldest < WIDTH:
                    experts.admit(bank, r - oldest, r)
                latest = losses.at(bank, 0, r)
                if r >= row_edges[segment]:
                    loss = loss + latest
                if not learn and not any_less(loss, records[segment]):
                    break
            row = row_edges[segment + 1]
            if any_less(loss, records[segment]):
                store(sums, 0, loss)
                for lane in range(min(WIDTH, starts[segment] - oldest)):
                    if sums[lane] < records[segment]:
                        records[segment], winners[segment] = sums[lane], oldest + lane
