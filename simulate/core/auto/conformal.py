"""Intervals by adaptive conformal inference (Gibbs and Candès 2021), around any forecasts."""

import math

import numpy as np

from simulate.jit import Compiled


class Conformal(Compiled):
    """A `horizon.Model` whose input is a forecast, and whose results are lower and upper bounds.

    A score is an error's size over the recent mean size, so that the intervals widen as soon as the
    errors do. A radius is a quantile of the latest scores. Its level rises after each miss and
    falls after each hit, which steers the share of misses to its aim whatever the series does.
    """

    #: The scores that are kept, and the fewest that give an interval.
    WINDOW, FEWEST = 500, 3
    #: How far a miss moves a level, at an aim of 10%.
    STEP = 0.02
    #: The recent size of the errors is the mean of two running means, with these gains.
    FAST, SLOW = 0.12, 0.02
    #: An error counts for at most so many times that size in them.
    CAP = 10.0

    def __init__(self, coverages: np.ndarray) -> None:
        """The coverages are shares, in rising order."""
        self.coverages = np.array(coverages, float)
        self.levels = self.coverages.copy()
        self.steps = self.STEP * np.sqrt(self.coverages * (1 - self.coverages)) / 0.3
        self.results, self.record_size = 2 * len(coverages), 2 * len(coverages) + 2
        self.negative = False  # whether any response has been
        self.scores, self.ordered = np.zeros(self.WINDOW), np.zeros(self.WINDOW)
        self.count, self.errors, self.fast, self.slow = 0, 0, 0.0, 0.0

    def forecast(self, inputs: np.ndarray, position: int, record: np.ndarray) -> None:
        """The record holds the bounds, then the forecast and the recent size of the errors."""
        size, kept, radius = (self.fast + self.slow) / 2, min(self.count, self.WINDOW), 0.0
        floor = -math.inf if self.negative else min(inputs[0], 0.0)
        for k in range(len(self.levels)):
            rank = math.ceil(self.levels[k] * (kept + 1) - 1e-9)
            if kept < self.FEWEST:
                radius = math.nan
            elif rank > kept:  # where the theory would cover everything
                radius = max(radius, size * self.ordered[kept - 1] * (rank / kept) ** 2)
            else:
                radius = max(radius, size * self.ordered[max(rank, 1) - 1])
            lower = inputs[0] - radius
            record[2 * k], record[2 * k + 1] = floor if lower < floor else lower, inputs[0] + radius
        record[-2], record[-1] = inputs[0], size

    def note(self, inputs: np.ndarray) -> None:
        """Nothing is learned from a forecast alone."""

    def learn(self, record: np.ndarray, position: int, response: float) -> None:
        """Move the levels, keep the score, and follow the errors' size."""
        error, size = abs(response - record[-2]), record[-1]
        self.negative = self.negative or response < 0
        if math.isnan(error):
            return
        for k in range(len(self.levels)):
            if not math.isnan(record[2 * k]):
                hit = record[2 * k] <= response <= record[2 * k + 1]
                level = self.levels[k] + self.steps[k] * (self.coverages[k] - hit)
                # A run of exact forecasts is all hits at any level, and must not lower it for long.
                self.levels[k] = max(level, self.coverages[k] ** 4)
        if size > 0 or error == 0:
            self._keep(error / size if error else 0.0)
        if error or self.errors:
            self.errors += 1
            if self.errors > 5:
                error = min(error, self.CAP * max(self.fast, self.slow))
            self.fast += max(self.FAST, 2 / (self.errors + 1)) * (error - self.fast)
            self.slow += max(self.SLOW, 2 / (self.errors + 1)) * (error - self.slow)

    def _keep(self, score: float) -> None:
        """Put a score in the place of the oldest, and move it to where it belongs in the order."""
        slot, ordered = self.count % self.WINDOW, self.ordered
        at = self.count
        if self.count >= self.WINDOW:
            at = 0
            while ordered[at] != self.scores[slot]:
                at += 1
        self.scores[slot], self.count = score, self.count + 1
        while at > 0 and ordered[at - 1] > score:
            ordered[at], at = ordered[at - 1], at - 1
        while at + 1 < min(self.count, self.WINDOW) and ordered[at + 1] < score:
            ordered[at], at = ordered[at + 1], at + 1
        ordered[at] = score
