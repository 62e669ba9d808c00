import subprocess
import sys

import pytest
import xarray as xr

import analysis
from analysis import AnalysisError


def test_load_gives_what_was_saved(path, results):
    xr.testing.assert_equal(analysis.load(path), results)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda path, _: None, "There is no file"),
        (lambda path, _: path.with_suffix(".nc.parts").mkdir(), "unfinished.*--snapshot"),
        (lambda path, _: path.write_text("a,b\n1,2\n"), "cannot be read as a gmpp result"),
        (lambda path, _: path.mkdir(), "cannot be read as a gmpp result"),
        (lambda path, _: xr.Dataset({"status": 1}).to_netcdf(path), "not a gmpp result"),
        (lambda path, made: made.drop_vars("status").to_netcdf(path), "not a gmpp result"),
        (lambda path, made: made.assign_attrs(format_version=3).to_netcdf(path), "Upgrade"),
    ],
)
def test_what_is_not_a_result_is_refused(make, message, results, tmp_path):
    make(tmp_path / "other.nc", results)
    with pytest.raises(AnalysisError, match=message):
        analysis.load(tmp_path / "other.nc")


def imported_by(code):
    script = f"import sys, analysis; {code}; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", script], text=True).split())


def test_a_table_imports_nothing_slow(path):
    slow = {"matplotlib", "statsmodels", "scipy.stats", "numba", "distributed", "simulate"}
    assert not slow & imported_by(f"str(analysis.table({str(path)!r}))")


def test_the_package_stands_apart_from_the_simulator(path):
    modules = imported_by(f"analysis.report({str(path)!r}, scheme='start', noise=1, window=10)")
    assert not {"numba", "distributed", "simulate"} & modules
