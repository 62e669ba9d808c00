"""Slabs: runs of cells that are also boxes in the grid, so that netCDF moves each in one call."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from simulate.store.layout import piece_size
from simulate.study.study import Study


@dataclass(frozen=True)
class Slab:
    """The cells `start` … `stop` − 1, which are the box with these ranges of the axes."""

    study: Study
    ranges: dict[str, range]

    @property
    def start(self) -> int:
        return sum(span.start * self.study.strides[name] for name, span in self.ranges.items())

    @property
    def stop(self) -> int:
        return self.start + math.prod(map(len, self.ranges.values()))

    def box(self, axes: list[str]) -> tuple[slice, ...]:
        """Return the slab's part of a variable on these axes."""
        return tuple(slice(self.ranges[name].start, self.ranges[name].stop) for name in axes)

    def shape(self, axes: list[str]) -> list[int]:
        return [len(self.ranges[name]) for name in axes]

    def places(self, axes: list[str], cells: np.ndarray) -> tuple[np.ndarray, ...]:
        """Return where some of the slab's cells lie in `box(axes)`."""
        return tuple(self.study.positions(name, cells) - self.ranges[name].start for name in axes)


def slabs(study: Study) -> Iterator[Slab]:
    """Cut the grid into slabs of nearly equal shape, in the order of the cells."""
    cuts = []
    for name, size in study.sizes.items():
        count = math.ceil(size / max(1, piece_size(study) // study.strides[name]))
        step = math.ceil(size / count)
        cuts.append([range(at, min(at + step, size)) for at in range(0, size, step)])
    for ranges in itertools.product(*cuts):
        yield Slab(study, dict(zip(study.sizes, ranges, strict=True)))
