"""Reading the names and formulas of a study: from text to a canonical label and a meaning."""

import functools
import math
import re
from collections.abc import Collection

from simulate.core import parts, priors, schemes
from simulate.core.formula import FUNCTIONS, Formula
from simulate.errors import InputError, suggestion

_NAME = re.compile(r"\s*([A-Za-z][\w -]*?)\s*(?:\(.*\))?\s*")
_CALL = re.compile(r"\s*([A-Za-z][A-Za-z_ -]*?)\s*(?:\((.*)\))?\s*")


def word(text: str, known: Collection[str]) -> str:
    """Return the known name that `text` spells, in any case and with spaces or hyphens.

    >>> word("Increasing Past", schemes.SIGNS)
    'increasing_past'
    """
    name = re.sub(r"[\s_-]+", "_", text.strip().lower())
    name = (
        name
        if name in known
        else {k.replace("_", ""): k for k in known}.get(name.replace("_", ""), name)
    )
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
    number, *others = numbers_in(f"{name}({match[2]})")
    if others:
        raise InputError(f"{name} takes one plain number in brackets, as in {name}(0.5).")
    return name, float(number)


def _label(name: str, *numbers: float) -> str:
    return f"{name}({','.join(repr(number).removesuffix('.0') for number in numbers)})"


def _is_formula(text: str, *variables: str) -> bool:
    """Say whether text is meant as a formula: if it is no name, or one that formulas know."""
    match = _CALL.fullmatch(text[:300])
    return not match or set(re.findall("[A-Za-z]+", match[1])) <= {"e", *variables, *FUNCTIONS}


@functools.lru_cache(maxsize=4096)
def scheme(text: str) -> tuple[str, schemes.Scheme]:
    """Read a named mixing scheme, or a formula in `age`."""
    if _is_formula(text, "age", "t", "i"):
        formula = Formula.parse(text, "age")
        return formula.label, schemes.Scheme(formula=formula)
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
    if _is_formula(text, "i", "t"):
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


def part(kind: str, text: str) -> tuple[str, parts.Choice]:
    """Read the name of a process, an expert, a loss or an algorithm, with any numbers after it."""
    match = _NAME.fullmatch(text[:300])
    known = parts.known(kind)
    try:
        found = known[word(match[1] if match else text, known)]
    except InputError as error:
        yours = f" If it is your own {kind}, pass its file with --plugin, or in Python import it."
        raise InputError(f"{error}{yours * (kind != 'loss')}") from None
    return _with_numbers(found, text)


@functools.lru_cache(maxsize=4096)
def _with_numbers(found: parts.Part, text: str) -> tuple[str, parts.Choice]:
    numbers = numbers_in(text)
    found.check_numbers(numbers)
    return _label(found.name, *numbers) if numbers else found.name, parts.Choice(found, numbers)


def numbers_in(text: str) -> tuple[float, ...]:
    """Return the numbers in a name's brackets. Whole ones are ints.

    >>> numbers_in("forest(10, .5)"), numbers_in("linear")
    ((10, 0.5), ())
    """
    name, _, inside = (piece.strip() for piece in text.strip().removesuffix(")").partition("("))
    try:
        numbers = [float(number) for number in inside.split(",")] if "(" in text else []
    except ValueError:
        numbers = [math.nan]
    if not all(map(math.isfinite, numbers)):
        raise InputError(f"{name} takes one plain number in brackets, as in {name}(0.5).")
    return tuple(int(n) if n.is_integer() and abs(n) < 1e15 else n for n in numbers)
