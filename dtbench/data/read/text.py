"""One column of text, and its readings as numbers, dates, truth values or categories."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dtbench.data.limits import MAX_CATEGORIES
from dtbench.data.read import numbers
from dtbench.data.read.contents import Options, listed, quoted, tidy
from dtbench.data.read.dates import Dates, parse_dates
from dtbench.data.read.markers import marker_texts, without_markers
from dtbench.data.read.units import is_currency, split_units, unit_key, units_of
from dtbench.data.schema import Column, Kind
from dtbench.data.spelling import PERCENT, Spelling
from dtbench.runtime.errors import InputError, notify

_NO_NUMBER = pa.array(sorted(numbers.NO_NUMBER))
_DATE_START = r"^\d+[-/.]\d+[-/.]\d"
_MOST_CODES = 10  # a column of no more whole numbers than this may be codes, of which a word is just another


class TextColumn:
    """Each distinct cell is examined once. `column` is the kind that a model, or the file's header, says it has."""

    def __init__(self, name: str, cells: pa.ChunkedArray, options: Options, column: Column | None = None) -> None:
        self.name = name
        self.options = options
        self.column = column
        self.spelling: Spelling | None = None  # what reading it as numbers or dates has settled
        self._trained = options.trained.of(name) if options.trained else Spelling()
        self._markers = marker_texts(options.missing)
        self._cells = cells.cast(pa.large_string())
        encoded = self._cells.dictionary_encode(null_encoding="encode").combine_chunks()
        self._distinct = encoded.dictionary
        self.codes = encoded.indices.to_numpy()
        self.counts = np.bincount(self.codes, minlength=len(encoded.dictionary))
        self.written = pc.utf8_trim(pc.utf8_trim_whitespace(encoded.dictionary), "\0")
        if not pc.all(pc.string_is_ascii(self.written)).as_py():
            self.written = pa.array([cell and tidy(cell) for cell in self.written.to_pylist()], pa.large_string())
        self.values = _without(self.written, pc.is_in(self.written, pa.array(["", "?", *self._markers])))
        # Words such as NA are missing cells, unless the column turns out to hold categories.
        self.known = _without(self.values, pc.is_in(pc.ascii_lower(self.values), _NO_NUMBER))
        self.is_known = _mask(self.known.is_valid())

    @cached_property
    def _amounts_and_words(self) -> tuple[pa.Array, pa.Array | None]:
        return split_units(self.known, self.counts, self.column is not None and self.column.is_numeric)

    @cached_property
    def _bare(self) -> pa.Array:
        amounts, _ = self._amounts_and_words
        return numbers.undecorated(amounts)

    @cached_property
    def _is_number(self) -> dict[str, np.ndarray]:
        return {mark: _mask(numbers.is_number(self._bare, mark)) for mark in ".,"}

    def evident_decimal(self) -> str | None:
        """The decimal mark, if only one makes numbers of most of this column."""
        point, comma = (self.counts[self._is_number[mark]].sum() for mark in ".,")
        if point == comma or 2 * max(point, comma) <= self.counts[self.is_known].sum():
            return None
        return "." if point > comma else ","

    @cached_property
    def _truths(self) -> pa.Array | None:
        truths = pc.index_in(pc.ascii_lower(self.known), pa.array(["false", "true"]))
        return truths.cast(pa.bool_()) if truths.null_count == self.known.null_count else None

    def inferred(self, decimal: str | None) -> pd.Series:
        """The column as the kind that it appears to be. `decimal` is the mark that the rest of the file uses."""
        if not self.is_known.any():
            return self.as_text() if self.values.null_count < len(self.values) else self.as_numbers(decimal)
        if self._truths is not None:
            values = self._truths.take(self.codes)
            return values.to_pandas(types_mapper={pa.bool_(): pd.BooleanDtype()}.get if values.null_count else None)
        is_number = self._is_number["."] | self._is_number[","]
        if self._is_meant_as("numbers", is_number, codes=self._are_codes(is_number)):
            return self.as_numbers(decimal)
        if self._dates is not None and self._is_meant_as("dates", self._dates.values.notna().to_numpy()):
            return self.as_dates()
        self._note_lookalikes()
        return self.as_text()

    def conformed(self, column: Column, decimal: str | None) -> pd.Series:
        """The column as the kind that a model, or the file's own header, says it is."""
        if column.kind is Kind.DATE:
            return self.as_dates()
        return self.as_levels(column.levels, column.ordered) if column.is_categorical else self.as_numbers(decimal)

    def as_text(self) -> pd.Series:
        """The column as text, whatever it looks like."""
        cells = self._cells if self.values.equals(self._distinct) else self.values.take(self.codes)
        return cells.to_pandas().astype("str")

    def as_labels(self) -> pd.Series:
        """Classes as they are written: as text, unless they are truth values or whole numbers that print alike."""
        if self._truths is not None or self.all_match(r"0|-?[1-9]\d{0,17}"):
            return self.inferred(".")
        fits = self._is_number["."] | self._is_number[","] | _mask(pc.match_substring_regex(self.known, _DATE_START))
        labels = self.known if (fits == self.is_known).all() else self.values
        return labels.take(self.codes).to_pandas().astype("str")

    def all_match(self, pattern: str) -> bool:
        """Whether every cell with a value is written so."""
        return bool(pc.all(pc.match_substring_regex(self.known, f"^(?:{pattern})$")).as_py())

    def as_numbers(self, decimal: str | None) -> pd.Series:
        """`decimal` is the mark to take where the cells do not show one."""
        certain = (
            self.options.decimal or self.evident_decimal() or (decimal if decimal == self._trained.decimal else None)
        )
        mark = certain or decimal
        self._refuse_strays("numbers", self._is_number[mark or "."])
        if mark is None and (marked := _mask(pc.match_substring_regex(self._bare, "[.,]"))).any():
            raise InputError(
                f"in column {quoted(self.name)}, the mark in {self._first(marked)} could set off decimals or "
                "thousands: give --decimal . or --decimal ,"
            )
        if not certain and (marked := _mask(pc.match_substring(self._bare, "," if mark == "." else "."))).any():
            notify(
                f"in column {quoted(self.name)}, the mark in {self._first(marked)} is taken to set off thousands; "
                "--decimal says otherwise"
            )
        parsed = numbers.parse_plain(numbers.respelled(self._bare, mark or "."))
        distinct = without_markers(numbers.numbers_series(parsed), self.options.missing)
        values = distinct.to_numpy(np.float64, na_value=np.nan)
        unit = self._unit(values)
        largest = float(np.abs(values[np.isfinite(values)]).max(initial=0)) if unit == PERCENT else None
        self.spelling = Spelling(mark, unit, largest)
        return pd.Series(distinct.array.take(self.codes), dtype=distinct.dtype, copy=False)

    def _unit(self, values: np.ndarray) -> str:
        """The one unit of the column's numbers. Zero needs none, and a currency or trained unit may be left off."""
        _, words = self._amounts_and_words
        units = units_of(self.known, words)
        if units is None:
            return ""
        has_value = ~np.isnan(values)
        written = pd.unique(units[has_value & (units != "")])
        if not len(written):
            return ""
        unit = written[0]
        has_unit = np.isin(units, [each for each in written if unit_key(each) == unit_key(unit)])
        is_understood = is_currency(unit) or (unit != PERCENT and unit == self._trained.unit)
        may_be_bare = (values == 0) | np.isinf(values) | is_understood
        others = has_value & ~has_unit & ~(may_be_bare & (units == ""))
        if others.any():
            way = "" if self.options.expected else ", or name the column with --categorical"
            raise InputError(
                f"column {quoted(self.name)} mixes units, as in {self._first(has_unit)} and {self._first(others)}: "
                f"use one throughout{way}"
            )
        return str(unit)

    @cached_property
    def _dates(self) -> Dates | None:
        return parse_dates(
            self.known.to_pandas().astype("str"), self.name, self.options.date_format, self._trained.date_format
        )

    def as_dates(self) -> pd.Series:
        """The column as dates. A cell that is neither a date nor missing is refused."""
        dates = np.full(len(self.known), "NaT", "M8[us]") if self._dates is None else self._dates.values.to_numpy()
        self._refuse_strays("dates", ~np.isnat(dates))
        self.spelling = Spelling(date_format=self._dates and self._dates.format)
        return without_markers(pd.Series(dates[self.codes], copy=False), self.options.missing)

    def as_levels(self, levels: Sequence[Any], ordered: bool = False) -> pd.Series:
        """A Categorical of `levels`, followed by whatever other values occur."""
        meanings = [_meaning(str(level)) for level in levels]
        uses = Counter(meanings)
        by_meaning = {meaning: code for code, meaning in enumerate(meanings) if uses[meaning] == 1}
        by_text = {tidy(str(level)): code for code, level in enumerate(levels)}
        categories = list(levels)
        codes = []
        # Among levels that are numbers or truth values, NA is missing, as it was in training.
        values = self.known if levels and not any(isinstance(level, str) for level in levels) else self.values
        for written, value in zip(self.written.to_pylist(), values.to_pylist(), strict=True):
            code = by_text.get(written) if written and written not in self._markers else None
            if code is None and value is not None:
                code = by_meaning.get(_meaning(value))
                if code is None:
                    code = by_text[value] = len(categories)
                    categories.append(value)
            codes.append(-1 if code is None else code)
        try:
            index = pd.Index(categories)
        except UnicodeEncodeError:  # a level from Python may hold a lone surrogate, which Arrow's text cannot
            index = pd.Index(categories, dtype=object)
        return pd.Series(pd.Categorical.from_codes(np.array(codes, int)[self.codes], index, ordered))

    def _are_codes(self, is_number: np.ndarray) -> bool:
        """Whether the numbers here are few, whole and recurring."""
        distinct = is_number.sum()
        if distinct > _MOST_CODES or (distinct > 3 and 2 * distinct > self.counts[is_number].sum()):
            return False
        return not pc.any(pc.match_substring_regex(self._bare.filter(is_number), "[.,]")).as_py()

    def _is_meant_as(self, kind: str, fits: np.ndarray, codes: bool = False) -> bool:
        """Whether the cells that do not fit, if any, are mistakes rather than a sign of categories."""
        strays = self.is_known & ~fits
        n_fitting = self.counts[fits].sum()
        n_strays = self.counts[strays].sum()
        if n_strays >= n_fitting:
            return False
        rare = n_strays <= max(1, n_fitting // 10)
        if not n_strays or (not codes and (rare or strays.sum() <= 3)):
            return True
        if rare or not codes:
            notify(f"column {quoted(self.name)} is read as categories: among its {kind} is {self._first(strays)}")
        return False

    def _refuse_strays(self, kind: str, fits: np.ndarray) -> None:
        strays = self.is_known & ~fits
        if not strays.any():
            return
        more = self.counts[strays].sum() - 1
        ways = ["mend it", "name it with --missing"]
        if kind == "dates":
            ways.append("give --date-format")
        elif (strays & (self._is_number["."] | self._is_number[","])).any():
            ways.append("use one decimal mark throughout")
        if not self.options.expected:
            ways.append("name the column with --categorical")
        raise InputError(
            f"column {quoted(self.name)} should hold {kind}, but has {self._first(strays)}"
            f"{f' and {more:,} more' if more else ''}: {', or '.join(ways)}"
        )

    def _first(self, among: np.ndarray) -> str:
        row = int(among[self.codes].argmax())
        return f"{quoted(self.values[self.codes[row]].as_py())} (data row {row + 1:,})"

    def _note_lookalikes(self) -> None:
        if len(self.values) > MAX_CATEGORIES:
            return
        values = self.values.drop_null().unique()
        keys = pc.utf8_rtrim(pc.utf8_lower(pc.utf8_normalize(values, "NFKC")), ".")
        if len(keys.unique()) < len(values) <= len(self.codes) * 0.9:
            frame = pd.DataFrame({"key": keys.to_pandas(), "value": values.to_pandas()})
            alike = frame.value[frame.key == frame.key[frame.key.duplicated()].iloc[0]]
            notify(f"column {quoted(self.name)} has values that look alike and are kept apart: {listed(alike)}")


def _meaning(text: str) -> object:
    """Equal for the spellings that saving a file again can exchange: 1, 01 and 1.0; true and TRUE."""
    if text.lower() in ("true", "false"):
        return text.lower()
    try:
        return int(text) if text.lstrip("-").isdecimal() else float(text.replace("_", " "))
    except ValueError:
        return text


def _without(values: pa.Array, unwanted: pa.Array) -> pa.Array:
    return pc.if_else(unwanted, None, values)


def _mask(flags: pa.Array) -> np.ndarray:
    return flags.fill_null(False).to_numpy(zero_copy_only=False)
