"""One cell, step by step."""

import math
import os
import tomllib
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from simulate.core import contest
from simulate.core.contest import Contest, Entrants
from simulate.errors import InputError, suggestion
from simulate.store.read_result import stored_study
from simulate.study import own_data
from simulate.study.parameters import PARAMETERS
from simulate.study.study import METHOD_VERSION, Study
from simulate.sweep.api import snapshot
from simulate.sweep.compute import contest_of, entrants_of

#: The most weights that a replay holds. Beyond that, neighbouring experts are summed.
MOST_WEIGHTS = 25_000_000


def replay(
    results: xr.Dataset | str | os.PathLike[str], data: Any = None, **cell: Any
) -> xr.Dataset:
    """Compute one cell of a result again, and return its forecasts, losses and weights.

    Name the cell as in `replay(results, noise=5, scheme="start")`. An axis that is not named is at
    its first value, and the attributes say which. A user's own series is read again from its path,
    or from `data`: a path or a DataFrame.
    """
    study = _study_of(results if isinstance(results, xr.Dataset) else snapshot(results), data)
    number = sum(
        _position(study, *choice) * study.strides.get(choice[0], 0) for choice in cell.items()
    )
    settings = study.settings(number)
    try:
        shared = contest_of(study, settings)
    except ValueError as error:
        raise InputError(f"this cell cannot be computed: {error}.") from None
    series = shared.series
    forecasts, births, weights, unborn, by_expert = _trace(
        shared, entrants_of(study, np.array([number]))
    )

    steps = np.arange(len(forecasts))
    variables = {
        "response": ("step", series.responses + series.offset),
        "forecast": ("step", forecasts + series.offset),
        "loss": ("step", (forecasts - series.responses) ** 2),
        "scored": ("step", steps >= series.first_scored),
        "weights": (("step", "birth"), weights),
        "unborn": ("step", unborn),
        "segment_start": ("segment", shared.partition.edges[:-1]),
        "best_expert": ("segment", shared.partition.experts),
    }
    if series.truth is not None:
        variables["true_forecast"] = ("step", series.truth)
    if by_expert is not None:
        variables["expert_forecasts"] = (("step", "birth"), by_expert + series.offset)
    return xr.Dataset(variables, {"step": steps, "birth": births}, settings)


def _study_of(results: xr.Dataset, data: Any) -> Study:
    """Return the study of a result, which the user may have sliced."""
    if "fixed" not in results.attrs:
        raise InputError("this Dataset is not a result of gmpp: it lacks the study's attributes.")
    axes = [name for name in PARAMETERS if name in results.coords]
    study = stored_study(results.attrs, results.variables, axes)
    for name in tomllib.loads(results.attrs["study"])["grid"].keys() - axes:
        raise InputError(f"this Dataset no longer says which {name} it holds.")
    if study.method_version != METHOD_VERSION:
        raise InputError("this result was computed with another version of the method.")
    if not study.data:
        return study
    if data is None and study.data.path is None:
        raise InputError("this result was computed from a DataFrame. Pass it as data=.")
    columns = {key: getattr(study.data, key) for key in ("target", "features", "time")}
    found, table = own_data.load(
        columns | {"path": study.data.path if data is None else data}, Path()
    )
    if found != study.data:
        raise InputError("the data has changed since this result was computed.")
    return replace(study, table=table)


def _position(study: Study, name: str, value: Any) -> int:
    """Find a value on its axis. From the command line, numbers come as text."""
    if name not in study.grid and name not in study.fixed:
        raise InputError(f"{name!r} is not an axis. {suggestion(name, study.grid)}")
    values = study.values(name)
    try:
        wanted = value if isinstance(values[0], str) else float(value)
        return values.index(PARAMETERS[name].read(wanted))
    except (ValueError, TypeError):
        listed = ", ".join(map(str, values[:20])) + ", …" * (len(values) > 20)
        raise InputError(f"{name} has no value {value!r}. Choose from: {listed}.") from None


def _trace(shared: Contest, master: Entrants) -> tuple[Any, ...]:
    """Run one master a step at a time, and note its weights before each."""
    count = len(shared.series.responses)
    trial, steps = contest.begin(shared, master)
    trial.advance(steps, count)
    aggregator, steps = contest.begin(shared, master, in_logs=bool(trial.doubtful[0]))

    width = math.ceil(count * count / MOST_WEIGHTS)
    births, pool = np.arange(1, count, width), aggregator.panel.pool
    weights, unborn = np.zeros((count, len(births))), np.ones(count)
    by_expert = np.full((count, count - 1), np.nan) if width == 1 else None
    owners = np.zeros(pool, np.int64)  # the column of the expert in each slot from 1 on
    for t in range(1, count):
        slot, alive = (t - 1) % pool, min(t, pool)
        owners[slot] = (t - 1) // width
        mixed, (taken, left, _) = aggregator.weights(0), steps.births[0, t]
        mixed[1 + slot] += taken * mixed[0]
        unborn[t] = left * mixed[0]
        weights[t] = np.bincount(owners[:alive], mixed[1 : 1 + alive], len(births))
        aggregator.advance(steps, t + 1)
        if by_expert is not None:
            by_expert[t, owners[:alive]] = aggregator.panel.forecasts[1 : 1 + alive]
    return np.append(np.nan, steps.forecasts[0, 1:]), births, weights, unborn, by_expert
