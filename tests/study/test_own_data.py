"""Sweeps over many of the user's series, and over forecasts that they already have."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import simulate
from simulate.study.read import read_study
from tests.naive.rivals import mlpol_weights
from tests.studies import assert_same, computed

GRID = "[grid]\nwindow = [5, 20]\nlags = [1]\n[fixed]\nwarmup = 10\nrule = 'adaptive'\n"
SHOPS = {"Oslo (old)": 60, "Oslo (new)": 45, '=Köln "1"': 80}


def shops(lengths=SHOPS):
    frames = [
        pd.DataFrame(
            {"shop": shop, "sales": np.random.default_rng(rows).normal(size=rows).cumsum()}
        )
        for shop, rows in lengths.items()
    ]
    pd.concat(frames).to_csv("long.csv", index=False)
    return frames


def run(gmpp, text, *options):
    Path("study.toml").write_text(text, encoding="utf-8")
    return gmpp("run", "study.toml", *options)


BY_SHOP = GRID + "[data]\npath = 'long.csv'\ntarget = 'sales'\nby = 'shop'\n"


def test_each_series_of_a_long_file_gives_what_it_gives_alone(gmpp, client):
    frames = shops()
    status, out, _ = run(gmpp, BY_SHOP)
    assert status == 0 and "best setting" in out
    results = xr.load_dataset("results.nc")
    assert results.series.values.tolist() == list(SHOPS)
    assert results.step.isel(point=-1).values.tolist() == [rows - 10 for rows in SHOPS.values()]
    for shop, frame in zip(SHOPS, frames, strict=True):
        data = {"path": frame[["sales"]], "target": "sales"}
        fixed = {"warmup": 10, "rule": "adaptive", "lags": 1, "window": 20}
        alone = simulate.run({"data": data, "fixed": fixed}, client=client)
        for metric in ("master_loss", "regret", "last_value_loss"):
            assert results[metric].sel(series=shop, window=20).item() == alone[metric].item()
        assert simulate.replay(results, series=shop).response.values == pytest.approx(frame.sales)

    assert run(gmpp, results.study, "-o", "again.nc")[0] == 0
    assert_same("again.nc", results)


def test_a_new_series_extends_and_a_changed_one_is_refused(gmpp):
    shops()
    run(gmpp, BY_SHOP)
    shops({"Rome": 30} | SHOPS)
    assert computed(run(gmpp, BY_SHOP)[2]) == 2
    shops({"Rome": 30} | SHOPS | {"Oslo (new)": 46})
    status, _, err = run(gmpp, BY_SHOP)
    assert status == 2 and "Oslo (new)" in err
    assert computed(run(gmpp, BY_SHOP, "--overwrite")[2]) == 2


def test_several_tables_make_the_axis(gmpp):
    tables = [("sunspots", "sunactivity"), ("nile", "volume"), ("nile", "volume'\nname = 'again")]
    text = "".join(f"[[data]]\npath = 'statsmodels:{a}'\ntarget = '{b}'\n" for a, b in tables)
    assert run(gmpp, GRID + text)[0] == 0
    results = xr.load_dataset("results.nc")
    assert results.series.values.tolist() == ["sunspots sunactivity", "nile volume", "again"]
    assert simulate.replay(results, series="nile volume").sizes["step"] == 100
    assert "two series are called" in run(gmpp, GRID + text.replace("name = 'again'", ""))[2]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("warmup = 10", "warmup = 50", "Oslo (new) has only 45 values"),
        ("lags = [1]", "series = ['Oslo']", "there is no series 'Oslo'"),
        ("by = 'shop'", "by = 3", "by must be a name"),
    ],
)
def test_bad_input_names_its_cause(gmpp, old, new, message):
    shops()
    status, _, err = run(gmpp, BY_SHOP.replace(old, new))
    assert status == 2 and message in err


def test_given_forecasts_are_the_experts_unclipped_and_may_sleep(client):
    random = np.random.default_rng(0)
    y = 100 + random.normal(size=60)
    frame = pd.DataFrame(y[:, None] + random.normal(size=(60, 3)) * [1, 2, 30], columns=[*"abc"])
    frame.loc[5:20, "a"] = np.nan
    data = {"path": frame.assign(y=y), "target": "y", "experts": [*"abc"]}
    grid = {"algorithm": ["mlpol", "gmpp", "average"], "window": [5, 9]}
    results = simulate.run({"data": data, "grid": grid, "fixed": {"switches": 0}}, client=client)
    assert (results.master_loss.diff("window") == 0).all()
    least = (frame.sub(y, axis=0)[50:] ** 2).sum().min()
    assert results.partition_loss.values == pytest.approx(least)

    cell, (regrets, squares), greatest = simulate.replay(results, data["path"]), np.zeros((2, 3)), 0
    for t, f in enumerate(frame.values[1:], 1):
        awake = ~np.isnan(f)
        weights = mlpol_weights(regrets[awake], squares[awake], greatest)
        assert cell.weights.values[t, awake] == pytest.approx(weights / weights.sum())
        p = np.average(f[awake], weights=weights)
        assert cell.forecast[t] == pytest.approx(p)
        r = np.nan_to_num(2 * (p - y[t]) * (p - f))
        regrets, squares, greatest = regrets + r, squares + r**2, max(greatest, *r**2)


def test_a_series_with_no_features_has_one_lag_unless_told_otherwise():
    data = {"path": "statsmodels:macrodata", "target": "unemp", "features": []}
    assert read_study({"data": data}).changed == {"lags": 1}
    assert read_study({"data": data, "fixed": {"lags": 0}}).fixed["lags"] == 0
    assert read_study({"data": data | {"features": ["cpi"]}}).fixed["lags"] == 0
