"""The loss λ(forecast, response): the parameter `loss`."""

from typing import Annotated

import numpy as np

from simulate.core import parts
from simulate.core.series import Series
from simulate.jit import Compiled
from simulate.jit.lanes import Lanes, most


class Loss(Compiled):
    """A convex loss. Calling it gives its value, for numbers or arrays."""

    def __call__(self, forecast: Lanes, response: Lanes) -> Lanes:
        return self.value(forecast, response)

    def value(self, forecast: Lanes, response: Lanes) -> Lanes:
        raise NotImplementedError

    def derivative(self, forecast: float, response: float) -> float:
        """Return the derivative in the forecast."""
        raise NotImplementedError

    def greatest(self, width: float) -> float:
        """Return λ_max, which no loss exceeds within bounds that are `width` apart."""
        return width

    def true_forecast(self, series: Series) -> np.ndarray | None:
        """Return what the true generators forecast under this loss, if that is known."""
        return series.truth


@parts.loss
class Squared(Loss):
    def value(self, forecast: Lanes, response: Lanes) -> Lanes:
        error = forecast - response
        error *= error
        return error

    def derivative(self, forecast: float, response: float) -> float:
        return 2 * (forecast - response)

    def greatest(self, width: float) -> float:
        return width * width


@parts.loss
class Absolute(Loss):
    def value(self, forecast: Lanes, response: Lanes) -> Lanes:
        return most(forecast - response, response - forecast)

    def derivative(self, forecast: float, response: float) -> float:
        return np.sign(forecast - response)


@parts.loss
class Pinball(Loss):
    """The loss that the quantile at a `level` τ minimises."""

    def __init__(self, level: Annotated[float, parts.Within(1e-6, 1 - 1e-6)]) -> None:
        self.level = float(level)

    def value(self, forecast: Lanes, response: Lanes) -> Lanes:
        return most(self.level * (response - forecast), (1 - self.level) * (forecast - response))

    def derivative(self, forecast: float, response: float) -> float:
        return 1.0 * (response < forecast) - self.level

    def true_forecast(self, series: Series) -> np.ndarray | None:
        return series.true_quantile(self.level) if series.true_quantile else None
