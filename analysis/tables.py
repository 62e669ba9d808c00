"""A DataFrame that prints and exports itself with its caption, intervals and notes."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar, Self

import pandas as pd

from analysis import formats
from analysis.formats import Sheet


class Table(pd.DataFrame):
    """Plain numbers to compute with, and a `sheet` to read.

    Whatever is derived from a Table is an ordinary DataFrame. A Table that was changed in place
    prints like one too, since its sheet no longer describes it, and so does an export that is
    given any of pandas' options.
    """

    _metadata: ClassVar[list[str]] = ["sheet", "_described"]
    sheet: Sheet
    _described: pd.DataFrame

    @classmethod
    def of(cls, numbers: pd.DataFrame, sheet: Sheet, **details: Any) -> Self:
        """Join numbers, their sheet, and the attributes that a subclass declares."""
        table = cls(numbers.copy())
        for name, value in {"sheet": sheet, "_described": numbers, **details}.items():
            setattr(table, name, value)
        return table

    def __repr__(self) -> str:
        return formats.as_text(self.sheet) if self._intact() else super().__repr__()

    def _repr_html_(self) -> str | None:
        return formats.as_html(self.sheet) if self._intact() else super()._repr_html_()

    def to_markdown(self, buf: Any = None, **options: Any) -> str | None:
        """Markdown, returned or written to a path or an open file."""
        return self._export(formats.as_markdown, super().to_markdown, buf, options)

    def to_latex(self, buf: Any = None, **options: Any) -> str | None:
        """LaTeX for booktabs, returned or written to a path or an open file."""
        return self._export(formats.as_latex, super().to_latex, buf, options)

    def to_html(self, buf: Any = None, **options: Any) -> str | None:
        """An HTML fragment, returned or written to a path or an open file."""
        return self._export(formats.as_html, super().to_html, buf, options)

    def to_csv(self, *args: Any, **options: Any) -> str | None:
        """The plain numbers at full precision, under labels that a spreadsheet will not run."""
        safe = formats.spreadsheet_safe
        return self.rename(index=safe, columns=safe).to_csv(*args, **options)

    def _intact(self) -> bool:
        return hasattr(self, "_described") and self._described.equals(self)

    def _export(
        self, ours: Callable[[Sheet], str], pandas: Callable[..., Any], buf: Any, options: dict
    ) -> str | None:
        if options or not self._intact():
            return pandas(buf, **options)
        text = ours(self.sheet) + "\n"
        if buf is None:
            return text
        if hasattr(buf, "write"):
            buf.write(text)
        else:
            Path(buf).write_text(text, encoding="utf-8")
        return None
