"""Excel and OpenDocument workbooks."""

import io
from dataclasses import replace

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from dtbench.data.read.contents import Contents, Options, find_name, listed, quoted
from dtbench.data.read.delimited import as_csv, read_delimited
from dtbench.data.read.orange import read_orange
from dtbench.runtime.errors import InputError, notify


def read_workbook(data: bytes, options: Options) -> Contents:
    """A sheet is read as the CSV that it would be saved as, so titles, gaps and numbers typed as text fare alike."""
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        name = _first_table(book) if options.sheet is None else find_name(str(options.sheet), book.sheet_names, "sheet")
        knows_merges = b"opendocument" not in data[:100]
        sheet = book.get_sheet_by_name(name, load_merged_cells=knows_merges)
        merges = sheet.merged_cell_ranges if knows_merges else None
        rows = sheet.to_python(skip_empty_area=False)
    except CalamineError as error:
        raise InputError(f"it is not a workbook that can be read: {quoted(error)}") from None
    for (top, left), (bottom, right) in merges or ():
        if left == right:  # one value, shown once for several rows
            for row in rows[top + 1 : bottom + 1]:
                row[left : left + 1] = rows[top][left : left + 1]
    text = as_csv([_text(cell, options.decimal) for cell in row] for row in rows)
    contents = read_orange(text, options) or read_delimited(text, replace(options, delimiter=","))
    contents.delimiter = None  # a sheet's numbers are not spelled as a CSV file's may be
    contents.remarks.append(f"sheet {quoted(name)}")
    return contents


def _first_table(book: CalamineWorkbook) -> str:
    """The first visible sheet that is more than a line or a column of notes."""
    shown = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
    sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in shown)
    is_table = {sheet.name: min(sheet.height, sheet.width) > 1 for sheet in sheets if sheet.height}
    if not is_table:
        raise InputError("it holds no rows")
    name = max(is_table, key=is_table.__getitem__)
    if others := [other for other in is_table if other != name]:
        notify(f"read the sheet {quoted(name)}; --sheet chooses another: {listed(others)}")
    return name


def _text(cell: object, decimal: str | None) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0").replace(".", decimal or ".")
    return str(cell)
