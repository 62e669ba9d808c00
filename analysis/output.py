"""Write a figure or a report in one piece, and never over a result."""

import os
from pathlib import Path

from analysis.errors import AnalysisError


def destination(path: str | os.PathLike[str], source: str | os.PathLike[str] | None) -> Path:
    """Check, before any work, that `path` may be written from the result file `source`."""
    try:
        target = Path(path).expanduser().resolve()
        if target.suffix == ".nc" or (source and target == Path(source).expanduser().resolve()):
            problem = "that is the name of a result file"
        elif target.exists() and not target.is_file():
            problem = "it is not a regular file"
        elif not target.parent.is_dir():
            problem = f"there is no folder {target.parent}"
        else:
            return target
    except OSError as error:
        problem = str(error.strerror)
    raise AnalysisError(f"Cannot write {path}: {problem}.")


def page_destination(path: str | os.PathLike[str], source: str | os.PathLike[str] | None) -> Path:
    """Like `destination`, for a page. Its suffix keeps it from replacing a study or a data file."""
    target = destination(path, source)
    if target.suffix.lower() not in (".html", ".htm"):
        raise AnalysisError(f"Cannot write {path}: a report's name must end in .html.")
    return target


def write(path: Path, content: bytes) -> None:
    """Replace `path` only once all of the content is on disk."""
    draft = path.with_name(f".gmpp-{os.getpid()}.tmp")
    try:
        try:
            draft.write_bytes(content)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise AnalysisError(f"Cannot write {path}: {error.strerror}.") from None
