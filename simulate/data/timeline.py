"""Find the column that holds the time, and the order in which it puts the rows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from simulate.data.numbers import holds_numbers, read_numbers
from simulate.data.table import Table, plain
from simulate.data.timestamps import ORDERS, holds_dates, is_typed_time, read_dates
from simulate.errors import InputError

# Numbers are a time only under a name that says so. The last kind of name can also mean a
# duration or a weekday, so there the numbers must run one way as well.
_TIME_NAMES = {"date", "datetime", "timestamp", "epoch", "unixtime", "yearmonth"}
_YEAR_NAMES = {"year", "yr"}
_STEP_NAMES = {"time", "t", "step", "period", "day", "week", "month", "quarter"}

_CLOCK = r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: [AaPp][Mm])?"
_AS_THEY_STAND = "give the time as 'none' to take the rows as they stand"


@dataclass(frozen=True)
class Timeline:
    """The times of a table's rows, as they stand, and the columns that they were read from."""

    columns: tuple[int, ...]  # the time, then perhaps a time of day
    times: pd.Index

    @property
    def order(self) -> np.ndarray:
        """The rows' positions, oldest first."""
        return self.times.argsort()


def find_timeline(table: Table, time: str | None, target: int) -> Timeline | None:
    """Read the time that the user named, or else look for one.

    `time` is a column, perhaps followed by `:day-first` or the like, or `none`.
    """
    if time is None:
        return _read(table, 0) if table.index_is_time else _search(table, target)
    if plain(time) == "none" and not table.matches(time):
        return None
    name, _, order = time.rpartition(":")
    if order not in ORDERS:
        name, order = time, ""
    column = table.find(name, "time")
    if column == target:
        raise InputError(f"{table.names[column]!r} cannot be both the target and the time.")
    return _read(table, column, order or None)


def _search(table: Table, target: int) -> Timeline | None:
    columns = [column for column in table.cells if column != target]
    candidates = [column for column in columns if holds_dates(table, column)]
    candidates = candidates or [column for column in columns if _named_as_time(table, column)]
    timelines, errors = [], []
    for column in candidates:
        try:
            timelines.append(_read(table, column))
        except InputError as error:  # it may be just a date of export, beside the real time
            errors.append(error)
    if errors and not timelines:
        raise errors[0]
    if any(not np.array_equal(other.order, timelines[0].order) for other in timelines[1:]):
        names = ", ".join(repr(table.names[timeline.columns[0]]) for timeline in timelines)
        raise InputError(
            f"{table.source}: the columns {names} put the rows in different orders. "
            "Name one of them as the time."
        )
    return timelines[0] if timelines else None


def _named_as_time(table: Table, column: int) -> bool:
    name = plain(table.names[column])
    if name in _TIME_NAMES:
        return len(table.text(column)) > 0
    if name not in _YEAR_NAMES | _STEP_NAMES or not holds_numbers(table, column):
        return False
    values = pd.Series(read_numbers(table, column)).dropna()
    steps = values.diff().dropna()
    if name in _YEAR_NAMES and values.between(1000, 2999).all():
        # Years that repeat but never fall are a feature of monthly rows that are already in order.
        return values.is_unique or not values.is_monotonic_increasing
    return bool((steps > 0).all() or (steps < 0).all())


def _read(table: Table, column: int, order: str | None = None) -> Timeline:
    """Read a column as the time, of which every row must have its own."""
    columns: tuple[int, ...] = (column,)
    times = table.cells[column]
    if not is_typed_time(times):
        if holds_numbers(table, column):
            times = pd.Series(read_numbers(table, column), times.index)
            if ((times % 1 == 0) & (times.abs() < 2**53)).all():
                times = times.astype(np.int64)
        else:
            text = table.text(column)
            clock = None if text.is_unique else _clock_column(table)
            if clock is not None and clock != column:
                columns, text = (column, clock), (text + " " + table.text(clock)).dropna()
            times = read_dates(table, column, text, order).reindex(times.index)
    if times.hasnans:
        problem = f"is not a time. Fill it in, delete the row, or {_AS_THEY_STAND}."
        raise table.error(column, times.isna().idxmax(), problem)
    if not times.is_unique:
        row = times.duplicated().idxmax()
        first = table.place((times == times[row]).idxmax())
        problem = f"repeats the time of {first}. Keep one row for each time, or {_AS_THEY_STAND}."
        raise table.error(column, row, problem)
    return Timeline(columns, pd.Index(times, name=table.names[column]))


def _clock_column(table: Table) -> int | None:
    """Find the one column of times of day, which completes dates that repeat."""
    clocks = [
        column
        for column in table.cells
        if len(text := table.text(column)) and text.str.fullmatch(_CLOCK).all()
    ]
    return clocks[0] if len(clocks) == 1 else None
