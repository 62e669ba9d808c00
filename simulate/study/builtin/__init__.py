"""The built-in studies: the commented study files in this folder."""

from pathlib import Path

from simulate.errors import InputError, suggestion

_FOLDER = Path(__file__).parent


def names() -> list[str]:
    """Return the names of the built-in studies."""
    return sorted(path.stem for path in _FOLDER.glob("*.toml"))


def text(name: str) -> str:
    """Return a built-in study's file."""
    if name not in names():
        raise InputError(f"{name!r} is not a built-in study. {suggestion(name, names())}")
    return (_FOLDER / f"{name}.toml").read_text(encoding="utf-8")
