"""The untuned forecaster, on arrays. It aggregates in three tiers.

1. For each window, GMPP masters at several rates weigh the regressions fitted on that window.
2. Masters at several rates weigh those masters, the baselines, and forecasts that follow the level.
3. One master weighs the second tier, and so chooses its rate.

Every stage continues from its state, so the forecasts do not depend on how the rows are cut up.
"""

import numpy as np

from simulate.core import own_series
from simulate.core.experts.bank import first_forecasts
from simulate.core.experts.fit import fit_experts, with_lags
from simulate.core.experts.kinds import ExpertKind
from simulate.stream.masters import HARDLY_MIXING, Blend, Pace, Pool, Stretch, stretch
from simulate.stream.outliers import Fence, tame

#: Each window has this many more rows than the regression has slopes.
SPARE_ROWS = (4, 16, 64, 256)
#: Each window keeps this many of its newest experts.
POOL = 500
#: The masters of each tier. Mixing keeps some weight on bad forecasts, which is a waste where one
#: is best throughout, so one master does almost without.
FIRST = (Pace(0.25), Pace(1), Pace(4))
SECOND = (Pace(0.0625), Pace(0.25), Pace(1), Pace(1, HARDLY_MIXING))
THIRD = (Pace(0.25),)
#: The shares of its latest error by which a smoothed level moves.
GAINS = np.array([[0.1], [0.4]])
#: The most rows that are worked on at once, which bounds the memory.
CHUNK = 4096


class Ensemble:
    """All that is kept of the past, which does not grow beyond the longest window and the pools."""

    def __init__(self, features: int, lags: int) -> None:
        width = features + lags + 1
        self.lags = lags
        self.windows = [features + lags + spare for spare in SPARE_ROWS]
        self.baselines = ["last_value", *(f"rolling_{w}" for w in self.windows), "expanding"]

        self.anchor: own_series.Anchor | None = None
        self.offset = np.nan  # the first response, from which the others are measured
        self.fence = Fence.empty(features + 1)
        self.moments = own_series.Moments.empty(width)
        self.design, self.responses = np.zeros((0, width)), np.zeros(0)  # the latest rows
        self.pools = [Pool(FIRST, POOL, width) for _ in self.windows]
        self.levels = np.zeros((len(GAINS), 2))
        entrants = len(self.pools) * len(FIRST) + len(self.baselines) + self.levels.size
        self.second = Blend(SECOND, entrants)
        self.third = Blend(THIRD, len(SECOND))

    def run(self, signals: np.ndarray, responses: np.ndarray) -> np.ndarray:
        """Forecast each row, then learn from it unless its response is NaN.

        A row of the result is the forecast and then the baselines', or NaN before any response.
        """
        signals, self.anchor = own_series.anchored(signals, self.anchor)
        results = np.full((len(signals), 1 + len(self.baselines)), np.nan)
        start = 0
        while start < len(signals):
            missing = np.isnan(responses[start : start + CHUNK])
            rows = slice(start, start + max(1, missing.argmax() if missing.any() else CHUNK))
            if self.fence.rows:
                results[rows] = self._steps(signals[rows], None if missing[0] else responses[rows])
            elif not missing[0]:
                rows = slice(start, start + 1)
                self._observe_first(signals[rows], responses[start])
            start = rows.stop
        return results

    def predict(self, signal: np.ndarray) -> float | None:
        """Forecast the next row, and change nothing."""
        if not self.fence.rows:
            return None
        return self._steps(own_series.anchored(signal, self.anchor)[0], None)[0, 0].item()

    def _observe_first(self, signals: np.ndarray, response: float) -> None:
        """Take step 0, which has no forecast."""
        self.offset, self.responses = response, np.zeros(1)
        _, self.fence = tame(self.fence, signals, self.responses)
        self.design = self._design(signals, self.responses)
        own_series.absorb(self.moments, self.design, self.responses)

    def _design(self, signals: np.ndarray, responses: np.ndarray) -> np.ndarray:
        """Return the design of some rows, given responses that end with theirs."""
        responses = responses[-len(signals) - self.lags :]
        earlier = np.zeros((len(responses) - len(signals), signals.shape[1]))
        return with_lags(np.concatenate([earlier, signals]), responses, self.lags)[len(earlier) :]

    def _steps(self, signals: np.ndarray, observed: np.ndarray | None) -> np.ndarray:
        """Forecast and learn some rows or, with no responses, only forecast one."""
        learn, kept = observed is not None, len(self.responses)
        # A step's forecast does not depend on its response, so any will do on a copy of the state.
        responses = np.zeros(1) if observed is None else observed - self.offset
        table, fence = tame(self.fence, signals, responses)
        signals, responses = table[:, :-1], table[:, -1].copy()
        moments = self.moments if learn else own_series.Moments(*map(np.copy, self.moments))

        all_responses = np.concatenate([self.responses, responses])
        design = self._design(signals, all_responses)
        all_design = np.concatenate([self.design, design])
        scales, expanding = own_series.absorb(moments, design, responses)
        bounds = own_series.bounds(responses, self.fence.low[-1], self.fence.high[-1])
        shared = stretch(self.fence.rows, responses, *bounds)

        masters, baselines = [], [all_responses[kept - 1 : -1]]
        for window, pool in zip(self.windows, self.pools, strict=True):
            experts = fit_experts(all_design, all_responses, window, ExpertKind(), scales, kept)
            masters.append(pool.run(design, experts, shared, learn))
            baselines.append(first_forecasts(experts, design))
        baselines.append(expanding)
        smoothed, levels = _smooth(self.levels, expanding, shared)
        second = self.second.run(np.concatenate([*masters, baselines, smoothed]), shared, learn)
        third = self.third.run(second, shared, learn)

        if learn:
            self.fence, self.levels, longest = fence, levels, self.windows[-1]
            self.design = all_design[-longest:].copy()
            self.responses = all_responses[-longest:].copy()
        return np.concatenate([third, baselines]).T + self.offset


def _smooth(levels: np.ndarray, expanding: np.ndarray, shared: Stretch) -> tuple[np.ndarray, ...]:
    """Smooth the responses, and the errors of the regression on all the past, exponentially.

    Where only the level drifts, these forecasts follow it without a short window's noisy slopes.
    Return a row for each, and the levels after these steps.
    """
    forecasts = np.zeros((len(expanding), *levels.shape))
    forecasts[:, :, 1] = np.fmin(np.fmax(expanding, shared.lower), shared.upper)[:, None]
    for forecast, response in zip(forecasts, shared.responses, strict=True):
        forecast += levels
        levels = levels + GAINS * (response - forecast)
    return forecasts.reshape(len(expanding), -1).T, levels
