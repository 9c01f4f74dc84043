"""Where to cut numeric columns, for learners that see only categories."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import entr

from dtbench.data.columns import encode_as
from dtbench.data.schema import Column, Kind
from dtbench.data.table import AnyTable, Table, encode
from dtbench.engine.cases import Cases
from dtbench.engine.chooser import Chooser
from dtbench.engine.criteria.entropy import Entropy
from dtbench.engine.frontier import Frontier
from dtbench.engine.grower import Grower
from dtbench.engine.proposals import NO_COLUMN, Proposals
from dtbench.engine.recipe import Recipe
from dtbench.engine.specs import Needs, SplitSpec
from dtbench.learners.intervals.categories import Cuts
from dtbench.model.node_table import map_rows
from dtbench.runtime.errors import InputError
from dtbench.runtime.runner import checkpoint

_NO_CUTS = np.empty(0)
_AUTO_BINS = 10
_MEAN_DIGITS = 9  # kept of a mean, counting from the leading digit of half the range
_TINY_RANGE = 1e-300  # stands in for a range that underflows
_SHARE_SLACK = 1e-8  # of a bin: a share that should end one exactly may pass it by rounding


def find_cuts(table: AnyTable, cases: Cases, n_classes: int, bins: Any) -> Cuts:
    """The cuts of each numeric column, from these cases. `bins` is as the estimators' parameter of that name."""
    if isinstance(bins, Mapping):
        return table.by_columns(_cut_columns, _given_cuts(table, bins), cases, n_classes, "mean")
    return table.by_columns(_cut_columns, {}, cases, n_classes, bins)


def _cut_columns(table: Table, given: Cuts, cases: Cases, n_classes: int, bins: str | int) -> Cuts:
    """The cuts of a table's numeric columns: those given, or else those that `bins` finds."""
    cuts = {}
    equal_weights = bool((cases.weight == cases.weight[0]).all())
    rows = cases.row.astype(np.intp)
    for index in np.flatnonzero(table.schema.n_levels < 0).tolist():
        checkpoint()
        cells = table.matrix[rows, index]
        known = ~np.isnan(cells) if table.has_missing else slice(None)
        values = _made_finite(cells[known])
        weights = cases.weight[known]
        if index in given or not len(values):
            cuts[index] = given.get(index, _NO_CUTS)
        elif bins == "mdl":
            cuts[index] = mdl_cuts(values, cases.target[known], weights, n_classes)
        elif bins == "mean":
            cuts[index] = mean_cut(values.astype(np.float64), weights)
        elif bins == "auto":
            cuts[index] = quantile_cuts(values, None if equal_weights else weights, _AUTO_BINS, isolates=True)
        else:
            cuts[index] = quantile_cuts(values, None if equal_weights else weights, int(bins))
    return cuts


def _made_finite(values: np.ndarray) -> np.ndarray:
    """Infinite values are moved to just beyond the others, so that they neither sway a mean nor become a cut."""
    is_infinite = np.isinf(values)
    if not np.count_nonzero(is_infinite):
        return values
    finite = values[~is_infinite].astype(np.float64)
    with np.errstate(over="ignore"):
        ends = np.nextafter([finite.min(), finite.max()], [-np.inf, np.inf]) if len(finite) else np.array([-1.0, 1.0])
    return values.astype(np.float64).clip(*np.nan_to_num(ends))


def _given_cuts(table: AnyTable, bins: Mapping[Any, Any]) -> Cuts:
    """The user's cuts, keyed by column position and encoded as the cells are."""
    columns = table.schema.columns
    position = {key: index for index, column in enumerate(columns) for key in (column.name, index)}
    cuts = {}
    for key, given in bins.items():
        if key not in position or columns[position[key]].is_categorical:
            raise InputError(f"bins has cuts for {key!r}, which is not a numeric column")
        cuts[position[key]] = _encode_cuts(columns[position[key]], list(given) if np.ndim(given) else [given])
    return cuts


def _encode_cuts(column: Column, given: list[Any]) -> np.ndarray:
    """One column's given cuts as distinct, ascending cell values."""
    if column.kind is Kind.BIG_INTEGER:
        ranks = np.searchsorted(np.array(column.levels, object), np.array(given, object), "right") - 1
        return np.unique(ranks[ranks >= 0]).astype(np.float64)
    cuts = np.unique(encode_as(column, pd.Series(given)).astype(np.float64))
    if not np.isfinite(cuts).all():
        raise InputError(f"bins has a cut for {column.name!r} that is missing or infinite")
    return cuts


def mean_cut(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weighted mean, rounded to a billionth of the range so that the order of the rows cannot move it."""
    least = values.min()
    greatest = values.max()
    if least == greatest:
        return _NO_CUTS
    # Halves, because the range itself may overflow.
    half_rise = float(((values / 2 - least / 2) * (weights / weights.sum())).sum())
    digits = _MEAN_DIGITS - math.floor(math.log10(max(greatest / 2 - least / 2, _TINY_RANGE)))
    mean = round(float(least) + half_rise + half_rise, digits)
    return np.array([mean if least <= mean < greatest else least])


def quantile_cuts(values: np.ndarray, weights: np.ndarray | None, n_bins: int, isolates: bool = False) -> np.ndarray:
    """A value whose cumulative share of the weight is F goes to bin ⌈n_bins · F⌉, and empty bins vanish.

    That would lose a flag that is rarely set, so a column of just two values is always cut. If it `isolates`, a value
    that has the weight of a whole bin gets one to itself.
    """
    if weights is None:
        ordered = np.sort(values)
        cumulative = None
        n_filled = min(n_bins, len(values))
        firsts = ((np.arange(1, n_filled) + _SHARE_SLACK) * (len(values) / n_filled)).astype(np.int64)
    else:
        order = values.argsort()
        ordered = values[order]
        cumulative = weights[order].cumsum()
        bin_of = np.ceil(cumulative * (n_bins / cumulative[-1]) - _SHARE_SLACK).clip(1)
        firsts = np.diff(bin_of).nonzero()[0] + 1
    second_value = ordered[min(ordered.searchsorted(ordered[0], "right"), len(values) - 1)]
    if ordered[0] < second_value == ordered[-1]:
        return ordered[:1].astype(np.float64)
    firsts = ordered.searchsorted(ordered[np.concatenate(([0], firsts))])  # equal values go to the bin of their last
    if isolates:
        firsts = np.concatenate((firsts, _ends_of_heavy_values(ordered, cumulative, firsts, n_bins)))
    firsts = np.array(sorted(set(firsts.tolist())))
    return ordered[firsts[firsts > 0] - 1].astype(np.float64)


def _ends_of_heavy_values(
    ordered: np.ndarray, cumulative: np.ndarray | None, firsts: np.ndarray, n_bins: int
) -> np.ndarray:
    """Where the next value starts, after each that fills a bin. Such a value starts one, so only those are tried."""
    stops = ordered.searchsorted(ordered[firsts], "right")
    if cumulative is None:
        shares = (stops - firsts) / len(ordered)
    else:
        shares = (cumulative[stops - 1] - np.where(firsts > 0, cumulative[firsts - 1], 0.0)) / cumulative[-1]
    return stops[(shares * n_bins >= 1 - _SHARE_SLACK) & (stops < len(ordered))]


def mdl_cuts(values: np.ndarray, labels: np.ndarray, weights: np.ndarray, n_classes: int) -> np.ndarray:
    """Fayyad and Irani (1993): an entropy tree on this column alone, as far as its splits shorten the description."""
    cases = Cases(row=np.arange(len(values), dtype=np.uint32), target=labels, weight=weights)
    tree = Grower(encode(values[:, None]), n_classes).grow(Recipe(Entropy(), _WorthACut()), cases)
    inner = tree.n_children.nonzero()[0]
    n_present = map_rows(lambda stats: (stats > 0).sum(axis=1), tree.stats)
    bits = map_rows(lambda shares: entr(shares).sum(axis=1), tree.value) / math.log(2)
    first = tree.first_child[inner]
    weight = tree.weight[inner]
    model_bits = n_present * bits
    coding = n_present[inner] * math.log2(3) + np.log2(1 - 2 * 3.0 ** -n_present[inner])  # lg(3^k - 2)
    cut_bits = np.log2(np.maximum(weight - 1, 1))
    cost = cut_bits + coding - model_bits[inner] + model_bits[first] + model_bits[first + 1]
    to_leaf = np.ones(tree.n_nodes, bool)
    to_leaf[inner] = tree.tests.gain <= cost
    tests = tree.cut(to_leaf).tests
    return np.sort(tests.key[tests.start[:-1]])


class _WorthACut(Chooser):
    """For a table of one column: stops early where the gain does not even pay for naming the cut."""

    needs = Needs.BEST_COLUMN

    def choose(self, proposals: Proposals, frontier: Frontier, spec: SplitSpec) -> np.ndarray:
        """As in Chooser."""
        pays = proposals.best["gain"][:, 0] > np.log2(np.maximum(frontier.weight - 1, 1))
        return np.where(pays, 0, NO_COLUMN)
