"""Looking at a sweep from outside, finished or not."""

from pathlib import Path

from simulate.errors import RunError
from simulate.store.layout import Damaged
from simulate.store.stock import latest_study, take_stock
from simulate.store.write_result import write


def write_snapshot(output: Path, path: Path) -> None:
    """Write a sweep as it stands to another file, whole or not at all."""
    damaged, draft = set[str](), path.with_name(f".{path.name}.draft")
    try:
        while True:
            with take_stock(output, latest_study(output), damaged) as stock:
                try:
                    write(draft, stock)
                    break
                except Damaged as error:
                    damaged |= {str(error), *stock.unreadable()}
        draft.replace(path)
    except (OSError, RuntimeError) as error:
        raise RunError(f"cannot write the snapshot {path}. Is the disk full? ({error})") from None
    finally:
        draft.unlink(missing_ok=True)


def describe_failures(output: Path) -> str:
    """Say how many cells failed for each reason."""
    with take_stock(output, latest_study(output)) as stock:
        counts = stock.failures()
    return "\n".join(
        f"{count:,} cell{'s' * (count > 1)} failed: {reason}."
        for reason, count in counts.most_common(10)
    )
