"""Proposals: each column's best split at each open node."""

from typing import Any, NamedTuple

import numpy as np

from dtbench.engine.specs import threshold_between
from dtbench.runtime.jit import inline, kernel

NO_COLUMN = -1

# Where gain is NO_SPLIT, the other fields but `column` mean nothing.
PROPOSAL = np.dtype(
    [
        ("gain", np.float64),
        ("known", np.float64),  # the weight of the cases that have a value
        ("left", np.float64),  # thresholds: the weight at or under it
        ("threshold", np.float64),
        ("gap", np.float64),  # thresholds: between the values on either side
        ("spread", np.float64),  # thresholds, unless Needs.BEST_COLUMN: between the node's least and greatest value
        ("split_information", np.float64),  # levels, if the grouping lists it among its figures; times the weight
        ("first_level", np.int64),  # levels: where its run of Proposals.level starts
        ("n_levels", np.int32),  # levels: the run's length, or 0 for one branch per level of the column
        ("n_branches", np.int32),  # levels
        ("n_cuts", np.int32),  # thresholds, unless Needs.BEST_COLUMN: how many were allowed
        ("low_branch", np.int32),  # thresholds: 0, or 1 in a surrogate that runs the other way
        ("column", np.int64),  # its position in the table
    ]
)

_NO_LEVELS = np.empty(0, np.int32)


class Proposals(NamedTuple):
    """A node's candidates are all the columns in order or, if the recipe samples them, its own draw in order."""

    best: np.ndarray  # PROPOSAL (nodes, candidates)
    level: np.ndarray = _NO_LEVELS  # int32, ascending within each run
    branch: np.ndarray = _NO_LEVELS  # int32, for each of those levels


def blank(n_nodes: int, columns: np.ndarray) -> np.ndarray:
    """Proposals in which only the columns are filled in."""
    best = np.empty((n_nodes, columns.shape[-1]), PROPOSAL)
    best["column"] = columns
    return best


@inline
def set_cut(proposal: Any, low: float, high: float, left: float, known: float) -> None:
    """Describe a cut between two neighbouring values, with the weight at or under it and the weight in all."""
    proposal.threshold = threshold_between(low, high)
    proposal.gap = high - low
    proposal.left = left
    proposal.known = known
    proposal.low_branch = 0


def merge(parts: list[Proposals], sampled: bool = False) -> Proposals:
    """Put together the proposals of searches that between them hold every column.

    Where columns are `sampled`, each part has a place for every candidate, and NO_COLUMN in those that are not its own.
    """
    if len(parts) == 1:
        return parts[0]
    widths = [part.best.shape[1] for part in parts]
    best = np.empty((len(parts[0].best), widths[0] if sampled else sum(widths)), PROPOSAL)
    n_listed = 0
    for part in parts:
        _place(part.best, sampled, n_listed, best)
        n_listed += len(part.level)
    level = np.concatenate([part.level for part in parts])
    branch = np.concatenate([part.branch for part in parts])
    return Proposals(best, level, branch)


@kernel
def _place(part: np.ndarray, sampled: bool, n_listed: int, best: np.ndarray) -> None:
    """Copy a part's proposals to their places in `best`. Its runs of levels will follow n_listed others."""
    for node in range(len(part)):
        for index in range(part.shape[1]):
            column = part[node, index].column
            if column != NO_COLUMN:
                place = index if sampled else column
                best[node, place] = part[node, index]
                best[node, place].first_level += n_listed
