"""Which of a column's levels a new cell means, however it is spelled."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

import numpy as np

UNSEEN = -1  # the code of a level that the training data lacked
MISSING_KEYS = ("", "?")  # of the cells that are missing, unless a level is written just so

_BLANKS = " \t\n\r\N{NO-BREAK SPACE}\N{IDEOGRAPHIC SPACE}"
_WITHOUT_BLANKS = str.maketrans("", "", _BLANKS)
_WIDE_FORMS = range(0xFF01, 0xFF5F)  # full-width letters, digits and signs, as East Asian keyboards type them
_ALIKE = {"\N{RIGHT SINGLE QUOTATION MARK}": "'", "\N{GREEK SMALL LETTER FINAL SIGMA}": "\N{GREEK SMALL LETTER SIGMA}"}


def plain_level(level: Any) -> str | bool | int | float:
    """A cell as a value that a model file can hold. A whole float becomes an integer."""
    level = level.item() if isinstance(level, np.generic) else level
    if isinstance(level, float) and level.is_integer():
        return int(level)
    return level if isinstance(level, str | int | float) else str(level)


def fold_character(character: str) -> str:
    """One character for all that differ from it only in case or width. A blank becomes a space."""
    if character in _BLANKS:
        return " "
    if ord(character) in _WIDE_FORMS:
        character = unicodedata.normalize("NFKC", character)
    return _ALIKE.get(character) or character.lower()[0]


_cached_fold = cache(fold_character)


def key_of(text: str) -> str:
    """Text without its case, blanks and closing full stops.

    It is made a character at a time, so that exported SQL can make the same key in any database.
    """
    folded = text.lower() if text.isascii() else "".join(map(_cached_fold, text))
    return folded.translate(_WITHOUT_BLANKS).rstrip(".")


def codes_by_key(levels: Sequence[str]) -> dict[str, int]:
    """The code of the level that each key means. A key that two levels share means neither."""
    own = [(key_of(level), code) for code, level in enumerate(levels)]
    others = ((key_of(form), code) for code, level in enumerate(levels) for form in _other_forms(level))
    taken = {key for key, _ in own}
    codes = _unshared([*own, *((key, code) for key, code in others if key not in taken)])
    return {key: code for key, code in codes.items() if key not in MISSING_KEYS}


def codes_by_trimmed_text(levels: Sequence[str]) -> dict[str, int]:
    """The code of each level that differs from all others by more than the spaces around it."""
    return _unshared((level.strip(" "), code) for code, level in enumerate(levels) if level.strip(" "))


def match_levels(levels: Sequence[Any], cells: Sequence[Any]) -> list[float]:
    """Each distinct cell's code: that of the one level it can mean, or else UNSEEN, or NaN if it is blank."""
    codes: dict[Any, float] = {level: code for code, level in enumerate(levels)}
    if strangers := [cell for cell in cells if cell not in codes]:
        codes |= _match_retyped(levels, strangers)
    if texts := [cell for cell in strangers if cell not in codes and isinstance(cell, str)]:
        codes |= _match_respelled(levels, texts)
    return [codes.get(cell, UNSEEN) for cell in cells]


def _other_forms(level: str) -> Iterable[str]:
    """The spellings that differ in length: accents joined to their letters or apart, and SS for a German sharp s."""
    if level.isascii():
        return ()
    return (level.upper(), *(unicodedata.normalize(form, level) for form in ("NFC", "NFD", "NFKC")))


def _unshared(pairs: Iterable[tuple[str, int]]) -> dict[str, int]:
    codes = defaultdict(set)
    for key, code in pairs:
        codes[key].add(code)
    return {key: own.pop() for key, own in codes.items() if len(own) == 1}


def _match_respelled(levels: Sequence[Any], texts: list[str]) -> dict[str, float]:
    written = [level if isinstance(level, str) else "" for level in levels]
    by_text = codes_by_trimmed_text(written)
    by_key: dict[str, float] = {**codes_by_key(written), **dict.fromkeys(MISSING_KEYS, np.nan)}
    return {text: by_text.get(text.strip(" "), by_key.get(key_of(text), UNSEEN)) for text in texts}


def _match_retyped(levels: Sequence[Any], cells: list[Any]) -> dict[Any, float]:
    """Numbers and truth values whose level is text, and the reverse. Two texts, such as 01 and 1, stay apart."""
    if all(isinstance(each, str) for each in (*levels, *cells)):
        return {}
    by_meaning = _unshared((_meaning(level), code) for code, level in enumerate(levels))
    found = ((cell, by_meaning.get(_meaning(cell))) for cell in cells)
    return {
        cell: code
        for cell, code in found
        if code is not None and isinstance(cell, str) != isinstance(levels[code], str)
    }


def _meaning(level: Any) -> str:
    """What stays the same when a reader takes the text 1 for a number, or TRUE for a boolean."""
    text = str(level).strip()
    if text.lower() in ("false", "true"):
        return str(int(text.lower() == "true"))
    try:
        return str(int(text) if text.lstrip("+-").isdecimal() else plain_level(float(text)))
    except ValueError:
        return text
