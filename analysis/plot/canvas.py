"""What the figures share: colours, text that stays text, and a page that grows to hold it.

The plotting area has a set size, and the figure is then cut to fit around whatever was drawn. So a
long label or legend makes the figure larger, and never squeezes the data or runs off the edge.
"""

import io
import os
from collections.abc import Sequence
from typing import Any, cast

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter
from matplotlib.transforms import BboxTransformFrom

from analysis import output, words
from analysis.errors import AnalysisError

# Okabe and Ito's palette for colour-blind readers, without black and its faint yellow.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9")
DASHES = ("-", "--", "-.", (0, (6, 1.5, 1, 1.5, 1, 1.5)))
MARKERS = "os^D"
GREY = "#767676"
MOST_LINES = len(COLOURS) * len(DASHES)
FORMATS = ("png", "svg", "pdf")
LINE_HEIGHT = 0.19  # Inches for one line of a label.


def style(line: int, **changes: Any) -> dict[str, Any]:
    """A look of its own for each of MOST_LINES lines."""
    lap, colour = divmod(line, len(COLOURS))
    return {"color": COLOURS[colour], "linestyle": DASHES[lap], "marker": MARKERS[lap]} | changes


def limit(axis: str, values: Sequence[object], most: int) -> None:
    """Refuse more values than a reader could tell apart."""
    if len(values) > most:
        raise AnalysisError(
            f"{axis} has {len(values):,} values, and this figure can show {most}. Choose some."
        )


def text(value: object, width: int = 44) -> str:
    """Fold a label, and keep matplotlib from reading it as mathematics."""
    return words.fold(words.label(value), width).replace("$", r"\$")


def height_for(labels: Sequence[str]) -> float:
    """The inches that keep labels apart when they are spaced evenly, one above the other."""
    return len(labels) * LINE_HEIGHT * (1.4 + max(label.count("\n") for label in labels))


def start(ax: Axes | None, width: float = 6.0, height: float = 3.6) -> Axes:
    """The user's axes, or new ones with a plotting area of this many inches."""
    if ax is None:
        ax = plt.figure(figsize=(width, height)).add_axes((0, 0, 1, 1), gid="gmpp")
    ax.spines[["top", "right"]].set_visible(False)
    ax.set_axisbelow(True)
    return ax


def inches(ax: Axes) -> np.ndarray:
    """The width and height of the plotting area."""
    return np.divide(ax.bbox.size, ax.figure.dpi)


def thousands(axis: Axis) -> None:
    """Write ticks in full, with no offset or power of ten in a corner."""
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}".replace("-", "−")))


def legend(
    ax: Axes, entries: Sequence[tuple[Artist, object]], title: str = "", left: float = 1.02
) -> None:
    """A legend beside the plotting area, where it hides nothing."""
    handles, labels = zip(*entries, strict=True)
    box = ax.legend(
        handles,
        ["label"] * len(labels),
        title=text(title),
        loc="upper left",
        bbox_to_anchor=(left, 1),
        borderaxespad=0,
        alignment="left",
        frameon=False,
        fontsize=9,
        handlelength=3,
    )
    # Set afterwards, since matplotlib may drop a label that starts with an underscore.
    for entry, label in zip(box.get_texts(), labels, strict=True):
        entry.set_text(text(label))


def finish(ax: Axes, *sentences: str, span: float = 1) -> Axes:
    """Put the caption on top, and fit the figure around its contents if it was made here.

    The caption may be `span` times as wide as the plotting area.
    """
    caption = text(" ".join(filter(None, sentences)), int(span * inches(ax)[0] * 14.5))
    ax.set_title(caption, loc="left", fontsize=9, pad=10)
    if ax.get_gid() == "gmpp":
        figure = cast(Figure, ax.figure)
        page = figure.get_tightbbox().padded(0.15)
        area = ax.bbox.transformed(figure.dpi_scale_trans.inverted())
        figure.set_size_inches(*page.size)
        ax.set_position(area.transformed(BboxTransformFrom(page)))
    return ax


def render(ax: Axes, image_format: str) -> bytes:
    """The image of the figure that holds `ax`."""
    image = io.BytesIO()
    cast(Figure, ax.figure).savefig(image, format=image_format, dpi=150, bbox_inches="tight")
    return image.getvalue()


def close(ax: Axes) -> None:
    """Let pyplot forget the figure that holds `ax`."""
    plt.close(cast(Figure, ax.figure))


def image_format(path: str | os.PathLike[str]) -> str:
    """The format that a file's suffix asks for."""
    suffix = os.fspath(path).rpartition(".")[2].lower()
    if suffix not in FORMATS:
        raise AnalysisError(f"Cannot write {path}: its suffix must be {words.listing(FORMATS)}.")
    return suffix


def save(ax: Axes, path: str | os.PathLike[str]) -> None:
    """Write the figure that holds `ax` as PNG, SVG or PDF."""
    output.write(output.destination(path, None), render(ax, image_format(path)))
