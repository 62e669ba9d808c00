"""Running a sweep from Python, and looking at one that is unfinished."""

import functools
import logging
import os
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import xarray as xr

from simulate.errors import InputError
from simulate.store import checkpoints
from simulate.store.publish import resolved
from simulate.store.snapshots import describe_failures, write_snapshot
from simulate.store.stock import latest_study
from simulate.study.read import StudyLike, read_study

if TYPE_CHECKING:
    from distributed import Client

log = logging.getLogger("gmpp")

#: A result up to this size is read into memory. A larger one is read from its file as needed.
IN_MEMORY = 200_000_000  # bytes


def run(
    study: StudyLike = "demo",
    output: str | os.PathLike[str] | None = None,
    client: "Client | None" = None,
    *,
    workers: int | None = None,
    overwrite: bool = False,
) -> xr.Dataset:
    """Compute every cell of a study, and return the result.

    `study` is a study file, a built-in name, or a dictionary with a study file's tables. With an
    `output`, work is saved as it is done, and cells that are already there are not computed again.
    Blocks run on `client`, or else on `workers` threads of this machine (default: all its cores).
    A cell that fails is marked in `status`.

    >>> results = run({"grid": {"seed": [102], "weight": ["1/i^1.01/100.578"]}})
    >>> round(results.regret.item(), 2)
    102197.55
    """
    from simulate.sweep import clusters
    from simulate.sweep.driver import Job, sweep

    if workers is not None and (client or not isinstance(workers, int) or workers < 1):
        raise InputError("workers must be a whole number from 1, and does not go with a client.")
    checked = read_study(study)
    launch: clusters.Launcher = functools.partial(clusters.local, workers)
    if client:
        launch = functools.partial(clusters.borrowed, client)
    scratch = None if output else TemporaryDirectory(prefix="gmpp-")
    path = Path(scratch.name, "results.nc") if scratch else resolved(output or "")
    if sweep(Job(checked, path, overwrite), launch).failed:
        log.warning(describe_failures(path))
    return _open(path, scratch)


def snapshot(output: str | os.PathLike[str]) -> xr.Dataset:
    """Return a sweep as it stands, even while it runs. Unfinished cells are pending and NaN."""
    path = resolved(output)
    if not checkpoints.pieces(path):
        latest_study(path)  # which refuses what is not a result
        return _open(path, None)
    scratch = TemporaryDirectory(prefix="gmpp-")
    write_snapshot(path, Path(scratch.name, "snapshot.nc"))
    return _open(Path(scratch.name, "snapshot.nc"), scratch)


def _open(path: Path, scratch: TemporaryDirectory[str] | None) -> xr.Dataset:
    """Open a result. A `scratch` folder that holds it lasts as long as it is needed."""
    if path.stat().st_size <= IN_MEMORY:
        try:
            results = xr.load_dataset(path, engine="netcdf4")
        except RuntimeError:  # a checksum failed
            raise InputError(f"{path} is damaged. Run its study again to mend it.") from None
        if scratch:
            scratch.cleanup()
        return results
    _kept.append(scratch)
    return xr.open_dataset(path, engine="netcdf4")


#: Any slice of a large result may still need its file, so these go only when Python exits.
_kept: list[TemporaryDirectory[str] | None] = []
