"""Sending a user's part to workers that cannot see its file."""

import functools
import secrets
import sys
import threading
import weakref
from typing import Any

import cloudpickle

from simulate.core.parts import Part
from simulate.errors import InputError
from simulate.study.code import Source

#: Workers that are threads of this process use the part itself. Unpickling a class where it was
#: defined would rebind its methods to copies of their globals.
_HERE: weakref.WeakValueDictionary[str, Part] = weakref.WeakValueDictionary()
_registering = threading.Lock()


class Shipment:
    """A part that pickles by value. It is unpickled only when a cell needs it."""

    def __init__(self, part: Part, source: Source) -> None:
        self.token, self._kept = secrets.token_hex(16), part
        _HERE[self.token], self.keywords = part, set(part.keywords)
        with _registering:
            known = cloudpickle.list_registry_pickle_by_value()
            modules = [
                m for n, m in sys.modules.copy().items() if source.is_own(n) and n not in known
            ]
            try:
                for module in modules:
                    cloudpickle.register_pickle_by_value(module)
                self.pickled = cloudpickle.dumps(
                    (part.kind, part.name, part.definition, source.imported)
                )
            except Exception as error:
                raise InputError(
                    f"the {part.kind} {part.name} cannot be sent to workers: {error}. Open files "
                    "and locks must be made inside it, and not be globals that it uses."
                ) from None
            finally:
                for module in modules:
                    cloudpickle.unregister_pickle_by_value(module)

    def __getstate__(self) -> dict[str, Any]:
        return {"token": self.token, "keywords": self.keywords, "pickled": self.pickled}

    @functools.cached_property
    def part(self) -> Part:
        if part := _HERE.get(self.token):
            return part
        *fields, imported = cloudpickle.loads(self.pickled)
        sys.modules.update(imported)
        return Part(*fields)
