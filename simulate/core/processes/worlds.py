"""Six ways to make a series harder. One that is 0 makes no draw, and so changes no other."""

import math
from dataclasses import dataclass

import numpy as np

#: Slopes are whole numbers in this range, which leaves out its upper end.
_SLOPES = -10, 10
_MEAN_SQUARE = np.mean(np.arange(*_SLOPES) ** 2)

Bounds = tuple[float, float]


def draw_slopes(random: np.random.RandomState, *shape: int) -> np.ndarray:
    """Draw new regimes."""
    return random.randint(*_SLOPES, size=shape).astype(float)


@dataclass(frozen=True)
class World:
    """The parameters of the same names, and what each does to the draws."""

    drift: float = 0.0
    transition: int = 0
    novelty: float = 0.0
    tails: float = 0.0
    outliers: float = 0.0
    curvature: float = 0.0

    def slopes(
        self, random: np.random.RandomState, owners: list[int], sizes: list[int], first: np.ndarray
    ) -> list[np.ndarray]:
        """Return each segment's slopes, a row for each step, given each generator's first ones."""
        latest, segments = list(first), list[np.ndarray]()
        start, left_at = 0, [0] * len(first)
        for owner, size in zip(owners, sizes, strict=True):
            if self.novelty and len(segments) >= len(first) and random.rand() < self.novelty:
                latest[owner] = draw_slopes(random, first.shape[1])
                left_at[owner] = start
            path = np.broadcast_to(latest[owner], (size, first.shape[1]))
            if self.drift:
                path = self._walk(random, latest[owner], start - left_at[owner], size)
            start += size
            latest[owner], left_at[owner] = path[-1], start
            if self.transition and segments:
                share = np.minimum(np.arange(1, size + 1) / (self.transition + 1), 1)[:, None]
                path = share * path + (1 - share) * segments[-1][-1]
            segments.append(path)
        return segments

    def _walk(
        self, random: np.random.RandomState, slopes: np.ndarray, absence: int, size: int
    ) -> np.ndarray:
        """Take steps s ← ρ s + drift × ε. The first also makes up for those of an absence."""
        from scipy.signal import lfilter

        rho = math.sqrt(1 - self.drift**2 / _MEAN_SQUARE)
        kept = rho ** (absence + 1)
        shocks = random.normal(0, 1, (size, len(slopes)))
        shocks[0] = kept * slopes + math.sqrt(_MEAN_SQUARE * (1 - kept**2)) * shocks[0]
        shocks[1:] *= self.drift
        return lfilter([1], [1, -rho], shocks, axis=0) if len(slopes) else shocks

    def curved(self, signals: np.ndarray) -> np.ndarray:
        """Return what the slopes multiply. Its columns stay uncorrelated, with variance 1."""
        if not self.curvature:
            return signals
        last = (signals[:, -1:] ** 2 - 1) / math.sqrt(2)
        products = np.hstack([signals[:, :-1] * signals[:, 1:], last])
        return math.sqrt(1 - self.curvature) * signals + math.sqrt(self.curvature) * products

    def errors(self, random: np.random.RandomState, noise: float, size: int) -> np.ndarray:
        """Draw errors whose standard deviation is `noise`."""
        if self.tails:
            return self._scale(noise) * random.standard_t(self.tails, size)
        return random.normal(0, noise, size)

    def _scale(self, noise: float) -> float:
        return noise * math.sqrt(1 - 2 / self.tails) if self.tails else noise

    def with_outliers(
        self,
        random: np.random.RandomState,
        responses: np.ndarray,
        means: np.ndarray,
        bounds: Bounds,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the responses with some replaced, and the means that allow for that chance."""
        if not self.outliers:
            return responses, means
        replaced = random.rand(len(responses)) < self.outliers
        responses = np.where(replaced, random.uniform(*bounds, len(responses)), responses)
        return responses, (1 - self.outliers) * means + self.outliers * sum(bounds) / 2

    def quantile(self, means: np.ndarray, noise: float, bounds: Bounds, level: float) -> np.ndarray:
        """Return each response's true quantile, given its regime's mean."""
        from scipy import special

        scale, (lower, upper) = self._scale(noise), bounds
        error = special.stdtrit(self.tails, level) if self.tails else special.ndtri(level)
        regular = means + scale * error
        if not self.outliers:
            return regular
        # A mixture's quantile lies between those of its parts, and bisection finds it.
        uniform = lower + level * (upper - lower)
        low, high = np.minimum(regular, uniform), np.maximum(regular, uniform)
        for _ in range(64):
            middle = (low + high) / 2
            z = (middle - means) / scale if scale else np.where(middle < means, -np.inf, np.inf)
            below = special.stdtr(self.tails, z) if self.tails else special.ndtr(z)
            below += self.outliers * (np.clip((middle - lower) / (upper - lower), 0, 1) - below)
            low, high = np.where(below < level, (middle, high), (low, middle))
        return high


PLAIN = World()
