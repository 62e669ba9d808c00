"""The 2024 study's own figures."""

from pathlib import Path

import pytest

import simulate
from tests.core.measures import published_differences


def test_published_runs_are_matched_to_the_cent(client):
    differences = published_differences(Path(__file__).with_name("published_seed_102.csv"), client)
    assert differences.max() <= 0.02


def test_the_check_values(client):
    results = simulate.run({"fixed": {"seed": 102, "weight": "1/i^1.01/100.578"}}, client=client)
    assert results.master_loss.item() == pytest.approx(106374.810998, abs=1e-6)
    assert results.regret.item() == pytest.approx(102197.547740, abs=1e-6)
    assert results.excess_loss.item() == pytest.approx(104402.222734, abs=1e-6)

    steps = simulate.replay(results)
    first_responses = [30.99361918, -5.28698018, 26.36654031]
    assert steps.response.values[:3] == pytest.approx(first_responses, abs=1e-8)
    assert [*steps.segment_start.values[:2], steps.sizes["step"]] == [927, 1212, 2927]
