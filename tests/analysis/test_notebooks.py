"""The notebooks run from top to bottom in an empty folder, and are stored without outputs."""

import sys
from pathlib import Path

import nbformat
import pytest
from jupyter_client import AsyncKernelManager
from nbclient import NotebookClient

NOTEBOOKS = sorted((Path(__file__).parents[2] / "analysis").glob("*.ipynb"))


def outputs(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


def test_there_are_three():
    assert len(NOTEBOOKS) == 3


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_makes_its_data_and_shows_tables_and_figures(path, tmp_path, monkeypatch):
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    assert not outputs(notebook)

    monkeypatch.delenv("MPLBACKEND", raising=False)
    kernel = AsyncKernelManager(ip="127.0.0.1")
    kernel.kernel_spec.argv[0] = sys.executable  # whichever Python the user's own kernel names
    client = NotebookClient(notebook, kernel, timeout=300)
    client.execute(cwd=str(tmp_path), cleanup_kc=True)
    shown = {kind for output in outputs(notebook) for kind in output.get("data", {})}
    assert shown >= {"text/html", "image/png"}
    assert not any("Warning" in output.get("text", "") for output in outputs(notebook))
