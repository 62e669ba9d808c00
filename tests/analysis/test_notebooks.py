"""The notebooks run from top to bottom in an empty folder, and are stored with their outputs."""

import sys
from pathlib import Path

import nbformat
import pytest
from jupyter_client import AsyncKernelManager
from nbclient import NotebookClient

NOTEBOOKS = sorted((Path(__file__).parents[2] / "analysis").glob("*.ipynb"))


def outputs(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


def kinds(notebook):
    return [
        sorted(output.get("data", ["text"]))
        for output in outputs(notebook)
        if output.get("name") != "stderr"
    ]


def test_there_are_four():
    assert len(NOTEBOOKS) == 4


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_makes_its_data_and_shows_tables_and_figures(path, tmp_path, monkeypatch):
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    stored = kinds(notebook)
    assert len(stored) == len(outputs(notebook))  # No progress lines, whose times would mislead.
    assert path.stat().st_size < 500_000

    monkeypatch.delenv("MPLBACKEND", raising=False)
    kernel = AsyncKernelManager(ip="127.0.0.1")
    kernel.kernel_spec.argv[0] = sys.executable  # whichever Python the user's own kernel names
    client = NotebookClient(notebook, kernel, timeout=300)
    client.execute(cwd=str(tmp_path), cleanup_kc=True)
    assert kinds(notebook) == stored
    assert {"text/html", "image/png"} <= {kind for output in stored for kind in output}
    assert not any("Warning" in output.get("text", "") for output in outputs(notebook))
