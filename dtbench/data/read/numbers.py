"""Numbers as people write them. Every spelling is rewritten to the plain one, so one parser gives all floats."""

import re
from contextlib import suppress

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dtbench.data.columns import LARGEST_EXACT_INTEGER

# What stands for a missing cell among numbers, dates or truth values, in lower case.
NO_NUMBER = frozenset(
    {"", "?", "-", "--", ".", "na", "n/a", "n.a.", "<na>", "nan", "-nan", "nat", "null", "\\n", "none"}
    | {"#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
)
PLAIN_NUMBER = r"[-+]?(?:(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|(?i:inf|infinity))"

CURRENCY = "[$€£¥₹₩₽₺₪₫฿₱₦₴]"
_DECORATIONS = (
    (r"\x{2212}", "-"),
    ("∞", "inf"),
    (rf"^([-+(]?){CURRENCY} ?| ?{CURRENCY}$", r"\1"),
    (r"^\((.*)\)$|^(.*\d)-$", r"-\1\2"),  # as accountants write negatives
    (r"^\+", ""),
    (r" ?%$", "e-2"),
)
_BOTH_WAYS = re.compile(r"[-+]?(?:[0-9]+|[1-9][0-9]{0,2}[.,][0-9]{3})")


def reads_both_ways(text: str) -> bool:
    """Whether the text is a number under either decimal mark, as 12 and 1,234 are."""
    return bool(_BOTH_WAYS.fullmatch(text))


def undecorated(text: pa.Array) -> pa.Array:
    """Without currency signs, and with percentages, full-width digits and all forms of minus spelled plainly."""
    if not pc.all(pc.string_is_ascii(text)).as_py():
        text = pc.utf8_normalize(text, "NFKC")
    if pc.any(pc.match_substring_regex(text, rf"[(+%∞\x{{2212}}]|{CURRENCY}|-$")).as_py():
        for pattern, replacement in _DECORATIONS:
            text = pc.replace_substring_regex(text, pattern, replacement)
    return text


def is_number(text: pa.Array, decimal: str) -> pa.Array:
    """Which cells of undecorated text are numbers under this decimal mark, with or without marks for thousands."""
    group, point = ("[, '\u2019]", r"\.") if decimal == "." else ("[. '\u2019]", ",")
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{group}\d{{3}})+)"
    number = rf"(?:{whole}(?:{point}\d*)?|{point}\d+)(?:[eE][-+]?\d+)?"
    return pc.match_substring_regex(text, rf"^-?(?:{number}|(?i:inf|infinity))$")


def respelled(text: pa.Array, decimal: str) -> pa.Array:
    """Undecorated numbers in the plain spelling."""
    text = pc.replace_substring_regex(text, "[, '\u2019]" if decimal == "." else "[. '\u2019]", "")
    return text if decimal == "." else pc.replace_substring(text, ",", ".")


def parse_plain(text: pa.Array) -> pa.Array:
    """64-bit integers if all are whole and fit, else correctly rounded floats. Raises ArrowInvalid on other text."""
    floats = text.cast(pa.float64())  # first, since a cast that fails is slow
    if pc.all(pc.equal(floats, pc.floor(floats))).as_py():
        for whole in (pa.int64(), pa.uint64()):
            with suppress(pa.ArrowInvalid):
                return text.cast(whole)
    return floats


def numbers_series(numbers: pa.Array | pa.ChunkedArray) -> pd.Series:
    """Whole numbers with gaps become floats, unless a float would round them."""
    if pa.types.is_integer(numbers.type) and 0 < numbers.null_count < len(numbers):
        low, high = pc.min_max(numbers).as_py().values()
        if max(-low, high) > LARGEST_EXACT_INTEGER:
            return numbers.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}.get)
    return pd.Series(numbers.to_numpy(zero_copy_only=False), copy=False)
