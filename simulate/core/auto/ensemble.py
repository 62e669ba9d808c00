"""`auto` for given periods: three groups of experts, and a master over them."""

import math

import numpy as np

from simulate.core.auto import regimes
from simulate.core.auto.guard import Guard
from simulate.core.auto.lagged import Regression, recent_lags, seasonal_lags
from simulate.core.auto.master import Master
from simulate.core.auto.scratch import scratch
from simulate.core.auto.structural import MEMORIES, Structural
from simulate.jit import Compiled

#: The latest responses that regressions use, unless told otherwise.
LAGS = 5
#: The rows that the regressions on lags remember.
SHORT_MEMORY, LONG_MEMORY = 60, 2000
#: The structural models without the features sleep where the features move the forecast by more
#: than so many typical errors.
TELLING = 5.0
FILTERS = (regimes.Model(), regimes.Model(drift=1e-4, regimes=0))

_FORECAST, _CENTRED, _DESIGN = range(3)  # places in a record; the experts' forecasts come last


class Ensemble(Compiled):
    """A `horizon.Model` whose inputs are the features. Its design is those, and then the lags."""

    results = 1

    def __init__(
        self, features: int, periods: tuple[int, ...], horizon: int, lags: int | None
    ) -> None:
        self.features, self.guard = features, Guard(features, periods)
        self.structural = [Structural(periods, count) for count in sorted({0, features})]

        all_lags = recent_lags(LAGS if lags is None else lags, horizon)
        width = features + len(all_lags)
        start = max((back for back, _, _ in all_lags), default=0)
        self.regressions = [Regression(width, m, start) for m in (SHORT_MEMORY, LONG_MEMORY)]
        for period in periods:
            all_lags += seasonal_lags(period, horizon)
            start = max(back for back, _, _ in all_lags)
            self.regressions.append(Regression(features + len(all_lags), LONG_MEMORY, start))
        self.lags = np.array(all_lags, np.int64).reshape(-1, 3)
        #: The responses at the last positions, as a ring. A missing one is replaced by its forecast.
        self.history = np.zeros(1 + max((b + s * (n - 1) for b, s, n in all_lags), default=0))
        self.first = self.last = -1  # the positions of the first response and the last row learned

        # Beside features, lags would only slow the learning of a new regime, unless asked for.
        self.filtered = features if features and lags is None else width
        self.filters = [regimes.Regimes(self.filtered, model) for model in FILTERS]

        experts = len(MEMORIES) * len(self.structural) + len(self.regressions)
        experts += regimes.REMEMBERED * len(self.filters)
        self.master = Master(experts)
        self.experts_at = _DESIGN + features + len(all_lags)
        self.record_size = self.experts_at + experts
        self.room = scratch(regimes.REMEMBERED + max(model.regimes for model in FILTERS))

    def forecast(self, inputs: np.ndarray, position: int, record: np.ndarray) -> None:
        """Ask every expert, and then the master."""
        design, forecasts = record[_DESIGN : self.experts_at], record[self.experts_at :]
        self.guard.centred(inputs, design)
        if self.first < 0:
            record[_FORECAST] = record[_CENTRED] = math.nan
            design[self.features :] = 0.0
            forecasts[:] = math.nan
            return
        for k in range(len(self.lags)):
            design[self.features + k] = self._lagged(position, self.lags[k])

        count = 0
        for models in self.structural:
            models.predict(design, position, forecasts[count : count + len(MEMORIES)])
            count += len(MEMORIES)
        for regression in self.regressions:
            forecasts[count], count = regression.predict(design), count + 1
        for one in self.filters:
            one.predict(design[: self.filtered], self.room)
            for k in range(regimes.REMEMBERED):
                forecasts[count], count = self.room[k], count + 1
        for k in range(len(MEMORIES), count):
            if not math.isnan(forecasts[k]):
                forecasts[k] = self.guard.bounded(forecasts[k])

        if self.features and self.master.steps > self.features + LAGS:
            typical = math.sqrt(self.master.recent_loss / self.master.recent_steps)
            if abs(forecasts[len(MEMORIES)] - forecasts[0]) > TELLING * typical:
                forecasts[: len(MEMORIES)] = math.nan
        record[_CENTRED] = self.master.predict(forecasts)
        record[_FORECAST] = self.guard.restored(record[_CENTRED])

    def note(self, inputs: np.ndarray) -> None:
        """Remember the features, for rows that lack them."""
        self.guard.remember(inputs)

    def learn(self, record: np.ndarray, position: int, response: float) -> None:
        """Let the experts and the master learn what the guard admits."""
        design, forecasts = record[_DESIGN : self.experts_at], record[self.experts_at :]
        expected = record[_CENTRED]
        if math.isnan(expected):  # the row was forecast before any response was learned
            expected = self.history[self.last % len(self.history)]
        value = math.nan
        if not math.isnan(response):
            value = self.guard.admitted(design, position, response, expected)
            self.first = position if self.first < 0 else self.first
        if self.first < 0:
            return
        for skipped in range(max(self.last + 1, self.first, position - len(self.history)), position):
            self.history[skipped % len(self.history)] = self._response_at(skipped)
        self.history[position % len(self.history)] = expected if math.isnan(value) else value
        self.last = position
        if math.isnan(value):
            return

        for models in self.structural:
            models.origin = self.guard.origin
            models.update(design, position, value)
        for regression in self.regressions:
            regression.update(design, position - self.first, value)
        for one in self.filters:
            one.update(design[: self.filtered], value)
        self.master.update(forecasts, value)

    def _lagged(self, position: int, lag: np.ndarray) -> float:
        """Return the mean of a lag's responses, as far as the series goes back."""
        back, spacing, most = lag
        earlier, total, count = position - back, 0.0, 0
        while count < most and earlier >= self.first:
            earlier, total, count = earlier - spacing, total + self._response_at(earlier), count + 1
        return total / max(count, 1)

    def _response_at(self, position: int) -> float:
        """In a gap, the structural models' forecast stands in for the response."""
        if position <= self.last:
            return self.history[position % len(self.history)]
        self.structural[0].predict(self.room[:0], position, self.room[: len(MEMORIES)])
        return self.room[0]
