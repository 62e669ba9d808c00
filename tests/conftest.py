import pytest

from simulate.cli import main
from simulate.sweep import clusters

#: The folders that take longest, which therefore start first.
SLOWEST = ["slurm", "core", "analysis", "store", "sweep"]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Keep each folder on one worker, so that its kernels, fixtures and SLURM are set up once."""

    def folder(item):
        return item.path.relative_to(config.rootpath).parts[1]

    for item in items:
        item.add_marker(pytest.mark.xdist_group(folder(item)))
    items.sort(key=lambda item: [*SLOWEST, folder(item)].index(folder(item)))


@pytest.fixture(scope="session")
def client():
    with clusters.local(2) as workers:
        yield workers.client


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def gmpp(capsys):
    """Run the command in this process, and return its exit status, stdout and stderr."""

    def call(*arguments):
        capsys.readouterr()
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return call
