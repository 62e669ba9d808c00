"""Writing a result file from pieces, a slab at a time, so that memory does not grow with it."""

import json
import math
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from analysis.digest import digests
from simulate.store import gather, header
from simulate.store.additions import Additions
from simulate.store.boxes import Boxes
from simulate.store.layout import FAILED, OK, PENDING, piece_size
from simulate.store.new_file import NewFile, new_file
from simulate.store.slabs import Slab, Slabs
from simulate.store.stored_cells import StoredCells
from simulate.study.variables import Variable, axes_of

#: A file is sparse if its slabs would hold this many times more cells than are stored.
SPARSE = 16
_FLAGS = {
    "flag_values": np.array([PENDING, OK, FAILED], np.int8),
    "flag_meanings": "pending ok failed",
}


def write(path: Path, stored: StoredCells, must_agree: bool = False) -> None:
    """Write the stored cells to a new file. Where pieces overlap, the first is taken.

    A slab whose cells are all pending is not written, and takes no room.
    """
    with new_file(path) as file:
        writer = _Writer(file, stored)
        with closing(gather.by_slab(stored, writer.slabs, path.parent)) as slabs:
            for count, (slab, pieces) in enumerate(slabs, 1):
                writer.fill(slab, pieces, must_agree)
                if count % 4 == 0:
                    file.write_back()


def _occupied(slabs: Slabs, stored: StoredCells) -> list[Slab]:
    if not stored.count(PENDING):
        return list(slabs)
    starts = range(0, len(stored.status), step := 1 << 20)
    numbers = [slabs.holding(at + np.flatnonzero(stored.status[at : at + step])) for at in starts]
    return [slabs[number] for number in np.unique(np.concatenate(numbers))]


class _Writer:
    """Lays out a file, and fills its slabs."""

    def __init__(self, file: NewFile, stored: StoredCells) -> None:
        study, self.file, self.stored = stored.study, file, stored
        self.attrs, self.coordinates = header.attributes(study), header.coordinates(study)
        self.additions, self.storage = Additions(stored), dict[str, Any](fletcher32=True)

        self.cut = self.scalar_cut = Slabs(study)
        self.slabs = _occupied(self.cut, stored)
        room = sum(slab.stop - slab.start for slab in self.slabs)
        if room > SPARSE * (study.cells - stored.count(PENDING)):
            self.cut = Slabs(study, math.ceil(piece_size(study) / SPARSE))
            self.scalar_cut, self.slabs = Slabs(study, 4096), _occupied(self.cut, stored)
            self.storage |= {"compression": "gzip", "compression_opts": 1}

        added = list(self.additions.variables())
        marked = [name for name, each, is_label in added if is_label and each.dims != (name,)]
        file.describe(self.attrs | self.additions.attributes() | _listed(marked))
        for name, variable, _ in added:  # a dimension's coordinate must be the first on it
            if variable.dims == (name,):
                _store_added(file, name, variable)
        for name, each in self.coordinates.items():
            attrs = each.attrs | self.additions.attributes(name)
            file.store(name, [*map(str, each.dims)], each.values, attrs)
        self.arrays = self._define_cells()
        for name, variable, _ in added:
            if variable.dims != (name,):
                _store_added(file, name, variable)

    def _define_cells(self) -> dict[str, Any]:
        # xarray would turn a status or a failure with a `_FillValue` into floats.
        meaning = Variable("status of the cell")
        arrays = {"status": self._define("status", meaning, np.int8(PENDING), _FLAGS)}
        meaning = Variable("digest of the cell's settings and values")
        for name, each in (self.stored.variables | {"digest": meaning}).items():
            arrays[name] = self._define(name, each, each.fill, {"_FillValue": each.fill})
        if self.stored.count(FAILED):
            meaning = Variable("why the cell failed: a position in reasons, or -1")
            reasons = {"reasons": json.dumps(list(self.stored.reasons))}
            arrays["failure"] = self._define("failure", meaning, np.int32(-1), reasons)
        return arrays

    def _define(self, name: str, variable: Variable, fill: Any, attrs: dict[str, Any]) -> Any:
        study, axes = self.stored.study, axes_of(variable, self.stored.study)
        along = {variable.along: self.stored.widths[variable.along]} if variable.along else {}
        sizes = {axis: study.sizes[axis] for axis in axes} | along
        chunks = (*(self.cut if along else self.scalar_cut)[0].shape(axes), *along.values())
        labels = [f"{axis}_typed" for axis in axes if axis in study.typed]
        attrs = {"long_name": variable.long_name} | attrs | self.additions.attributes(name)
        attrs |= _listed(labels + ["step"] * (variable.along == "point"))
        storage = self.storage | {"chunks": chunks, "fillvalue": fill}
        return self.file.define(name, sizes, fill.dtype, attrs, **storage)

    def fill(self, slab: Slab, pieces: list[gather.Cells], must_agree: bool) -> None:
        """Write one slab."""
        axes, wanted, grid = self.stored.axes, self.stored.variables, tuple(slab.study.grid)
        written = {n: self.arrays[n][slab.box(axes[n])] for n in wanted if wanted[n].shared}
        boxes = Boxes(self.stored, slab, {name: np.asarray(box) for name, box in written.items()})
        boxes.fill(pieces, must_agree)

        labels = {a: xr.Variable(a, self.coordinates[a].data[slab.box([a])]) for a in grid}
        values = {
            name: xr.Variable((*axes[name], *filter(None, [wanted[name].along])), box)
            for name, box in boxes.values.items()
        }
        digest = digests(self.attrs, labels, values, dict(zip(grid, slab.shape(grid), strict=True)))
        digest[boxes.status != OK] = np.nan
        own = {"status": boxes.status, "failure": boxes.failure, "digest": digest}
        for name, array in self.arrays.items():
            array[slab.box(axes.get(name, grid))] = (boxes.values | own)[name]


def _listed(coordinates: list[str]) -> dict[str, str]:
    return {"coordinates": " ".join(coordinates)} if coordinates else {}


def _store_added(file: NewFile, name: str, variable: xr.Variable) -> None:
    encoded = xr.conventions.encode_cf_variable(variable, name=name)
    file.store(name, [*map(str, encoded.dims)], encoded.values, encoded.attrs)
