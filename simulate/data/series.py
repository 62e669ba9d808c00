"""From a table to a series: a target and its features as arrays, oldest row first."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from simulate.data.features import check_no_giveaway, default_features, named_features
from simulate.data.numbers import read_numbers
from simulate.data.sources import file_table, frame_table
from simulate.data.table import Table
from simulate.data.timeline import Timeline, find_timeline
from simulate.errors import InputError


@dataclass(frozen=True)
class UserSeries:
    """A user's series, oldest row first, with NaN where a value is missing."""

    target: str  # names are as the file spells them, trimmed
    features: tuple[str, ...]
    time: str | None
    times: pd.Index | None  # dates, periods or plain numbers
    signals: np.ndarray  # float64 (rows, features), in C order
    responses: np.ndarray  # float64 (rows,)
    sha256: str  # of the file's bytes; for a DataFrame, of the columns used
    notes: tuple[str, ...]  # sentences for the user on how the table was read


def read_series(
    source: str | Path | pd.DataFrame | pd.Series,
    target: str,
    features: Sequence[str] | None = None,
    time: str | None = None,
) -> UserSeries:
    """Read a series from a CSV or Parquet file or a DataFrame, or raise `InputError`.

    Unless named, the features are all numeric columns but the target, the time and running row
    numbers, and the time is looked for. `time="Date:day-first"` (or `:month-first`, or
    `:year-first`) settles dates such as 01/02/03, and `time="none"` takes the rows as they stand.

    >>> frame = pd.DataFrame({"year": [2021, 2020], "rain": [3.5, 1.0], "crop": [None, 7.0]})
    >>> series = read_series(frame, "Crop")
    >>> series.time, series.features, series.responses.tolist()
    ('year', ('rain',), [7.0, nan])
    """
    if isinstance(source, pd.Series):
        source = source.to_frame(target)
    if isinstance(source, pd.DataFrame):
        table, sha256 = frame_table(source), None
    elif not isinstance(source, str | Path):
        raise InputError(f"the data must be a path or a DataFrame, not {type(source).__name__}.")
    else:
        table, sha256 = file_table(Path(source).expanduser(), target)

    target_column = table.find(str(target), "target")
    if table.cells.empty:
        raise InputError(f"{table.source} has column names but no rows.")
    responses = read_numbers(table, target_column)
    target = table.names[target_column]
    if np.isnan(responses).all():
        raise InputError(f"{table.source}: the target {target!r} has no values to learn from.")

    timeline = find_timeline(table, time, target_column)
    order = timeline.order if timeline else np.arange(len(responses))
    if features is None:
        taken = {target_column, *(timeline.columns if timeline else ())}
        columns = default_features(table, taken, order)
        check_no_giveaway(table, target_column, responses, columns)
    else:
        given = [features] if isinstance(features, str) else [str(name) for name in features]
        columns = named_features(table, given, target_column)

    signals = np.empty((len(order), len(columns)))
    for position, values in enumerate(columns.values()):
        signals[:, position] = values[order]
    names = tuple(table.names[column] for column in columns)
    series = UserSeries(
        target=target,
        features=names,
        time=table.names[timeline.columns[0]] if timeline else None,
        times=timeline.times[order] if timeline else None,
        signals=signals,
        responses=responses[order],
        sha256="",
        notes=(),
    )
    notes = (
        f"Read {len(order):,} rows. Target: {target!r}. "
        f"Features: {', '.join(map(repr, names)) or 'none'}.",
        _order_note(table, timeline),
        *table.notes,
        *_missing_notes(series),
    )
    return replace(series, sha256=sha256 or _content_hash(series), notes=notes)


def _order_note(table: Table, timeline: Timeline | None) -> str:
    if timeline is None:
        return "No time column: the rows are taken as they stand, the first as the oldest."
    note = f"Time: {' with '.join(repr(table.names[column]) for column in timeline.columns)}."
    if timeline.times.is_monotonic_increasing:
        return note
    if timeline.times.is_monotonic_decreasing:
        return f"{note} The rows were newest first, and are reversed."
    return f"{note} The rows were out of order, and are sorted."


def _missing_notes(series: UserSeries) -> list[str]:
    notes = []
    if count := np.isnan(series.responses).sum():
        notes.append(
            f"Missing targets: {count:,}. A row without one is forecast but not learned from."
        )
    counts = zip(series.features, np.isnan(series.signals).sum(axis=0), strict=True)
    if listed := ", ".join(f"{count:,} in {name!r}" for name, count in counts if count):
        notes.append(
            f"Missing features: {listed}. Each takes its column's last earlier value; "
            "until its first value a column has no effect."
        )
    return notes


def _content_hash(series: UserSeries) -> str:
    """Hash the names and values in use, alike on every machine and version of pandas."""
    digest = hashlib.sha256(repr((series.target, series.features, series.time)).encode())
    for values in (series.responses, series.signals):
        # NaN has many bit patterns.
        digest.update(np.where(np.isnan(values), np.nan, values).astype("<f8").tobytes())
    if series.times is not None:
        digest.update("\n".join(map(str, series.times)).encode())
    return digest.hexdigest()
