"""Finds a text level in SQL as `dtbench.data.levels` finds it, whatever the column's type and collation.

The query turns each cell into a key. Where levels share a key, as red and RED do, each is its own text behind a space.
"""

import re
import string
from collections import defaultdict
from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import cache

from dtbench.data.levels import MISSING_KEYS, codes_by_key, codes_by_trimmed_text, fold_character, key_of
from dtbench.model.export.sql.source import Source, When, first_of

# SQLite stores truth values as 1 and 0; DuckDB's CSV reader takes yes, no, t and f for them too.
_TRUTH_SPELLINGS = {"true": {"true", "1"}, "false": {"false", "0"}, "1": {"true", "1"}, "0": {"false", "0"}}
_TRUTH_SPELLINGS |= {"yes": {"true"}, "t": {"true"}, "no": {"false"}, "f": {"false"}}
_NUMBER = re.compile(r"[+-]?([0-9]{1,40}(\.[0-9]{0,40})?|\.[0-9]{1,40})([eE][+-]?[0-9]{1,2})?")
_OPAQUE = re.compile(r"[0-9][-:.][0-9]|^[\[{]")  # as dates, times, addresses and lists print
_ASCII_FOLD = str.maketrans(string.ascii_uppercase, string.ascii_lowercase, " ")
_LAST_CASED = 0x1E943  # no character after this one has a case


class TextLevels:
    """A column whose levels are text."""

    def __init__(self, source: Source, levels: Sequence[str]) -> None:
        self._source = source
        self._levels = levels
        by_key = codes_by_key(levels)
        self.keys: list[list[str]] = [[] for _ in levels]  # what `cell` may be for each level; the usual key first
        self._apart = [code for code, level in enumerate(levels) if key_of(level) not in by_key]
        for code in self._apart:
            self.keys[code].append(" " + levels[code])
        for key, code in by_key.items():
            self.keys[code].append(key)
        self._alphabet = set("".join([*by_key, *MISSING_KEYS, " ."]))
        for keys, level in zip(self.keys, levels, strict=True):
            # A PostgreSQL database that is not in UTF-8 folds only ASCII.
            if (key := level.translate(_ASCII_FOLD).rstrip(".")) not in keys and key_of(level) in by_key:
                keys.append(key)

    def cell(self) -> str:
        """The cell's key, or NULL if it is missing."""
        source = self._source
        whens = [
            (f"{source.cell} IS NULL", "NULL"),
            (source.is_marker_text, "NULL"),
            self._opaque_cells(),
            *self._retyped_cells(),
            *self._cells_kept_apart(),
        ]
        return f"{first_of(whens, self._key())} COLLATE {source.templates.binary}"

    def _failure(self, expected: str) -> str:
        return f"CAST({self._source.failure(expected)} AS TEXT)"

    def _opaque_cells(self) -> When:
        """An importer may have taken the level 10:30 for a time, which prints as 10:30:00."""
        source = self._source
        is_doubtful = source.fill(source.templates.is_opaque)
        if as_printed := [level for level in self._levels if _OPAQUE.search(level)]:
            is_doubtful += f" AND NOT {source.is_among(source.text, as_printed)}"
        return is_doubtful, self._failure("text")

    def _retyped_cells(self) -> Iterator[When]:
        """Importers take levels such as 01 and TRUE for numbers and truth values, which must find their level again."""
        source = self._source
        text = self._source.dialect.text
        codes = defaultdict(list)
        for code, level in enumerate(self._levels):
            for spelling in _spellings(level):
                codes[spelling].append(code)
        if not codes:
            return
        failure = self._failure("text, as more than one level is this number")
        results = {
            spelling: text(self.keys[code][0]) if not others else failure
            for spelling, (code, *others) in codes.items()
            if others or spelling not in self.keys[code]
        }
        gaps = {"nan", "NaN"}.union(*map(_spellings, source.reading.missing))
        results |= dict.fromkeys(gaps, "NULL")
        whens = "".join(f" WHEN {text(spelling)} THEN {result}" for spelling, result in sorted(results.items()))
        spelled = source.fill(source.templates.spelled)
        yield source.is_number, f"CASE {spelled}{whens} ELSE {spelled} END"

    def _cells_kept_apart(self) -> Iterator[When]:
        """The levels that share a key are found by their text, or else by their text without the spaces around it."""
        source = self._source
        text = self._source.dialect.text
        apart = [self._levels[code] for code in self._apart]
        by_trimmed = codes_by_trimmed_text(apart)
        if source.templates.is_padded and (lost := _alike_when_padded(apart)):
            is_lost = f"{source.fill(source.templates.is_padded)} AND {source.is_among(source.text, lost)}"
            yield is_lost, self._failure("text of varying length, as levels differ only in their closing spaces")
        yield source.is_among(source.text, apart), f"' ' || {source.text}"
        for trimmed, place in by_trimmed.items():
            yield source.is_among(source.trimmed, [trimmed]), text(" " + apart[place])

    def _key(self) -> str:
        """As `key_of`, but only the characters that can lead to a level are folded."""
        source = self._source
        folds = {character: fold for character, fold in _folds().items() if fold in self._alphabet}
        characters = source.dialect.escaped("".join(folds))
        translated = source.templates.translated.format(
            source.text, characters, source.dialect.text("".join(folds.values()))
        )
        key = f"rtrim(replace(lower({translated}), ' ', ''), '.')"
        for gap in MISSING_KEYS:
            key = f"NULLIF({key}, '{gap}')"
        return key


@cache
def _folds() -> dict[str, str]:
    """Each character that folds to another, but for the letters of ASCII, which every database can lower."""
    pairs = ((character, fold_character(character)) for character in map(chr, range(_LAST_CASED + 1)))
    return {character: fold for character, fold in pairs if character != fold and character not in string.ascii_letters}


def _alike_when_padded(levels: Sequence[str]) -> list[str]:
    """The texts that stand for more than one level once closing spaces are lost."""
    uses = defaultdict(list)
    for level in levels:
        uses[level.rstrip(" ")].append(level)
    return [text for text, alike in uses.items() if len(alike) > 1]


def _spellings(level: str) -> set[str]:
    """How a database may print a level that it did not store as text."""
    level = level.strip().lower()
    if level in _TRUTH_SPELLINGS:
        return _TRUTH_SPELLINGS[level]
    if not _NUMBER.fullmatch(level):
        return set()
    number = float(level)
    exact = f"{Decimal(level):f}"
    exact = exact.rstrip("0").rstrip(".") if "." in exact else exact
    if number.is_integer() and abs(number) < 1e15:
        return {exact, str(int(number))}  # they differ for -0
    # Floats: DuckDB and PostgreSQL print the fewest digits that read back, and SQLite fifteen, always with a point.
    fifteen = re.sub(r"^(-?[0-9])e", r"\1.0e", f"{number:.15g}")
    return {exact, repr(number).removesuffix(".0"), fifteen}
