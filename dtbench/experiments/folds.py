"""Divides rows into training and test sets."""

import warnings
from collections.abc import Iterable, Iterator, Mapping
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn import model_selection

from dtbench.runtime.errors import InputError, notify

Split = tuple[np.ndarray, np.ndarray]

_MOST_STRATIFIED_GROUPS = 2000  # balancing them one by one is slow, and so many fall evenly by chance


class Fold(NamedTuple):
    repeat: int
    number: int
    test: np.ndarray
    listed_train: np.ndarray | None  # None for all other rows, so that k folds take the room of one

    def train(self, n_rows: int) -> np.ndarray:
        return other_rows(self.test, n_rows) if self.listed_train is None else self.listed_train


class Plan(NamedTuple):
    """How a table is to be divided. `groups` and `order` are a column's name, or a value for each row."""

    cv: Any = 10
    repeats: int = 1
    groups: Any = None
    order: Any = None
    seed: int | None = 0
    copies: np.ndarray | None = None  # the number of each row's original; see `keeping_together`

    @property
    def is_custom(self) -> bool:
        return not isinstance(self.cv, Real)

    @property
    def holds_out(self) -> bool:
        return isinstance(self.cv, Real) and 0 < float(self.cv) < 1

    @property
    def named_columns(self) -> dict[str, Any]:
        """Of `groups` and `order`, those that are given as a column's name."""
        return {key: name for key in ("groups", "order") if isinstance(name := getattr(self, key), str)}

    @property
    def is_shuffled(self) -> bool:
        """Whether the caller left it to chance which rows go together."""
        return not self.is_custom and self.groups is None and self.order is None

    def keeping_together(self, copies: np.ndarray) -> "Plan":
        """The plan that divides the originals, and sends each one's copies with it. A fold needs an original."""
        return self._replace(copies=copies, cv=self.cv if self.holds_out else min(self.cv, int(copies.max()) + 1))

    def check(self) -> None:
        if isinstance(self.cv, Real | str | None) and not (self.holds_out or _is_count(self.cv, 2)):
            raise InputError(f"cv must be 2 or more folds, a share of rows to hold out, or a splitter; not {self.cv!r}")
        if not _is_count(self.repeats, 1):
            raise InputError(f"repeats must be a whole number of 1 or more, not {self.repeats!r}")
        if self.repeats > 1 and (self.order is not None or self.is_custom):
            raise InputError("repeats need shuffled folds: time-ordered folds and a splitter's would only recur")
        if self.order is not None and (self.groups is not None or self.is_custom):
            raise InputError("time-ordered folds cannot be combined with groups or a splitter")

    def keeping(self, reading: Mapping[str, Any]) -> dict[str, Any]:
        """Options for `load` under which the columns named here stay, though they may look like identifiers."""
        named = self.named_columns.values()
        kept = reading.get("keep") or []
        return {**reading, "keep": [*([kept] if isinstance(kept, str) else kept), *named]} if named else dict(reading)

    def settings(self) -> dict[str, Any]:
        """The plan, for the record."""
        named = {"groups": self.groups, "order": self.order}
        brief = {key: value if isinstance(value, str | None) else "given by row" for key, value in named.items()}
        cv = self.cv if isinstance(self.cv, Real) else repr(self.cv) if hasattr(self.cv, "split") else "given by row"
        return {"cv": cv, "repeats": self.repeats, **brief}

    def describe(self) -> str:
        if self.is_custom:
            return f"folds from {type(self.cv).__name__}"
        kind = "time-ordered " if self.order is not None else "grouped " if self.groups is not None else ""
        if self.holds_out:
            scheme = f"{kind}hold-out of {float(self.cv):.0%}"
        else:
            scheme = f"{self.cv}-fold {kind}cross-validation"
        if self.repeats > 1:
            scheme += f", repeated {self.repeats} times"
        return scheme if self.copies is None else f"{scheme}, with copies kept together"


def other_rows(rows: np.ndarray, n_rows: int) -> np.ndarray:
    keep = np.ones(n_rows, bool)
    keep[rows] = False
    return np.flatnonzero(keep)


def first_rows(copies: np.ndarray) -> np.ndarray:
    """The row at which each original first appears."""
    return np.unique(copies, return_index=True)[1]


def make_folds(plan: Plan, X: Any, y: np.ndarray, labels: np.ndarray | None, name: str) -> list[Fold]:
    """`labels` are class indices to stratify by. The plan's groups and order are values by now, not names."""
    n_rows = len(y)
    if plan.is_custom:
        splits = plan.cv.split(X, y, plan.groups) if hasattr(plan.cv, "split") else plan.cv
        folds = _numbered(splits, 0, n_rows)
        if not (per_repeat := len(folds) // getattr(plan.cv, "n_repeats", 1)):
            raise InputError("cv gave no folds")
        return [Fold(*divmod(fold.number, per_repeat), fold.test, fold.listed_train) for fold in folds]
    if plan.copies is not None:
        originals = first_rows(plan.copies)
        own_labels = None if labels is None else labels[originals]
        folds = make_folds(plan._replace(copies=None), None, y[originals], own_labels, name)
        return [fold._replace(test=np.flatnonzero(np.isin(plan.copies, fold.test))) for fold in folds]
    if plan.order is not None:
        return _numbered(_in_time_order(plan, _codes(plan.order, "time", n_rows)), 0, n_rows)
    groups = None if plan.groups is None else _codes(plan.groups, "group", n_rows)
    n_units = n_rows if groups is None else groups.max() + 1
    if n_units < (2 if plan.holds_out else plan.cv):
        raise InputError(f"too few {'rows' if groups is None else 'groups'} ({n_units}) for {plan.describe()}")
    if labels is not None and not plan.holds_out and not _can_stratify(labels, plan.cv, name):
        labels = None
    random = plan.seed if isinstance(plan.seed, np.random.RandomState) else np.random.RandomState(plan.seed)
    divide = _hold_out if plan.holds_out else _k_folds
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class|The number of unique classes")
        repeats = [_numbered(divide(plan.cv, n_rows, labels, groups, random), r, n_rows) for r in range(plan.repeats)]
    return [fold for folds in repeats for fold in folds]


def stratified_order(labels: np.ndarray, random: np.random.Generator | np.random.RandomState) -> np.ndarray:
    """The rows shuffled so that every run of them holds the classes in proportion."""
    shuffled = random.permutation(len(labels))
    by_class = shuffled[labels[shuffled].argsort(kind="stable")]
    counts = np.bincount(labels)
    rank = np.arange(len(labels)) - (counts.cumsum() - counts).repeat(counts)
    return by_class[((rank + 0.5) / counts.repeat(counts)).argsort(kind="stable")]


def _is_count(value: Any, least: int) -> bool:
    return isinstance(value, Integral) and int(value) >= least


def _numbered(splits: Iterable[Split], repeat: int, n_rows: int) -> list[Fold]:
    folds, every_row = [], np.arange(n_rows)
    for number, split in enumerate(splits):
        if not all(map(len, split)):
            raise InputError(f"fold {number} has no rows to train or to test on")
        train, test = (every_row[rows] for rows in split)  # masks become indices
        folds.append(Fold(repeat, number, test, None if np.array_equal(train, other_rows(test, n_rows)) else train))
    return folds


def _codes(values: Any, noun: str, n_rows: int) -> np.ndarray:
    """Each row's rank among the distinct values."""
    if np.ndim(values) != 1 or len(values) != n_rows:
        raise InputError(f"give one {noun} for each of the {n_rows:,} rows")
    series = pd.Series(values).infer_objects()
    if noun == "time" and series.dtype.kind == "O" and not getattr(series.dtype, "ordered", False):
        raise InputError("rows can be put in time order only by dates or numbers, and these are text")
    codes = pd.factorize(series, sort=True)[0]
    if (codes < 0).any():
        raise InputError(f"the {noun} is missing in {np.count_nonzero(codes < 0):,} of the rows")
    return codes


def _can_stratify(labels: np.ndarray, n_folds: int, name: str) -> bool:
    counts = np.bincount(labels)
    if counts.max() < n_folds:
        notify(f"{name}: no class has {n_folds} rows, so the folds are not stratified")
    elif counts.min() < n_folds:
        notify(f"{name}: the rarest class has {counts.min()} of the rows, so some of the {n_folds} test folds lack it")
    return bool(counts.max() >= n_folds)


def _k_folds(k: int, n_rows: int, labels: Any, groups: Any, random: np.random.RandomState) -> Iterable[Split]:
    rows, shuffling = np.empty((n_rows, 0)), {"shuffle": True, "random_state": random}
    if groups is None:
        splitter = model_selection.KFold if labels is None else model_selection.StratifiedKFold
        return splitter(k, **shuffling).split(rows, labels)
    if labels is not None and groups.max() < _MOST_STRATIFIED_GROUPS:
        splits = list(model_selection.StratifiedGroupKFold(k, **shuffling).split(rows, labels, groups))
        if all(len(test) for _, test in splits):
            return splits
    return model_selection.GroupKFold(k, **shuffling).split(rows, groups=groups)


def _hold_out(share: float, n_rows: int, labels: Any, groups: Any, random: np.random.RandomState) -> Iterable[Split]:
    if groups is not None:
        n_groups = groups.max() + 1
        test = np.flatnonzero(random.permutation(n_groups)[groups] < _part(share, n_groups))
    else:
        order = random.permutation(n_rows) if labels is None else stratified_order(labels, random)
        test = np.sort(order[: _part(share, n_rows)])
    return [(other_rows(test, n_rows), test)]


def _part(share: float, whole: int) -> int:
    return min(max(round(share * whole), 1), whole - 1)


def _in_time_order(plan: Plan, times: np.ndarray) -> Iterator[Split]:
    """Train on the past and test on what follows. Rows of one time stay together."""
    n_times = times.max() + 1
    if n_times <= (1 if plan.holds_out else plan.cv):
        raise InputError(f"too few distinct times ({n_times}) for {plan.describe()}")
    size = _part(plan.cv, n_times) if plan.holds_out else n_times // (plan.cv + 1)
    for start in range(n_times - size * (1 if plan.holds_out else plan.cv), n_times, size):
        yield np.flatnonzero(times < start), np.flatnonzero((start <= times) & (times < start + size))
