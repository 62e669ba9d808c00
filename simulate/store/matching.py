"""Finding the cells of one study in another."""

from dataclasses import fields
from typing import NamedTuple

import numpy as np

from simulate.study.parameters import PARAMETERS, Label, as_meant
from simulate.study.study import Study

#: What stands for a stored value that the study lacks, and for one whose plugin has changed.
ABSENT, OUTDATED = -1, -2


class _Comparison(NamedTuple):
    stored: Study
    clash: str | None
    #: For each parameter, the study's position of each stored value.
    moves: dict[str, np.ndarray]


class Matcher:
    """Renumbers stored cells for `study`."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self._compared: dict[int, _Comparison] = {}

    def renumber(self, stored: Study, cells: np.ndarray) -> np.ndarray:
        """Return the study's numbers for cells of `stored`, or else ABSENT or OUTDATED."""
        if stored == self.study:
            return cells
        numbers, outdated = np.zeros_like(cells), np.zeros(len(cells), bool)
        absent = np.full(len(cells), bool(self.clash(stored)))
        for name, positions in self._positions(stored, cells).items():
            numbers += positions * self.study.strides.get(name, 0)
            absent |= positions == ABSENT
            outdated |= positions == OUTDATED
        return np.where(absent, ABSENT, np.where(outdated, OUTDATED, numbers))

    def difference(self, stored: Study, lost: np.ndarray) -> str:
        """Say why the study lacks these cells of `stored`."""
        if clash := self.clash(stored):
            return clash
        differences = []
        for name, positions in self._positions(stored, lost).items():
            used = np.unique(stored.positions(name, lost[positions == ABSENT]))
            labels, kept = [stored.values(name)[k] for k in used[:5]], self.study.values(name)
            differences += [f"the data of {name} {v!r} has changed" for v in labels if v in kept]
            gone = [repr(label) for label in labels if label not in kept]
            if gone and len(stored.values(name)) == len(self.study.values(name)) == 1:
                now = self.study.values(name)[0]
                differences.append(f"{name} is {gone[0]} there and {now!r} in this study")
            elif gone:
                differences.append(f"this study lacks {name} = {', '.join(gone)}")
        return "; ".join(differences).replace("None", "not set")

    def clash(self, stored: Study) -> str | None:
        """Name a difference that leaves the two studies no cell in common."""
        return self._compare(stored).clash

    def moves(self, stored: Study, name: str) -> np.ndarray:
        """Return the study's position of each stored value of a parameter."""
        return self._compare(stored).moves[name]

    def _positions(self, stored: Study, cells: np.ndarray) -> dict[str, np.ndarray]:
        """Return where cells lie on each parameter that can move or lose them."""
        found = {}
        for name, moves in self._compare(stored).moves.items():
            if len(moves) > 1 or moves[0] != 0:
                found[name] = moves[stored.positions(name, cells)]
                if len(moves) == len(self.study.values(name)) == 1:
                    found[name][self._has_no_effect(name, stored, cells)] = 0
        return found

    def _has_no_effect(self, name: str, stored: Study, cells: np.ndarray) -> np.ndarray:
        """Say for which cells a parameter changes none of the stored numbers."""
        idle = np.zeros(len(cells), bool)
        for other in self.study.ignored:
            # Whoever ignores the experts or the window, the regret and the baselines do not.
            if PARAMETERS[other].stage == "series" or PARAMETERS[name].stage == "master":
                ignores = [name in self.study.ignored_by(other, v) for v in stored.values(other)]
                idle |= np.array(ignores)[stored.positions(other, cells)]
        return idle

    def _compare(self, stored: Study) -> _Comparison:
        if id(stored) not in self._compared:
            moves = {name: _moves(stored, self.study, name) for name in PARAMETERS}
            self._compared[id(stored)] = _Comparison(stored, _clash(stored, self.study), moves)
        return self._compared[id(stored)]


def meant(label: Label) -> Label:
    """Return a label as a study reads it. Format 1 kept the round-off of `np.arange`."""
    return as_meant(label) if isinstance(label, float) else label


def _moves(stored: Study, study: Study, name: str) -> np.ndarray:
    old, new = stored.values(name), study.values(name)
    if old == new:
        moves = np.arange(len(old))
    else:
        position = {meant(value): k for k, value in enumerate(new)}
        moves = np.array([position.get(meant(value), ABSENT) for value in old])
    if isinstance(old[0], str):
        changed = [stored.version_of(name, v) != study.version_of(name, v) for v in old]
        # A user expects an edited plugin to replace its cells, but may not know of new data.
        moves[np.array(changed) & (moves != ABSENT)] = ABSENT if name == "series" else OUTDATED
    return moves


def _clash(stored: Study, study: Study) -> str | None:
    old, new = stored.data, study.data
    if bool(old) != bool(new):
        return "only one of the two has [data]"
    pairs: list[tuple[str, object, object]] = [
        (key, stored, study) for key in ("method_version", "curve_points")
    ]
    if old:
        pairs += [(key.name, old, new) for key in fields(old) if key.compare and key.name != "rows"]
    for key, there, here in pairs:
        if getattr(there, key) != getattr(here, key):
            name = "the data's sha256" if key == "sha256" else key
            return f"{name} is {getattr(there, key)!r} there and {getattr(here, key)!r} here"
    unknown = (stored.grid.keys() | stored.fixed.keys()) - PARAMETERS.keys()
    return f"it sets {min(unknown)}, which this version does not know" if unknown else None
