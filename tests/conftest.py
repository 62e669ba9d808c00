import pytest

from simulate.cli import main
from simulate.sweep import clusters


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
