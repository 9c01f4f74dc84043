"""The textbook table for one node: what each column would gain there, before any learner's own corrections."""

import math

import numpy as np
import pandas as pd

from dtbench.data.levels import UNSEEN
from dtbench.data.schema import Column
from dtbench.model.export.outline import check_index
from dtbench.model.export.words import counted, printable, value_words
from dtbench.model.model import TIE, Model
from dtbench.model.predict import Walker
from dtbench.model.tree import Tree
from dtbench.runtime.errors import InputError

_FIGURES = ["gain", "split_info", "gain_ratio", "gini"]
_CELLS_PER_BLOCK = 1 << 20  # bounds the (cuts, classes) tables


def gain_table(
    model: Model, matrix: np.ndarray, y: np.ndarray, weights: np.ndarray, node: int = 0, member: int = 0
) -> pd.DataFrame:
    """One row for each column, over the encoded rows that reach the node. `attrs` describes the node itself."""
    if model.classes is None:
        raise InputError("gains are tabulated for classification, and this model predicts a number")
    check_index("member", member, len(model.members))
    tree = model.members[member]
    if not isinstance(tree, Tree):
        raise InputError("a rule set has no nodes to tabulate")
    check_index("node", node, tree.n_nodes)
    weights = weights * _shares_reaching(tree, node, matrix)
    rows = np.flatnonzero(weights > 0)
    if not len(rows):
        raise InputError(f"none of these rows reaches node {node}")
    labels, _ = pd.factorize(y[rows])
    weights = weights[rows]
    if labels.min() < 0:
        raise InputError("the target has missing values")
    table = pd.DataFrame(
        [
            _column_row(column, matrix[rows, index], labels, weights)
            for index, column in enumerate(model.schema.columns)
        ],
        pd.Index(model.schema.names, name="column"),
        ["split", *_FIGURES],
    )
    table.attrs = {
        "weight": float(weights.sum()),
        "entropy": float(_entropy(np.bincount(labels, weights))),
        "gini": _gini_within(np.zeros_like(labels), labels, weights),
    }
    return table


def gain_text(table: pd.DataFrame) -> str:
    """A gain_table as aligned text, under a line about its node."""
    node = table.attrs
    shown = table.rename(index=printable).rename_axis(None)
    with pd.option_context("display.unicode.east_asian_width", True):
        body = shown.to_string(float_format="{:.3f}".format, na_rep="")
    return f"{counted(node['weight'], 'row')}, entropy {node['entropy']:.3f}, Gini {node['gini']:.3f}\n{body}\n"


def _shares_reaching(tree: Tree, node: int, matrix: np.ndarray) -> np.ndarray:
    """Make the node a leaf that alone predicts 1; a row's prediction is then its share there."""
    n_children = tree.n_children.copy()
    first_child = tree.first_child.copy()
    value = np.zeros((tree.n_nodes, 1))
    n_children[node] = 0
    first_child[node] = 0
    value[node] = 1
    return Walker(tree._replace(n_children=n_children, first_child=first_child, value=value)).values(matrix)[:, 0]


def _entropy(counts: np.ndarray) -> np.ndarray:
    """In bits, along the last axis; 0 where nothing is counted."""
    from scipy.stats import entropy  # slow to import, and every estimator imports this module

    return np.nan_to_num(entropy(counts, base=2, axis=-1))


def _column_row(column: Column, cells: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> list[str | float]:
    """As in Quinlan's C4.5, missing cells dilute the gain and count as one more part in the split information."""
    known = ~np.isnan(cells)
    if column.is_categorical:
        known &= cells != UNSEEN  # they may be many levels, which the encoding cannot tell apart
    total = weights.sum()
    if not known.any():
        return ["no values", 0.0, 0.0, 0.0, np.nan]
    missing_weight = weights[~known].sum()
    labels = labels[known]
    weights = weights[known]
    values, parts = np.unique(cells[known].astype(float), return_inverse=True)
    split = counted(len(values), "value")
    if not column.is_categorical and len(values) > 1:
        cut = _best_cut(parts, labels, weights)
        split = "<= " + value_words(column, _between(float(values[cut]), float(values[cut + 1])))
        parts = (parts > cut).astype(int)
    part_weights = np.bincount(parts, weights)
    _, pair_weights = _pairs(parts, labels, weights)
    entropy_within = _entropy(pair_weights) - _entropy(part_weights)  # by the chain rule
    known_gain = max(0.0, float(_entropy(np.bincount(labels, weights)) - entropy_within))
    gain = known_gain * weights.sum() / total
    split_info = float(_entropy(np.append(part_weights, missing_weight)))
    gain_ratio = gain / split_info if split_info > 0 else 0.0
    return [split, gain, split_info, gain_ratio, _gini_within(parts, labels, weights)]


def _between(low: float, high: float) -> float:
    """A finite threshold that parts two values: their midpoint, if it does."""
    for threshold in (low / 2 + high / 2, low, 0.0, math.nextafter(high, low)):
        if math.isfinite(threshold) and low <= threshold < high:
            break
    return threshold


def _pairs(parts: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The part and the weight of each pair of a part and a class that occurs. A full table could be too large."""
    n_classes = labels.max() + 1
    pairs, pair_of_row = np.unique(parts * n_classes + labels, return_inverse=True)
    return pairs // n_classes, np.bincount(pair_of_row, weights)


def _gini_within(parts: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> float:
    """The weighted mean of the parts' Gini impurities."""
    part_of_pair, pair_weights = _pairs(parts, labels, weights)
    shares = pair_weights / np.bincount(parts, weights)[part_of_pair]
    return float(np.average(1 - shares, weights=pair_weights))


def _tally(parts: np.ndarray, labels: np.ndarray, weights: np.ndarray, n_classes: int) -> np.ndarray:
    return np.bincount(parts * n_classes + labels, weights, (parts.max() + 1) * n_classes).reshape(-1, n_classes)


def _best_cut(ranks: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> int:
    """The highest rank on the low side of the cut with most gain; the lowest such cut on a tie."""
    totals = np.bincount(labels, weights)
    before = np.zeros_like(totals)
    left_over = []
    step = max(1, _CELLS_PER_BLOCK // len(totals))
    for start in range(0, ranks.max(), step):
        rows = (start <= ranks) & (ranks < min(start + step, ranks.max()))
        low = before + _tally(ranks[rows] - start, labels[rows], weights[rows], len(totals)).cumsum(axis=0)
        high = np.maximum(totals - low, 0)
        left_over.append(low.sum(axis=1) * _entropy(low) + high.sum(axis=1) * _entropy(high))
        before = low[-1]
    entropy = np.concatenate(left_over) / totals.sum()
    return int(np.argmax(entropy <= entropy.min() + TIE))
