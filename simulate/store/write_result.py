"""Writing a result file from pieces, a slab at a time, so that memory does not grow with it."""

import functools
import json
import platform
from collections.abc import Callable
from dataclasses import asdict
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np

from simulate.store.layout import FAILED, OK, Index, Values, Variable, axes_of, variables
from simulate.store.read_result import FORMAT_VERSION
from simulate.store.slabs import Slab, slabs
from simulate.store.stock import Stock
from simulate.study.parameters import PARAMETERS
from simulate.study.study import Study

_LIBRARIES = ("gmpp", "numpy", "numba", "scipy", "statsmodels", "distributed", "netCDF4")

#: A piece once it is read: its index, its cells' numbers in the new study, and its values.
Loaded = tuple[Index, np.ndarray, Values]


def write(path: Path, stock: Stock) -> None:
    """Write all the cells in stock to a new file."""
    study, reasons = stock.study, list(stock.reasons)

    @functools.lru_cache(maxsize=4)
    def load(k: int) -> Loaded:
        index = stock.pieces[k].index()
        return index, stock.matcher.renumber(index.study, index.cells), stock.pieces[k].values()

    first, last = np.array(stock.extents, np.int64).reshape(-1, 2).T
    with netCDF4.Dataset(path, "w") as file:
        _describe(file, study)
        _define(file, study, stock.segments, reasons if stock.count(FAILED) else None)
        file.set_auto_mask(False)
        for slab in slabs(study):
            overlapping = np.flatnonzero((first < slab.stop) & (last >= slab.start))
            _fill(file, slab, stock, overlapping.tolist(), load)


def _fill(
    file: netCDF4.Dataset,
    slab: Slab,
    stock: Stock,
    pieces: list[int],
    load: Callable[[int], Loaded],
) -> None:
    """Write one slab. A shared variable's box may already hold values from another slab."""
    study, grid = slab.study, list(slab.study.grid)
    wanted = variables(study)
    axes = {name: axes_of(variable, study) for name, variable in wanted.items()}
    boxes = {name: np.array(file[name][slab.box(axes[name])]) for name in wanted}
    failure = np.full(slab.shape(grid), -1, np.int32)

    for index, numbers, values in map(load, pieces):
        inside = (numbers >= slab.start) & (numbers < slab.stop)
        good, groups = inside & (index.failure < 0), index.groups
        places = dict(zip(grid, slab.places(grid, numbers[good]), strict=True))
        for name, variable in wanted.items() if good.any() else ():
            rows = values[name][groups[good] if variable.shared else good]
            along = (slice(rows.shape[1]),) if variable.along else ()
            boxes[name][(*(places[axis] for axis in axes[name]), *along)] = rows
        bad = inside & ~good & (stock.status[numbers] == FAILED)
        if bad.any():
            codes = np.array([stock.reasons.get(reason, -1) for reason in index.reasons])
            failure[slab.places(grid, numbers[bad])] = codes[index.failure[bad]]

    for name, box in boxes.items():
        file[name][slab.box(axes[name])] = box
    status = stock.status[slab.start : slab.stop].reshape(slab.shape(list(study.sizes)))
    file["status"][slab.box(grid)] = status.transpose([list(study.sizes).index(n) for n in grid])
    if "failure" in file.variables:
        file["failure"][slab.box(grid)] = failure


def _describe(file: netCDF4.Dataset, study: Study) -> None:
    """Write the attributes and the coordinates."""
    libraries = {name: version(name) for name in _LIBRARIES} | {"python": platform.python_version()}
    attributes: dict[str, Any] = {
        "title": "A sweep of GMPP",
        "format_version": np.int32(FORMAT_VERSION),
        "method_version": np.int32(study.method_version),
        "study": study.to_toml().encode(errors="replace"),
        "fixed": json.dumps(study.fixed),
        "libraries": json.dumps(libraries),
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
    }
    file.setncatts(attributes | ({"data": json.dumps(asdict(study.data))} if study.data else {}))

    def coordinate(name: str, axes: list[str], values: Any, **attributes: str) -> None:
        array = np.array(values)
        if array.dtype.kind == "U":
            # Rows of characters, which readers join into strings. With netCDF's own string type,
            # HDF5 1.14 crashes a notebook that opens the file again while it holds it open.
            array = np.char.encode(array, "utf-8").view("S1").reshape(len(array), -1)
            axes = [*axes, file.createDimension(f"{name}_chars", array.shape[1]).name]
            attributes["_Encoding"] = "utf-8"
        variable = file.createVariable(name, array.dtype, axes)
        variable[:] = array
        variable.setncatts(attributes)

    for name, values in study.grid.items():
        file.createDimension(name, len(values))
        long_name = PARAMETERS[name].long_name
        coordinate(name, [name], values, long_name=long_name, stage=PARAMETERS[name].stage)
        if name in study.typed:
            coordinate(f"{name}_typed", [name], study.typed[name], long_name=f"{name} as typed")
    if study.curve_points:
        file.createDimension("point", study.curve_points)
        axis = "warmup" if study.data else "length"
        steps = [study.curve_steps({axis: value}) for value in study.values(axis)]
        axes = [axis, "point"] if axis in study.grid else ["point"]
        coordinate(
            "step", axes, steps if axis in study.grid else steps[0], long_name="scored steps"
        )


def _define(file: netCDF4.Dataset, study: Study, segments: int, reasons: list[str] | None) -> None:
    """Create the variables, with a slab to a chunk and a checksum on each."""
    file.createDimension("segment", max(1, segments))
    slab = next(slabs(study))

    def define(name: str, variable: Variable, kind: Any, fill: Any, **attributes: Any) -> None:
        axes, along = axes_of(variable, study), [variable.along] if variable.along else []
        chunks = slab.shape(axes) + [len(file.dimensions[name]) for name in along]
        created = file.createVariable(
            name, kind, axes + along, fill_value=fill, chunksizes=chunks, fletcher32=True
        )
        created.set_var_chunk_cache(8_000_000)
        labels = [f"{axis}_typed" for axis in axes if axis in study.typed]
        labels += ["step"] if variable.along == "point" else []
        attributes |= {"coordinates": " ".join(labels)} if labels else {}
        created.setncatts({"long_name": variable.long_name} | attributes)

    flags = {
        "flag_values": np.array([0, OK, FAILED], np.int8),
        "flag_meanings": "pending ok failed",
    }
    define("status", Variable("status of the cell"), np.int8, None, **flags)
    for name, variable in variables(study).items():
        define(name, variable, variable.fill.dtype, variable.fill)
    if reasons is not None:
        meaning = Variable("why the cell failed: a position in reasons, or -1")
        define("failure", meaning, np.int32, None, reasons=json.dumps(reasons))
