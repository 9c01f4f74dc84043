"""Reads numbers, dates and truth values in SQL. A cell that `predict` might read otherwise stops the query."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import count

import numpy as np

from dtbench.data.levels import UNSEEN
from dtbench.data.read.markers import marker_moments, marker_texts
from dtbench.data.read.numbers import NO_NUMBER
from dtbench.data.read.units import SIZE_MARGIN
from dtbench.data.spelling import PERCENT
from dtbench.model.export.sql.source import Source, When, first_of

_SINGLE_PRECISION = 2.0**-24  # times a 32-bit float, this reaches past all that rounds to it, but not past the next
_FRACTIONS = "fractions, as 0.837 for 83.7%"
_LAST_BITS = 0xFFFF  # of a double. They are 0 in a 32-bit float, and in the midpoint of two


def number_cell(source: Source, thresholds: np.ndarray) -> str:
    """A numeric cell, to be compared with these thresholds."""
    number = source.fill(source.templates.number)
    whens = [
        (_is_gap(source), "NULL"),
        (_is_marker(source, number, _with_singles(source, source.reading.missing_numbers)), "NULL"),
        *_doubtful_spellings(source),
        *_restored_sides(source, number, thresholds),
    ]
    cell = first_of(whens, f"COALESCE({number}, {source.failure('plain numbers')})")
    spelling = source.reading.of(source.name)
    return _checked_fractions(source, cell, spelling.largest or 0.0) if spelling.unit == PERCENT else cell


def integer_cell(source: Source) -> str:
    """A whole number that a float might not hold."""
    integer = source.fill(source.templates.integer)
    markers = [int(marker) for marker in source.reading.missing_numbers if marker.is_integer()]
    whens = [
        (f"{_is_gap(source)} OR lower({source.text}) = 'nan'", "NULL"),
        (source.is_among(integer, markers), "NULL"),
        *_doubtful_spellings(source),
    ]
    return first_of(whens, f"COALESCE({integer}, {source.failure('whole numbers')})")


def date_cell(source: Source) -> str:
    """Microseconds since 1970."""
    date = source.fill(source.templates.date)
    unread = f"CASE WHEN NOT ({_is_gap(source)}) THEN {source.failure('ISO 8601 dates')} END"
    moments = marker_moments(source.reading.missing).as_unit("us").astype(np.int64)
    whens = [(source.is_marker_text, "NULL"), (source.is_among(date, moments.tolist()), "NULL")]
    if (source.reading.of(source.name).date_format or "").startswith("%Y-%d"):  # such text would pass for ISO 8601
        whens.append((f"{source.cell} IS NOT NULL AND NOT {source.fill(source.templates.is_opaque)}", unread))
    return first_of(whens, f"COALESCE({date}, {unread})")


def numbered_level_cell(source: Source, levels: Sequence[float]) -> str:
    """A cell of a column whose levels are numbers. Text that is no number is an unseen level."""
    number = source.fill(source.templates.number)
    whens = [
        (_is_gap(source), "NULL"),
        (source.fill(source.templates.is_opaque), source.failure("numbers")),
        (_is_marker(source, number, _with_singles(source, source.reading.missing_numbers)), "NULL"),
    ]
    if source.templates.is_single:
        is_single = source.fill(source.templates.is_single)
        singles = _as_singles(np.array(levels, float))
        _, places, uses = np.unique(singles, return_inverse=True, return_counts=True)
        for level, single, is_shared in zip(levels, singles.tolist(), uses[places] > 1, strict=True):
            if single != level:
                found = source.failure("64-bit floats") if is_shared else source.dialect.number(level)
                whens.append((f"{is_single} AND {source.is_among(number, [single])}", found))
    known = set(levels)
    unseen = next(code for code in count(UNSEEN, -1) if code not in known)
    return first_of(whens, f"COALESCE({number}, {unseen})")


def truth_cell(source: Source) -> str:
    """1 or 0, or UNSEEN for any other value."""
    word = f"lower({source.trimmed})"
    number = f"lower({source.fill(source.templates.spelled)})"
    whens = [
        (_is_gap(source), "NULL"),
        (f"{source.is_number} AND {source.is_among(number, ['nan', *marker_texts(source.reading.missing)])}", "NULL"),
        (f"{word} IN ('true', '1', '1.0') OR {number} = '1' AND {source.is_number}", "1"),
        (f"{word} IN ('false', '0', '0.0') OR {number} = '0' AND {source.is_number}", "0"),
    ]
    return first_of(whens, str(UNSEEN))


def _is_gap(source: Source) -> str:
    """Whether the cell is NULL, or text that stands for a missing cell."""
    is_word = source.is_among(f"lower({source.trimmed})", sorted(NO_NUMBER))
    if source.reading.missing:
        is_word = f"({is_word} OR {source.is_marker_text})"
    return f"{source.cell} IS NULL OR NOT {source.is_number} AND {is_word}"


def _is_marker(source: Source, number: str, markers: Iterable[float]) -> str:
    constants = [*filter(None, [source.templates.nan]), *map(source.dialect.number, markers)]
    return f"{number} IN ({', '.join(constants)})" if constants else "FALSE"


def _with_singles(source: Source, markers: Sequence[float]) -> list[float]:
    """The numbers, and what they become in a column of 32-bit floats."""
    numbers = np.array(markers, float)
    numbers = numbers[~np.isnan(numbers)]
    return np.union1d(numbers, _as_singles(numbers) if source.templates.is_single else []).tolist()


def _doubtful_spellings(source: Source) -> Iterator[When]:
    """Text that is a plain number to the database, but was not one in the training file."""
    spelling = source.reading.of(source.name)
    if spelling.unit == PERCENT:
        yield f"NOT {source.is_number}", source.failure(f"{_FRACTIONS}, stored as numbers")
    if spelling.decimal == ",":
        has_point = f"NOT {source.is_number} AND {source.text} LIKE '%.%'"
        yield has_point, source.failure("numbers, as in training a point set off thousands")


def _checked_fractions(source: Source, cell: str, largest: float) -> str:
    """A column of percentages, which is refused if most of its numbers are far too large to be fractions."""
    number = source.dialect.number
    share_too_large = (
        f"(SELECT avg(CASE WHEN size > {number(SIZE_MARGIN * largest)} THEN 1.0 ELSE 0.0 END)"
        f" FROM (SELECT abs({cell}) AS size FROM {source.table}) AS sizes WHERE size > 0 AND size < {number(np.inf)})"
    )
    return first_of([(f"{share_too_large} > 0.5 AND {source.cell} IS NOT NULL", source.failure(_FRACTIONS))], cell)


def _as_singles(numbers: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        return numbers.astype(np.float32).astype(np.float64)


def _restored_sides(source: Source, number: str, thresholds: np.ndarray) -> Iterator[When]:
    """Move a 32-bit cell back across a threshold that its rounding crossed.

    C4.5's thresholds are values from the data. The value 1.7 must pass `<= 1.7`, though it is stored as 1.70000005.
    """
    if not source.templates.is_single:
        return
    # A threshold that came from 32-bit data is right for such cells as they are.
    thresholds = thresholds[(thresholds.view(np.uint64) & _LAST_BITS != 0) & np.isfinite(_as_singles(thresholds))]
    singles = _as_singles(thresholds)
    # A midpoint can fall just short of the decimal that it stands for, as 5.449999999999999 does. That cell goes high.
    decimals = singles.astype(np.float32).astype(str).astype(np.float64)
    goes_high = (thresholds < decimals) & np.isclose(thresholds, decimals, rtol=1e-14, atol=0)
    is_single = source.fill(source.templates.is_single)
    step = f"abs({number}) * {source.dialect.number(_SINGLE_PRECISION)}"
    for sign, has_crossed in (("-", ~goes_high & (singles > thresholds)), ("+", goes_high & (singles <= thresholds))):
        if len(crossed := np.unique(singles[has_crossed])):
            yield f"{is_single} AND {source.is_among(number, crossed.tolist())}", f"{number} {sign} {step}"
