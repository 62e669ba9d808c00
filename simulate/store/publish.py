"""Putting a finished result in place, safely even if other runs aim at the same output.

The file is written as a draft among the checkpoints and then renamed, so whoever has the old one
open keeps it. Network file systems may have no locks, so runs exclude each other like this: a run
deletes every other draft, checks that the output is as it found it, and renames its own. Of two
that overlap, one either loses its draft or sees the other's file, and starts again.
"""

import os
import random
import shutil
import stat
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from simulate.errors import InputError, RunError
from simulate.store import checkpoints
from simulate.store.layout import PENDING, Damaged, file_size
from simulate.store.stock import Stock, take_stock
from simulate.store.write_result import write
from simulate.study.study import Study


def resolved(output: str | os.PathLike[str]) -> Path:
    """Return where an output really lies, so that a link to it stays a link."""
    path = Path(output).expanduser()
    real = Path(os.path.realpath(path))
    return path if path.name and real == Path(os.path.realpath(path.parent), path.name) else real


def check_output(output: Path) -> None:
    """Refuse an output that could not be written."""
    folder = checkpoints.folder_of(output)
    try:
        with suppress(FileNotFoundError, NotADirectoryError):
            folder.stat()  # which raises for a name that is too long, or a closed folder
        if output.exists() and not output.is_file():
            cause = "it is a folder" if output.is_dir() else "it is not a regular file"
        elif not output.parent.is_dir():
            cause = f"the folder {output.parent} does not exist"
        elif not os.access(output.parent, os.W_OK):
            cause = f"the folder {output.parent} is read-only"
        elif output.exists() and not os.access(output, os.W_OK):
            cause = "it is read-only"
        elif folder.exists() and not (folder.is_dir() and os.access(folder, os.W_OK)):
            cause = f"{folder}, where its checkpoints go, is not a writable folder"
        else:
            return
    except OSError as error:
        cause = str(error.strerror).lower()
    raise InputError(f"cannot write the output {output}: {cause}.")


def check_space(output: Path, study: Study) -> None:
    """Refuse a study whose file alone would not fit on the disk."""
    needed, free = file_size(study), shutil.disk_usage(output.parent).free
    if needed > free:
        raise InputError(
            f"the output {output} needs about {needed / 1e6:,.1f} MB, and as much again for its "
            f"checkpoints, but only {free / 1e6:,.1f} MB is free. A lower curve_points needs less."
        )


def publish(output: Path, study: Study, overwrite: bool, damaged: Collection[str]) -> Stock:
    """Write the file and clear the checkpoints, unless cells are pending. Return the stock."""
    while True:
        before = _identity(output)
        with take_stock(output, study, damaged) as stock:
            if stock.count(PENDING):
                if _identity(output) == before:
                    return stock
                continue
            protected = stock.file_conflict and not overwrite
            if protected and not stock.file_has_all:
                raise RunError(
                    f"another run has written the output. {stock.file_conflict} This run's cells "
                    "are kept as checkpoints: run a study that covers both, or pass --overwrite."
                )
            stays = protected or stock.file_is_whole
            if stays and (unreadable := stock.unreadable()):
                raise Damaged(min(unreadable))
            if stays or _replace(output, stock, before):
                spent = [n for n in stock.checkpoints if overwrite or n not in stock.conflicts]
                checkpoints.clear(output, spent)
                return stock
        time.sleep(random.random())


def _replace(output: Path, stock: Stock, before: tuple[int, ...] | None) -> bool:
    """Write the file, and return whether it took the output's place."""
    draft = checkpoints.new_name(output, ".draft")
    try:
        write(draft, stock)
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        for other in checkpoints.leftovers(output, ".draft"):
            if other != draft:
                other.unlink(missing_ok=True)
        if _identity(output) != before:
            return False
        if before:
            draft.chmod(stat.S_IMODE(output.stat().st_mode))
        draft.replace(output)
        return True
    except (OSError, RuntimeError) as error:
        if isinstance(error, FileNotFoundError) or _identity(output) != before:
            return False
        # netCDF reports a full disk only as an "HDF error".
        is_full = shutil.disk_usage(output.parent).free < file_size(stock.study)
        raise OSError("No space left on device" if is_full else str(error)) from error
    finally:
        draft.unlink(missing_ok=True)


def _identity(output: Path) -> tuple[int, ...] | None:
    with suppress(FileNotFoundError):
        status = output.stat()
        return status.st_ino, status.st_mtime_ns, status.st_size
    return None
