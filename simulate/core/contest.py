"""A contest: one series with its experts and its best partition, which many masters can enter."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from simulate.core import own_series, partition, priors, schemes
from simulate.core.experts.bank import first_forecasts
from simulate.core.experts.fit import fit_experts, with_lags
from simulate.core.experts.kinds import ExpertKind
from simulate.core.formula import Formula
from simulate.core.master.aggregator import Aggregator, Choices, Setting, rows_needed
from simulate.core.master.state import Steps
from simulate.core.partition import Field, Partition
from simulate.core.schedules import schedule
from simulate.core.series import Series

#: Masters run in batches that need at most this many numbers, unless one alone needs more.
BATCH_SIZE = 8_000_000


@dataclass(frozen=True)
class Contest:
    """All that the cells with one series and one set of experts share."""

    series: Series
    field: Field
    partition: Partition
    #: The baselines' forecasts, for a user's own series.
    baselines: dict[str, np.ndarray]


@dataclass(frozen=True)
class Entrants:
    """Masters with one rule, pool and rate. `picks[j]` is master j's scheme, prior and alpha."""

    rule: str
    pool: int
    rate: float
    schemes: Sequence[schemes.Scheme]
    priors: Sequence[priors.Prior]
    alphas: Sequence[Formula]
    picks: np.ndarray

    def only(self, masters: np.ndarray | slice) -> "Entrants":
        """Return some of the masters, with no choices that they do not use."""
        columns = [np.unique(column, return_inverse=True) for column in self.picks[masters].T]
        (used_schemes, used_priors, used_alphas), picks = zip(*columns, strict=True)
        return replace(
            self,
            schemes=[self.schemes[k] for k in used_schemes],
            priors=[self.priors[k] for k in used_priors],
            alphas=[self.alphas[k] for k in used_alphas],
            picks=np.column_stack(picks),
        )


def prepare(series: Series, window: int, kind: ExpertKind, lags: int, switches: int) -> Contest:
    """Fit the experts, and find the best partition."""
    responses = series.responses
    design = with_lags(series.signals, responses, lags)
    if series.edges is not None:
        field = Field(design, responses, fit_experts(design, responses, window, kind), kind.arma)
        return Contest(series, field, partition.on_segments(field, series.edges), {})

    moments = own_series.Moments.empty(design.shape[1])
    scales, expanding = own_series.absorb(moments, design, responses)
    experts = fit_experts(design, responses, window, kind, scales)
    field = Field(design, responses, experts, kind.arma)
    baselines = {
        "last_value": np.append(0.0, responses[:-1]),
        "rolling": first_forecasts(experts, design),
        "expanding": expanding,
    }
    best = partition.with_switches(field, series.first_scored, switches)
    return Contest(series, field, best, baselines)


def run(contest: Contest, entrants: Entrants) -> Iterator[tuple[Entrants, Steps]]:
    """Run the masters over the series, and yield them in batches with their finished steps."""
    count = len(contest.series.responses)
    rows = np.array([rows_needed(scheme, contest.series.horizon) for scheme in entrants.schemes])
    sizes = rows[entrants.picks[:, 0]] * _alive(contest, entrants) + 3 * count
    batches = min(len(sizes), 1 + sizes.sum() // BATCH_SIZE)
    for members in np.array_split(np.arange(len(sizes)), batches):
        batch = entrants.only(members)
        aggregator, steps = begin(contest, batch)
        aggregator.advance(steps, count)
        if aggregator.doubtful.any():
            careful, again = begin(contest, batch.only(aggregator.doubtful), in_logs=True)
            careful.advance(again, count)
            steps.forecasts[aggregator.doubtful] = again.forecasts
        yield batch, steps


def begin(contest: Contest, entrants: Entrants, in_logs: bool = False) -> tuple[Aggregator, Steps]:
    """Return the masters before their first step, and all the steps."""
    series, (design, responses, experts, filtering) = contest.series, contest.field
    count = len(responses)
    births = [priors.births(prior, series.horizon, series.length) for prior in entrants.priors]
    steps = Steps(
        origin=0,
        design=design,
        responses=responses,
        lower=series.lower,
        upper=series.upper,
        experts=experts,
        alphas=np.array([_alphas(alpha, series.horizon)[:count] for alpha in entrants.alphas]),
        births=np.array([table[:count] for table in births]),
        shares=np.array([schemes.shares(scheme, count) for scheme in entrants.schemes]),
        forecasts=np.zeros((len(entrants.picks), count)),
    )
    setting = Setting(
        rule=entrants.rule,
        pool=_alive(contest, entrants),
        horizon=series.horizon,
        schemes=entrants.schemes,
        expert_size=experts.shape[1],
        filtering=filtering,
    )
    choices = Choices(np.full(len(entrants.picks), entrants.rate), *entrants.picks.T)
    return Aggregator(setting, choices, in_logs), steps


def _alive(contest: Contest, entrants: Entrants) -> int:
    """Return the most experts that are ever alive at once."""
    born = len(contest.series.responses) - 1
    return min(entrants.pool or born, born)


@schedule
def _alphas(alpha: Formula, horizon: int) -> np.ndarray:
    """Return α_t for each step. With one expert mixing changes nothing, so α_1 may be anything."""
    return np.append([0.0, 0.0], alpha(np.arange(2.0, horizon)))
