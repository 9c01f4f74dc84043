"""What every experiment's result can do: print, display and save itself."""

import os
from pathlib import Path
from typing import Any

import pandas as pd

from dtbench.report.folder import save_run
from dtbench.report.grid import Grid, wrapped
from dtbench.runtime.files import csv_text, printable


class Document:
    run: dict[str, Any]  # the contents of run.json
    failures: pd.DataFrame

    def conclusions(self) -> list[list[str]]:
        """Paragraphs of plain sentences."""
        raise NotImplementedError

    def grids(self) -> list[Grid]:
        """The main tables."""
        raise NotImplementedError

    def report(self) -> str:
        """The report, as one page that needs no network."""
        raise NotImplementedError

    def _csv_files(self) -> dict[str, pd.DataFrame]:
        raise NotImplementedError

    @property
    def conclusion(self) -> str:
        return "\n".join(printable(" ".join(sentences)) for sentences in self.conclusions())

    def to_text(self) -> str:
        return "\n\n".join([*(grid.to_text() for grid in self.grids()), *map(wrapped, self.conclusion.splitlines())])

    def tables_as_markdown(self) -> str:
        return "\n\n".join(grid.to_markdown() for grid in self.grids()) + "\n"

    def tables_as_latex(self) -> str:
        return "\n\n".join(["% Needs \\usepackage{booktabs}.", *(grid.to_latex() for grid in self.grids())]) + "\n"

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write the CSV files, run.json, tables.md, tables.tex and report.html. Gives the path of the report.

        They take the place of an earlier run's. Any other file that they would overwrite is an InputError.
        """
        files = {name: csv_text(table) for name, table in self._csv_files().items()}
        files["tables.md"] = self.tables_as_markdown()
        files["tables.tex"] = self.tables_as_latex()
        files["report.html"] = self.report()
        save_run(folder, files, self.run | {"failures": self.failures.to_dict("records")})
        return Path(folder, "report.html")

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        from dtbench.report.page import render

        return render("notebook.html", result=self)
