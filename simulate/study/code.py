"""The text of a user's part and of all that it uses of the user's. Its hash names its cells."""

import dis
import functools
import hashlib
import importlib
import inspect
import io
import linecache
import marshal
import pkgutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import cloudpickle
import numpy as np

from simulate.core.parts import Part


class Source:
    """A walk from a definition through the functions, classes and values that it names.

    The user's own are those of its module, and of the modules and packages beside that.
    """

    def __init__(self, part: Part) -> None:
        self.home = part.definition.__module__
        file = getattr(sys.modules.get(self.home), "__file__", None) or "notebook"
        self.folder = Path(file).resolve().parent
        found = (
            [] if "site-packages" in self.folder.parts else pkgutil.iter_modules([str(self.folder)])
        )
        self.beside = {module.name for module in found} - {"simulate", "analysis"}
        #: The user's modules that a function imports when it is called.
        self.imported: dict[str, ModuleType] = {}
        self.pieces, self.seen = list[str](), set[int]()
        self.named(part.definition)

    def description(self) -> dict[str, str]:
        """Return the `text` and its `sha256`."""
        text = "\n".join(self.pieces)
        return {"text": text, "sha256": hashlib.sha256(text.encode(errors="replace")).hexdigest()}

    def is_own(self, module: str | None) -> bool:
        """Say whether a module that has been imported is the user's."""
        top = str(module).partition(".")[0]
        if module == self.home or top not in self.beside:
            return module == self.home
        file = Path(getattr(sys.modules.get(str(module)), "__file__", None) or "").resolve()
        return file.suffix == ".py" and file.with_suffix("").is_relative_to(self.folder / top)

    def named(self, value: Any) -> str:
        """Return a value as text. What the user has defined also joins the pieces."""
        if type(value) in (str, bytes, bool, int, float, complex, range, type(None)):
            return repr(value)
        if type(value) in (dict, list, tuple, set, frozenset):
            return self._listed(value)
        if type(value) is np.ndarray and not value.dtype.hasobject:
            return f"array {value.dtype} {value.shape} {_digest(value.tobytes())}"
        if isinstance(value, property):
            return self.named([value.fget, value.fset])
        if isinstance(value, functools.cached_property):
            return self.named(value.func)
        if inspect.ismodule(value):
            if self.is_own(value.__name__) and self._is_new(value):
                members = {k: item for k, item in vars(value).items() if not k.startswith("__")}
                self.pieces.append(f"# module {value.__name__}: {_digest(self.named(members))}")
            return f"module {value.__name__}"
        if not (inspect.isclass(value) or inspect.isfunction(value)):
            wrapped = getattr(value, "__wrapped__", None)  # by a cache, a compiler or staticmethod
            return self.named(wrapped) if wrapped else self._pickled(value)
        if not self.is_own(value.__module__):
            return f"{value.__module__}.{value.__name__}"
        if self._is_new(value):
            (self._read_class if inspect.isclass(value) else self._read_function)(value)
        return value.__qualname__

    def _is_new(self, value: Any) -> bool:
        count = len(self.seen)
        self.seen.add(id(value))
        return len(self.seen) > count

    def _listed(self, container: Any) -> str:
        if not self._is_new(container):
            return "..."  # it holds itself
        items = map(self.named, container.items() if type(container) is dict else container)
        text = ", ".join(sorted(items) if isinstance(container, set | frozenset) else items)
        self.seen.remove(id(container))
        return f"[{text}]"

    def _pickled(self, value: Any) -> str:
        """Hash any other object's state, and read the user's definitions within it."""
        named = self.named

        class Pickler(cloudpickle.Pickler):
            def persistent_id(self, item: Any) -> str | None:
                kinds = inspect.isclass, inspect.isfunction, inspect.ismodule
                plain = type(item) in (set, frozenset) or any(is_a(item) for is_a in kinds)
                return named(item) if plain else None

        with suppress(Exception):  # what cannot be pickled is refused when it is shipped
            pickler = Pickler(state := io.BytesIO(), 4)
            pickler.dump(value)
        return f"{type(value).__name__} {_digest(state.getvalue())}"

    def _read_class(self, cls: Any) -> None:
        self.pieces.append(f"class {cls.__name__}({', '.join(map(self.named, cls.__bases__))}):")
        for name, member in vars(cls).items():
            if inspect.isfunction(member) and member.__name__ == name:
                self.named(member)
            elif not name.startswith(("__", "_abc_")) and not inspect.ismemberdescriptor(member):
                self.pieces.append(f"    {name} = {self.named(member)}")

    def _read_function(self, function: Any) -> None:
        code = function.__code__
        linecache.checkcache(code.co_filename)
        lines = linecache.getlines(code.co_filename)
        self.pieces.append("".join(inspect.getblock(lines[code.co_firstlineno - 1 :])).rstrip())
        if code.co_name == "<lambda>" or _digest(code) not in _digests_in("".join(lines)):
            # The text may be cut short, missing, or edited since it ran. What runs must decide.
            self.pieces.append(f"# {function.__name__} as compiled: {_digest(code)}")

        names = _arguments(code, "LOAD_GLOBAL", "LOAD_NAME")
        used = {name: function.__globals__[name] for name in names if name in function.__globals__}
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # it has no value yet
                used[name] = cell.cell_contents
        for name in _arguments(code, "IMPORT_NAME"):
            with suppress(Exception):  # then its cells will fail with the reason
                if name.partition(".")[0] in self.beside and importlib.import_module(name):
                    own = [n for n in (name.partition(".")[0], name) if self.is_own(n)]
                    self.imported |= {n: sys.modules[n] for n in own}
                    used |= {f"import {n}": sys.modules[n] for n in own}
        if defaults := [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]:
            used["defaults"] = defaults
        for name, value in used.items():
            if (text := self.named(value)) != name:
                self.pieces.append(f"# {name}: {text if len(text) < 200 else _digest(text)}")


def _within(code: CodeType) -> Iterator[CodeType]:
    yield code
    for inner in filter(inspect.iscode, code.co_consts):
        yield from _within(inner)


def _arguments(code: CodeType, *operations: str) -> list[str]:
    instructions = (one for inner in _within(code) for one in dis.get_instructions(inner))
    return [one.argval for one in instructions if one.opname in operations]


@functools.lru_cache(maxsize=32)
def _digests_in(source: str) -> set[str]:
    """Return the digests of all the functions that a file's text compiles to. Nothing is run."""
    try:
        return set(map(_digest, _within(compile(source, "", "exec", dont_inherit=True))))
    except SyntaxError:
        return set()


def _digest(value: CodeType | str | bytes) -> str:
    def essence(item: Any) -> Any:
        if isinstance(item, frozenset):
            return sorted(map(repr, item))
        if not inspect.iscode(item):
            return item
        return item.co_code, item.co_names, tuple(map(essence, item.co_consts))

    return hashlib.sha256(marshal.dumps(essence(value), 2)).hexdigest()[:16]
