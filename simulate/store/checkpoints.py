"""The folder of checkpoints beside a result: one file for each finished block.

Each file is written under a temporary name and renamed, and carries checksums. It names its study,
which is written once beside it. No two writers share a name, so nothing needs a lock.
"""

import functools
import json
import os
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from analysis.output import replacing
from simulate.store.layout import Damaged, Index, Piece, Values
from simulate.store.sharing import again_if_replaced, if_still_there
from simulate.study.study import Study, digest_of


def folder_of(output: Path) -> Path:
    """Return the folder that holds the checkpoints of a result."""
    return output.with_name(f"{output.name}.parts")


def new_name(output: Path, suffix: str) -> Path:
    """Return an unused name in the folder. Names sort by the time that they were given."""
    return folder_of(output) / f"{time.time_ns()}-{secrets.token_hex(6)}{suffix}"


def new_draft(output: Path) -> Path:
    """Return a name for a draft, and make sure of the folder."""
    with suppress(FileExistsError):
        folder_of(output).mkdir()
    return new_name(output, ".draft")


def save(output: Path, index: Index, values: Values) -> Path:
    """Write one checkpoint, and return its path."""
    study = index.study
    header = {"study": study.digest, "reasons": index.reasons, "segments": index.segments}
    arrays: dict[str, Any] = {"cells": index.cells, "failure": index.failure, **values}
    described, path = folder_of(output) / f"{study.digest}.json", new_name(output, ".npz")
    if not len(index.cells) or not os.access(described, os.F_OK):
        _write(output, described, lambda file: file.write(study.to_json().encode()))
    _write(output, path, lambda file: np.savez(file, header=json.dumps(header).encode(), **arrays))
    return path


@again_if_replaced(FileNotFoundError)  # another run has just finished, and cleared the folder
def _write(output: Path, path: Path, fill: Callable[[BinaryIO], object]) -> None:
    draft = new_draft(output)
    with replacing(path, draft, durable=False), draft.open("wb") as file:
        fill(file)


def announce(output: Path, study: Study) -> Path:
    """Write a checkpoint with no cells, which tells `gmpp status` what is being computed."""
    nothing = np.zeros(0, np.int64)
    return save(output, Index(study, nothing, nothing, [], 0), {})


def pieces(output: Path, known: Study | None = None) -> list[Piece]:
    """Return the checkpoints, oldest first. A `known` study need not be read."""
    studies, bind = {known.digest: known} if known else {}, functools.partial
    return [
        Piece(str(path), bind(_index, path, studies), bind(_values, path))
        for path in leftovers(output, ".npz")
    ]


def leftovers(output: Path, suffix: str) -> list[Path]:
    """Return the folder's files of one kind, oldest first."""
    with if_still_there(), suppress(NotADirectoryError):
        return sorted(path for path in folder_of(output).iterdir() if path.suffix == suffix)
    return []


def clear(output: Path, names: list[str]) -> None:
    """Delete these checkpoints and all drafts, and the folder too if no checkpoint is left."""
    for path in [*map(Path, names), *leftovers(output, ".draft")]:
        # On Windows, a file that another run has open stays, and that run clears it.
        with if_still_there(), suppress(PermissionError):
            path.unlink()
    with suppress(OSError):
        for path in [] if leftovers(output, ".npz") else leftovers(output, ".json"):
            path.unlink()
        folder_of(output).rmdir()


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        with path.open("rb") as file, np.load(file) as arrays:
            yield arrays
    except Exception as error:  # damage shows as an error of any layer: zip, NumPy or JSON
        raise Damaged(str(path)) from error


def _index(path: Path, studies: dict[str, Study]) -> Index:
    with _opened(path) as arrays:
        header = json.loads(arrays["header"].item())
        if (digest := header["study"]) not in studies:
            text = path.with_name(f"{digest}.json").read_text(encoding="utf-8")
            if digest_of(text) != digest:
                raise OSError("the study's checksum fails")
            studies[digest] = Study.from_json(text)
        cells, failure = arrays["cells"], arrays["failure"]
        return Index(studies[digest], cells, failure, header["reasons"], header["segments"])


def _values(path: Path) -> Values:
    with _opened(path) as arrays:
        if damaged := arrays.zip.testzip():
            raise OSError(damaged)
        return dict(arrays)
