"""`gmpp status`."""

import argparse
from pathlib import Path

from simulate.errors import InputError


def register(commands: argparse._SubParsersAction) -> None:
    """Add the command."""
    status = commands.add_parser("status", help="count the done, pending and failed cells")
    status.add_argument("file", help="the output of a sweep, finished or not")
    status.add_argument(
        "--snapshot", metavar="NEW", help="also write the sweep as it stands to a new result file"
    )
    status.set_defaults(handler=_status)


def _status(args: argparse.Namespace) -> int:
    from simulate.store.layout import FAILED, OK, PENDING
    from simulate.store.publish import resolved
    from simulate.store.snapshots import describe_failures
    from simulate.store.stock import latest_study, take_stock

    output = resolved(args.file)
    with take_stock(output, latest_study(output)) as stock:
        done, pending, failed = map(stock.count, (OK, PENDING, FAILED))
    print(f"{output}: {done:,} done, {pending:,} pending, {failed:,} failed")
    if failed:
        print(describe_failures(output))
    if not pending and stock.checkpoints:
        print("The file is being written. If no run is going, run the study again to finish it.")
    if args.snapshot:
        _snapshot(output, resolved(args.snapshot))
    return 0


def _snapshot(output: Path, path: Path) -> None:
    from simulate.store.publish import check_output
    from simulate.store.snapshots import write_snapshot

    check_output(path)
    if path.exists() or path.resolve() == output.resolve():
        raise InputError(f"--snapshot needs a new file, and {path} is taken.")
    write_snapshot(output, path)
    print(f"Saved a snapshot in {path}")
