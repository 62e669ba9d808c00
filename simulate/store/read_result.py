"""Reading a result file back, as the study that it holds and as pieces."""

import functools
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np

from simulate.errors import InputError
from simulate.store.layout import FAILED, PENDING, Damaged, Index, Piece, Values, axes_of, variables
from simulate.store.slabs import Slab, slabs
from simulate.study.study import Study

FORMAT_VERSION = 1


def stored_study(attributes: Mapping[str, Any], arrays: Mapping[Any, Any], axes: Any) -> Study:
    """Rebuild the study of a result, from netCDF4's or xarray's view of it."""

    def listed(name: str) -> list[Any]:
        return np.atleast_1d(arrays[name][...]).tolist()

    fixed = json.loads(attributes["fixed"])
    return Study.stored(
        grid={name: listed(name) for name in axes},
        typed={name: listed(f"{name}_typed") for name in axes if f"{name}_typed" in arrays},
        fixed=fixed,
        curve_points=np.atleast_1d(arrays["step"][...]).shape[-1] if "step" in arrays else 0,
        data=json.loads(attributes.get("data", "null")),
        method_version=int(attributes["method_version"]),
    )


class StoredResult:
    """An open result file. It stays readable if another run replaces it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self.file = netCDF4.Dataset(path)
        except OSError as error:
            raise InputError(
                f"{path} is not a readable result of gmpp ({error.strerror})."
            ) from None
        try:
            self.study = self._read_study()
        except BaseException:
            self.file.close()
            raise

    def _read_study(self) -> Study:
        self.file.set_auto_mask(False)
        try:
            attributes = self.file.__dict__
            if (version := int(attributes["format_version"])) <= FORMAT_VERSION:
                return stored_study(attributes, self.file.variables, self.file["status"].dimensions)
        except (KeyError, IndexError, ValueError, RuntimeError):
            raise InputError(f"{self.path} is not a result of gmpp.") from None
        raise InputError(f"{self.path} has format {version}, from a newer gmpp. Upgrade to use it.")

    @property
    def has_every_variable(self) -> bool:
        """Say whether the file holds all that this version computes, in this version's layout."""
        return all(
            name in self.file.variables
            and list(self.file[name].dimensions)[: -1 if variable.along else None]
            == axes_of(variable, self.study)
            for name, variable in variables(self.study).items()
        )

    def pieces(self) -> list[Piece]:
        """Return the file's slabs."""
        bind = functools.partial
        return [
            Piece(self._name(slab), bind(self._index, slab), bind(self._values, slab))
            for slab in slabs(self.study)
        ]

    def _name(self, slab: Slab) -> str:
        return f"{self.path}, from cell {slab.start}"

    @contextmanager
    def _reading(self, slab: Slab) -> Iterator[None]:
        try:
            yield
        except (OSError, RuntimeError) as error:  # a checksum failed
            raise Damaged(self._name(slab)) from error

    def _read(self, name: str, slab: Slab, cells: np.ndarray) -> np.ndarray:
        axes = [axis for axis in self.file[name].dimensions if axis in self.study.grid]
        return self.file[name][slab.box(axes)][slab.places(axes, cells)]

    def _index(self, slab: Slab) -> Index:
        with self._reading(slab):
            cells = np.arange(slab.start, slab.stop)
            status = self._read("status", slab, cells)
            cells, failed = cells[status != PENDING], status[status != PENDING] == FAILED
            failure, reasons = np.full(len(cells), -1), []
            if failed.any():
                failure = self._read("failure", slab, cells)
                reasons = json.loads(self.file["failure"].reasons)
            segments = len(self.file.dimensions.get("segment", ()))
            return Index(self.study, cells, failure, reasons, segments)

    def _values(self, slab: Slab) -> Values:
        index = self._index(slab)
        leaders = index.cells[np.diff(index.groups, prepend=-1) > 0]
        with self._reading(slab):
            return {
                name: self._read(name, slab, leaders if variable.shared else index.cells)
                for name, variable in variables(self.study).items()
            }
