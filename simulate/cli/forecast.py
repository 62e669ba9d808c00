"""`gmpp forecast`."""

import argparse
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import analysis
from analysis import output
from simulate.errors import InputError

if TYPE_CHECKING:
    import pandas as pd


def register(commands: argparse._SubParsersAction) -> None:
    """Add the command."""
    forecast = commands.add_parser(
        "forecast",
        help="forecast your own series one step ahead, with no tuning",
        description="Forecast each row's target from its features and the rows before it, and "
        "compare with simple baselines. To forecast the future, add a row whose target is empty.",
    )
    add = forecast.add_argument
    add("data", metavar="DATA", help="a CSV file, compressed or not, or a Parquet file")
    add("--target", required=True, metavar="COLUMN", help="the column to forecast")
    add(
        "--features",
        metavar="A,B",
        help='columns that are known before the target; "" for none (default: all other numbers)',
    )
    add(
        "--time",
        metavar="COLUMN",
        help="the column to sort by (default: the one with dates); NAME:day-first or "
        "NAME:month-first settles dates like 01/02/2024, and none keeps the file's order",
    )
    add(
        "--lags",
        type=int,
        metavar="N",
        help="also use the last N targets as features (default: 0, or 5 with no features)",
    )
    add("-o", "--output", default="forecasts.csv", metavar="FILE", help="default: %(default)s")
    add("--plot", metavar="FILE", help="also draw the forecasts, as PNG, SVG or PDF")
    forecast.set_defaults(handler=_forecast)


def _forecast(args: argparse.Namespace) -> int:
    from simulate.stream.table import forecast, scored

    taken = {"the input": Path(args.data).expanduser()}
    taken["the output"] = destination = _writable(args.output, taken)
    if args.plot:
        import matplotlib

        matplotlib.use("agg")
        analysis.plot.canvas.image_format(_writable(args.plot, taken))

    features = args.features
    if features is not None:
        features = [name.strip() for name in features.split(",") if name.strip()]
    table = forecast(args.data, args.target, features, args.time, args.lags)

    output.write(destination, _as_csv(table))
    print(f"Wrote {args.output}", file=sys.stderr)
    if args.plot:
        analysis.plot.save(analysis.plot.forecasts(table, scored(table)), args.plot)
        print(f"Wrote {args.plot}", file=sys.stderr)
    print(_summary(table))
    return 0


def _writable(name: str, taken: dict[str, Path]) -> Path:
    """Check, before any work, that a file can be written and is none of those `taken`."""
    path = output.destination(name, None)
    for role, other in taken.items():
        # Another spelling may be the same file, where the file system ignores letter case.
        if path == other or (path.exists() and os.access(other, os.F_OK) and path.samefile(other)):
            raise InputError(f"Cannot write {name}: it is {role}. Choose another name.")
    for place in (path.parent, path):
        if place.exists() and not os.access(place, os.W_OK):
            raise InputError(f"Cannot write {name}: {place} is read-only.")
    return path


def _as_csv(table: "pd.DataFrame") -> bytes:
    from analysis.formats import spreadsheet_safe

    if table.index.name:
        table = table.reset_index()
    return table.rename(columns=spreadsheet_safe).to_csv(index=False).encode()


def _summary(table: "pd.DataFrame") -> str:
    from analysis.words import number
    from simulate.stream.table import mean_squared_errors, scored

    lines = ["Too few targets to compare with the baselines."]
    if count := len(scored(table)):
        errors = mean_squared_errors(table)
        lines = [
            f"Mean squared error over the last {count:,} of {table.count().iloc[0]:,} targets:"
        ]
        for name, error in errors.items():
            line = f"  {name:<12} {number(error):>14}"
            if name != "forecast" and errors["forecast"] > 0:
                line += f" {number(error / errors['forecast']):>10} × the forecast's"
            lines.append(line)
    if table.iloc[-1:, 0].isna().all():
        when = f" ({table.index[-1:].astype(str)[0]})" if table.index.name else ""
        lines.append(f"Forecast for the last row{when}: {table['forecast'].iloc[-1]:,.8g}")
    return "\n".join(lines)
