"""Adaptive masters for a series with no end. They use the sweep's `Aggregator` as it is."""

import copy
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from simulate.core import priors
from simulate.core.experts.bank import PHI
from simulate.core.master.aggregator import Aggregator, Choices, Setting
from simulate.core.master.state import Steps
from simulate.core.schemes import Scheme

START, UNIFORM_PAST = Scheme(None), Scheme(0)
#: The prior leaves HALF_BORN / (HALF_BORN + t) unborn after step t. It is nearly flat at first.
HALF_BORN = 1000.0
#: The mixing rates, α_t = 1/(t + 1) and its fourth power.
MIXING, HARDLY_MIXING = range(2)


class Pace(NamedTuple):
    """How fast a master learns, and how much it mixes."""

    rate: float
    alpha: int = MIXING


class Stretch(NamedTuple):
    """What all masters share over some steps. The fields are those of `Steps`."""

    responses: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    alphas: np.ndarray
    births: np.ndarray
    shares: np.ndarray


def stretch(first: int, responses: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> Stretch:
    """Add the schedules from step `first` on: the two α_t, the prior and `uniform_past`."""
    t = np.arange(first, first + len(responses), dtype=float)
    unborn = HALF_BORN / (HALF_BORN + t)
    births = priors.divide(unborn / (HALF_BORN + t - 1), unborn)
    alphas = np.array([1 / (t + 1), 1 / np.square(np.square(t + 1))])
    shares = np.array([t, 1 / t]).T.copy()
    return Stretch(responses, lower, upper, alphas, births[None], shares[None])


class Pool:
    """One master for each pace, over the newest `size` experts."""

    def __init__(
        self, paces: Sequence[Pace], size: int, width: int, scheme: Scheme = UNIFORM_PAST
    ) -> None:
        """`width` is the length of a row of the design."""
        self.arguments = paces, size, width, scheme
        # Neither scheme looks at the horizon.
        setting = Setting("adaptive", size, 0, [scheme], width - PHI, filtering=False)
        (rates, alphas), only = np.transpose(paces), np.zeros(len(paces), int)
        choices = Choices(rates, scheme=only, prior=only, alpha=alphas)
        self.aggregator = Aggregator(setting, choices)

    def run(
        self, design: np.ndarray, experts: np.ndarray, shared: Stretch, learn: bool
    ) -> np.ndarray:
        """Take the next steps, on a copy unless `learn`, and return a row for each master."""
        aggregator = self.aggregator if learn else _fork(self.aggregator)
        forecasts = np.empty((len(aggregator.masters.cells), len(design)))
        steps = Steps(aggregator.t, design, *shared[:3], experts, *shared[3:], forecasts)
        aggregator.advance(steps, aggregator.t + len(design))
        return forecasts

    # The arrays are padded and aligned for this processor's lanes, so a pickle holds only the
    # slots in use, and they are laid out afresh wherever it is loaded.

    def __getstate__(self) -> tuple[Any, ...]:
        t, masters, panel = self.aggregator.t, self.aggregator.masters, self.aggregator.panel
        slots = min(t, 1 + panel.pool)
        return self.arguments, t, masters.cells, masters.weights[:, :slots], panel.bank[:, :slots]

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        arguments, t, cells, weights, bank = state
        Pool.__init__(self, *arguments)
        self.aggregator.t = t
        self.aggregator.masters.cells[:] = cells
        self.aggregator.masters.weights[:, : weights.shape[1]] = weights
        self.aggregator.panel.bank[:, : bank.shape[1]] = bank


def _fork(aggregator: Aggregator) -> Aggregator:
    """Copy what a step changes, and share the scratch space."""
    fork, masters, panel = copy.copy(aggregator), aggregator.masters, aggregator.panel
    fork.masters = masters._replace(cells=masters.cells.copy(), weights=masters.weights.copy())
    fork.panel = panel._replace(bank=panel.bank.copy())
    return fork


class Blend:
    """One master for each pace, over a fixed number of other forecasts.

    Those forecasts are the design, and expert k is the regression that repeats column k. The pool
    is just large enough for them, so each newborn replaces its own twin and inherits its weight.
    """

    def __init__(self, paces: Sequence[Pace], count: int) -> None:
        self.pool = Pool(paces, count, count, START)
        self.experts = np.eye(count, count - PHI)
        # Blank steps, at which the experts are born with equal weights and nothing is learned.
        blank = np.zeros(count)
        births = priors.divide(blank + 1 / count, np.arange(count)[::-1] / count)
        alphas, shares = np.zeros((2, count)), np.ones((1, count, 2))
        shared = Stretch(blank, blank, blank, alphas, births[None], shares)
        self.pool.run(np.zeros((count, count)), self.experts, shared, learn=True)
        self.pool.aggregator.masters.cells["recent_steps"] = 0

    def run(self, forecasts: np.ndarray, shared: Stretch, learn: bool) -> np.ndarray:
        """Take the next steps. Here and in the result, each forecaster has a row."""
        first, count = self.pool.aggregator.t - 1, len(shared.responses)
        experts = self.experts[np.arange(first, first + count) % len(self.experts)]
        # Nobody is left unborn, and `start` has one past vector.
        shared = Stretch(*shared[:4], np.zeros((1, count, 3)), np.ones((1, count, 2)))
        return self.pool.run(forecasts.T.copy(), experts, shared, learn)
