import pytest

from simulate.sweep import clusters


@pytest.fixture(scope="module")
def client():
    with clusters.local(2) as workers:
        yield workers.client
