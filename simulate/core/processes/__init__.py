"""The built-in processes, which draw series that switch between regimes."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from simulate.core import parts
from simulate.core.processes.switching import Recipe
from simulate.core.processes.worlds import World
from simulate.core.series import Series


def recipe_of(settings: Mapping[str, Any]) -> Recipe:
    """Return the recipe of a cell."""

    def values(kind: type) -> dict[str, Any]:
        return {field.name: settings[field.name] for field in dataclasses.fields(kind)}

    return dataclasses.replace(Recipe(**values(Recipe)), world=World(**values(World)))


def draw(settings: Mapping[str, Any]) -> Series:
    """Draw the series of a cell with a built-in process."""
    random = np.random.RandomState(settings["seed"])
    part = parts.known("process")[settings["process"]]
    return part.call(random, cell={**settings, "recipe": recipe_of(settings)})
