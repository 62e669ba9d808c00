"""The metrics: sums over the scored steps."""

import numpy as np

from simulate.core import priors
from simulate.core.contest import Contest, Entrants
from simulate.core.master.rules import fixed_eta
from simulate.core.master.state import Steps

#: The greatest rate at which a rule has Z ≤ e^(−ηh), and so a bound.
MIXABLE_RATE = {"vovk": 1.0, "mean": 0.25}


def of_contest(contest: Contest, points: np.ndarray) -> dict[str, np.ndarray]:
    """Return the metrics that do not depend on the master. `points` are the curves' steps."""
    cumulative = np.cumsum(contest.partition.losses)
    metrics = {
        "partition_loss": cumulative[-1],
        "partition_curve": cumulative[points - 1],
        "segment_start": contest.partition.edges[:-1] - contest.series.first_scored,
    }
    for name, forecasts in contest.baselines.items():
        metrics[f"{name}_loss"] = _cumulative_loss(contest, forecasts)[-1]
    return metrics


def of_masters(
    contest: Contest, entrants: Entrants, steps: Steps, points: np.ndarray
) -> dict[str, np.ndarray]:
    """Return each master's metrics."""
    series, best = contest.series, contest.partition
    cumulative = _cumulative_loss(contest, steps.forecasts)
    loss = cumulative[:, -1]
    metrics = {
        "master_loss": loss,
        "master_curve": cumulative[:, points - 1],
        "regret": loss - np.cumsum(best.losses)[-1],
    }
    if series.truth is None:
        return metrics

    # The study charged the newborn expert's loss wherever the master beat all the earlier ones.
    assert best.earlier_losses is not None and best.newborn_losses is not None
    by_segment = np.diff(cumulative[:, best.edges[1:] - best.edges[0] - 1], prepend=0.0)
    charged = np.where(by_segment < best.earlier_losses, best.newborn_losses, best.earlier_losses)
    return metrics | {
        "excess_loss": loss - _cumulative_loss(contest, series.truth)[-1],
        "published_regret": loss - np.cumsum(charged, axis=1)[:, -1],
        "regret_bound": _regret_bound(contest, entrants, steps),
    }


def _cumulative_loss(contest: Contest, forecasts: np.ndarray) -> np.ndarray:
    # A running sum adds in one order whatever the array's shape, and `sum` does not.
    first = contest.series.first_scored
    losses = forecasts[..., first:] - contest.series.responses[first:]
    return np.cumsum(np.square(losses, out=losses), axis=-1, out=losses)


def _regret_bound(contest: Contest, entrants: Entrants, steps: Steps) -> np.ndarray:
    """Add up, over the segments s … e−1 of the best partition with their experts i,

    [−ln(α_(s−1) β_(s−1) π_i) − Σ_(t=s…e−2) ln(1 − α_t)] / η.
    """
    series, best = contest.series, contest.partition
    drops_experts = 0 < entrants.pool < len(series.responses) - 1
    if drops_experts or entrants.rate > MIXABLE_RATE.get(entrants.rule, 0.0):
        return np.full(len(entrants.picks), np.nan)

    before = best.edges[:-1] - 1
    staying = np.ones(len(series.responses), bool)
    staying[: best.edges[0]] = staying[best.edges[1:] - 1] = False
    before = before[before > 1]  # v_0 and v_1 are the prior itself
    with np.errstate(divide="ignore"):
        by_scheme = [np.log(shares[before, 1]).sum() for shares in steps.shares]
        by_prior = [
            np.log(priors.weights(prior, series.horizon, series.length)[best.experts - 1]).sum()
            for prior in entrants.priors
        ]
        by_alpha = [np.log(a[before]).sum() + np.log1p(-a[staying]).sum() for a in steps.alphas]
    scheme, prior, alpha = entrants.picks.T
    logs = np.take(by_scheme, scheme) + np.take(by_prior, prior) + np.take(by_alpha, alpha)
    return -logs / fixed_eta(entrants.rate, series.upper[0] - series.lower[0])
