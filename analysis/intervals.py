"""Intervals and paired tests: Student's over seeds, and Diebold and Mariano's along one series.

Tables need these and must start quickly, so they use scipy.special alone. The tests hold them to
statsmodels.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import ndtri, stdtr, stdtrit

ERROR_RATE = 0.05
POWER = 0.8
MOST_SEEDS = 10_000  # Beyond which no advice is given.
BEHIND, TIED, BEST = 0, 1, 2


@dataclass(frozen=True)
class Scores:
    """A metric of some settings. The last dimension holds each setting's repeats, such as seeds."""

    values: np.ndarray
    serial: bool = False  # The repeats are stretches of one series, so neighbours may be alike.
    logs: bool = False  # The values are logarithms, which makes the mean a geometric one.

    def __getitem__(self, index: Any) -> "Scores":
        return replace(self, values=self.values[index])

    def flat(self) -> "Scores":
        """The same with one dimension for all the settings."""
        return replace(self, values=self.values.reshape(-1, self.count))

    @property
    def count(self) -> int:
        """How many repeats there are."""
        return self.values.shape[-1]

    @property
    @np.errstate(invalid="ignore")
    def mean(self) -> np.ndarray:
        """The mean over the repeats."""
        mean = self.values.mean(axis=-1)
        return np.exp(mean) if self.logs else mean

    @property
    def margin(self) -> np.ndarray:
        """Half the width of the mean's 95% interval: NaN for one repeat."""
        return self.in_units(self.reach())

    def in_units(self, reach: np.ndarray) -> np.ndarray:
        """Half the width of the interval that reaches so far each way from the values' mean."""
        return self.mean * np.sinh(reach) if self.logs else reach

    @np.errstate(invalid="ignore")  # An infinite bound has no spread.
    def error(self) -> np.ndarray:
        """The standard error of the values' mean. Along a series it is Newey and West's."""
        if self.count < 2:
            return np.full(self.values.shape[:-1], np.nan)
        centred = self.values - self.values.mean(axis=-1, keepdims=True)
        squares = np.vecdot(centred, centred)
        lags = int(np.cbrt(self.count)) if self.serial else 0
        for lag in range(1, lags + 1):
            squares += (
                2 * (1 - lag / (lags + 1)) * np.vecdot(centred[..., lag:], centred[..., :-lag])
            )
        return np.sqrt(squares / (self.count * (self.count - 1)))

    def reach(self, comparisons: int = 1) -> np.ndarray:
        """How far the 95% interval reaches. `comparisons` of them hold at once (Bonferroni)."""
        return _quantile(self.count, comparisons) * self.error()

    @np.errstate(invalid="ignore", divide="ignore")
    def p(self, comparisons: int = 1) -> np.ndarray:
        """The two-sided test that the values' mean is 0, with Bonferroni's correction."""
        # Settings that agree on every repeat have t = 0/0, and no evidence of a difference.
        t = np.where(self.values.any(axis=-1), self.values.mean(axis=-1) / self.error(), 0.0)
        return np.minimum(2 * comparisons * stdtr(self.count - 1, -abs(t)), 1.0)

    @np.errstate(invalid="ignore")
    def minus(self, other: "Scores") -> "Scores":
        """The differences, repeat by repeat."""
        return Scores(self.values - other.values, self.serial)


@dataclass(frozen=True)
class Standings:
    """How each of some rivals stands to the best of them."""

    marks: np.ndarray  # BEST, TIED with it, or BEHIND.
    gaps: Scores  # Each one's differences from the best.
    pairs: np.ndarray  # The comparisons that its test is corrected for.

    @property
    def reach(self) -> np.ndarray:
        """The largest mean gap that would leave each one tied."""
        return _quantile(self.gaps.count, self.pairs) * self.gaps.error()

    def repeats_to_settle(self, share: float) -> float:
        """About how many repeats would settle a share of the ties, if their gaps are real."""
        tied = self.marks == TIED
        counts = np.unique(np.geomspace(2, MOST_SEEDS, 400).astype(int))
        gaps = self.gaps[tied]
        effects = gaps.values.mean(axis=-1) / gaps.values.std(axis=-1, ddof=1)
        pairs = np.broadcast_to(self.pairs, tied.shape)[tied].max()
        visible = (_quantile(counts, pairs) + ndtri(POWER)) / np.sqrt(counts)
        enough = counts[(counts > self.gaps.count) & (visible <= np.quantile(effects, 1 - share))]
        return float(enough[0]) if enough.size else math.inf


def standings(scores: Scores, rivals: np.ndarray | bool = True) -> Standings:
    """Set the `rivals` on the last dimension but one against the best of them.

    Rivals share a seed's series, so their differences are taken seed by seed. The data picked the
    best, so any pair could have been the one tested, and the correction counts them all.

    >>> standings(Scores(np.array([[10, 50, 90], [9, 52, 90], [12, 52, 92.1]]))).marks.tolist()
    [2, 1, 0]
    """
    known = np.isfinite(scores.mean) & rivals
    best = np.where(known, scores.mean, np.inf).argmin(axis=-1)
    gaps = scores.minus(Scores(np.take_along_axis(scores.values, best[..., None, None], axis=-2)))
    count = known.sum(axis=-1, keepdims=True)
    unmarked = Standings(np.zeros(known.shape, int), gaps, np.maximum(count * (count - 1) // 2, 1))
    marks = np.select([gaps.mean <= 0, gaps.mean <= unmarked.reach], [BEST, TIED], BEHIND)
    return replace(unmarked, marks=np.where(known & (count > 1), marks, BEHIND))


def _quantile(count: Any, comparisons: Any) -> np.ndarray:
    return -stdtrit(count - 1, ERROR_RATE / 2 / comparisons)
