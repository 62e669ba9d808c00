"""Every metric of a synthetic cell against the naive implementation, and the regret bound."""

from unittest import mock

import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import simulate
from simulate.core.partition import segments
from tests import naive
from tests.core import cells
from tests.core.cells import SHORT
from tests.core.comparison import assert_agrees, computed

TINY = {"length": 1, "generators": 1, "min_segment": 1, "max_segment": 1, "window": 1}
UNMIXED = {"rule": "mean", "rate": 1024, "alpha": "0"}
SCHEMES = ["start", "uniform_past", "increasing_past", "increasing_past(2.5)", "decaying_past(0.5)"]

CORNERS = {
    "one step": TINY,
    "segments of one step": TINY | {"length": 20, "generators": 2},
    "no signals": {"dimension": 0},
    "a constant series": {"dimension": 0, "noise": 0, "rule": "adaptive"},
    "one exact generator": {"generators": 1, "noise": 0},
    "a pool of one": {"pool": 1, "scheme": "decaying_past"},
    "a pool that is just large enough": TINY | {"length": 20, "pool": 20},
    "a pool that is one too small": TINY | {"length": 20, "pool": 19},
    "clipped ARMA responses": {"process": "arma", "dimension": 0, "noise": 30, "lags": 1},
    "many chunks of slots": {"length": 850, "rule": "adaptive"},
    "many chunks of slots in logarithms": UNMIXED | {"length": 850},
    # The weights' floor must not grow in a slot and then pass to the expert who is born there.
    "the floor in an empty slot": TINY
    | {"length": 40, "generators": 2, "dimension": 5, "noise": 0.01, "seed": 100998, "window": 2}
    | {"process": "arma", "ar_order": 0, "ma_order": 0, "weight": "1e-150", "alpha": "1/500"}
    | {"rule": "mean", "rate": 3e4, "pool": 17, "scheme": "increasing_past(9.5)"},
    "the floor in an idle fold": {
        "scheme": "increasing_past(32)",
        "weight": "1e-200/i",
        "alpha": "1",
        "length": 130,
    },
    "a past far below the least float": {
        "scheme": "decaying_past(32)",
        "weight": "1e-320",
        "rule": "mean",
        "rate": 1e6,
    },
    "a tiny prior at the least rate": {"weight": "1e-320", "rate": 1e-4, "length": 2, "seed": 4},
    "ridge with more slopes than rows": {"dimension": 30, "window": 6, "expert": "ridge(0.5)"},
    "ridge with a huge penalty": {"dimension": 30, "window": 6, "expert": "ridge(1e30)"},
    "the greatest rate": TINY
    | {"length": 6, "seed": 17, "weight": "(1-(-1)^i)/2000", "alpha": "1e-300"}
    | {"rule": "adaptive", "rate": 1e9},
}


@cells.seeded(400)
@given(cells.synthetic())
def test_random_cells_agree(cell):
    assert_agrees(cell)


@pytest.mark.parametrize("corner", CORNERS)
def test_corners_agree(corner):
    assert_agrees(SHORT | CORNERS[corner])


@cells.seeded(60)
@given(cells.synthetic(expert=st.just("linear"), scheme=st.just("start")))
def test_ruling_experts_out_by_their_distance_keeps_the_best_partition(cell):
    cell = cell | {"length": 600}
    exhaustive = computed(cell)[1].partition
    with mock.patch.object(segments, "MANY_EXPERTS", 0):
        np.testing.assert_array_equal(computed(cell)[1].partition.experts, exhaustive.experts)


def test_a_thinned_pool_costs_little_with_the_default_prior():
    whole, thinned = (computed({"length": 6000, "pool": pool})[0].master_loss for pool in (0, 256))
    assert thinned < 1.05 * whole


@pytest.mark.parametrize("alpha", cells.ALPHAS)
@pytest.mark.parametrize("rule", ["vovk", "mean", "adaptive"])
def test_large_rates_agree(rule, alpha):
    for seed, scheme in enumerate(SCHEMES):
        master = {"rule": rule, "rate": 1024, "alpha": alpha, "scheme": scheme}
        assert_agrees(SHORT | master | {"seed": seed, "pool": 25 * (seed % 2), "length": 40})


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("master", [{}, UNMIXED, {"rule": "adaptive", "pool": 20}], ids=str)
def test_a_replay_shows_the_stored_cell_and_the_naive_weights(client, scheme, master):
    cell = SHORT | master | {"scheme": scheme, "expert": "arma", "window": 25}
    results = simulate.run({"grid": {"seed": [1, 2]}, "fixed": cell}, client=client)
    steps, run = simulate.replay(results, seed=2), naive.run(cell | {"seed": 2})

    stored = results.master_loss.sel(seed=2).item()
    assert np.cumsum(steps.loss.values[steps.scored.values])[-1] == stored
    np.testing.assert_allclose(steps.forecast, run.master.forecasts, atol=1e-8)
    born = np.tril(run.master.weights)[1:, 1:]
    np.testing.assert_allclose(steps.weights[1:], born, rtol=1e-7, atol=1e-250)
    np.testing.assert_allclose(steps.unborn[1:], 1 - born.sum(axis=1), atol=1e-9)
    alive = steps.expert_forecasts.notnull().values
    assert list(alive.sum(axis=1)) == [min(t, cell.get("pool", t)) for t in steps.step.values]
    expected = run.expert_forecasts[:, 1:][alive]
    np.testing.assert_allclose(steps.expert_forecasts.values[alive], expected, atol=1e-8)


def test_a_cell_is_bit_identical_whatever_the_workers_and_the_rest_of_the_grid(client):
    grid = {
        "scheme": SCHEMES,
        "weight": ["default", "power(0.5)", "exp(-9*i)"],
        "alpha": ["1/(t+1)", "0", "exp(-t/3)"],
        "rule": ["vovk", "adaptive"],
        "rate": [1, 1024],
        "seed": [1, 2],
    }
    fixed = SHORT | {"length": 850}
    results = simulate.run({"grid": grid, "fixed": fixed}, client=client)
    backwards = {name: values[::-1] for name, values in grid.items()}
    others = simulate.run({"grid": backwards, "fixed": fixed}, workers=1)
    xr.testing.assert_equal(others.sel(grid), results)

    random = np.random.default_rng(0)
    for _ in range(40):
        cell = {name: values[random.integers(len(values))] for name, values in grid.items()}
        alone, in_grid = computed(fixed | cell)[0], results.sel(cell).squeeze()
        for name in vars(alone).keys() - {"segment_start"}:
            np.testing.assert_array_equal(getattr(alone, name), in_grid[name], name)
