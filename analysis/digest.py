"""The digest that ties each cell's numbers to its settings. docs/results.md specifies it.

It is a sum of hashes, one for each setting and each variable. So it does not depend on their order,
or on which settings are axes, and it follows its cell through whatever xarray does to a result.
"""

import hashlib
import json
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

#: The bits for the settings alone, for those with the metrics, and for those with the curves.
#: Together they are a whole number that a float64 holds exactly.
BITS = 13, 20, 20

Variables = Mapping[Any, xr.Variable]


class Contents(NamedTuple):
    """What a result was written with: its attribute `contents`."""

    axes: list[str]
    metrics: list[str]
    curves: dict[str, str]  # the variables with a dimension of their own, and its name

    @classmethod
    def of(cls, attrs: Mapping[Any, Any]) -> "Contents":
        return cls(**json.loads(attrs["contents"]))


def digests(attrs: Mapping[Any, Any], variables: Variables, sizes: Mapping[Any, int]) -> np.ndarray:
    """Return the digests of a box of cells, given their coordinates and variables."""
    contents, settings = Contents.of(attrs), of_settings(attrs, variables, sizes)
    metrics = of_values(settings, dict.fromkeys(contents.metrics), variables, sizes)
    curves = of_values(settings, contents.curves, variables, sizes)
    whole = np.zeros(settings.shape, np.uint64)
    for k, part in enumerate((settings, metrics, curves)):
        whole = whole << np.uint64(BITS[k]) | leading(part, k)
    return whole.astype(np.float64)


def leading(hashes: np.ndarray, part: int) -> np.ndarray:
    """Return as much of each hash as one part of a digest holds."""
    return _mix(hashes) >> np.uint64(64 - BITS[part])


def stored(digest: np.ndarray, part: int) -> np.ndarray:
    """Return one part of stored digests."""
    with np.errstate(invalid="ignore"):
        whole = digest.astype(np.uint64)
    return whole >> np.uint64(sum(BITS[part + 1 :])) & np.uint64(2 ** BITS[part] - 1)


def of_settings(
    attrs: Mapping[Any, Any], variables: Variables, sizes: Mapping[Any, int]
) -> np.ndarray:
    """Hash each cell's settings. A coordinate takes the place of a fixed setting of its name."""
    data, plugins = (json.loads(attrs.get(key, "{}")) for key in ("data", "plugins"))
    data.pop("path", None)
    common = json.dumps([int(attrs["method_version"]), data], sort_keys=True)
    total = np.full([*sizes.values()], _of_text(common))
    settings = dict.fromkeys(Contents.of(attrs).axes) | json.loads(attrs["fixed"])
    for name, value in settings.items():
        labels = variables[name] if name in variables else xr.Variable((), value)
        values = np.asarray(labels.values)
        if values.dtype.kind in "iuf":
            hashes = _bits(values)
        else:
            versions = {key: plugin["sha256"] for key, plugin in plugins.get(name, {}).items()}
            texts = map(str, values.ravel().tolist())
            hashes = np.array(
                [_of_text(text + versions.get(text.partition("(")[0], "")) for text in texts]
            ).reshape(values.shape)
        total += spread(_mix(hashes ^ _of_text(name)), labels.dims, sizes)
    return total


def of_values(
    settings: np.ndarray,
    names: Mapping[str, str | None],
    variables: Variables,
    sizes: Mapping[Any, int],
) -> np.ndarray:
    """Add some variables to the hashes of the settings. Each may lie along a dimension more."""
    total = settings.copy()
    for name, along in names.items():
        variable = variables[name]
        if along:
            variable = variable.transpose(..., along)
            values = variable.values
            bits = _bits(np.where(values < 0, np.nan, values) if along == "segment" else values)
            weights = _mix(np.arange(1, bits.shape[-1] + 1, dtype=np.uint64)) | np.uint64(1)
            hashes, dims = (bits ^ bits >> np.uint64(32)) @ weights, variable.dims[:-1]
        else:
            hashes, dims = _bits(variable.values), variable.dims
        total += spread(_mix(hashes ^ _of_text(name)), dims, sizes)
    return total


def spread(values: Any, dims: tuple[Any, ...], sizes: Mapping[Any, int]) -> np.ndarray:
    """Repeat values on `dims` over a box of these sizes. A dimension it lacks is a ValueError."""
    order = [dims.index(dim) for dim in sizes if dim in dims]
    shape = [size if dim in dims else 1 for dim, size in sizes.items()]
    return np.broadcast_to(np.transpose(values, order).reshape(shape), [*sizes.values()])


def _bits(values: Any) -> np.ndarray:
    """Return the bits of numbers as float64, where NaN, which also pads, is 0."""
    values = np.asarray(values, np.float64)
    missing = np.isnan(values)
    if not (missing.any() or (values == 0).any()):
        return values.view(np.uint64)
    return np.where(
        missing, np.uint64(0), np.where(values == 0, np.uint64(1), values.view(np.uint64))
    )


def _of_text(text: str) -> np.uint64:
    return np.uint64(int.from_bytes(hashlib.sha256(text.encode(errors="replace")).digest()[:8]))


def _mix(x: Any) -> np.ndarray:
    """The finaliser of SplitMix64 (Steele, Lea and Flood, 2014, with Stafford's constants)."""
    with np.errstate(over="ignore"):
        x = (x ^ x >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
        x = (x ^ x >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return x ^ x >> np.uint64(31)
