"""A table of finished text, for the terminal, Markdown, LaTeX and the page."""

import re
import textwrap
from collections.abc import Collection, Sequence
from typing import NamedTuple

from dtbench.runtime.files import printable

WORSE = "↓"

_MARKDOWN_MARKS = re.compile(r"[\\`*_\[\]<>|&~$]")
_LATEX = str.maketrans(
    {char: "\\" + char for char in "&%$#_{}"}
    | {char: f"{{{char}}}" for char in "[*"}  # after a row's closing \\ they would be read as its options
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    | {"±": r"$\pm$", "²": "$^2$", WORSE: r"$\downarrow$"}
)


def wrapped(paragraph: str) -> str:
    return textwrap.fill(paragraph, 100, break_long_words=False, break_on_hyphens=False)


class Grid(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    title: str = ""
    note: str = ""
    bold: Collection[tuple[int, int]] = ()  # (row, column)
    n_labels: int = 1  # the leading columns that hold words, and are set to the left

    def to_text(self) -> str:
        from rich.cells import cell_len

        lines = [[printable(cell) for cell in row] for row in (self.header, *self.rows)]
        widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]

        def padded(column: int, cell: str) -> str:
            padding = " " * (widths[column] - cell_len(cell))
            return cell + padding if column < self.n_labels else padding + cell

        lines.insert(1, ["-" * width for width in widths])
        body = ["  ".join(padded(*cell) for cell in enumerate(line)).rstrip() for line in lines]
        return "\n".join(filter(None, [printable(self.title), *body, wrapped(printable(self.note))]))

    def to_markdown(self) -> str:
        def escape(text: str) -> str:
            return _MARKDOWN_MARKS.sub(r"\\\g<0>", printable(text))

        header, *rows = self._marked([[escape(cell) for cell in row] for row in (self.header, *self.rows)], "**{}**")
        rule = [":--" if column < self.n_labels else "--:" for column in range(len(header))]
        table = "\n".join(f"| {' | '.join(line)} |" for line in (header, rule, *rows))
        return "\n\n".join(filter(None, [self.title and f"### {escape(self.title)}", table, escape(self.note)]))

    def to_latex(self) -> str:
        """Needs the booktabs package."""

        def escape(text: str) -> str:
            return printable(text).translate(_LATEX)

        cells = self._marked([[escape(cell) for cell in row] for row in (self.header, *self.rows)], r"\textbf{{{}}}")
        header, *rows = (" & ".join(line) + r" \\" for line in cells)
        caption = escape(". ".join(filter(None, [self.title, self.note])))
        alignment = "l" * self.n_labels + "r" * (len(self.header) - self.n_labels)
        opening = [r"\begin{table}", r"\centering", rf"\caption{{{caption}}}", rf"\begin{{tabular}}{{{alignment}}}"]
        closing = [r"\bottomrule", r"\end{tabular}", r"\end{table}"]
        return "\n".join([*opening, r"\toprule", header, r"\midrule", *rows, *closing])

    def _marked(self, lines: list[list[str]], pattern: str) -> list[list[str]]:
        for row, column in self.bold:
            lines[row + 1][column] = pattern.format(lines[row + 1][column])
        return lines
