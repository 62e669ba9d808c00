"""Reading the names and formulas of a study: from text to a canonical label and a meaning."""

import functools
import math
import re
from collections.abc import Collection

from simulate.core import priors, schemes
from simulate.core.experts.kinds import ExpertKind
from simulate.core.formula import FUNCTIONS, Formula
from simulate.errors import InputError, suggestion

_CALL = re.compile(r"\s*([A-Za-z][A-Za-z_ -]*?)\s*(?:\((.*)\))?\s*")


def word(text: str, known: Collection[str]) -> str:
    """Return the known name that `text` spells, in any case and with spaces or hyphens.

    >>> word("Increasing Past", schemes.SIGNS)
    'increasing_past'
    """
    name = re.sub(r"[\s_-]+", "_", text.strip().lower())
    if name not in known:
        raise InputError(f"this name is unknown. {suggestion(name, known)}")
    return name


def _call(text: str, known: Collection[str], numbered: Collection[str]) -> tuple[str, float | None]:
    """Split `name(number)`, where only the `numbered` names may have a number."""
    match = _CALL.fullmatch(text[:300])
    name = word(match[1] if match else text, known)
    if not match or match[2] is None:
        return name, None
    if name not in numbered:
        raise InputError(f"{name} takes no number in brackets.")
    try:
        number = float(match[2])
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise InputError(f"{name} takes one plain number in brackets, as in {name}(0.5).")
    return name, number + 0.0  # which turns −0 into 0


def _label(name: str, number: float) -> str:
    return f"{name}({repr(number).removesuffix('.0')})"


@functools.lru_cache(maxsize=4096)
def scheme(text: str) -> tuple[str, schemes.Scheme]:
    """Read a mixing scheme."""
    name, gamma = _call(text, schemes.SIGNS, [name for name, sign in schemes.SIGNS.items() if sign])
    gamma = 1.0 if gamma is None else gamma
    if not 1e-6 <= gamma <= schemes.GREATEST_GAMMA:
        raise InputError(f"γ must be positive, from 1e-6 to {schemes.GREATEST_GAMMA:g}.")
    sign = schemes.SIGNS[name]
    meaning = schemes.Scheme(None if sign is None else sign * gamma)
    return name if gamma == 1 else _label(name, gamma), meaning


@functools.lru_cache(maxsize=4096)
def weight(text: str) -> tuple[str, priors.Prior]:
    """Read a named prior, or a formula in `i`."""
    match = _CALL.fullmatch(text[:300])
    if not match or set(re.findall("[A-Za-z]+", match[1])) <= {"i", "e", "t", *FUNCTIONS}:
        formula = Formula.parse(text, "i")
        return formula.label, priors.Prior(formula)
    name, power = _call(text, priors.NAMED, ["power"])
    if name != "power" or power == 0:
        name = "constant" if power == 0 else name
        return name, priors.Prior(name)
    if power is None or power < 0:
        raise InputError("power takes an exponent of 0 or more, as in power(0.5).")
    return _label(name, power), priors.Prior(name, power)


@functools.lru_cache(maxsize=4096)
def alpha(text: str) -> tuple[str, Formula]:
    """Read a formula in `t`."""
    formula = Formula.parse(text, "t")
    return formula.label, formula


def expert(text: str) -> tuple[str, ExpertKind]:
    """Read a kind of expert."""
    name, penalty = _call(text, ["linear", "ridge", "arma"], ["ridge"])
    if name != "ridge":
        return name, ExpertKind(arma=name == "arma")
    if penalty is None or not 0 <= penalty <= 1e100:
        raise InputError("ridge takes a penalty from 0 to 1e100, as in ridge(0.1).")
    return _label(name, penalty), ExpertKind(ridge=penalty)
