"""The report: one HTML page that needs no other file, no script and no network."""

import base64
import json
import os
from collections.abc import Callable, Iterator
from functools import partial
from itertools import permutations
from pathlib import Path
from typing import Any

import jinja2
import matplotlib.pyplot as plt
import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from analysis import output, plot, words
from analysis.errors import AnalysisError
from analysis.findings import findings
from analysis.means import table
from analysis.plot import canvas
from analysis.ranking import rank
from analysis.results import Source, as_results, axes, described, failures, tunable, varied
from analysis.selection import fair_metric, narrow, two_axes
from analysis.tables import Table
from analysis.variance import influence

MOST_VALUES = 20  # Of one axis, in a table or a figure. The statistics use them all.

Exhibit = Callable[[], Table | Axes]


def report(results: Source, path: str | os.PathLike[str] | None = None, **where: Any) -> str:
    """Return the page, and write it to `path` if there is one. `where` narrows the grid."""
    results = as_results(results)
    source = results.encoding.get("source")
    target = None if path is None else output.page_destination(path, source)
    results = narrow(results, where)
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("analysis", "."), autoescape=True, trim_blocks=True
    )
    with plt.ioff():
        page = templates.get_template("report.html").render(
            name=Path(source).name if source else "",
            cells=words.count(results.status.size, "cell"),
            findings=findings(results),
            thinned=[axis for axis in varied(results) if results[axis].size > MOST_VALUES],
            most=MOST_VALUES,
            sections={title: list(map(_show, parts)) for title, parts in _sections(results)},
            failures=failures(results),
            grid={
                described(results, axis): words.listing(np.atleast_1d(results[axis]))
                for axis in axes(results)
            },
            provenance=_provenance(results),
            study=results.attrs.get("study"),
        )
    if target:
        output.write(target, page.encode())
    return page


def _sections(results: xr.Dataset) -> Iterator[tuple[str, list[Exhibit]]]:
    """The tables and figures that suit this grid, under their headings."""
    sample = _thin(results)
    changing, settings = varied(results), tunable(results)
    rows, cols = two_axes(results, None, None)
    yield "Overview", [partial(table, sample)]
    if changing:
        yield "What matters", [partial(plot.influence, results), partial(influence, results)]
    if settings:
        yield "The best settings", [partial(rank, results)]
    for axis in changing:
        by = cols if axis != cols and 1 < results[cols].size <= len(canvas.COLOURS) else None
        exhibits: list[Exhibit] = [partial(plot.metric, sample, axis, by)]
        if axis not in (rows, cols):
            # A short axis goes across, where its values are compared, and a long one down the page.
            # So does an axis of the series: a shorter series is not a better setting.
            across = axis in settings and results[axis].size <= 5
            shown = (rows, axis) if across else (axis, cols)
            exhibits.append(partial(table, sample, *shown, fair_metric(results, None, shown)[0]))
        yield f"By {axis}", exhibits
    if len(changing) > 1:
        yield "The strongest pair of axes", [partial(_strongest_pair, results, sample)]
    if "master_curve" in results:
        curves = [axis for axis in ("weight", "scheme") if axis in changing] or settings[:1]
        yield "Loss over time", [partial(plot.loss, sample, axis) for axis in curves or [cols]]


def _strongest_pair(results: xr.Dataset, sample: xr.Dataset) -> Axes:
    pairs = {" × ".join(pair): pair for pair in permutations(varied(results), 2)}
    strongest = next(pairs[term] for term in influence(results).index if term in pairs)
    rows, cols = sorted(strongest, key=lambda axis: -results[axis].size)
    return plot.heatmap(sample, rows, cols)


def _thin(results: xr.Dataset) -> xr.Dataset:
    """Keep evenly spaced values of the axes that are too long to show."""
    return results.isel(
        {
            axis: np.linspace(0, results.sizes[axis] - 1, MOST_VALUES).round().astype(int)
            for axis in varied(results)
            if results.sizes[axis] > MOST_VALUES
        }
    )


def _show(exhibit: Exhibit) -> dict[str, Any]:
    """A table's HTML or a figure's image, or else the reason why there is none."""
    try:
        made = exhibit()
    except AnalysisError as error:
        return {"reason": str(error)}
    if isinstance(made, Table):
        return {"table": made.to_html()}
    figure: Any = made.figure
    image = base64.b64encode(canvas.render(made, "png")).decode()
    canvas.close(made)
    caption = " ".join(made.get_title("left").split())
    return {"image": image, "caption": caption, "width": round(96 * figure.get_figwidth())}


def _provenance(results: xr.Dataset) -> dict[str, str]:
    facts = {}
    for name in ("created", "format_version", "method_version"):
        if name in results.attrs:
            facts[name] = str(results.attrs[name])
    for name in ("data", "fixed", "libraries"):
        if name in results.attrs:
            facts[name] = words.setting(json.loads(results.attrs[name]))
    return facts
