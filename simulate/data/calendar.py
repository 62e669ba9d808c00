"""The regular grid that a series' times lie on: its gaps, its seasons, and the times to come."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

#: A longer cycle is not taken for a season. This is a week of five-minute rows.
MAX_PERIOD = 2016

_MINUTE, _HOUR, _DAY, _WEEK, _YEAR = 60.0, 3600.0, 86_400.0, 604_800.0, 31_557_600.0
#: Dates that are written as whole numbers: the least and the greatest, and the format or unit.
_NUMBERED = {"%Y%m": (1e5, 3e5), "%Y%m%d": (1e7, 3e7), "s": (3e8, 5e9), "ms": (3e11, 5e12)}
#: Spreadsheets count days from this one. Only a column's name tells that its numbers are such.
_SERIAL, _DAY_ZERO = "serial", pd.Timestamp("1899-12-30")
_ALWAYS = np.ones(1, bool)


@dataclass(frozen=True)
class Calendar:
    """Where each row stands on the grid. Times that lie on no grid count one step a row."""

    positions: np.ndarray  # int64 and rising from 0; a step of more than 1 is a gap
    periods: tuple[int, ...] = ()  # the steps in a day, a week or a year: at most two, rising
    times: pd.Index | None = None
    step: float = 1  # in months if `monthly`, or else in seconds or the numbers' own unit
    monthly: bool = False
    #: For each step of a week or a day, from the last row's on, whether it ever has a row.
    opening: tuple[bool, ...] = (True,)

    def after(self, count: int) -> pd.Index | None:
        """Return the next `count` times of the grid, in the form that the series' own have.

        >>> weekdays = calendar_of(pd.bdate_range(end="2024-03-28", periods=20), 20)
        >>> weekdays.periods, list(weekdays.after(2).strftime("%a %d"))
        ((5, 261), ['Fri 29', 'Mon 01'])
        """
        if self.times is None:
            return None
        opened = np.flatnonzero(self.opening)
        cycles, within = np.divmod(np.arange(1, count + 1), len(opened))
        ahead = (cycles * len(self.opening) + opened[within]) * self.step
        dates, form = _as_dates(self.times)
        if dates is None:
            later = pd.Index(np.round(self.times[-1] + ahead, 10)).astype(self.times.dtype)
            return later.rename(self.times.name)
        # A day or a month later is the same time on the wall's clock, also across summer time.
        last = dates[-1].tz_localize(None) if self.monthly or self.step >= _DAY else dates[-1]
        if self.monthly:
            day = 31 if dates.is_month_end.all() else None
            later = pd.DatetimeIndex([last + pd.DateOffset(months=int(k), day=day) for k in ahead])
        else:
            later = last + pd.to_timedelta(np.round(ahead, 6), unit="s")
        if later.tz is None and dates.tz is not None:
            later = later.tz_localize(dates.tz, np.ones(count, bool), "shift_forward")
        return _like(later, self.times, form).rename(self.times.name)

    def gap_note(self) -> str | None:
        """Say how many steps have no row, and where the longest run of them is."""
        skipped = np.diff(self.positions) - 1
        if self.times is None or not skipped.any():
            return None
        row, places = skipped.argmax(), np.count_nonzero(skipped)
        before, after = self.times[row : row + 2].astype(str)
        where = f" in {places:,} places, the longest" if places > 1 else ","
        return (
            f"Gaps: {skipped.sum():,} of {self.positions[-1] + 1:,} time steps have no row{where} "
            f"between {before} and {after}."
        )


def calendar_of(times: pd.Index | None, rows: int) -> Calendar:
    """Find the grid of rising times. Weekends or nights that never have a row are not on it.

    >>> months = calendar_of(pd.to_datetime(["2024-01-31", "2024-02-29", "2024-05-31"]), 3)
    >>> months.positions.tolist(), months.periods
    ([0, 1, 4], (12,))
    """
    if times is None or rows < 2:
        return Calendar(np.arange(rows))
    dates, _ = _as_dates(times)
    if dates is None:
        ticks, monthly = times.to_numpy(float), False
    else:
        ticks, monthly = _ticks(dates)
    step, slots = _grid(ticks)
    if slots is None:
        return Calendar(np.arange(rows), (), times, step, monthly)

    opening = _ALWAYS
    if monthly:
        lengths = [12 / step]
    elif dates is None:  # years with fractions, as R writes them
        lengths = [1 / step] if ticks[0] >= 1000 and ticks[-1] < 3000 else []
    else:
        opening = _opening(slots, step)
        lengths = _cycle_lengths(step, opening)
    cycles, within = np.divmod(slots, len(opening))
    positions = cycles * opening.sum() + (np.cumsum(opening) - 1)[within]
    whole = {round(n) for n in lengths if abs(n - round(n)) < 0.01 * n}
    periods = tuple(sorted(n for n in whole if 2 <= n <= MAX_PERIOD)[:2])
    from_last = tuple(np.roll(opening, -within[-1]).tolist())
    return Calendar(positions, periods, times, step, monthly, from_last)


def _as_dates(times: pd.Index) -> tuple[pd.DatetimeIndex | None, str | None]:
    """Return times as dates, if they are such, with the format or unit of numbered dates."""
    if isinstance(times, pd.PeriodIndex):
        return times.to_timestamp(), None
    if isinstance(times, pd.DatetimeIndex):
        return times, None
    if "date" in str(times.name).lower() and times[0] >= 1e4 and times[-1] < 1e5:
        return _DAY_ZERO + pd.to_timedelta(np.round(times * _DAY), unit="s"), _SERIAL
    for form, (least, greatest) in _NUMBERED.items():
        if times.dtype.kind == "i" and least <= times[0] and times[-1] < greatest:
            if form.startswith("%"):
                dates = pd.to_datetime(times.astype(str), format=form, errors="coerce")
            else:
                dates = pd.to_datetime(times, unit=form)
            if not dates.hasnans:
                return dates, form
    return None, None


def _like(dates: pd.DatetimeIndex, times: pd.Index, form: str | None) -> pd.Index:
    """Undo `_as_dates`."""
    if isinstance(times, pd.PeriodIndex):
        return dates.to_period(times.freq)
    if form is None:
        return dates.as_unit(times.unit)
    if form == _SERIAL:
        return ((dates - _DAY_ZERO) / pd.Timedelta(days=1)).astype(times.dtype)
    numbers = dates.strftime(form) if form.startswith("%") else dates.as_unit(form).asi8
    return pd.Index(numbers).astype(np.int64)


def _ticks(dates: pd.DatetimeIndex) -> tuple[np.ndarray, bool]:
    """Count dates in months, if they are whole months apart, or else in seconds."""
    instants = on_the_wall = (dates.tz_convert(None) if dates.tz else dates).to_numpy()
    if dates.tz:
        on_the_wall = dates.tz_localize(None).to_numpy()
    seconds = (instants - instants[0]) / np.timedelta64(1, "s")
    months = on_the_wall.astype("datetime64[M]").astype(float)
    apart, months_apart = np.diff(seconds), np.diff(months)
    in_weeks = len(apart) > 2 and not (apart % _WEEK).any()
    # The last working day of a month strays by a few days.
    fitting = (months_apart > 0) & (np.abs(apart - months_apart * _YEAR / 12) < 6 * _DAY)
    return (months, True) if fitting.all() and not in_weeks else (seconds, False)


def _grid(ticks: np.ndarray) -> tuple[float, np.ndarray | None]:
    """Return the usual step and, if the ticks keep to it, how many steps each is from the first."""
    apart = np.diff(ticks)
    step = np.quantile(apart, 0.25, method="lower")
    single = apart[np.abs(apart / step - 1) < 0.2]
    step = np.quantile(single, 0.5, method="lower")
    if np.ptp(single) < 0.02 * step:  # such as twelfths that were rounded
        step = single.mean()
    steps = np.round(apart / step)
    on_grid = (steps > 0) & (np.abs(apart / step - steps) < 0.2)
    if on_grid.mean() < 0.9 or steps.sum() > 2**40:
        return np.median(apart).item(), None
    return step.item(), np.concatenate([[0], np.cumsum(np.maximum(steps, 1))]).astype(np.int64)


def _opening(slots: np.ndarray, step: float) -> np.ndarray:
    """Tell which steps of a week, or else of a day, ever have a row. It takes three to tell."""
    for cycle in (_WEEK, _DAY):
        length = round(cycle / step)
        if 2 <= length <= 7 * 1440 and abs(length * step / cycle - 1) < 1e-3:
            counts = np.bincount(slots % length, minlength=length)
            if np.median(counts[counts > 0]) >= 3:
                return _ALWAYS if counts.all() else counts > 0
    return _ALWAYS


def _cycle_lengths(step: float, opening: np.ndarray) -> list[float]:
    """Return the steps in each cycle that people or the weather keep."""
    if step < 0.99 * _MINUTE:
        return [_MINUTE / step, _HOUR / step]
    day, week, year = (cycle / step * opening.mean() for cycle in (_DAY, _WEEK, _YEAR))
    if len(opening) * step > 2 * _DAY:  # closed on some days, so the others have more steps
        daily = round(_DAY / step)
        day = np.count_nonzero(np.bincount(np.flatnonzero(opening) % daily)) if daily else 0
    return [day, week, year]
