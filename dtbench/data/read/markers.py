"""The user's own spellings of a missing cell, such as -999, wherever and however a file holds them."""

import re

import numpy as np
import pandas as pd

from dtbench.data.spelling import numbers_among

_WHOLE = re.compile(r"(?P<whole>[-+]?\d+)(?:[.,]00?)?")
_ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d.*")


def marker_texts(markers: tuple[str, ...]) -> list[str]:
    """The markers, with the decimals that programs add to whole numbers: -999 is also -999.0 and -999,00."""
    wholes = [found["whole"] for marker in markers if (found := _WHOLE.fullmatch(marker))]
    return [*markers, *(whole + zeros for whole in wholes for zeros in ("", ".0", ".00", ",0", ",00"))]


def marker_moments(markers: tuple[str, ...]) -> pd.DatetimeIndex:
    """Those markers that are ISO 8601 dates, in UTC."""
    days = [marker for marker in markers if _ISO_DAY.fullmatch(marker)]
    return pd.to_datetime(days, format="ISO8601", errors="coerce", utc=True).dropna()


def without_markers(cells: pd.Series, markers: tuple[str, ...]) -> pd.Series:
    """A typed column, missing wherever it has the value of a marker."""
    if not markers or cells.dtype.kind == "b":
        return cells
    if cells.dtype.kind in "iuf":
        is_marker = cells.isin(_as_stored(numbers_among(markers), cells.dtype))
    elif cells.dtype.kind == "M":
        is_marker = pd.to_datetime(cells, utc=True).isin(marker_moments(markers))
    else:
        is_marker = cells.astype("str").isin(marker_texts(markers))
    if not is_marker.any():
        return cells
    if cells.dtype == "category":
        return cells.cat.remove_categories(cells[is_marker].unique().tolist())
    is_exact_as_float = cells.dtype.kind not in "iu" or cells.abs().max() <= 2**53
    return (cells if is_exact_as_float else cells.convert_dtypes()).mask(is_marker)


def _as_stored(numbers: tuple[float, ...], dtype: np.dtype) -> np.ndarray:
    """In single precision, -999.9 is another number."""
    with np.errstate(over="ignore"):
        return np.array(numbers, np.float32 if dtype == np.float32 else np.float64)
