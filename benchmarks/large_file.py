"""Time `gmpp table` and `gmpp report` on a result file, and measure their peak memory.

    python benchmarks/large_file.py results.nc

On 1,000,000 cells the goals are 2 s for the table and 30 s for the report, each in under 1 GB.
"""

import argparse
import os
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

GMPP = Path(sysconfig.get_path("scripts"), "gmpp")
RSS_UNIT = 1 if sys.platform == "darwin" else 1024


def measure(*arguments: str | Path) -> tuple[float, float]:
    """The seconds and the peak megabytes of one command, start-up included."""
    start = time.perf_counter()
    process = subprocess.Popen([GMPP, *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"gmpp {arguments[0]} failed.")
    return time.perf_counter() - start, usage.ru_maxrss * RSS_UNIT / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", type=Path)
    file = parser.parse_args().file
    with tempfile.TemporaryDirectory() as folder:
        for command, *options in (["table"], ["report", "-o", f"{folder}/report.html"]):
            seconds, megabytes = measure(command, file, *options)
            print(f"gmpp {command:6} {seconds:6.1f} s {megabytes:6.0f} MB")


if __name__ == "__main__":
    main()
