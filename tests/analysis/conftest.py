import matplotlib
import matplotlib.pyplot as plt
import pytest

from tests.analysis import made_up

matplotlib.use("agg")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture
def results():
    """`uniform_past` is the best scheme, `increasing_past` almost as good, and `start` far off."""
    return made_up.results(effect=made_up.along("scheme", [50, 0, 0.01]))


@pytest.fixture
def path(results, tmp_path):
    made_up.save(results, tmp_path / "results.nc")
    return tmp_path / "results.nc"
