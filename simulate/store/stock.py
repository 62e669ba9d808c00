"""Taking stock: which cells of a study the result file and the checkpoints already hold."""

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import numpy as np

from simulate.errors import InputError
from simulate.store import checkpoints
from simulate.store.layout import FAILED, OK, Damaged, Piece
from simulate.store.matching import Matcher
from simulate.store.read_result import StoredResult
from simulate.study.study import Study


class Stock:
    """The stored cells of `study`."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self.matcher = Matcher(study)
        self.status = np.zeros(study.cells, np.int8)
        #: The pieces that hold any of the cells, and the first and last cell of each.
        self.pieces: list[Piece] = []
        self.extents: list[tuple[int, int]] = []
        #: The reasons for failures, numbered, and the most segments of any series.
        self.reasons: dict[str, int] = {}
        self.segments = 0
        #: Why finished cells in the file, or in checkpoints by name, are not cells of the study.
        self.file_conflict: str | None = None
        self.conflicts: dict[str, str] = {}
        self.checkpoints: list[str] = []
        self.damaged: list[str] = []
        #: Whether the file has every cell, and whether it is the study's result as it stands.
        self.file_has_all = self.file_is_whole = False

    def count(self, status: int) -> int:
        return int(np.count_nonzero(self.status == status))

    def failures(self) -> Counter[str]:
        """Count the failed cells by their latest reason."""
        counts: Counter[str] = Counter()
        uncounted = self.status == FAILED
        for piece in reversed(self.pieces) if uncounted.any() else ():
            with suppress(Damaged):
                index = piece.index()
                numbers = self.matcher.renumber(index.study, index.cells)
                new = (numbers >= 0) & uncounted[numbers]
                counts.update(index.reasons[code] for code in index.failure[new])
                uncounted[numbers[new]] = False
        return counts

    def unreadable(self) -> set[str]:
        """Read every piece in full, and name those whose checksums fail."""
        names = set()
        for piece in self.pieces:
            try:
                piece.values()
            except Damaged:
                names.add(piece.name)
        return names

    def add(self, piece: Piece, usable: bool = True) -> str | None:
        """Take in a piece. If the study lacks any of its finished cells, return why."""
        try:
            index = piece.index()
        except Damaged:
            self.damaged.append(piece.name)
            return None
        numbers = self.matcher.renumber(index.study, index.cells)
        found, good = numbers >= 0, index.failure < 0
        if usable and found.any():
            failed = numbers[found & ~good]
            self.status[failed[self.status[failed] != OK]] = FAILED
            self.status[numbers[found & good]] = OK
            self.pieces.append(piece)
            self.extents.append((numbers[found].min(), numbers[found].max()))
            self.segments = max(self.segments, index.segments)
            for reason in index.reasons:
                self.reasons.setdefault(reason, len(self.reasons))
        lost = index.cells[good & ~found]
        return self.matcher.difference(index.study, lost) if len(lost) else None


@contextmanager
def take_stock(output: Path, study: Study, damaged: Collection[str] = ()) -> Iterator[Stock]:
    """Look at what is stored for `output`, apart from the pieces known to be `damaged`."""
    stock = Stock(study)
    # Checkpoints first: any that vanish meanwhile are by then in the file.
    saved = checkpoints.pieces(output, study)
    with ExitStack() as files:
        try:
            if output.exists():
                stored = StoredResult(output)
                files.enter_context(closing(stored.file))
                usable = stored.has_every_variable
                for piece in stored.pieces():
                    conflict = stock.add(piece, usable and piece.name not in damaged)
                    stock.file_conflict = stock.file_conflict or _holds(output, conflict)
                same = stored.study == study and list(stored.study.grid) == list(study.grid)
                stock.file_has_all = stock.count(OK) == study.cells
                stock.file_is_whole = same and stock.file_has_all
        except InputError as error:
            if (
                output.suffix != ".nc"
            ):  # a study or a data file, which not even --overwrite replaces
                raise InputError(f"{error} Choose another output.") from None
            stock.file_conflict = str(error)
        for piece in saved:
            stock.checkpoints.append(piece.name)
            conflict = stock.add(piece, piece.name not in damaged)
            if message := _holds(checkpoints.folder_of(output), conflict):
                stock.conflicts[piece.name] = message
        yield stock


def _holds(place: Path, conflict: str | None) -> str | None:
    return conflict and f"{place} holds finished cells that would be lost: {conflict}."


def latest_study(output: Path) -> Study:
    """Return the study that was last started for `output`, finished or not."""
    fallback = None
    for piece in reversed(checkpoints.pieces(output)):
        with suppress(Damaged):
            index = piece.index()
            if not len(index.cells):
                return index.study
            fallback = fallback or index.study
    if fallback:
        return fallback
    if not output.exists():
        raise InputError(f"{output} does not exist, and no sweep has been started for it.")
    stored = StoredResult(output)
    stored.file.close()
    return stored.study
