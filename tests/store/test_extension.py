import json
import shutil
import subprocess
import sys
from pathlib import Path

import netCDF4
import pytest
import xarray as xr

import analysis
import simulate
from simulate.store import layout, slabs
from simulate.sweep import api
from tests.studies import SHORT, assert_same, computed, saved, short

BASE = {"noise": [1, 2], "scheme": ["start", "uniform_past"], "seed": [1, 2, 3]}
STORED = Path(__file__).parents[1] / "stored"


@pytest.mark.parametrize(
    ("change", "new_cells"),
    [
        ({}, 0),
        ({"noise": [2, 1]}, 0),
        ({"noise": [0.5, 2, 1]}, 6),
        ({"scheme": ["start", "decaying_past(0.123456789)", "uniform_past"]}, 6),
        ({"seed": {"start": 0, "count": 6}, "alpha": ["0.1", "1/(t+1)"]}, 36),
        ({"rate": [0.5, 1]}, 12),
        ({"length": [200, 60]}, 12),
    ],
)
@pytest.mark.parametrize("slab_size", [5, 5000])
def test_only_new_cells_are_computed(client, capsys, monkeypatch, change, new_cells, slab_size):
    monkeypatch.setattr(slabs, "piece_size", lambda study: slab_size)
    simulate.run(short(**BASE), "results.nc", client)
    capsys.readouterr()
    extended = simulate.run(short(**BASE | change), "results.nc", client)
    assert computed(capsys.readouterr().err) == new_cells
    monkeypatch.setattr(slabs, "piece_size", layout.piece_size)
    assert_same(extended, simulate.run(short(**BASE | change), client=client))


@pytest.mark.parametrize(
    ("study", "difference"),
    [
        (short(**BASE | {"seed": [1, 2, 4]}), "this study lacks seed = 3"),
        (short({"length": 61}, **BASE), "length is 60 there and 61 in this study"),
        (short({"curve_points": 5}, **BASE), "curve_points is 100 there and 5 here"),
        (short(**BASE, rule=["mean", "adaptive"]), "this study lacks rule = 'vovk'"),
    ],
)
def test_losing_stored_cells_takes_overwrite(gmpp, client, study, difference):
    simulate.run(short(**BASE), "results.nc", client)
    before = Path("results.nc").read_bytes()
    status, _, err = gmpp("run", saved(study))
    assert status == 2 and difference in err and "--overwrite" in err
    assert Path("results.nc").read_bytes() == before

    assert gmpp("run", saved(study), "--overwrite")[0] == 0
    assert_same("results.nc", simulate.run(study, client=client))


@pytest.mark.parametrize(
    ("attribute", "message"),
    [("method_version", "method_version is 99 there"), ("format_version", "from a newer gmpp")],
)
def test_another_version_is_refused(client, attribute, message):
    simulate.run(short(), "results.nc", client)
    with netCDF4.Dataset("results.nc", "a") as file:
        file.setncattr(attribute, 99)
    with pytest.raises(simulate.InputError, match=message):
        simulate.run(short(), "results.nc", client)


def test_an_older_file_gets_defaults_and_the_variables_that_it_lacks(client):
    whole = simulate.run(short(**BASE), client=client)
    older = whole.drop_vars("regret_bound").assign_attrs(fixed=json.dumps(SHORT))
    older.drop_encoding().to_netcdf("results.nc")
    assert_same(simulate.run(short(**BASE), "results.nc", client), whole)


def test_a_file_that_another_process_has_open_is_replaced_safely(client):
    first = simulate.run(short(**BASE), "results.nc", client)
    code = (
        "import xarray; r = xarray.open_dataset('results.nc'); print(flush=True); input();"
        "print(r.master_curve.sum().item())"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", code], **pipes) as reader:
        reader.stdout.readline()
        assert simulate.run(short(**BASE, window=[10, 4]), "results.nc", client).window.size == 2
        assert float(reader.communicate("\n")[0]) == first.master_curve.sum().item()


def test_a_file_that_this_process_has_open_is_replaced_safely(client, monkeypatch):
    monkeypatch.setattr(api, "IN_MEMORY", 0)
    expected = simulate.run(short(**BASE), client=client)
    held = [simulate.run(short(**BASE), "results.nc", client), xr.open_dataset("results.nc")]
    for _ in range(3):
        held += [simulate.run(short(**BASE), "results.nc", client), analysis.load("results.nc")]
    assert simulate.run(short(**BASE, window=[10, 4]), "results.nc", client).window.size == 2
    for results in held:
        assert_same(results, expected)


def test_a_link_stays_a_link_and_permissions_stay(client):
    Path("link.nc").symlink_to("real.nc")
    simulate.run(short(), "link.nc", client)
    Path("real.nc").chmod(0o600)
    simulate.run(short(seed=[101, 1]), "link.nc", client)
    assert Path("link.nc").is_symlink() and Path("real.nc").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("path", sorted(STORED.glob("*.nc")), ids=lambda path: path.name)
def test_files_of_released_versions_open_and_extend(gmpp, path):
    """The files in tests/stored were written by released versions. Never write them again."""
    shutil.copy(path, "results.nc")
    stored = xr.load_dataset(path)
    assert analysis.table(analysis.load(path)).notna().all(axis=None)
    replayed = simulate.replay(path)
    assert replayed.loss[replayed.scored].sum() == pytest.approx(stored.master_loss.values.flat[0])

    Path("study.toml").write_text(stored.study.replace("window = [", "window = [7, "))
    status, _, err = gmpp("run", "study.toml")
    assert (status, computed(err)) == (0, stored.status.size // stored.window.size)
    extended = xr.load_dataset("results.nc").sel(window=stored.window)
    for name, variable in stored.data_vars.items():
        kept = extended[name].isel({dim: slice(size) for dim, size in variable.sizes.items()})
        assert kept.variable.equals(variable.variable), name
