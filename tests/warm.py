"""What the fork server of tests/forks.py loads, so that no process of a test has to."""

import dask.array  # noqa: F401
import numpy as np

import analysis.results  # noqa: F401
import simulate.sweep.driver  # noqa: F401
from simulate.study.read import read_study
from simulate.sweep.compute import compute
from tests.studies import BLOCKS

compute(read_study(BLOCKS), np.arange(40))
