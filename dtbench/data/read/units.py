"""The units beside numbers: 39.1 mm, $12, 83.7%."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dtbench.data.read.contents import quoted
from dtbench.data.read.numbers import CURRENCY
from dtbench.data.spelling import PERCENT, Spelling
from dtbench.runtime.errors import InputError, notify

_CURRENCY_CODES = ("USD", "EUR", "GBP", "CHF", "JPY", "CNY", "INR", "CAD", "AUD", "BRL", "SEK", "NOK", "DKK", "PLN")
# A word is taken for a unit if a blank sets it off, or if it is one of these. So 4WD, 2nd and 12B stay categories.
_MEASURES = (
    "nm μm um mm cm dm m km in inch inches ft feet yd mi mile m2 cm2 km2 sqft sqm ha acre m3 cm3 cc ml cl dl l gal "
    "μg mg g gram kg oz lb ton ns μs ms s sec second min minute h hr hour day week month year yr "
    "° °c °f deg km/h m/s kph mph mpg rpm hp w kw mw kwh v mv mah hz khz mhz ghz pa hpa kpa bar psi mmhg "
    "kcal cal kj db bpm ppm mg/dl mg/l mmol/l kb mb gb tb px k kr zł 元 円 岁"
)
_KNOWN_UNITS = frozenset(f"{_MEASURES} {' '.join(_CURRENCY_CODES).lower()}".split())
_CODE_FIRST = rf"^({'|'.join(_CURRENCY_CODES)}) ?([^\pL]+)$"
_QUANTITY = r"^(?P<amount>[^\pL°]*\d(?:[eE][-+]?\d+)?\)?)(?P<gap> ?)(?P<unit>(?:[\pL°][\pL°/^·]*[23]?)?)\.?$"
_SAMPLE = 100  # distinct cells, among which some must have a unit for the rest to be examined
_FEWEST_CELLS_TO_SIZE_UP = 8
SIZE_MARGIN = 3  # times the largest percentage of training, past which bare numbers are hardly fractions


def split_units(text: pa.Array, counts: np.ndarray, are_numbers: bool) -> tuple[pa.Array, pa.Array | None]:
    """Distinct cells without the words that follow their numbers, and those words; None if they are no units.

    `counts` says how often each cell occurs, and `are_numbers` that the column is known to hold numbers.
    """
    if not _has_words(text.slice(0, _SAMPLE)):
        return text, None
    amounts, gaps, words = _parts(text)
    cells = pd.DataFrame(
        {
            "unit": _unit_keys(words),
            "set_off": pc.equal(gaps, " ").fill_null(False).to_numpy(zero_copy_only=False),
            "fraction": pc.match_substring_regex(amounts, r"[.,]\d").fill_null(False).to_numpy(zero_copy_only=False),
            "rows": counts,
        }
    )
    has_unit = (cells.unit != "").to_numpy()
    n_rows = counts[text.is_valid().to_numpy(zero_copy_only=False)].sum()
    if not are_numbers and not _are_quantities(cells[has_unit], n_rows):
        return text, None
    return pc.if_else(has_unit, amounts, text), words


def units_of(text: pa.Array, words: pa.Array | None) -> np.ndarray | None:
    """Each distinct number's unit, or "" for none; None if none has any. `words` is from `split_units`."""
    sign = f"[%\N{FULLWIDTH PERCENT SIGN}]|{CURRENCY}"
    if words is None and not pc.any(pc.match_substring_regex(text, sign)).as_py():
        return None
    signs = pc.struct_field(pc.extract_regex(pc.utf8_normalize(text, "NFKC"), f"(?P<sign>{sign})"), "sign")
    units = signs.fill_null("").to_numpy(zero_copy_only=False)
    if words is not None:
        written = words.fill_null("").to_numpy(zero_copy_only=False)
        units = np.where(written != "", written, units)
    return units


def unit_key(unit: str) -> str:
    """Equal for the spellings of one unit: kg and KG, year and years."""
    key = unit.lower()
    return key.removesuffix("s") if len(key) > 2 and key not in _KNOWN_UNITS else key


def names_a_unit(cell: str) -> bool:
    """Whether a cell is no more than a unit, as in the row that some tables have under their header."""
    is_bracketed = cell[:1] + cell[-1:] in ("()", "[]") and not any(map(str.isdigit, cell[:2]))
    return is_bracketed or cell in ("-", PERCENT) or is_currency(cell) or unit_key(cell) in _KNOWN_UNITS


def is_currency(unit: str) -> bool:
    """Whether this is a currency's sign, which people leave off some amounts."""
    return len(unit) == 1 and unit in CURRENCY[1:-1]


def check_unit(name: str, values: pd.Series, unit: str | None, trained: Spelling | None) -> None:
    """Refuse new numbers that are on another scale than a model's training data.

    `unit` is None for numbers that were never text, and so cannot show one. `trained` is None if it is not known.
    """
    if trained is None:
        if unit == PERCENT:
            notify(f"column {quoted(name)} holds percentages, which are read as fractions: 50% is 0.5")
        elif unit and not is_currency(unit):
            raise InputError(f"column {quoted(name)} is in {quoted(unit)}, and the model was trained on bare numbers")
    elif not unit:
        if trained.unit == PERCENT:
            _check_fractions(name, values, trained.largest or 0.0, is_text=unit is not None)
    elif unit_key(unit) != unit_key(trained.unit) and (trained.unit or not is_currency(unit)):
        before = f"in {quoted(trained.unit)}" if trained.unit else "bare numbers"
        raise InputError(
            f"column {quoted(name)} is in {quoted(unit)}, but was {before} in training: write it as it was then"
        )


def _check_fractions(name: str, values: pd.Series, largest: float, is_text: bool) -> None:
    """Bare numbers in place of percentages may be fractions, or a hundred times as much. Only their size tells.

    Text must show that it holds fractions. Typed numbers are fractions, as from `load`, unless they show otherwise.
    """
    sizes = np.abs(values.to_numpy(np.float64, na_value=np.nan))
    sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
    if not len(sizes):
        return
    if not is_text and np.median(sizes) <= SIZE_MARGIN * largest:
        return
    if len(sizes) >= _FEWEST_CELLS_TO_SIZE_UP and largest / SIZE_MARGIN <= sizes.max() <= largest * SIZE_MARGIN:
        notify(f"column {quoted(name)} held percentages in training; by their size, its bare numbers are fractions")
        return
    raise InputError(
        f"column {quoted(name)} held percentages in training, but has bare numbers such as {sizes.max():g}: "
        "write them with % signs"
    )


def _parts(text: pa.Array) -> list[pa.Array]:
    """The amount, the blank and the word of each cell that is a quantity."""
    text = pc.replace_substring_regex(pc.utf8_normalize(text, "NFKC"), _CODE_FIRST, r"\2 \1")
    return pc.extract_regex(text, _QUANTITY).flatten()


def _has_words(text: pa.Array) -> bool:
    if not pc.any(pc.match_substring_regex(text, r"\pN")).as_py():
        return False
    _, _, words = _parts(text)
    return bool(pc.any(pc.not_equal(words, "")).as_py())


def _unit_keys(words: pa.Array) -> np.ndarray:
    encoded = words.fill_null("").dictionary_encode()
    return np.array([unit_key(word) for word in encoded.dictionary.to_pylist()], object)[encoded.indices.to_numpy()]


def _are_quantities(cells: pd.DataFrame, n_rows: int) -> bool:
    """Whether most of a column's rows are measurements, judging by its distinct cells that end in a word."""
    is_known = cells.unit.isin(_KNOWN_UNITS)
    if cells.unit.nunique() == 1:
        is_measured = is_known | cells.set_off
    elif not cells.fraction.any() and len(cells) <= min(10, cells.rows.sum() / 2):
        return False  # a few choices, such as 6 months and 1 year
    else:
        is_measured = is_known | (cells.set_off & cells.fraction)
    return bool(2 * cells.rows[is_measured].sum() > n_rows)
