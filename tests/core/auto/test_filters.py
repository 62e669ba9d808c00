"""The regression experts of `auto`, and its master."""

import pickle

import numpy as np
import pytest

from simulate.core.auto.filters import Filters
from simulate.core.auto.master import Master
from simulate.core.auto.regressions import Regressions
from tests.core.test_worlds import draw

SHORT = {"dimension": 3, "length": 300, "generators": 3, "min_segment": 40, "max_segment": 80}


def forecasts(signals, responses):
    return Filters(signals.shape[1]).forecast_rows(signals, responses)


def excess_losses(**settings):
    series = draw(**settings)
    filters, scored = Filters(10), slice(series.first_scored, None)
    errors = filters.forecast_rows(series.signals, series.responses) - series.truth[:, None]
    return dict(zip(filters.names, np.sum(errors[scored] ** 2, axis=0), strict=True))


def test_a_regression_is_the_posterior_of_its_terms():
    random = np.random.default_rng(0)
    x, y, prior = random.normal(size=(30, 2)), random.normal(size=30), random.uniform(1, 2, 6)
    fits = Regressions(1, 2, curved=True)
    fits.start(0, np.array([0.5, -1, 3]), prior)
    for signal, response in zip(x, y, strict=True):
        error = response - fits.forecast(0, signal)
        fits.update(0, error, fits.variance(0) + 0.25, 1.0)
    a, b = (x - [0.5, -1]).T
    terms = np.column_stack([a, b, a * a, a * b, b * b, np.ones(30)])
    covariance = np.linalg.inv(terms.T @ terms / 0.25 + np.diag(1 / prior))
    np.testing.assert_allclose(fits.covariances[0], covariance, atol=1e-12)
    means = covariance @ terms.T @ (y - 3) / 0.25 + [0, 0, 0, 0, 0, 3]
    np.testing.assert_allclose(fits.means[0], means, atol=1e-12)


def test_the_filter_finds_the_regimes_the_noise_and_the_outliers():
    series, filters = draw(noise=2, outliers=0.05), Filters(10)
    filters.forecast_rows(series.signals, series.responses)
    steady = filters.filters[0]
    assert steady.remembered == 5
    assert np.sqrt(steady.noise) * abs(steady.scales.units[-1]) == pytest.approx(2, rel=0.2)
    # It counts too few, since at first an outlier may look like a switch.
    assert 0.025 < steady.outliers / steady.steps < 0.05


@pytest.mark.parametrize(
    ("world", "best"),
    [
        ({"noise": 5}, "steady"),
        ({"noise": 5, "tails": 2.5}, "heavy_tails"),
        ({"drift": 0.05}, "slow_drift"),
        ({"drift": 0.3}, "fast_drift"),
        ({"curvature": 0.1}, "curved"),
        ({"transition": 100}, "blend"),
    ],
)
def test_each_expert_is_the_best_in_its_own_world(world, best):
    losses = excess_losses(**world)
    assert min(losses, key=losses.get) == best


def test_forecasts_do_not_depend_on_cuts_pickles_other_forecasts_or_later_rows():
    series = draw(**SHORT)
    x, y = series.signals, series.responses
    filters, pieces = Filters(3), []
    for rows in np.split(np.arange(len(y)), [1, 2, 3, 50, 51, 300]):
        pieces.append(filters.forecast_rows(x[rows], y[rows]))
        filters.forecast_rows(x[:2] * 1e6, np.full(2, np.nan))
        filters = pickle.loads(pickle.dumps(filters))
    np.testing.assert_array_equal(np.concatenate(pieces), forecasts(x, y))
    changed = forecasts(x, np.where(np.arange(len(y)) < 200, y, 1e3))
    np.testing.assert_array_equal(changed[:201], forecasts(x, y)[:201])


@pytest.mark.parametrize(("scale", "shift"), [(1e-90, 0), (1e90, 0), (-3.7, 1e4)])
def test_units_and_offsets_change_nothing_else(scale, shift):
    series = draw(**SHORT)
    x = np.column_stack([series.signals, 2 * series.signals[:, 0], np.ones(len(series.signals))])
    expected = forecasts(x, series.responses)
    np.testing.assert_allclose(forecasts(x * scale + shift, series.responses), expected, atol=1e-6)
    restored = (forecasts(x, series.responses * scale + shift) - shift) / scale
    np.testing.assert_allclose(restored, expected, atol=1e-6)


def test_exact_constant_and_stalled_series_keep_every_expert_awake():
    x = np.random.default_rng(1).normal(size=(3000, 2))
    exact = x @ [3, -2] + 1
    assert set(forecasts(x, np.full(3000, 0.1))[1:].flat) == {0.1}
    unbounded = forecasts(x, exact)[:, Filters(2).names.index("moving_level")]
    assert np.abs(unbounded - exact)[-500:].max() < 1e-4
    for y in (exact, np.where(np.arange(3000) < 2000, exact, x[:, 0] ** 3), np.arange(3000.0)):
        for signals in (x, x[:, :0], x[:, [0, 0]], np.cumsum(x, axis=0) ** 3, x > 2):
            assert np.isfinite(forecasts(signals, y)[1:]).all()


def test_a_spike_that_a_signal_foretells_is_learned_from_its_first_occurrence():
    flag = np.arange(100) % 31 == 30
    y = np.random.default_rng(2).normal(size=100) + 2000 * flag
    errors = forecasts(flag[:, None], y)[61] - y[61]
    assert abs(errors[Filters(1).names.index("moving_level")]) < 5


def test_the_master_is_fixed_share_at_the_adaptive_rate():
    random = np.random.default_rng(3)
    y = random.normal(size=200) + 30 * (np.arange(200) == 150)
    experts = y[:, None].clip(-5, 5) + random.normal(size=(200, 5)) * np.arange(1, 6)
    experts[random.random((200, 5)) < 0.2], experts[70], y[90] = np.nan, np.nan, np.nan
    prior = np.arange(1, 6) / 15
    combined = Master(5, 0.4, prior).forecast_rows(experts, y)

    weights, losses, usual = prior, [], 0
    for row, response, forecast in zip(experts, y, combined, strict=True):
        awake = ~np.isnan(row)
        mean = np.average(row[awake], weights=weights[awake]) if awake.any() else np.nan
        assert forecast == pytest.approx(mean, nan_ok=True)
        if not np.isnan(mean + response):
            losses.insert(0, (mean - response) ** 2)
            recent = np.average(losses, weights=0.95 ** np.arange(len(losses)))
            usual += (min(losses[0], 100 * usual or np.inf) - usual) / len(losses)
            recent = max(recent, usual * len(losses) / 500)
            eta, alpha = min(0.4 / recent, 3 / losses[0]), 1 / (len(losses) + 1)
            weights = weights * np.exp(-eta * (np.where(awake, row, mean) - response) ** 2)
            weights = (1 - alpha) * weights / weights.sum() + alpha * prior


def test_with_no_noise_the_master_still_prefers_who_is_best_at_the_switches():
    series = draw(noise=0)
    experts = forecasts(series.signals, series.responses)
    combined = Master(experts.shape[1]).forecast_rows(experts, series.responses)
    errors = np.column_stack([combined, experts]) - series.responses[:, None]
    losses = np.sum(errors[series.first_scored :] ** 2, axis=0)
    assert losses[0] < 1.2 * losses[1:].min()
