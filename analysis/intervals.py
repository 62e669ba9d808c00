"""Student's intervals over seeds, and the paired test that marks the best of several means.

Arrays have the seeds last. Tables need these two and must start quickly, so they use
scipy.special alone; the tests hold them to statsmodels.
"""

import math

import numpy as np
from scipy.special import stdtrit

ERROR_RATE = 0.05
BEHIND, TIED, BEST = 0, 1, 2


@np.errstate(invalid="ignore")  # An infinite bound has no spread.
def margin(samples: np.ndarray, comparisons: int = 1) -> np.ndarray:
    """Half the width of the mean's 95% interval: NaN for one seed.

    With Bonferroni's correction, `comparisons` such intervals hold all at once.
    """
    seeds = samples.shape[-1]
    if seeds < 2:
        return np.full(samples.shape[:-1], np.nan)
    quantile = -stdtrit(seeds - 1, ERROR_RATE / 2 / comparisons)
    return quantile * samples.std(axis=-1, ddof=1) / math.sqrt(seeds)


@np.errstate(invalid="ignore")
def standings(samples: np.ndarray) -> np.ndarray:
    """Say of each rival, on the last axis but one, whether it is BEST, TIED with it or BEHIND.

    Rivals share a seed's series, so their differences are taken seed by seed. The data picked the
    best, so any pair could have been the one tested, and the correction counts them all.

    >>> standings(np.array([[10, 50, 90], [9, 52, 90], [12, 52, 92.1]])).tolist()
    [2, 1, 0]
    """
    means = samples.mean(axis=-1)
    known = np.isfinite(means)
    best = np.where(known, means, np.inf).argmin(axis=-1)
    gaps = samples - np.take_along_axis(samples, best[..., None, None], axis=-2)
    gap = gaps.mean(axis=-1)
    pairs = max(1, math.comb(samples.shape[-2], 2))
    standing = np.select([gap <= 0, gap <= margin(gaps, pairs)], [BEST, TIED], BEHIND)
    contested = known.sum(axis=-1, keepdims=True) > 1
    return np.where(known & contested, standing, BEHIND)
