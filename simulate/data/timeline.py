"""Find the column that holds the time, and the order in which it puts the rows."""

from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile

import numpy as np
import pandas as pd

from simulate.data.numbers import holds_numbers, read_numbers
from simulate.data.table import Table, plain
from simulate.data.timestamps import ORDERS, holds_dates, is_typed_time, read_dates
from simulate.errors import InputError

# Numbers are a time only under a name that says so. The last kind of name can also mean a
# duration or a weekday, so there the numbers must run one way as well.
_TIME_NAMES = {"date", "datetime", "timestamp", "epoch", "unixtime", "yearmonth", "ds"}
_YEAR_NAMES = {"year", "yr"}
_STEP_NAMES = {"time", "t", "step", "period", "day", "week", "month", "quarter"}
_CALENDAR = ("month", "day", "hour", "minute")

_CLOCK = r"(?:\d\d?:\d\d(?::\d\d(?:\.\d+)?)?|[0-2]?\d\.[0-5]\d\.[0-5]\d)(?: [AaPp][Mm])?"
_AS_THEY_STAND = "give the time as 'none' to take the rows as they stand"


@dataclass(frozen=True)
class Timeline:
    """The times of a table's rows, as they stand, and the columns that they were read from."""

    columns: tuple[int, ...]  # the time, then any that complete it, such as a time of day
    times: pd.Index
    order: np.ndarray  # the rows' positions, series by series and oldest first


def find_timeline(table: Table, time: str | None, target: int, by: int | None) -> Timeline | None:
    """Read the time that the user named, or else look for one.

    `time` is a column, perhaps followed by `:day-first` or the like, or `none`.
    """
    if time is None:
        return _read(table, 0) if table.index_is_time else _search(table, {target, by})
    if plain(time) == "none" and not table.matches(time):
        return None
    name, _, order = time.rpartition(":")
    if order not in ORDERS:
        name, order = time, ""
    column = table.find(name, "time")
    if column == target:
        raise InputError(f"{table.names[column]!r} cannot be both the target and the time.")
    return _read(table, column, order or None)


def _search(table: Table, taken: set[int | None]) -> Timeline | None:
    columns = [column for column in table.cells if column not in taken]
    dates = [column for column in columns if holds_dates(table, column)]
    # 18.10.00 can be a date or a time of day. Beside a plainer date, it is the time of day.
    dates = [column for column in dates if not _holds_clocks(table, column)] or dates
    dates.sort(key=lambda column: table.cells[column].nunique() == 1)  # a date of export goes last
    candidates = dates or [column for column in columns if _named_as_time(table, column)]
    if not candidates:
        return None
    timelines = [_read(table, candidates[0])]
    for column in candidates[1:]:
        with suppress(InputError):  # with gaps or repeats it is no rival
            timelines.append(_read(table, column))
    if any(not np.array_equal(other.order, timelines[0].order) for other in timelines[1:]):
        names = ", ".join(repr(table.names[timeline.columns[0]]) for timeline in timelines)
        raise InputError(
            f"{table.source}: the columns {names} put the rows in different orders. "
            "Name one of them as the time."
        )
    return timelines[0]


def _named_as_time(table: Table, column: int) -> bool:
    name = plain(table.names[column])
    if name in _TIME_NAMES:
        return len(table.text(column)) > 0
    if name not in _YEAR_NAMES | _STEP_NAMES or not holds_numbers(table, column):
        return False
    values = pd.Series(read_numbers(table, column), table.cells.index)
    known = values.notna()
    values, groups = values[known], table.groups[known]
    steps = values.groupby(groups).diff().dropna()
    if name in _YEAR_NAMES and values.between(1000, 2999).all():
        # Years that repeat, never fall and have nothing to complete them are just a feature.
        unique, in_order = not table.repeats(values).any(), (steps >= 0).all()
        return unique or not in_order or bool(_calendar_columns(table))
    return bool((steps > 0).all() or (steps < 0).all())


def _read(table: Table, column: int, order: str | None = None) -> Timeline:
    """Read a column as the time, of which every row must have its own."""
    if is_typed_time(table.cells[column]):
        times, finer = table.cells[column], list[int]()
    elif holds_numbers(table, column):
        times, finer = _from_numbers(table, column)
    else:
        times, finer = _from_text(table, column, order)
    if times.hasnans:
        problem = f"is not a time. Fill it in, delete the row, or {_AS_THEY_STAND}."
        raise table.error(column, times.isna().idxmax(), problem)
    if (repeats := table.repeats(times)).any():
        row, group = repeats.idxmax(), table.groups[repeats.argmax()]
        first = table.place(((times == times[row]) & (table.groups == group)).idxmax())
        problem = f"repeats the time of {first}. Keep one row for each time, or {_AS_THEY_STAND}."
        raise table.error(column, row, problem)
    index = pd.Index(times, name=table.names[column])
    rows = index.argsort()
    return Timeline((column, *finer), index, rows[table.groups[rows].argsort(kind="stable")])


def _from_numbers(table: Table, column: int) -> tuple[pd.Series, list[int]]:
    """Read numbers as they are, or years that repeat with the columns that complete them."""
    times = pd.Series(read_numbers(table, column), table.cells.index)
    if not ((times % 1 == 0) & (times.abs() < 2**53)).all():
        return times, []
    finer = _calendar_columns(table)
    is_year = plain(table.names[column]) in _YEAR_NAMES
    if not (finer and is_year and table.repeats(times).any()):
        return times.astype(np.int64), []
    fields = pd.DataFrame({"year": times, "month": 1, "day": 1})
    for name, other in finer.items():
        fields[name] = read_numbers(table, other)
    if "quarter" in fields:
        fields["month"] = 3 * fields.pop("quarter") - 2
    times = pd.to_datetime(fields, errors="coerce")
    if times.hasnans:
        problem = f"makes no date with its {' and '.join(finer)}. Correct it, or {_AS_THEY_STAND}."
        raise table.error(column, times.isna().idxmax(), problem)
    return times, list(finer.values())


def _calendar_columns(table: Table) -> dict[str, int]:
    """Find numbered months, with days, hours and minutes as far as they go, or else quarters."""
    numeric = {
        name: column
        for column, name in enumerate(map(plain, table.names))
        if name in (*_CALENDAR, "quarter") and holds_numbers(table, column)
    }
    names = list(takewhile(numeric.__contains__, _CALENDAR)) or numeric.keys() & {"quarter"}
    return {name: numeric[name] for name in names}


def _from_text(table: Table, column: int, order: str | None) -> tuple[pd.Series, list[int]]:
    """Read dates. Where they repeat, the one column of times of day completes them."""
    text = table.text(column)
    repeated = table.repeats(text).any()
    clocks = [c for c in table.cells if repeated and c != column and _holds_clocks(table, c)]
    finer = clocks if len(clocks) == 1 else []
    if finer:
        text = (text + " " + table.text(finer[0])).dropna()
    # A long table has each date many times over.
    times = read_dates(table, column, text.drop_duplicates(), order).iloc[pd.factorize(text)[0]]
    return times.set_axis(text.index).reindex(table.cells.index), finer


def _holds_clocks(table: Table, column: int) -> bool:
    text = table.sample(column)
    return len(text) > 0 and text.str.fullmatch(_CLOCK).all()
