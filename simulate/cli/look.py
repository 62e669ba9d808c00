"""`gmpp table`, `gmpp plot` and `gmpp report`: look at a result, finished or not."""

import argparse
import sys
from pathlib import Path
from typing import Any

import analysis
import simulate
from analysis import output
from simulate.errors import InputError

# Each kind of figure: what it shows, and the options that it takes.
KINDS = {
    "loss": ("cumulative loss, with the best partition, the switches and the bound", ["by"]),
    "metric": ("a metric against one axis, with intervals", ["x", "by", "var"]),
    "heatmap": ("a metric over two axes", ["rows", "cols", "var"]),
    "influence": ("each axis's share of a metric's variance", ["var"]),
    "series": ("one cell's series and forecasts", ["steps"]),
    "weights": ("one cell's expert weights over time", ["steps"]),
}
OPTIONS = {
    "rows": ("AXIS", "the axis down the side (default: noise, or window for your own series)"),
    "cols": ("AXIS", "the axis across the top (default: scheme)"),
    "var": ("METRIC", "for example regret, excess_loss or master_loss"),
    "x": ("AXIS", "the axis to go along (default: the first with several values)"),
    "by": ("AXIS", "draw one line for each value of this axis"),
    "steps": ("FIRST:LAST", "show only these steps"),
}


def register(commands: argparse._SubParsersAction) -> None:
    """Add the three commands."""
    table = _command(commands, "table", "print a metric's means", ["rows", "cols", "var"])
    table.add_argument("--format", choices=["text", "csv", "markdown", "latex"], default="text")
    table.set_defaults(handler=_table)

    plot = commands.add_parser("plot", help="draw a figure", description="Draw a figure.")
    plot.set_defaults(handler=_plot)
    kinds = plot.add_subparsers(dest="kind", metavar="KIND", required=True)
    for kind, (summary, options) in KINDS.items():
        _command(kinds, kind, summary, options).add_argument(
            "-o", "--output", default=f"{kind}.png", help="PNG, SVG or PDF (default: %(default)s)"
        )

    report = _command(commands, "report", "write findings, tables and figures as one page", [])
    report.add_argument("-o", "--output", default="report.html", help="default: %(default)s")
    report.set_defaults(handler=_report)


def _command(
    commands: argparse._SubParsersAction, name: str, summary: str, options: list[str]
) -> argparse.ArgumentParser:
    parser = commands.add_parser(name, help=summary, description=f"{summary.capitalize()}.")
    # FILE comes first, since `--where` takes all the words after it.
    parser.usage = "%(prog)s FILE [options]"
    parser.add_argument("file", type=Path, metavar="FILE", help="a result, finished or not")
    for option in options:
        metavar, meaning = OPTIONS[option]
        parser.add_argument(f"--{option}", metavar=metavar, help=meaning)
    parser.add_argument(
        "--where",
        nargs="+",
        action="extend",
        default=[],
        metavar="AXIS=VALUE",
        help="choose a value of an axis; name the axis again to keep several",
    )
    return parser


def _open(args: argparse.Namespace) -> tuple[Any, dict[str, list[str]]]:
    """The result, and the values that `--where` gives for each of its axes."""
    from analysis.results import as_results
    from analysis.selection import require_axis

    results = as_results(simulate.snapshot(args.file))
    results.encoding["source"] = str(args.file)  # and not a snapshot's temporary name
    where: dict[str, list[str]] = {}
    for choice in args.where:
        axis, equals, value = (part.strip() for part in choice.partition("="))
        if not equals:
            raise InputError(f"--where takes AXIS=VALUE, not {choice!r}. Quote any spaces.")
        require_axis(results, axis)
        where.setdefault(axis, []).append(value)
    return results, where


def _table(args: argparse.Namespace) -> int:
    results, where = _open(args)
    table = analysis.table(results, args.rows, args.cols, args.var, **where)
    if args.format == "text":
        print(table)
    else:
        print(getattr(table, f"to_{args.format}")(), end="")
    if args.format == "csv":  # The matrix has no room for what was held, or why a mean is missing.
        notes = table.sheet.notes if table.isna().any(axis=None) else ()
        print(table.sheet.caption, *notes, sep="\n", file=sys.stderr)
    return 0


def _plot(args: argparse.Namespace) -> int:
    target = output.destination(args.output, args.file)
    results, where = _open(args)
    draw_without_a_window()
    analysis.plot.canvas.image_format(target)
    draw = getattr(analysis.plot, args.kind)
    _, options = KINDS[args.kind]
    if "steps" in options:
        ax = draw(_replay(results, where, args.steps))
    else:
        given = {name: value for name in options if (value := getattr(args, name))}
        ax = draw(results, **given, **where)
    analysis.plot.save(ax, target)
    print(f"Wrote {args.output}", file=sys.stderr)
    return 0


def _replay(results: Any, where: dict[str, list[str]], steps: str | None) -> Any:
    from analysis.selection import select_one_seed

    try:
        first, last = (int(end) if end else None for end in (steps or ":").split(":"))
    except ValueError:
        raise InputError(f"--steps takes FIRST:LAST, such as 900:1300, not {steps!r}.") from None
    cell = select_one_seed(results, [], where).point()
    return simulate.replay(results, **cell).sel(step=slice(first, last))


def _report(args: argparse.Namespace) -> int:
    target = output.page_destination(args.output, args.file)
    results, where = _open(args)
    draw_without_a_window()
    analysis.report(results, target, **where)
    print(f"Wrote {args.output}", file=sys.stderr)
    return 0


def draw_without_a_window() -> None:
    """Keep matplotlib off the display, since a command only writes files."""
    import matplotlib

    matplotlib.use("agg")
