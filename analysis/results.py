"""Open a result file, and read what it says about itself. docs/results.md gives the layout."""

import json
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import xarray as xr

from analysis.errors import AnalysisError

FORMAT_VERSION = 2
PENDING, OK, FAILED = 0, 1, 2

Source = xr.Dataset | str | os.PathLike[str]


def load(path: str | os.PathLike[str]) -> xr.Dataset:
    """Open a result file lazily: values are read from disk only when they are used."""
    path = Path(path).expanduser()
    if not path.exists():
        if Path(f"{path}.parts").is_dir():
            raise AnalysisError(
                f"The sweep for {path} is unfinished. To look at its finished cells, run "
                f"`gmpp status {path} --snapshot partial.nc` or call `simulate.snapshot(path)`."
            )
        raise AnalysisError(f"There is no file {path}.")
    try:
        results = xr.open_dataset(path, engine="netcdf4")
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", error)
        raise AnalysisError(f"{path} cannot be read as a gmpp result file ({reason}).") from None
    try:
        if "format_version" not in results.attrs:
            raise AnalysisError(f"{path} is not a gmpp result: it has no format_version.")
        _check(results, str(path))
    except AnalysisError:
        results.close()
        raise
    return results


def as_results(source: Source) -> xr.Dataset:
    """Accept a path, or a Dataset that the user may have sliced."""
    if isinstance(source, str | os.PathLike):
        return load(source)
    if not isinstance(source, xr.Dataset):
        raise AnalysisError(f"Expected a result's Dataset or path, not a {type(source).__name__}.")
    _check(source, "The Dataset")
    return source


def _check(results: xr.Dataset, name: str) -> None:
    version = results.attrs.get("format_version", FORMAT_VERSION)
    numbered = isinstance(version, int | np.integer)
    if numbered and version > FORMAT_VERSION:
        raise AnalysisError(
            f"{name} has format version {version}, and this gmpp reads up to version "
            f"{FORMAT_VERSION}. Upgrade gmpp."
        )
    if not numbered or "status" not in results:
        raise AnalysisError(f"{name} is not a gmpp result: it needs a status and a format_version.")
    if not results.status.size:
        raise AnalysisError(f"{name} has no cells.")


def axes(results: xr.Dataset) -> list[str]:
    """The grid's axes, with those that `.sel` has reduced to a single value."""
    reduced = [name for name, coord in results.coords.items() if not coord.ndim and name != "step"]
    names = map(str, (*results.status.dims, *reduced))
    return [name for name in names if not name.endswith("_typed")]


def varied(results: xr.Dataset) -> list[str]:
    """The axes with several values, other than the seed."""
    return [axis for axis in axes(results) if axis != "seed" and results[axis].size > 1]


def tunable(results: xr.Dataset) -> list[str]:
    """The varied axes that a forecaster can choose, unlike those of the series."""
    return [axis for axis in varied(results) if stage(results, axis) != "series"]


def stage(results: xr.Dataset, axis: str) -> str:
    """Whether an axis changes the `series`, the `experts` or only the `master`."""
    return results[axis].attrs.get("stage", "master")


def described(results: xr.Dataset, name: str) -> str:
    """A name, with what its numbers measure: noise, for one, is a standard deviation."""
    meaning = results[name].attrs.get("long_name", name)
    if results[name].dtype.kind not in "if":
        return name
    return meaning if name in meaning.split() else f"{name} ({meaning})"


def heading(results: xr.Dataset, var: str, shown: Sequence[str]) -> str:
    """The sentence that says what a table or a figure shows."""
    meaning = results[var].attrs.get("long_name", var)
    across = " and ".join(described(results, axis) for axis in shown)
    return f"{meaning[:1].upper()}{meaning[1:]}, by {across}."


def metrics(results: xr.Dataset) -> list[str]:
    """The variables that have one number for each cell."""
    return [
        str(name)
        for name, variable in results.data_vars.items()
        if name not in ("status", "failure") and set(variable.dims) <= set(results.status.dims)
    ]


def main_metric(results: xr.Dataset) -> str:
    """Regret, except on a user's own series, where the loss can be set against the baselines'."""
    return "master_loss" if "last_value_loss" in results else "regret"


def failures(results: xr.Dataset) -> dict[str, int]:
    """How many cells failed, for each reason."""
    if "failure" not in results:
        return {}
    codes = results.failure.to_numpy()
    reasons = json.loads(results.failure.attrs["reasons"])
    found, counts = np.unique(codes[codes >= 0].astype(int), return_counts=True)
    return {reasons[code]: int(count) for code, count in zip(found, counts, strict=True)}
