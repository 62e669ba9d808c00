"""How numbers, labels and lists are written, in every table, figure and message."""

import math
import textwrap
from collections.abc import Iterable, Mapping


def number(value: float) -> str:
    """A measured value, to the unit or to four digits.

    >>> [number(value) for value in (114592.47, -3.14159, 2.5e-9, float("inf"), float("nan"))]
    ['114,592', '-3.142', '2.500e-09', 'inf', 'n/a']
    """
    if math.isnan(value):
        return "n/a"
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:#.4g}".rstrip(".")


def estimate(mean: float, margin: float) -> str:
    """A mean with the half-width of its interval, where it has one.

    >>> estimate(9515.2, 650.04), estimate(4.758, 0.325), estimate(9515.2, float("nan"))
    ('9,515 ± 650', '4.758 ± 0.3250', '9,515')
    """
    if not margin >= 0:
        return number(mean)
    whole = abs(mean) >= 1000 and 1 <= margin < 1000
    return f"{number(mean)} ± {round(margin) if whole else number(margin)}"


def share(value: float) -> str:
    """A fraction of a whole.

    >>> share(0.3142), share(1e-5)
    ('31.4%', '<0.1%')
    """
    return "<0.1%" if value < 0.0005 else f"{value:.1%}"


def chance(p: float) -> str:
    """A p-value, or nothing where there was no test.

    >>> chance(0.04321), chance(1e-9), chance(float("nan"))
    ('0.043', '<0.001', '')
    """
    return "" if math.isnan(p) else "<0.001" if p < 0.001 else f"{p:.3f}"


def label(value: object) -> str:
    """A value of an axis, as one would type it.

    >>> [label(value) for value in (1.0, 0.1, 10, "1/(t+1)")]
    ['1', '0.1', '10', '1/(t+1)']
    """
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def setting(values: Mapping[str, object]) -> str:
    """One value for each of some axes.

    >>> setting({"noise": 1.0, "scheme": "start"})
    'noise = 1, scheme = start'
    """
    return ", ".join(f"{axis} = {label(value)}" for axis, value in values.items())


def listing(values: Iterable[object], most: int = 30) -> str:
    """Labels with commas between them, cut short if there are too many to read.

    >>> listing(range(100), most=3)
    '0, 1, 2 and 97 more'
    """
    labels = [label(value) for value in values]
    rest = f" and {len(labels) - most:,} more" if len(labels) > most else ""
    return ", ".join(labels[:most]) + rest


def fold(text: str, width: int) -> str:
    """Break text into lines, but not within "window = 10" or at a formula's minus sign."""
    glued = text.replace(" = ", "\xa0=\xa0")
    return textwrap.fill(glued, width, break_on_hyphens=False).replace("\xa0", " ")


def choice_of_metric(used: str, fair: str, reason: str) -> str:
    """Why the `fair` metric is used, or should be. Nothing if there is no `reason`."""
    return reason and f"{'This uses' if used == fair else 'Prefer'} {fair}, since {reason}."


def count(amount: int, noun: str) -> str:
    """An amount of something.

    >>> count(1, "seed"), count(2880, "cell")
    ('1 seed', '2,880 cells')
    """
    return f"{amount:,} {noun}{'' if amount == 1 else 's'}"
