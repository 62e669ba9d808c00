"""The folder of checkpoints beside a result: one file for each finished block.

Each file is written under a temporary name and renamed, describes its own study, and carries
checksums. No two writers share a name, so nothing needs a lock.
"""

import functools
import json
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from simulate.store.layout import Damaged, Index, Piece, Values
from simulate.study.study import Study

_study = functools.lru_cache(maxsize=8)(Study.from_json)


def folder_of(output: Path) -> Path:
    """Return the folder that holds the checkpoints of a result."""
    return output.with_name(f"{output.name}.parts")


def new_name(output: Path, suffix: str) -> Path:
    """Return an unused name in the folder. Names sort by the time that they were given."""
    folder_of(output).mkdir(exist_ok=True)
    return folder_of(output) / f"{time.time_ns()}-{secrets.token_hex(6)}{suffix}"


def save(output: Path, index: Index, values: Values) -> None:
    """Write one checkpoint, whole or not at all."""
    header = {
        "study": index.study.to_json(),
        "reasons": index.reasons,
        "segments": index.segments,
    }
    arrays: dict[str, Any] = {"cells": index.cells, "failure": index.failure, **values}
    for attempts_left in reversed(range(5)):
        draft = None
        try:
            draft = new_name(output, ".draft")
            with draft.open("wb") as file:
                np.savez(file, header=json.dumps(header).encode(), **arrays)
            draft.rename(draft.with_suffix(".npz"))
            return
        except FileNotFoundError:  # another run has just finished, and cleared the folder
            if not attempts_left:
                raise
        finally:
            if draft:
                draft.unlink(missing_ok=True)


def announce(output: Path, study: Study) -> None:
    """Write a checkpoint with no cells, which tells `gmpp status` what is being computed."""
    nothing = np.zeros(0, np.int64)
    save(output, Index(study, nothing, nothing, [], 0), {})


def pieces(output: Path) -> list[Piece]:
    """Return the checkpoints, oldest first."""
    return [
        Piece(str(path), functools.partial(_index, path), functools.partial(_values, path))
        for path in leftovers(output, ".npz")
    ]


def leftovers(output: Path, suffix: str) -> list[Path]:
    """Return the folder's files of one kind, oldest first."""
    with suppress(FileNotFoundError, NotADirectoryError):
        return sorted(path for path in folder_of(output).iterdir() if path.suffix == suffix)
    return []


def clear(output: Path, names: list[str]) -> None:
    """Delete these checkpoints and all drafts, and then the folder if it is empty."""
    for path in [*map(Path, names), *leftovers(output, ".draft")]:
        path.unlink(missing_ok=True)
    with suppress(OSError):
        folder_of(output).rmdir()


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        with path.open("rb") as file, np.load(file) as arrays:
            yield arrays
    except Exception as error:  # damage shows as an error of any layer: zip, NumPy or JSON
        raise Damaged(str(path)) from error


def _index(path: Path) -> Index:
    with _opened(path) as arrays:
        header = json.loads(arrays["header"].item())
        cells, failure = arrays["cells"], arrays["failure"]
        return Index(_study(header["study"]), cells, failure, header["reasons"], header["segments"])


def _values(path: Path) -> Values:
    with _opened(path) as arrays:
        if damaged := arrays.zip.testzip():
            raise OSError(damaged)
        return dict(arrays)
