"""Any built-in algorithm in the place of `Combination`, to set `auto` against on given forecasts."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from simulate.core.algorithms import Algorithm, Step
from simulate.core.auto.combination import among_awake
from simulate.core.losses import Squared
from simulate.core.own_series import MARGIN
from simulate.core.parts import Choice
from simulate.jit import Compiled
from simulate.jit.lanes import aligned, padded


class Rival(Compiled):
    """A `horizon.Model` whose results are the algorithm's forecast and its weights.

    As in a sweep, the first response only sets the bounds for those that read them.
    """

    def __init__(self, choice: Choice, cell: Mapping[str, Any], experts: int, steps: int) -> None:
        self.step = Step(Squared(), aligned(padded(experts + 2)), steps, False)
        self.step.forecasts[:], self.step.count = np.nan, experts
        self.algorithm: Algorithm = choice.call(cell={**cell, "step": self.step})
        self.results, self.record_size = 1 + experts, 1 + 2 * experts
        self.born, self.low, self.high = 0, math.inf, -math.inf

    def forecast(self, inputs: np.ndarray, position: int, record: np.ndarray) -> None:
        """After the results, the record holds the inputs."""
        weights = record[1 : self.results]
        record[0] = self._predict(inputs)
        for i in range(len(inputs)):
            weights[i], record[self.results + i] = self.algorithm.weight_of(i), inputs[i]
        among_awake(weights, inputs, weights)

    def note(self, inputs: np.ndarray) -> None:
        """Nothing is learned from forecasts alone."""

    def learn(self, record: np.ndarray, position: int, response: float) -> None:
        """An algorithm learns the row that it has just forecast, so it forecasts this one again."""
        if not math.isnan(record[0] - response):
            self._predict(record[self.results :])
            self.algorithm.update(response)
            self.low, self.high = min(self.low, response), max(self.high, response)
            self.step.t += 1

    def _predict(self, forecasts: np.ndarray) -> float:
        step, awake = self.step, False
        while self.born < len(forecasts):
            self.algorithm.admit()
            self.born += 1
        for i in range(len(forecasts)):
            step.forecasts[i] = forecasts[i]
            awake |= not math.isnan(forecasts[i])
        margin = MARGIN * (self.high - self.low)
        step.lower, step.upper = self.low - margin, self.high + margin
        return self.algorithm.predict(step.forecasts[: len(forecasts)]) if awake else math.nan
