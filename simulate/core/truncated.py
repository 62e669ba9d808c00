"""A normal variable that is seen only between two bounds."""

import math

from simulate.jit import inlined

#: A bound this many standard deviations away cuts off less than round-off.
_FAR = 8.5


@inlined
def truncated(mean: float, deviation: float, lower: float, upper: float) -> tuple[float, float]:
    """Return the chance of falling between the bounds, and the mean of what does."""
    a, b = (lower - mean) / deviation, (upper - mean) / deviation
    if a < -_FAR and b > _FAR:
        return 1.0, mean
    near, far = (a, b) if a + b > 0 else (-b, -a)  # upper tails, which do not cancel
    chance = (math.erfc(near / math.sqrt(2)) - math.erfc(far / math.sqrt(2))) / 2
    if chance > 1e-300:
        densities = (math.exp(-a * a / 2) - math.exp(-b * b / 2)) / math.sqrt(2 * math.pi)
        mean += deviation * densities / chance
    return chance, min(max(mean, lower), upper)
