"""Time the commands that look at a result of a million cells.

    python -m benchmarks.looking

It takes about 2 minutes on 2 cores, most of it to compute the cells.
"""

import contextlib
import tempfile

import analysis
from benchmarks.measuring import fastest, measure, show, study_file, sweep

GRID = {
    "scheme": ["start", "uniform_past"],
    "weight": [f"power({1 + k / 20})" for k in range(1, 21)],
    "alpha": [f"1/(t+{k})" for k in range(1, 251)],
    "seed": range(7001, 7101),
}
SHORT = {"length": 40, "generators": 2, "min_segment": 10, "max_segment": 20, "dimension": 3}
#: Each command, and its goal in seconds.
COMMANDS = {
    "export results.nc -o cells.csv": 10,
    "export results.nc -o cells.parquet": 10,
    "table results.nc": 2,
    "table results.nc --tuned": None,
    "report results.nc": 30,
    "plot loss results.nc": None,
    "plot metric results.nc --tuned": None,
    "plot heatmap results.nc --rows weight --cols alpha": None,
    "plot ranks results.nc --by weight --tuned": None,
    "plot influence results.nc": None,
}


def main() -> None:
    """Print each command's time and peak memory."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        sweep(study_file(GRID, **SHORT, curve_points=10), workers=2)
        for command, goal in COMMANDS.items():
            usage = measure(*command.split())
            show(f"gmpp {command}", usage.seconds, "s", goal)
            show("  CPU time", usage.cpu_seconds, "s")
            show("  peak memory", usage.megabytes, "MB", 1000)
        show("analysis.rank", fastest(lambda: analysis.rank("results.nc")), "s")
        show(
            "analysis.compare",
            fastest(lambda: analysis.compare("results.nc", "weight", tuned=True)),
            "s",
        )


if __name__ == "__main__":
    main()
