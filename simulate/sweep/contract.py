"""Every part's contract: its numbers are finite, repeatable and blind to the future."""

from dataclasses import replace
from typing import Any

import numpy as np

from simulate.core import game, parts, play
from simulate.core.series import Series
from simulate.errors import InputError
from simulate.study import effects, names
from simulate.study.parameters import PLUGGABLE
from simulate.study.read import read_study
from simulate.study.study import Study
from simulate.sweep.compute import game_of, masters_of

_SHORT = {"length": 120, "generators": 2, "min_segment": 15, "max_segment": 30, "dimension": 3}
#: From these steps on, a second run is shown another future.
_CUTS = (20, 75)


def check(part: Any, **settings: Any) -> None:
    """Try an algorithm, an expert or a process on a short series, and raise InputError at a fault.

    `part` is the decorated definition, or its label as in a study. `settings` are any parameters
    to try it with.

    >>> check("mlpol", loss="absolute")
    """
    kind, label = _find(part)
    fixed = _SHORT | {kind: label} | ({} if kind == "algorithm" else {"algorithm": "average"})
    study = read_study({"fixed": fixed | settings})
    trials = [study]
    if kind == "algorithm" and effects.has(study, study.choice(kind, label), "evict"):
        trials.append(read_study({"fixed": fixed | {"pool": 12} | settings}))
    try:
        for trial in trials:
            _check(trial, kind)
    except ValueError as fault:
        raise InputError(f"{label} breaks the contract: {fault}") from None


def _find(part: Any) -> tuple[str, str]:
    name = part.partition("(")[0].strip() if isinstance(part, str) else None
    for kind in reversed(PLUGGABLE):
        for known in parts.known(kind).values():
            if known.definition is part or known.name == name:
                return kind, names.part(kind, part if name else known.name)[0]
    raise InputError(f"{part!r} is no algorithm, expert or process. Decorate it first.")


def _check(study: Study, kind: str) -> None:
    first, second = (game_of(study, study.settings(0)).series for _ in range(2))
    forecasts = _forecasts(study, first)
    if not np.isfinite(forecasts[1:]).all():
        raise ValueError(
            f"the forecast at step {np.argmin(np.isfinite(forecasts[1:])) + 1} is not finite."
        )
    drawn = ("signals", "responses", "truth")
    same = all(np.array_equal(getattr(first, name), getattr(second, name)) for name in drawn)
    if not same or not np.array_equal(forecasts[1:], _forecasts(study, second)[1:]):
        raise ValueError("a second run gives other numbers. Seed whatever is random.")
    for cut in _CUTS if kind != "process" else ():
        signals, responses = first.signals.copy(), first.responses.copy()
        signals[cut + 1 :], responses[cut:] = signals[:cut:-1] / 2, responses[cut:][::-1] / 2
        changed = _forecasts(study, replace(first, signals=signals, responses=responses))
        if not np.allclose(changed[1 : cut + 1], forecasts[1 : cut + 1], rtol=1e-12, atol=1e-12):
            raise ValueError(f"forecasts up to step {cut} depend on what comes after them.")


def _forecasts(study: Study, series: Series) -> np.ndarray:
    settings = study.settings(0)
    loss = study.choice("loss", settings["loss"]).call(cell=settings)
    prepared = game.prepare(series, loss, study.choice("expert", settings["expert"]), settings)
    forecasts = play.play(prepared, masters_of(study, np.zeros(1, int)))
    if forecasts is None:
        raise ValueError("it does not apply to these settings.")
    return forecasts[0]
