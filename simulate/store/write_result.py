"""Writing a result file from pieces, a slab at a time, so that memory does not grow with it."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from analysis.digest import digests
from simulate.errors import InputError
from simulate.store import header
from simulate.store.additions import Additions
from simulate.store.layout import FAILED, OK, PENDING, Index, Values, piece_size
from simulate.store.new_file import NewFile, new_file
from simulate.store.slabs import Slab, Slabs
from simulate.store.stored_cells import StoredCells
from simulate.study.variables import Variable, axes_of, variables

#: A file is sparse if its slabs would hold this many times more cells than are stored.
SPARSE = 16
#: Two machines' values for one cell agree to this share of its loss.
AGREEMENT = 1e-9
_MOST_LOADED = 32  # pieces


@dataclass(frozen=True)
class _Loaded:
    name: str
    index: Index
    numbers: np.ndarray  # of its cells, in the new study
    values: Values


def write(path: Path, stored: StoredCells, must_agree: bool = False) -> None:
    """Write the stored cells to a new file. Where pieces overlap, the first is taken.

    A slab whose cells are all pending is not written, and takes no room.
    """
    with new_file(path) as file:
        writer = _Writer(file, stored, must_agree)
        for slab, pieces in _with_pieces(writer.slabs, stored):
            writer.fill(slab, pieces)


def _occupied(slabs: Slabs, stored: StoredCells) -> list[Slab]:
    if not stored.count(PENDING):
        return list(slabs)
    starts = range(0, len(stored.status), step := 1 << 20)
    numbers = [slabs.holding(at + np.flatnonzero(stored.status[at : at + step])) for at in starts]
    return [slabs[number] for number in np.unique(np.concatenate(numbers))]


def _with_pieces(
    slabs: list[Slab], stored: StoredCells
) -> Iterator[tuple[Slab, Iterator[_Loaded]]]:
    """Yield each slab with its pieces. A piece stays in memory while later slabs need it."""
    first, last = np.array(stored.extents, np.int64).reshape(-1, 2).T
    kept: dict[int, _Loaded] = {}

    def load(k: int, slab: Slab) -> _Loaded:
        if not (loaded := kept.pop(k, None)):
            piece = stored.pieces[k]
            index = piece.index()
            numbers = stored.matcher.renumber(index.study, index.cells)
            loaded = _Loaded(piece.name, index, numbers, piece.values())
        if last[k] >= slab.stop and len(kept) < _MOST_LOADED:
            kept[k] = loaded
        return loaded

    for slab in slabs:
        overlapping = np.flatnonzero((first < slab.stop) & (last >= slab.start)).tolist()
        yield slab, (load(k, slab) for k in overlapping)


class _Writer:
    """Lays out a file, and fills its slabs."""

    def __init__(self, file: NewFile, stored: StoredCells, must_agree: bool) -> None:
        study = stored.study
        self.stored, self.must_agree, self.wanted = stored, must_agree, variables(study)
        self.attrs, self.coordinates = header.attributes(study), header.coordinates(study)
        self.widths = {"point": study.curve_points, "segment": max(1, stored.segments)}

        cut = scalar_cut = Slabs(study)
        self.slabs, storage = _occupied(cut, stored), dict[str, Any](fletcher32=True)
        room = sum(slab.stop - slab.start for slab in self.slabs)
        if room > SPARSE * (study.cells - stored.count(PENDING)):
            cut, scalar_cut = (
                Slabs(study, math.ceil(piece_size(study) / SPARSE)),
                Slabs(study, 4096),
            )
            self.slabs = _occupied(cut, stored)
            storage |= {"compression": "gzip", "compression_opts": 1}

        additions = Additions(stored)
        added = sorted(additions.variables(), key=lambda each: (each[0],) != each[1].dims)
        marked = [
            name for name, each, is_coordinate in added if is_coordinate and (name,) != each.dims
        ]
        file.describe(self.attrs | additions.attributes() | _listed(marked))
        for name, variable, _ in added:  # a dimension's coordinate must be the first on it
            if variable.dims == (name,):
                _store_added(file, name, variable)
        for name, each in self.coordinates.items():
            attrs = each.attrs | additions.attributes(name)
            file.store(name, [*map(str, each.dims)], each.values, attrs)

        def define(name: str, variable: Variable, fill: Any, **attrs: Any) -> Any:
            axes, along = axes_of(variable, study), [variable.along] if variable.along else []
            sizes = {axis: study.sizes[axis] for axis in axes} | {d: self.widths[d] for d in along}
            chunks = (cut if along else scalar_cut)[0].shape(axes) + [sizes[d] for d in along]
            labels = [f"{axis}_typed" for axis in axes if axis in study.typed]
            attrs = {"long_name": variable.long_name} | attrs | additions.attributes(name)
            attrs |= _listed(labels + ["step"] * (variable.along == "point"))
            # xarray would turn a status or a failure with a `_FillValue` into floats.
            attrs |= {} if name in ("status", "failure") else {"_FillValue": fill}
            options = storage | {"chunks": tuple(chunks), "fillvalue": fill}
            return file.define(name, sizes, fill.dtype, attrs, **options)

        flags = {
            "flag_values": np.array([PENDING, OK, FAILED], np.int8),
            "flag_meanings": "pending ok failed",
        }
        self.arrays = {
            "status": define("status", Variable("status of the cell"), np.int8(0), **flags)
        }
        self.arrays |= {name: define(name, each, each.fill) for name, each in self.wanted.items()}
        meaning = Variable("digest of the cell's settings and values")
        self.arrays["digest"] = define("digest", meaning, meaning.fill)
        if stored.count(FAILED):
            meaning = Variable("why the cell failed: a position in reasons, or -1")
            reasons = json.dumps(list(stored.reasons))
            self.arrays["failure"] = define("failure", meaning, np.int32(-1), reasons=reasons)
        for name, variable, _ in added:
            if variable.dims != (name,):
                _store_added(file, name, variable)

    def fill(self, slab: Slab, pieces: Iterator[_Loaded]) -> None:
        """Write one slab."""
        study, grid = slab.study, list(slab.study.grid)
        boxes = {name: self._empty_box(name, slab) for name in self.wanted}
        failure = np.full(slab.shape(grid), -1, np.int32)
        status = self.stored.status[slab.start : slab.stop]
        is_filled = np.zeros(len(status), bool)

        for piece in pieces:
            numbers, index = piece.numbers, piece.index
            inside = np.flatnonzero((numbers >= slab.start) & (numbers < slab.stop))
            good, bad = inside[index.failure[inside] < 0], inside[index.failure[inside] >= 0]
            again = is_filled[numbers[good] - slab.start]
            if self.must_agree and again.any():
                self._compare(boxes, slab, piece, good[again])
            if not again.all():
                self._place(boxes, slab, piece, good[~again])
                is_filled[numbers[good] - slab.start] = True
            if len(bad := bad[status[numbers[bad] - slab.start] == FAILED]):
                codes = np.array([self.stored.reasons.get(reason, -1) for reason in index.reasons])
                failure[slab.places(grid, numbers[bad])] = codes[index.failure[bad]]

        states = xr.Variable(list(study.sizes), status.reshape(slab.shape(list(study.sizes))))
        states = states.transpose(*grid)
        labels = {axis: self.coordinates[axis][slab.box([axis])] for axis in grid}
        digest = digests(self.attrs, labels, boxes, states.sizes)
        boxes |= {"status": states, "failure": states.copy(data=failure)}
        boxes["digest"] = states.copy(data=np.where(states.values == OK, digest, np.nan))
        for name, array in self.arrays.items():
            array[slab.box(_axes(boxes[name], grid))] = boxes[name].values

    def _empty_box(self, name: str, slab: Slab) -> xr.Variable:
        """Return a variable's part of a slab. A shared one may hold another slab's values."""
        variable = self.wanted[name]
        axes, along = axes_of(variable, slab.study), [variable.along] if variable.along else []
        if variable.shared:
            return xr.Variable(axes + along, self.arrays[name][slab.box(axes)])
        shape = slab.shape(axes) + [self.widths[dim] for dim in along]
        return xr.Variable(axes + along, np.full(shape, variable.fill))

    def _place(
        self, boxes: dict[str, xr.Variable], slab: Slab, piece: _Loaded, chosen: np.ndarray
    ) -> None:
        """Copy some cells of a piece. A shared value is never replaced: digests rest on it."""
        grid = list(slab.study.grid)
        places = dict(zip(grid, slab.places(grid, piece.numbers[chosen]), strict=True))
        groups, leaders = np.unique(piece.index.groups[chosen], return_index=True)
        first, last = chosen[0], chosen[-1]
        own = slice(first, last + 1) if last - first + 1 == len(chosen) else chosen  # not a copy
        for name, variable in self.wanted.items():
            if name not in piece.values:
                continue
            box, source = boxes[name].values, piece.values[name]
            at: list[Any] = [places[axis] for axis in _axes(boxes[name], grid)]
            rows = own
            if variable.shared:
                held = box[tuple(place[leaders] for place in at)].reshape(len(leaders), -1)
                free = (np.isnan(held) if held.dtype.kind == "f" else held < 0).all(axis=1)
                at, rows = [place[leaders[free]] for place in at], groups[free]
            along: list[Any] = [slice(source.shape[1])] if variable.along else []
            box[(*at, *along)] = source[rows]

    def _compare(
        self, boxes: dict[str, xr.Variable], slab: Slab, piece: _Loaded, chosen: np.ndarray
    ) -> None:
        """Refuse cells that are already there with other values."""
        grid, numbers = list(slab.study.grid), piece.numbers[chosen]
        scale = boxes["master_loss"].values[slab.places(grid, numbers)]
        for name, variable in self.wanted.items():
            if variable.along or name not in piece.values:
                continue
            held = boxes[name].values[slab.places(_axes(boxes[name], grid), numbers)]
            given = piece.values[name][piece.index.groups[chosen] if variable.shared else chosen]
            same = np.isclose(held, given, AGREEMENT, AGREEMENT * np.nan_to_num(scale), True)
            for k in np.flatnonzero(~same & ~(variable.optional & np.isnan(held + given)))[:1]:
                settings = slab.study.settings(int(numbers[k]))
                cell = ", ".join(f"{axis} = {settings[axis]!r}" for axis in grid)
                raise InputError(
                    f"the results conflict at {cell}: {name} is {given[k].item()!r} in "
                    f"{piece.name.rpartition(', from cell')[0]} and {held[k].item()!r} before it."
                )


def _axes(box: xr.Variable, grid: list[str]) -> list[str]:
    return [axis for axis in grid if axis in box.dims]


def _listed(coordinates: list[str]) -> dict[str, str]:
    return {"coordinates": " ".join(coordinates)} if coordinates else {}


def _store_added(file: NewFile, name: str, variable: xr.Variable) -> None:
    encoded = xr.conventions.encode_cf_variable(variable, name=name)
    file.store(name, [*map(str, encoded.dims)], encoded.values, encoded.attrs)
