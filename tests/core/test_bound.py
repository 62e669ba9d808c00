"""The guarantee: Z ≤ e^(−ηh) at every step, and so `regret` ≤ `regret_bound`."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from simulate.study.read import read_study
from tests.core import cells
from tests.core.cells import SHORT
from tests.core.comparison import computed
from tests.core.measures import scaled_normalisers

mixable = cells.synthetic(
    rule=st.sampled_from(["vovk", "mean"]), rate=st.sampled_from([1, 0.1]), pool=st.just(0)
)


@cells.seeded(200)
@given(mixable)
def test_every_step_is_mixable_and_the_regret_is_within_its_bound(cell):
    if cell["rule"] == "mean":
        cell = cell | {"rate": cell["rate"] / 4}
    assert scaled_normalisers(read_study({"fixed": cell}), np.arange(1)).max() <= 1 + 1e-9
    metrics, _ = computed(cell)
    assert metrics.regret <= metrics.regret_bound + 1e-9 * (1 + metrics.master_loss)


def test_a_rate_past_the_limit_is_not_mixable_and_has_no_bound():
    cell = SHORT | {"rule": "mean", "rate": 64}
    assert scaled_normalisers(read_study({"fixed": cell}), np.arange(1)).max() > 1.01
    assert np.isnan(computed(cell)[0].regret_bound)


@pytest.mark.parametrize("alpha", ["0", "1"])
def test_the_bound_is_infinite_without_mixing_and_without_memory(alpha):
    assert computed(SHORT | {"alpha": alpha})[0].regret_bound == np.inf
