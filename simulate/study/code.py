"""The text of a user's part and of all that it uses of the user's. Its hash names its cells."""

import dis
import functools
import hashlib
import inspect
import linecache
import marshal
import pkgutil
import sys
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from simulate.core.parts import Part


def describe(part: Part) -> dict[str, str]:
    """Return a part's `text` and its `sha256`."""
    reader = _Reader(part)
    reader.named(part.definition)
    text = "\n".join(reader.pieces)
    return {"text": text, "sha256": hashlib.sha256(text.encode(errors="replace")).hexdigest()}


def own_modules(part: Part) -> dict[str, ModuleType]:
    """Return the module of a part, and those that were imported from its folder or below."""
    home = sys.modules.get(part.definition.__module__)
    folder = Path(getattr(home, "__file__", None) or "notebook").resolve().parent
    modules = {part.definition.__module__: home} if home else {}
    if "site-packages" in folder.parts:
        return modules
    beside = {module.name for module in pkgutil.iter_modules([str(folder)])}
    for name, module in list(sys.modules.items()):
        if (top := name.partition(".")[0]) in beside - {"simulate", "analysis"}:
            file = Path(getattr(module, "__file__", None) or "").resolve()
            if file.suffix == ".py" and file.with_suffix("").is_relative_to(folder / top):
                modules[name] = module
    return modules


class _Reader:
    """Walks from a definition through the functions, classes and values that it names."""

    def __init__(self, part: Part) -> None:
        self.part, self.pieces, self.seen = part, list[str](), set[int]()
        self.modules = own_modules(part)

    def named(self, value: Any) -> str:
        """Return a value as text. What the user has defined also joins the pieces."""
        if isinstance(value, ModuleType):
            if value.__name__ in self.modules and id(value) not in self.seen:
                self.seen.add(id(value))
                members = {k: item for k, item in vars(value).items() if not k.startswith("__")}
                self.pieces.append(f"# module {value.__name__}: {_digest(self.named(members))}")
            return f"module {value.__name__}"
        if isinstance(value, str | bytes | int | float | complex | range | None):
            return repr(value)
        if isinstance(value, dict):
            items = (f"{self.named(key)}: {self.named(item)}" for key, item in value.items())
            return self._once(value, items, "{}")
        if isinstance(value, list | tuple):
            return self._once(value, map(self.named, value), "[]")
        if isinstance(value, set | frozenset):
            return self._once(value, iter(sorted(map(self.named, value))), "{}")
        if isinstance(value, functools.partial):
            return "partial" + self.named([value.func, value.args, value.keywords])
        if isinstance(value, property):
            return self.named([value.fget, value.fset])
        if isinstance(value, functools.cached_property):
            return self.named(value.func)
        if not (inspect.isclass(value) or inspect.isfunction(value)):
            if hasattr(value, "__wrapped__"):  # by a cache, a compiler or `staticmethod`
                return self.named(value.__wrapped__)
            if self._is_theirs(type(value)):
                return self.named(type(value)) + self.named(getattr(value, "__dict__", {}))
            from dask.base import tokenize

            return f"{type(value).__name__} {tokenize(value)}"
        if self._is_theirs(value) and id(value) not in self.seen:
            self.seen.add(id(value))
            (self._read_class if inspect.isclass(value) else self._read_function)(value)
        return (
            value.__qualname__ if self._is_theirs(value) else f"{value.__module__}.{value.__name__}"
        )

    def _once(self, container: Any, items: Iterator[str], brackets: str) -> str:
        """List a container's items, unless it is one of them."""
        if id(container) in self.seen:
            return "..."
        self.seen.add(id(container))
        text = brackets[0] + ", ".join(items) + brackets[1]
        self.seen.remove(id(container))
        return text

    def _is_theirs(self, definition: Any) -> bool:
        return getattr(definition, "__module__", None) in (
            self.part.definition.__module__,
            *self.modules,
        )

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
        if _digest(code) not in _digests_in("".join(lines)):
            # The file was edited after it ran, or there is none. What runs must decide the hash.
            self.pieces.append(f"# {function.__name__} as compiled: {_digest(code)}")
        used = {n: function.__globals__[n] for n in _globals(code) if n in function.__globals__}
        cells = zip(code.co_freevars, function.__closure__ or (), strict=True)
        used |= {name: cell.cell_contents for name, cell in cells}
        if defaults := [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]:
            used["defaults"] = defaults
        for name, value in used.items():
            if (text := self.named(value)) != name:
                self.pieces.append(f"# {name}: {text if len(text) < 200 else _digest(text)}")


def _within(code: CodeType) -> Iterator[CodeType]:
    yield code
    for inner in filter(inspect.iscode, code.co_consts):
        yield from _within(inner)


def _globals(code: CodeType) -> list[str]:
    instructions = (one for inner in _within(code) for one in dis.get_instructions(inner))
    return [one.argval for one in instructions if one.opname in ("LOAD_GLOBAL", "LOAD_NAME")]


@functools.lru_cache(maxsize=32)
def _digests_in(source: str) -> set[str]:
    """Return the digests of all the functions that a file's text compiles to. Nothing is run."""
    try:
        return set(map(_digest, _within(compile(source, "", "exec", dont_inherit=True))))
    except SyntaxError:
        return set()


def _digest(value: CodeType | str) -> str:
    def essence(item: Any) -> Any:
        if isinstance(item, frozenset):
            return sorted(map(repr, item))
        if not inspect.iscode(item):
            return item
        return item.co_code, item.co_names, tuple(map(essence, item.co_consts))

    return hashlib.sha256(marshal.dumps(essence(value), 2)).hexdigest()[:16]
