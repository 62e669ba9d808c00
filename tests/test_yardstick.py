"""The NumPy cell that the benchmarks compare with must compute what gmpp does."""

import pytest

import simulate
from benchmarks import numpy_cell
from simulate.study.read import read_study
from tests.studies import SHORT


@pytest.mark.parametrize("running_sums", [False, True])
def test_the_numpy_cell_has_the_regret_of_a_sweep(running_sums, client):
    study = read_study({"grid": {"scheme": read_study("full").grid["scheme"]}, "fixed": SHORT})
    regrets = [numpy_cell.regret(study.settings(k), running_sums) for k in range(study.cells)]
    assert regrets == pytest.approx(simulate.run(study, client=client).regret.values.ravel())
