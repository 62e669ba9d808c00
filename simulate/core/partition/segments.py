"""The best partition on given segments: for each, the best expert born by its first step."""

import numpy as np

from simulate.core import progress
from simulate.core.experts.regression import Regressions
from simulate.core.losses import Squared
from simulate.core.partition import ExpertLosses, Partition
from simulate.core.partition.shortcuts import NearSegments, Segments, fewer_rows
from simulate.jit import kernel
from simulate.jit.lanes import WIDTH, any_less, spread, store

#: From this many plain regressions on, it pays to rule most of them out by their distance.
MANY_EXPERTS = 10_000


def on_segments(losses: ExpertLosses, edges: np.ndarray) -> Partition:
    """Find the best partition with these edges."""
    starts, earlier = edges[:-1], _best_born_earlier(losses, edges)
    paths = [losses.along(experts, edges) for experts in (earlier, starts)]
    earlier_losses, newborn_losses = (np.add.reduceat(path, starts - edges[0]) for path in paths)
    earlier_losses[earlier == 0] = np.inf  # nobody is born before step 1
    newborn_wins = newborn_losses < earlier_losses
    path = np.where(np.repeat(newborn_wins, np.diff(edges)), paths[1], paths[0])
    experts = np.where(newborn_wins, starts, earlier)
    return Partition(edges, experts, path, earlier_losses, newborn_losses)


def _best_born_earlier(losses: ExpertLosses, edges: np.ndarray) -> np.ndarray:
    experts, starts = losses.experts, edges[:-1]
    segments = Segments(len(starts))
    if isinstance(experts, Regressions) and not experts.learn and type(losses.loss) is Squared:
        design, responses, edges = fewer_rows(experts.design, losses.responses, edges)
        experts = Regressions(design, responses, experts.coefficients)
        losses = ExpertLosses(experts, losses.loss, responses)
        if starts[-1] > MANY_EXPERTS:
            segments = NearSegments(design, responses, edges)

    winners = np.zeros(len(starts), np.int64)
    room = experts.new_bank(WIDTH), np.zeros(WIDTH), np.full(len(starts), np.inf)
    groups = -(-(int(starts[-1]) - 1) // WIDTH)  # of a lane's worth of experts
    work = (1 + experts.size) * edges[-1] / 20
    for stretch in progress.stretches("partition", groups + 1, 1, work):
        _try_experts(losses, segments, stretch, edges, starts, winners, *room)
    return winners


@kernel
def _try_experts(
    losses: ExpertLosses,
    segments: Segments,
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
        for segment in segments.candidates[: segments.open_to(bank, first)]:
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
                segments.note(segment, records[segment])
