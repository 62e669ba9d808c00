"""Two exact shortcuts to the best plain regression on each segment, under squared loss."""

import numpy as np

from simulate.core.experts.least_squares import Basis, orthogonalise
from simulate.jit import Compiled, kernel
from simulate.jit.lanes import (
    WIDTH,
    aligned,
    any_less,
    fma,
    load,
    load_one,
    padded,
    spread,
)


def fewer_rows(
    design: np.ndarray, responses: np.ndarray, edges: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return a design, responses and edges with few rows, on which each fit has the same squares.

    A segment's are the triangular factor of its Gram matrix, which unlike that does not cancel.
    """
    width, sizes = design.shape[1] + 1, np.diff(edges)
    few_edges = np.append(0, np.cumsum(np.minimum(sizes, width)))
    rows = np.zeros((few_edges[-1], width))
    _factorise(Basis(aligned(width, padded(sizes.max()))), design, responses, edges, rows)
    return rows[:, :-1].copy(), rows[:, -1].copy(), few_edges


@kernel
def _factorise(
    space: Basis, design: np.ndarray, responses: np.ndarray, edges: np.ndarray, rows: np.ndarray
) -> None:
    width, filled = rows.shape[1], 0
    for segment in range(len(edges) - 1):
        start, size = edges[segment], edges[segment + 1] - edges[segment]
        for j in range(width):
            space.clear(j, size)
            for i in range(size):
                space.vectors[j, i] = (
                    design[start + i, j] if j < width - 1 else responses[start + i]
                )
        for k in range(orthogonalise(space, width, 0, size, 0.0)):
            for j in range(width):
                rows[filled + k, j] = space.coordinates[k, j]
        filled += min(size, width)


class Segments(Compiled):
    """Says on which segments a bank's first lanes of experts may break the record: on all."""

    def __init__(self, count: int) -> None:
        self.candidates = np.zeros(count, np.int64)

    def open_to(self, bank: np.ndarray, first: int) -> int:
        """List those from `first` on in `candidates`, and return how many there are."""
        for k in range(len(self.candidates) - first):
            self.candidates[k] = first + k
        return len(self.candidates) - first

    def note(self, segment: int, record: float) -> None:
        """Hear of a segment's new least loss."""


class NearSegments(Segments):
    """On a segment, coefficients β lose at least floor + σ² |β − centre|².

    The centre is the segment's own fit, which loses the floor, and σ its least singular value. So
    only those within a radius of the centre can break the record.
    """

    def __init__(self, design: np.ndarray, responses: np.ndarray, edges: np.ndarray) -> None:
        super().__init__(len(edges) - 1)
        room, width = len(edges) - 1, design.shape[1]
        self.centres, self.floors = np.zeros((room, width)), np.zeros(room)
        self.reach, self.squared_radii = np.full((2, room), np.inf)  # the first is 1/σ²

        tall = np.flatnonzero(np.diff(edges) > width)
        rows = edges[tall, None] + np.arange(width + 1)
        left, singular, right = np.linalg.svd(design[rows])
        regular, along = singular[:, -1] > 1e-3 * singular[:, 0], responses[rows][:, None] @ left
        tall, singular, right, along = (part[regular] for part in (tall, singular, right, along))
        self.centres[tall] = (along[..., :-1] / singular[:, None] @ right)[:, 0]
        # The margins are far wider than round-off, so no winner is ever ruled out.
        self.floors[tall] = along[:, 0, -1] ** 2 - 1e-9 * (along**2).sum(axis=(1, 2))
        self.reach[tall] = 1.001 / singular[:, -1] ** 2

    def open_to(self, bank: np.ndarray, first: int) -> int:
        """Four coordinates are enough to rule out most segments."""
        count, width = 0, self.centres.shape[1]
        for segment in range(first, len(self.candidates)):
            if (width <= 4 or self._near(bank, segment, 4)) and self._near(bank, segment, width):
                self.candidates[count] = segment
                count += 1
        return count

    def _near(self, bank: np.ndarray, segment: int, coordinates: int) -> bool:
        distance, width = spread(0.0), self.centres.shape[1]
        for j in range(coordinates):
            gap = load(bank, j * WIDTH) - load_one(self.centres, segment * width + j)
            distance = fma(gap, gap, distance)
        return any_less(distance, load_one(self.squared_radii, segment))

    def note(self, segment: int, record: float) -> None:
        if self.reach[segment] < np.inf:
            self.squared_radii[segment] = (record - self.floors[segment]) * self.reach[segment]
