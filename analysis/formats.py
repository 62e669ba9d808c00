"""Write a table as text, Markdown, LaTeX or HTML. Whatever a label holds, it stays text."""

import html
import re
import shutil
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis import words
from analysis.intervals import BEHIND, BEST, TIED

SIGNS = {BEHIND: "", TIED: "†", BEST: "*"}


@dataclass(frozen=True)
class Sheet:
    """A table as it is read: every label and entry is already a string."""

    caption: str
    body: pd.DataFrame
    notes: tuple[str, ...] = ()
    standings: np.ndarray | None = None  # BEST, TIED or BEHIND for each entry.

    def header(self) -> list[str]:
        """The names of the label columns, then of the others."""
        return [*self.body.index.names, *self.body.columns]

    def rows(self) -> Iterator[tuple[list[str], list[tuple[str, int]]]]:
        """Each row's labels, and its entries with their standings."""
        standings = np.full(self.body.shape, BEHIND) if self.standings is None else self.standings
        labels = self.body.index.to_frame().to_numpy().tolist()
        for names, entries, marks in zip(labels, self.body.to_numpy(), standings, strict=True):
            yield names, list(zip(entries, marks, strict=True))


def as_text(sheet: Sheet) -> str:
    """Aligned columns, which are folded to fit a terminal but not a pipe."""
    width = shutil.get_terminal_size(fallback=(sys.maxsize, 0)).columns
    signed = [[f"{text} {SIGNS[mark]:1}" for text, mark in row] for _, row in sheet.rows()]
    body = pd.DataFrame(signed, sheet.body.index, sheet.body.columns + "  ").apply(_line_up)
    grid = body.to_string(line_width=width, sparsify=False).splitlines()
    caption, *notes = (words.fold(text, min(width, 100)) for text in (sheet.caption, *sheet.notes))
    return "\n".join([caption, "", *map(str.rstrip, grid), "", *notes]).rstrip()


def _line_up(column: pd.Series) -> list[str]:
    """Pad the margins of a column, so that its ± signs stand under each other."""
    parts = [entry.partition(" ± ") for entry in column]
    width = max(len(margin) for *_, margin in parts)
    return [mean + sign + margin.rjust(width) if sign else mean for mean, sign, margin in parts]


def as_markdown(sheet: Sheet) -> str:
    """A pipe table, with the best entries in bold."""

    def escape(text: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|$^~&#])", r"\\\1", " ".join(text.split()))

    header = sheet.header()
    if sheet.body.columns.name:
        header[0] += f" \\ {sheet.body.columns.name}"
    rule = [":--"] * sheet.body.index.nlevels + ["--:"] * sheet.body.shape[1]
    rows = [list(map(escape, header)), rule, *_escaped_rows(sheet, escape, "**{}**")]
    grid = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    return "\n\n".join([escape(sheet.caption), grid, *map(escape, sheet.notes)])


_LATEX = str.maketrans(
    {sign: "\\" + sign for sign in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "\n": " "}
    # At the start of a row, these would be read as options of the line break before it.
    | {"[": "{[}", "*": "{*}"}
    | {"±": r"$\pm$", "×": r"$\times$", "−": "$-$", "†": r"\dag{}"}
    | {"α": r"$\alpha$", "γ": r"$\gamma$", "η": r"$\eta$", "λ": r"$\lambda$", "π": r"$\pi$"}
)


def as_latex(sheet: Sheet) -> str:
    """A table float, which needs the booktabs package."""

    def escape(text: str) -> str:
        return re.sub(r"^-(?=\d)", "−", text).translate(_LATEX)

    labels, columns = sheet.body.index.nlevels, sheet.body.shape[1]
    spanner = []
    if name := sheet.body.columns.name:
        spanner = [
            "& " * labels + rf"\multicolumn{{{columns}}}{{c}}{{{escape(name)}}} \\",
            rf"\cmidrule(l){{{labels + 1}-{labels + columns}}}",
        ]
    lines = [
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{escape(' '.join([sheet.caption, *sheet.notes]))}}}",
        rf"\begin{{tabular}}{{{'l' * labels}{'r' * columns}}}",
        r"\toprule",
        *spanner,
        " & ".join(map(escape, sheet.header())) + r" \\",
        r"\midrule",
        *(" & ".join(row) + r" \\" for row in _escaped_rows(sheet, escape, r"\textbf{{{}}}")),
        r"\bottomrule",
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines)


def _escaped_rows(sheet: Sheet, escape: Callable[[str], str], bold: str) -> Iterator[list[str]]:
    for labels, entries in sheet.rows():
        yield [escape(label) for label in labels] + [
            (bold if mark == BEST else "{}").format(escape(text)) + escape(SIGNS[mark])
            for text, mark in entries
        ]


# Inline and translucent, so that they survive in any notebook, whether light or dark.
_STYLES = {
    BEHIND: "",
    TIED: "background:#56b4e926",
    BEST: "background:#56b4e959;font-weight:bold",
}


def as_html(sheet: Sheet) -> str:
    """A fragment for a notebook or the report, with the best entries shaded."""
    escape = html.escape
    labels = sheet.body.index.nlevels

    def heads(names: list[str]) -> str:
        return "".join(
            f'<th style="text-align:{"left" if i < labels else "right"}">{escape(name)}</th>'
            for i, name in enumerate(names)
        )

    def entry(text: str, mark: int) -> str:
        style = f"text-align:right;white-space:nowrap;{_STYLES[mark]}"
        return f'<td style="{style}">{escape(text)}{SIGNS[mark]}</td>'

    spanner = ""
    if name := sheet.body.columns.name:
        spanner = (
            f'<tr><td colspan="{labels}"></td><th colspan="{sheet.body.shape[1]}" '
            f'style="text-align:center">{escape(name)}</th></tr>'
        )
    rows = "\n".join(
        f"<tr>{heads(names)}{''.join(entry(*pair) for pair in entries)}</tr>"
        for names, entries in sheet.rows()
    )
    notes = "".join(f"<p><small>{escape(note)}</small></p>" for note in sheet.notes)
    return (
        # Notebooks would otherwise typeset whatever lies between two dollar signs.
        f'<div class="sheet tex2jax_ignore mathjax_ignore"><p>{escape(sheet.caption)}</p>\n'
        f'<div style="overflow-x:auto"><table><thead>{spanner}<tr>{heads(sheet.header())}</tr>'
        f"</thead>\n<tbody>{rows}</tbody></table></div>{notes}</div>"
    )


def spreadsheet_safe(label: object) -> object:
    """Put an apostrophe before a label that a spreadsheet would run as a formula.

    >>> [spreadsheet_safe(label) for label in ("=1+1", "1/(t+1)", -40.0)]
    ["'=1+1", '1/(t+1)', -40.0]
    """
    risky = isinstance(label, str) and label.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{label}" if risky else label
