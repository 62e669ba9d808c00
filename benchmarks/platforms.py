"""Use gmpp on Windows under Wine and on ARM under QEMU, and compare with this machine.

python -m benchmarks.platforms FOLDER [windows] [arm]

It needs Linux on x86-64, micromamba, uv, and these Debian packages:

    wine wine64 qemu-user libc6-arm64-cross libstdc++6-arm64-cross

Each platform's Python and libraries are installed in FOLDER, and kept for the next time.
"""

import argparse
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from benchmarks.measuring import show

PROJECT = Path(__file__).parents[1]
PYTHON = "3.13"
TOLERANCE = 1e-12

STUDY = """
[grid]
noise = [1, 5]
algorithm = ["gmpp", "mlpol"]
scheme = ["start", "increasing_past"]
rule = ["vovk", "adaptive"]
seed = {seeds}

[fixed]
length = 300
"""


@dataclass(frozen=True)
class Platform:
    """How to start a Python that has gmpp, and the folder that it may write to."""

    home: Path
    python: list[str | Path]
    variables: dict[str, str]

    def gmpp(self, folder: Path, *arguments: str) -> subprocess.CompletedProcess[bytes]:
        """Run one command to its end."""
        print(f"  gmpp {' '.join(arguments)}", flush=True)
        done = subprocess.run(
            [*self.python, "-m", "simulate.cli", *arguments],
            cwd=folder,
            env=os.environ | {"GMPP_CACHE_DIR": str(self.home / "kernels")} | self.variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
        if done.returncode:
            sys.exit(f"It ended with {done.returncode}:\n{done.stderr.decode(errors='replace')}")
        return done


def install(home: Path, conda_platform: str, wheel_platform: str, *pins: str) -> None:
    """Put another platform's Python in `home`/python, and this checkout in `home`/site."""
    if not (home / "python").exists():
        create = "micromamba", "create", "--quiet", "--yes", "--channel=conda-forge"
        place = f"--prefix={home / 'python'}", f"--platform={conda_platform}"
        subprocess.run([*create, *place, f"python={PYTHON}"], check=True)
    target = f"--python-version={PYTHON}", f"--python-platform={wheel_platform}"
    wheels = "--only-binary=:all:", "--no-binary=gmpp", "--reinstall-package=gmpp"
    command = "uv", "pip", "install", "--quiet", f"--target={home / 'site'}", *target, *wheels
    subprocess.run([*command, PROJECT, *pins], check=True)


def native(home: Path) -> Platform:
    return Platform(home, [sys.executable], {"PYTHONPATH": str(PROJECT)})


def windows(home: Path) -> Platform:
    """Its stdout is cp1252, as for any redirected output on a Western Windows."""
    # Later versions of cryptography need a library that Wine 8 lacks.
    install(home, "win-64", "x86_64-pc-windows-msvc", "cryptography<43")
    variables = {
        "PYTHONPATH": f"{PROJECT / 'benchmarks' / 'wine'};{home / 'site'}",
        "WINEPREFIX": str(home / "prefix"),
        "WINEDLLOVERRIDES": "mscoree=;mshtml=;ucrtbase=n,b",
        "WINEDEBUG": "-all",
        "LC_ALL": "C.UTF-8",  # how Wine reads the names of this machine's files
    }
    return Platform(home, ["wine", home / "python" / "python.exe"], variables)


def arm(home: Path) -> Platform:
    """Its stdout is ASCII, which is the least that a terminal can do."""
    install(home, "linux-aarch64", "aarch64-manylinux_2_28")
    qemu = "qemu-aarch64", "-cpu", "neoverse-n1", "-L", "/usr/aarch64-linux-gnu"
    variables = {"PYTHONPATH": str(home / "site"), "PYTHONIOENCODING": "ascii"}
    return Platform(home, [*qemu, home / "python" / "bin" / f"python{PYTHON}"], variables)


def use(platform: Platform) -> Path:
    """Run, extend, tabulate and forecast in a new folder, and return it."""
    folder = platform.home / "José"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    sweep(platform, folder)
    forecast(platform, folder)
    return folder


def sweep(platform: Platform, folder: Path) -> None:
    result = str(folder / "résultats.nc")

    # Each run ends by printing a table, which has signs that stdout's encoding may lack.
    (folder / "study.toml").write_text(STUDY.format(seeds=[1, 2]))
    platform.gmpp(folder, "run", "study.toml", "-o", result)
    (folder / "study.toml").write_text(STUDY.format(seeds=[1, 2, 3]))
    if b"32 of 48 cells" not in platform.gmpp(folder, "run", "study.toml", "-o", result).stderr:
        sys.exit("The stored cells were not reused.")

    table = "table", result, "--rows", "noise", "--cols", "scheme"
    (folder / "table.csv").write_bytes(platform.gmpp(folder, *table, "--format", "csv").stdout)


def forecast(platform: Platform, folder: Path) -> None:
    random, days = np.random.default_rng(0), np.arange(200)
    price = random.uniform(5, 15, len(days))
    sales = 200 - np.where(days < 120, 4, 9) * price + random.normal(0, 3, len(days))
    dates = pd.date_range("2024-01-01", periods=len(days), name="día")
    pd.DataFrame({"price": price, "sales": sales}, dates).round(2).to_csv(folder / "sales.csv")
    platform.gmpp(folder, "forecast", "sales.csv", "--target", "sales", "-o", "forecasts.csv")


def numbers(folder: Path) -> Iterator[tuple[str, dict[str, np.ndarray]]]:
    """Yield each output's variables or columns of real numbers."""
    results = xr.load_dataset(folder / "résultats.nc").drop_vars("digest")  # a checksum of the bits
    yield "result", {str(name): v.values for name, v in results.items() if v.dtype.kind == "f"}
    for name in ("table", "forecasts"):
        frame = pd.read_csv(folder / f"{name}.csv")
        yield name, {column: v.to_numpy() for column, v in frame.select_dtypes("number").items()}


def difference(values: np.ndarray, expected: np.ndarray) -> float:
    """Return the greatest difference, as a share of the greatest expected value."""
    finite = np.isfinite(expected)
    np.testing.assert_array_equal(np.isfinite(values), finite)
    np.testing.assert_array_equal(values[~finite], expected[~finite])
    gap = np.abs(values[finite] - expected[finite]).max(initial=0)
    return float(gap and gap / np.abs(expected[finite]).max())


def main() -> int:
    """Return 0 if every command works and every number agrees."""
    platforms = {"windows": windows, "arm": arm}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=lambda text: Path(text).absolute())
    parser.add_argument("names", nargs="*", metavar="PLATFORM", help="windows, arm (default: both)")
    args = parser.parse_args()
    if unknown := set(args.names) - platforms.keys():
        parser.error(f"there is no platform {unknown.pop()!r}")

    print("this machine")
    expected, worst = dict(numbers(use(native(args.folder / "native")))), 0.0
    for name in args.names or platforms:
        print(name)
        for output, arrays in numbers(use(platforms[name](args.folder / name))):
            gap = max(difference(arrays[key], values) for key, values in expected[output].items())
            show(f"{output}: greatest relative difference", gap, "", TOLERANCE)
            worst = max(worst, gap)
    return int(worst > TOLERANCE)


if __name__ == "__main__":
    sys.exit(main())
