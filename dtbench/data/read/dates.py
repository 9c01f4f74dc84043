"""Dates as people write them."""

import re
from datetime import datetime
from typing import NamedTuple

import pandas as pd

from dtbench.data.read.contents import quoted
from dtbench.runtime.errors import InputError, notify

_ISO = r"\d{4}-\d\d-\d\d(?:[T ]\d\d.*)?"
_DAYS = (
    *("%Y/%m/%d", "%Y.%m.%d", "%Y-%m-%d", "%Y年%m月%d日", "%d.%m.%Y", "%d.%m.%y"),
    *("%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y", "%d-%m-%Y", "%m-%d-%Y"),
    *("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%B %d, %Y"),
)
_TIMES = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")
_THREE_PARTS = re.compile(r"\w{1,9}[-/. 年]\w{1,9}[-/., 月]+\d")


class Dates(NamedTuple):
    """A column's dates, with NaT for cells that do not fit, and their format if it is settled and not ISO 8601."""

    values: pd.Series
    format: str | None


def parse_dates(text: pd.Series, name: str, given: str | None, trained: str | None = None) -> Dates | None:
    """The reading that fits most cells; None if the first cells are no dates. Times with a zone become UTC.

    `given` is the format that the user or the file states. `trained` is that of a model's training data, which
    decides between day first and month first where the cells do not.
    """
    readings = {}
    for stated in filter(None, (given, trained)):
        try:
            readings[stated] = _read(text, stated)
        except (ValueError, re.error) as error:
            raise InputError(f"--date-format {quoted(stated)} is not a format: {error}") from None
        if readings[stated].count() == text.count():
            return Dates(readings[stated], stated)
    readings |= _usual_readings(text)
    most = max((dates.count() for dates in readings.values()), default=0)
    if not most:
        return None
    best = [each for each, dates in readings.items() if dates.count() == most]
    if given in best:
        return Dates(readings[given], given)
    if trained and _order(trained):
        in_order = [each for each in best if _order(each) in (_order(trained), None)]
        if not in_order:
            notify(f"the dates in column {quoted(name)} fit only {best[0]}, though they were {trained} in training")
        best = in_order or best
    chosen = readings[best[0]]
    for other in best[1:]:
        differ = chosen.notna() & readings[other].notna() & (chosen != readings[other])
        if differ.any():
            raise InputError(
                f"dates in column {quoted(name)}, such as {quoted(text[differ].iloc[0])}, read both day first and "
                f"month first: give --date-format {best[0]} or {other}"
            )
    is_settled = len(set(map(_order, best))) == 1 and best[0] != "ISO8601"
    return Dates(chosen, best[0] if is_settled else None)


def _usual_readings(text: pd.Series) -> dict[str, pd.Series]:
    """The column under each format that fits one of its first cells."""
    first = text.dropna().head(3).tolist()
    if any(re.fullmatch(_ISO, cell) for cell in first):
        return {"ISO8601": _read(text.where(text.str.fullmatch(_ISO)), "ISO8601")}
    first = [cell for cell in first if _THREE_PARTS.match(cell)]
    days = (day for day in _DAYS if any(_fits(cell, day + time) for cell in first for time in _TIMES))
    return {day: _read_with_any_time(text, day) for day in days}


def _order(date_format: str) -> str | None:
    """The field that leads a format whose day and month could be mistaken for each other."""
    leading = re.match(r"%(?P<field>[dm])\W%[dm]", date_format)
    return leading["field"] if leading else None


def _fits(cell: str, date_format: str) -> bool:
    try:
        datetime.strptime(cell, date_format)
    except ValueError:
        return False
    return True


def _read(text: pd.Series, date_format: str) -> pd.Series:
    return pd.to_datetime(text, format=date_format, errors="coerce", utc=True).dt.tz_localize(None).dt.as_unit("us")


def _read_with_any_time(text: pd.Series, day: str) -> pd.Series:
    """Spreadsheets leave the time out at midnight, so one column can mix formats."""
    dates = _read(text, day)
    for time in _TIMES[1:]:
        unread = dates.isna() & text.str.contains(":", regex=False)
        dates[unread] = _read(text[unread], day + time)
    return dates
