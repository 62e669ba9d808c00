"""Reading a result back, as the study that it holds and as pieces. A user may have edited it."""

import functools
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import xarray as xr

from analysis import digest, integrity, netcdf
from simulate.errors import InputError
from simulate.store.layout import FAILED, FORMAT_VERSION, OK, Altered, Damaged, Index, Piece, Values
from simulate.store.matching import meant
from simulate.store.sharing import is_stale
from simulate.store.slabs import Slab, Slabs
from simulate.study.parameters import PARAMETERS
from simulate.study.study import Study
from simulate.study.variables import axes_of, variables


def open_result(path: Path) -> xr.Dataset:
    """Open a result file lazily, or refuse what is not one."""
    try:
        results = netcdf.open_dataset(path)
    except (OSError, ValueError) as error:
        if is_stale(error):
            raise
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{path} is not a readable result of gmpp ({cause}).") from None
    try:
        _check_format(results, str(path))
    except InputError:
        results.close()
        raise
    return results


@contextmanager
def refusing_damage(path: Path) -> Iterator[None]:
    """Turn a checksum that fails, while a result is read, into a message."""
    try:
        yield
    except OSError as error:
        if is_stale(error):
            raise
        raise InputError(f"{path} is damaged. Run its study again to mend it.") from None


def checked_study(results: xr.Dataset) -> Study:
    """Return the study of a result that the user may have edited, or say why it has none."""
    _check_format(results, "this Dataset")
    with _refusing_edits("this Dataset"):
        return _study_of(integrity.verified(results))


def _check_format(results: xr.Dataset, name: str) -> None:
    version = results.attrs.get("format_version")
    if isinstance(version, int | np.integer) and version > FORMAT_VERSION:
        raise InputError(f"{name} has format {version}, from a newer gmpp. Upgrade to use it.")
    if not isinstance(version, int | np.integer) or not {"study", "fixed"} <= results.attrs.keys():
        raise InputError(f"{name} is not a result of gmpp: it lacks the study's attributes.")
    if "status" not in results or not results.status.size:
        raise InputError(f"{name} is not a result of gmpp: it has no cells with a status.")


@contextmanager
def _refusing_edits(name: str) -> Iterator[None]:
    try:
        yield
    except integrity.Edited as error:
        raise InputError(_edited(name, error)) from None


def _edited(name: object, error: integrity.Edited) -> str:
    return f"{name} has been edited: {error.cause}."


def _study_of(results: xr.Dataset) -> Study:
    """Return the study that a `labelled` result states."""
    attrs, arrays = results.attrs, results.coords.variables
    fixed = json.loads(attrs["fixed"])
    written = (
        digest.Contents.of(attrs).axes if "digest" in results else integrity.written_grid(results)
    )
    axes = [name for name in (*written, *fixed) if name in arrays]
    for dim in results.status.dims:
        if dim not in axes:
            raise integrity.Edited(f"its dimension {dim} is not a parameter of its study")
    grid = {}
    for name in axes:
        if arrays[name].dims not in ((), (name,)):
            raise integrity.Edited(f"its cells no longer form a grid along {name}")
        labels = np.atleast_1d(arrays[name].values)
        if labels.dtype.kind in "iuf" and name in PARAMETERS:
            labels = labels.astype(type(PARAMETERS[name].default))
        grid[name] = labels.tolist() if labels.dtype.kind != "f" else [*map(meant, labels.tolist())]
    typed = {
        name: np.atleast_1d(arrays[f"{name}_typed"].values).tolist()
        for name in axes
        if f"{name}_typed" in arrays and arrays[f"{name}_typed"].dims == arrays[name].dims
    }
    return Study.stored(
        grid,
        typed,
        {name: meant(value) for name, value in fixed.items()},
        results.sizes.get("point", 0),
        json.loads(attrs.get("data", "null")),
        int(attrs["method_version"]),
        sources=json.loads(attrs.get("sources", "null")),
        ignored=json.loads(attrs.get("ignored", "null")),
    )


class StoredResult:
    """An open result file. On a local disk it stays readable if another run replaces it."""

    def __init__(self, path: Path) -> None:
        self.path, opened = path, open_result(path)
        self.close = opened.close
        try:
            with _refusing_edits(str(path)):
                self.results = integrity.labelled(opened)
                self.study = _study_of(self.results)
                if "digest" not in opened:
                    self._check_unsliced(opened)
        except BaseException:
            self.close()
            raise
        self._checked: set[int] = set()
        # Slicing costs by the variable and by the index, and every slab is sliced several times.
        needed = {"status", "failure", "digest", *variables(self.study), *self.study.grid}
        needed |= self.covered()
        cells = self.results.drop_vars(self.results.variables.keys() - needed)
        self._cells = cells.drop_indexes(list(cells.indexes))
        self._latest: tuple[Slab, xr.Dataset] | None = None

    def covered(self) -> set[str]:
        """Return the variables that the digests cover."""
        if "digest" not in self.results:
            return set()
        contents = digest.Contents.of(self.results.attrs)
        return {*contents.metrics, *contents.curves}

    def _check_unsliced(self, opened: xr.Dataset) -> None:
        """With no digest, a slice cannot be told from cells that were given each other's labels."""
        if opened.attrs["format_version"] > 1:
            raise integrity.Edited("it has lost its variable `digest`, which vouches for its cells")
        for name, labels in integrity.written_grid(opened).items():
            if name not in opened.dims or not np.array_equal(opened[name], labels):
                raise integrity.Edited(
                    f"its {name} is not that of its study, and a file of format 1 has no digest "
                    "to show what its cells are"
                )

    @property
    def has_every_variable(self) -> bool:
        """Say whether the file holds all that its digest covers, and that this version needs."""
        needed = {name for name, variable in variables(self.study).items() if not variable.optional}
        return needed | self.covered() <= self.results.variables.keys()

    def is_result_of(self, study: Study) -> bool:
        """Say whether the file is laid out and labelled as a run of this study would do it."""
        written, arrays = integrity.written_grid(self.results), self.results.variables
        return (
            self.study == study
            and all(
                np.array_equal(arrays[name], labels)
                and np.array_equal(written.get(name, ()), labels)
                for name, labels in study.grid.items()
            )
            and list(arrays["status"].dims) == list(study.grid)
            and all(
                list(arrays[name].dims)[: -1 if variable.along else None]
                == axes_of(variable, study)
                for name, variable in variables(study).items()
                if name in arrays
            )
        )

    def pieces(self) -> list[Piece]:
        """Return the file's slabs."""
        bind = functools.partial
        return [
            Piece(self._name(slab), bind(self._index, slab), bind(self._values, slab))
            for slab in Slabs(self.study)
        ]

    def _name(self, slab: Slab) -> str:
        return f"{self.path}, from cell {slab.start}"

    @contextmanager
    def _reading(self, slab: Slab) -> Iterator[xr.Dataset]:
        dims = [axis for axis in self.study.grid if axis in self.results.dims]
        try:
            if not self._latest or self._latest[0] is not slab:
                self._latest = slab, self._cells.isel(dict(zip(dims, slab.box(dims), strict=True)))
            yield self._latest[1]
        except integrity.Edited as error:
            raise Altered(self._name(slab), _edited(self.path, error)) from None
        except (OSError, RuntimeError) as error:  # a checksum failed
            if is_stale(error):
                raise
            raise Damaged(self._name(slab)) from error

    def _rows(
        self, part: xr.Dataset, name: str, slab: Slab, cells: np.ndarray, along: str | None = None
    ) -> np.ndarray:
        """Return a row of a variable for each cell."""
        variable = part.variables[name]
        axes = [axis for axis in self.study.sizes if axis in variable.dims]
        if {*variable.dims} != {*axes, along} - {None}:
            raise integrity.Edited(f"{name} no longer has its dimensions")
        values = variable.load().transpose(*axes, ...).values
        shape = values.shape[len(axes) :]
        if axes == list(self.study.sizes) and len(cells) == slab.stop - slab.start:
            return values.reshape(len(cells), *shape)
        return np.broadcast_to(values[slab.places(axes, cells)], (len(cells), *shape))

    def _index(self, slab: Slab) -> Index:
        with self._reading(slab) as part:
            cells = np.arange(slab.start, slab.stop)
            status = self._rows(part, "status", slab, cells)
            finished = (status == OK) | (status == FAILED)
            cells, failed = cells[finished], status[finished] == FAILED
            failure, reasons = (
                np.where(failed, 0, -1),
                ["the reason was not kept"] * bool(failed.any()),
            )
            if failed.any() and "failure" in part and "reasons" in part["failure"].attrs:
                known = json.loads(part["failure"].attrs["reasons"])
                codes = self._rows(part, "failure", slab, cells)
                listed = failed & (codes >= 0) & (codes < len(known))
                failure[listed], reasons = 1 + codes[listed], reasons + known
            if slab.start not in self._checked and len(cells):
                integrity.check_cells(part)
                self._checked.add(slab.start)
            return Index(self.study, cells, failure, reasons, part.sizes.get("segment", 0))

    def _values(self, slab: Slab) -> Values:
        index, values = self._index(slab), {}
        # A group's shared values are read at its first cell that did not fail.
        order = np.lexsort((index.failure >= 0, index.groups))
        leaders = index.cells[order[np.diff(index.groups[order], prepend=-1) > 0]]
        with self._reading(slab) as part:
            for name, variable in variables(self.study).items():
                if name in part:
                    cells = leaders if variable.shared else index.cells
                    rows = self._rows(part, name, slab, cells, variable.along)
                    if variable.along == "segment":
                        rows = np.nan_to_num(rows, nan=-1)
                    values[name] = rows.astype(variable.fill.dtype, copy=False)
            integrity.check_cells(part, curves=True)
        self._latest = None
        return values
