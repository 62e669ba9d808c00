"""Codes such as −9999 that stand for a missing value: those the user names, and those we notice."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from simulate.errors import InputError

Missing = float | str | Iterable[float | str] | None

_NINES = re.compile(r"99+(\.9+)?")
_MOST_CODES = 3  # at each end of a column's values


@dataclass(frozen=True)
class Codes:
    """What the user says is missing. With `none` among it, nothing else is suspected."""

    numbers: tuple[float, ...] = ()
    words: tuple[str, ...] = ()
    settled: bool = False

    @classmethod
    def named(cls, missing: Missing) -> "Codes":
        """Read a code, or several.

        >>> Codes.named([-9999, "M", "none"])
        Codes(numbers=(-9999.0,), words=('m',), settled=True)
        """
        if missing is None:
            return cls()
        several = isinstance(missing, Iterable) and not isinstance(missing, str)
        numbers, words = [], []
        for code in missing if several else [missing]:  # type: ignore[union-attr]
            if isinstance(code, bool) or not isinstance(code, str | int | float | np.number):
                raise InputError(f"missing must be a code such as -9999, or 'none', not {code!r}.")
            for text in re.split(r";|,(?!\d{1,2}$)", str(code).replace("−", "-")):
                try:
                    numbers.append(float(text.replace(",", ".")))
                except ValueError:
                    words.append(text.strip().lower())
        return cls(tuple(numbers), tuple(w for w in words if w != "none"), "none" in words)


def suspected_code(values: np.ndarray) -> float | None:
    """Find a value that repeats, is negative or all nines, and lies far outside the rest.

    >>> suspected_code(np.array([3.1, -200, 2.7, 3.4, -200, 2.9]))
    -200.0
    """
    levels, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    for end in (slice(None), slice(None, None, -1)):
        ordered, repeats = levels[end], counts[end] > 1
        for k, level in enumerate(ordered[: min(_MOST_CODES, max(0, len(ordered) - 2))]):
            if not (level < 0 or _NINES.fullmatch(f"{level:.15g}")):
                break
            if repeats[k] and _is_far(level, ordered[k + 1 :]):
                return level.item()
    return None


def _is_far(level: float, rest: np.ndarray) -> bool:
    """Judge by the spread of the other distinct values, which begin with the nearest."""
    distance = abs(rest[0] - level)
    spread = np.ptp(np.quantile(rest, [0.05, 0.95], method="nearest"))
    if len(rest) < 20:  # a few values, such as prices or a dummy's, say little about their range
        return bool(distance > 10 * spread)
    # A negative value is stranger still in a column that has no other.
    return bool(distance > spread * (0.25 if level < 0 <= rest.min() else 1))
